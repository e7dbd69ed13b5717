//! Reads the `KEY=VALUE` directories above a file, as Hive and Spark name them.

use std::path::Path;

use percent_encoding::percent_decode_str;

use crate::error::{Error, Result};
use crate::model::{DirectoryFields, PartitionName};

/// Those below the path that the user `named`, and those in which that path ends, so that naming each directory or
/// file gives the same rows as naming the one above them. Others, such as a working directory, are not data.
pub fn of(file: &Path, named: &Path) -> Result<DirectoryFields> {
    let (mut fields, mut keys) = (DirectoryFields::new(), Vec::new());
    for directory in file.ancestors().skip(1) {
        let is_below = directory != named && directory.starts_with(named);
        let Some((key, value)) = directory.file_name().and_then(|name| field(name.to_str()?)) else {
            if is_below { continue } else { break }
        };
        match keys.iter().find(|(other, _): &&(String, String)| other.eq_ignore_ascii_case(&key)) {
            Some((_, other)) if *other == value => continue,
            Some(_) => {
                return Err(Error::usage(format!("{} lies in two directories for `{key}`", file.display()))
                    .next("rename one of them, since each is a field of its records"));
            }
            None => keys.push((key.clone(), value.clone())),
        }
        if value != PartitionName::DEFAULT_VALUE {
            fields.insert(0, (key, value));
        }
    }
    Ok(fields)
}

/// Hive escapes only ASCII, and other writers escape UTF-8 too.
fn field(name: &str) -> Option<(String, String)> {
    let (key, value) = name.split_once('=')?;
    let unescaped = |text: &str| percent_decode_str(text).decode_utf8().map_or_else(|_| text.into(), String::from);
    (!key.is_empty() && !value.is_empty() && !value.starts_with('=')).then(|| (unescaped(key), unescaped(value)))
}
