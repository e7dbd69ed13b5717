//! The names of data files. Within a table they are for people; outside it they say where a file belongs.

use crate::error::{Error, Result};
use crate::log::DataFile;
use crate::model::{FileFormat, Millis, StagedFile, bucket_prefix};

/// File systems allow 255 bytes. A copy between two of them needs some of that for its temporary name.
const MAX_LENGTH: usize = 224;
const MAX_HOST_LENGTH: usize = 40;
const ID_MARK: &str = "__id=";

pub fn data_file_name(source: &str, file: &StagedFile, start: Millis, host: &str) -> String {
    let start = chrono::DateTime::from_timestamp_millis(start).unwrap_or_default().format("%Y.%m.%d_%H.%M.%S");
    let host: String = host.chars().take_while(|&c| c != '.').filter(|&c| is_plain(c)).take(MAX_HOST_LENGTH).collect();
    let id: String = file.handle.chars().take(8).collect();
    let tail = format!("__start={start}__mapper={host}{ID_MARK}{id}__count={}{}", file.rows, file.format.extension());
    // Readers skip names that start with `_` or `.`.
    let source: String = source.trim_start_matches(['_', '.']).chars().filter(|&c| is_plain(c)).collect();
    let mut name =
        file.bucket.map(bucket_prefix).unwrap_or_default() + if source.is_empty() { "data" } else { &source };
    for part in file.partition.as_str().split_terminator('/') {
        name.push_str("__");
        name.push_str(part);
    }
    name.truncate(name.floor_char_boundary(MAX_LENGTH - tail.len()));
    name + &tail
}

/// False only for a name that beekeep cannot have given.
pub fn may_be_ours(name: &str) -> bool {
    name.contains(ID_MARK)
}

/// Whether it is of the kind that no second file gets.
pub fn is_unique(name: &str) -> bool {
    name.contains("__count=")
}

/// What a name of the form `SOURCE__KEY=VALUE__start=...__mapper=...__count=ROWS.EXTENSION` says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileLabel {
    pub source: String,
    /// `KEY=VALUE` for each partition key, escaped as in a folder's name.
    pub folders: Vec<String>,
    pub rows: u64,
    pub format: FileFormat,
}

impl FileLabel {
    /// The error says what is wrong with the name.
    pub fn read(name: &str) -> Result<Self, String> {
        let with_extension = |format: FileFormat| Some((name.strip_suffix(format.extension())?, format));
        let (stem, format) = FileFormat::ALL
            .into_iter()
            .find_map(with_extension)
            .ok_or("its name ends in none of .parquet, .json.gz, .avro, .orc and .txt.gz")?;
        let (stem, rows) = stem.rsplit_once("__count=").ok_or("its name has no __count=ROWS before the extension")?;
        // Spark names the codec before the extension.
        let rows = [".snappy", ".gz", ".zstd"].iter().find_map(|codec| rows.strip_suffix(codec)).unwrap_or(rows);
        let rows = rows.parse().map_err(|_| format!("its count `{rows}` is not a number"))?;
        let (mut rest, _) = stem.rsplit_once("__start=").ok_or("its name has no __start=TIME")?;
        let mut folders = Vec::new();
        // A value may hold `__`, but no `=`.
        while let Some(equals) = rest.rfind('=') {
            let start = rest[..equals].rfind("__").ok_or("its name does not begin with a table's name and `__`")?;
            folders.insert(0, rest[start + 2..].to_owned());
            rest = &rest[..start];
        }
        if rest.is_empty() {
            return Err("its name does not begin with a table's name".into());
        }
        Ok(Self { source: rest.into(), folders, rows, format })
    }
}

/// A name that was cut to fit would send its file to another Hive partition.
pub(super) fn check_label(file: &DataFile) -> Result<()> {
    match FileLabel::read(&file.name) {
        Ok(label) if label.folders.join("/") == file.partition.as_str() => Ok(()),
        _ => Err(Error::usage(format!("a file's name cannot say that it belongs to {}", file.partition))
            .next("load without --stage-only, or with shorter partition values and no `__` in the keys' names")),
    }
}

fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '-' | '_' | '.')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::HivePartitionName;

    fn name(source: &str, keys: &[(&str, &str)]) -> String {
        let partition = HivePartitionName::new(keys.iter().copied());
        let handle = "7f3a9c1e00000000".into();
        let file = StagedFile {
            format: FileFormat::Json,
            partition,
            period: None,
            bucket: None,
            handle,
            size: 1,
            checksum: 0,
            rows: 5273,
            raw_size: 1,
        };
        data_file_name(source, &file, 1_389_364_568_000, "node01.example.com")
    }

    #[test]
    fn tells_where_a_file_came_from() {
        assert_eq!(
            name("eventdata", &[("partitiondate", "2014-01-10")]),
            "eventdata__partitiondate=2014-01-10__start=2014.01.10_14.36.08__mapper=node01__id=7f3a9c1e__count=5273.json.gz"
        );
        assert!(name("_schemas", &[("a", "1"), ("b", "x/y")]).starts_with("schemas__a=1__b=x%2Fy__start="));
        assert!(name("__", &[]).starts_with("data__start="));
    }

    #[test]
    fn says_what_is_wrong_with_a_name() {
        for (name, problem) in [
            ("t__d=1__start=0__count=5.json", "ends in none"),
            ("t__d=1__start=0.parquet", "no __count"),
            ("t__d=1__start=0__count=-5.parquet", "`-5` is not a number"),
            ("t__d=1__count=5.parquet", "no __start"),
            ("d=1__start=0__count=5.parquet", "does not begin"),
        ] {
            assert!(FileLabel::read(name).unwrap_err().contains(problem), "{name}");
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn a_name_reads_back(source in "[a-z][a-z_]{0,5}", first in "[a_=/%.é]{0,8}", second in "(_|start=|count=|1){0,4}") {
            let label = FileLabel::read(&name(&source, &[("a_b", &first), ("start", &second)])).unwrap();
            let partition = HivePartitionName::new([("a_b", &*first), ("start", &*second)]);
            assert_eq!((label.source, label.folders.join("/"), label.rows), (source, partition.to_string(), 5273));
        }
    }

    #[test]
    fn a_long_name_is_cut_and_keeps_its_id() {
        let name = name("t", &[("key", &"é".repeat(120))]);
        assert!(name.len() <= MAX_LENGTH && name.ends_with("__id=7f3a9c1e__count=5273.json.gz"), "{name}");
    }
}
