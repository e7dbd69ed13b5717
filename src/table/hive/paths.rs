//! The one place where a partition becomes a path.

use std::fmt::Write;

use chrono::format::{Parsed, StrftimeItems, parse};

use crate::log::TrashId;
use crate::model::{Definition, HivePartitionName, Location, first_moment};
use crate::table::TableContext;

pub const SUCCESS_MARKER: &str = "_SUCCESS";
/// Keeps a folder that has no data files in being. Without its default folder, `MSCK ... SYNC` drops a partition.
pub const KEEPER: &str = ".beekeep-partition";

/// The folder that Hive itself gives a partition, from its table's: `KEY=VALUE` for each key, escaped.
pub fn path_of(name: &HivePartitionName) -> String {
    name.to_string()
}

/// Like [`path_of`], unless the table has a `--folder-layout`.
pub fn default_path(definition: Option<&Definition>, name: &HivePartitionName) -> String {
    let laid_out = |definition: &Definition| {
        let (pattern, mut parsed, mut path) = (definition.folders.as_ref()?, Parsed::new(), String::new());
        for (key, value) in definition.partitioning.keys.iter().zip(name.values()) {
            parse(&mut parsed, &value, StrftimeItems::new(key.time_pattern()?)).ok()?;
        }
        write!(path, "{}", first_moment(&parsed)?.format(pattern)).ok().map(|()| path)
    };
    definition.and_then(laid_out).unwrap_or_else(|| path_of(name))
}

/// `folder` and those above it, as far as they lie below `root`.
pub fn up_to(folder: Location, root: &Location) -> impl Iterator<Item = Location> {
    std::iter::successors(Some(folder), Location::parent).take_while(|folder| folder.below(root).is_some())
}

impl TableContext {
    pub(super) fn generations_root(&self) -> Location {
        self.own_folder().join("data")
    }

    pub(super) fn generation_folder(&self, generation: u64, name: &HivePartitionName) -> Location {
        self.generations_root().join(&format!("g{generation}/{}", path_of(name)))
    }

    pub(super) fn generation_at(&self, folder: &Location) -> Option<u64> {
        folder.below(&self.generations_root())?.split('/').next()?.strip_prefix('g')?.parse().ok()
    }

    /// How the log names a folder, so that the table can be moved as a whole.
    pub(super) fn as_logged(&self, folder: &Location) -> String {
        match folder.below(&self.location) {
            Some(path) => format!("/{path}"),
            None => folder.to_string(),
        }
    }

    pub(super) fn logged_folder(&self, logged: &str) -> Location {
        let outside = (!logged.starts_with('/')).then(|| logged.parse().ok().map(Location::remembered)).flatten();
        outside.unwrap_or_else(|| self.location.join(logged.trim_start_matches('/')))
    }

    pub(super) fn trash_folder(&self, (name, entry): &TrashId) -> Location {
        self.own_folder().join(&format!("expired/{entry}/{}", path_of(name)))
    }
}
