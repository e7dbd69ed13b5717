//! Where a partition's folders are, and what their names say.

use crate::commit_log::TrashId;
use crate::model::{Column, Location, PartitionName};
use crate::partition::{spelled, unescaped};
use crate::quoting::excerpt;
use crate::table::TableContext;

pub const SUCCESS_MARKER: &str = "_SUCCESS";
/// Keeps a folder that has no data files in being. Without its default folder, `MSCK ... SYNC` drops a partition.
pub const KEEPER: &str = ".beekeep-partition";

/// The folder that Hive itself gives a partition, from its table's: `KEY=VALUE` for each key, escaped.
pub fn path_of(name: &PartitionName) -> String {
    name.to_string()
}

/// The value in a folder's name `KEY=VALUE`, as Hive, Spark, Arrow or a shell script writes it. It is given in the
/// key's one spelling, and the error says why there is none.
pub fn folder_value(key: &Column, folder: &str) -> Result<String, String> {
    let written = folder.split_once('=').filter(|(name, _)| name.eq_ignore_ascii_case(&key.name));
    let (_, written) = written.ok_or_else(|| format!("its name does not begin with `{}=`", key.name))?;
    match unescaped(written) {
        value if value.is_empty() => Err(format!("it has no value for `{}`", key.name)),
        value if value.contains('\0') => Err("its value has a NUL character".into()),
        value => spelled(key, &value).ok_or_else(|| format!("`{}` is not {}", excerpt(&value), key.hive_type)),
    }
}

/// `folder` and those above it, as far as they lie below `root`.
pub fn up_to(folder: Location, root: &Location) -> impl Iterator<Item = Location> {
    std::iter::successors(Some(folder), Location::parent).take_while(|folder| folder.below(root).is_some())
}

impl TableContext {
    pub(super) fn generations_root(&self) -> Location {
        self.own_folder().join("data")
    }

    pub(super) fn generation_folder(&self, generation: u64, name: &PartitionName) -> Location {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn value(key: &str, folder: &str) -> Result<String, String> {
        folder_value(&Column::parse_list(key).unwrap()[0], folder)
    }

    #[test]
    fn reads_what_other_tools_write() {
        for (key, folder, expected) in [
            ("k string", "K=10%3a30", "10:30"),
            ("k string", "k=S%C3%A3o%20Paulo", "São Paulo"),
            ("k string", "k=100%", "100%"),
            ("k string", "k=a=b", "a=b"),
            ("k string", "k=07", "07"),
            ("k int", "k=07", "7"),
            ("k boolean", "k=True", "true"),
            ("k int", "k=__HIVE_DEFAULT_PARTITION__", "__HIVE_DEFAULT_PARTITION__"),
            ("k timestamp", "k=2014-01-10 10%3A00%3A00", "2014-01-10 10:00:00"),
        ] {
            assert_eq!(value(key, folder).as_deref(), Ok(expected));
        }
        for (folder, problem) in [("k=x", "is not int"), ("k=", "no value"), ("j=1", "`k=`"), ("k=%00", "NUL")] {
            assert!(value("k int", folder).unwrap_err().contains(problem), "{folder}");
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn reads_what_beekeep_writes(text in "[%/=a-fé0-9 ]{1,12}") {
            assert_eq!(value("k string", &PartitionName::new([("k", &*text)]).to_string()), Ok(text));
        }
    }
}
