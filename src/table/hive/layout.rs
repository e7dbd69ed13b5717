//! Folders that a strftime pattern names, such as `hourly/2014/01/10/23`, in place of `KEY=VALUE`.

use std::fmt::Write;

use chrono::format::{Parsed, StrftimeItems, parse};

use crate::model::{Definition, PartitionName, Partitioning};
use crate::partition::{TimeParts, first_moment_of, wall_clock};
use crate::time_formats::first_moment;

/// 2014-11-23 22:37:41, which is the first moment of no stretch.
const EXAMPLE: i64 = 1_416_782_261;

/// The error says why `pattern` does not give each partition a folder of its own, inside the table.
pub fn check_layout(partitioning: &Partitioning, pattern: &str) -> Result<(), String> {
    let folders = TimeParts::of_pattern(pattern)?.stretch(EXAMPLE);
    let example = wall_clock(EXAMPLE).unwrap_or_default().format(pattern).to_string();
    let is_plain = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-=".contains(&byte))
    };
    if !example.split('/').all(is_plain) {
        return Err(format!(
            "`{pattern}` gives `{example}`; each name must be a letter or digit, and then those or `._-=`"
        ));
    }
    let are_times = partitioning.keys.iter().all(|key| key.time_pattern().is_some());
    if !are_times || folders.is_none() || TimeParts::of_keys(partitioning)?.stretch(EXAMPLE) != folders {
        return Err(format!("`{pattern}` and the partition keys must cut time alike, and all keys must be times"));
    }
    Ok(())
}

/// The path of the partition's folder from its table's. None if the table has no layout.
pub fn laid_out(definition: &Definition, name: &PartitionName) -> Option<String> {
    let (pattern, mut path) = (definition.folders.as_ref()?, String::new());
    let moment = first_moment_of(definition.partitioning.keys.iter().zip(name.values()))?;
    write!(path, "{}", moment.format(pattern)).ok().map(|()| path)
}

/// The values of the partition whose folder is at `path` below its table's.
pub fn values_at(partitioning: &Partitioning, pattern: &str, path: &str) -> Option<Vec<String>> {
    let mut parsed = Parsed::new();
    parse(&mut parsed, path, StrftimeItems::new(pattern)).ok()?;
    let moment = first_moment(&parsed)?;
    partitioning.keys.iter().map(|key| Some(moment.format(key.time_pattern()?).to_string())).collect()
}
