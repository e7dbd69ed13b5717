//! The names of data files, which tell people where each came from.

use super::paths::path_of;
use crate::model::{Millis, StagedFile, bucket_prefix};

/// File systems allow 255 bytes. A copy between two of them needs some of that for its temporary name.
const MAX_LENGTH: usize = 224;
const MAX_HOST_LENGTH: usize = 40;

pub fn data_file_name(source: &str, file: &StagedFile, start: Millis, host: &str) -> String {
    let start = chrono::DateTime::from_timestamp_millis(start).unwrap_or_default().format("%Y.%m.%d_%H.%M.%S");
    let host: String = host.chars().take_while(|&c| c != '.').filter(|&c| is_plain(c)).take(MAX_HOST_LENGTH).collect();
    let id: String = file.handle.chars().take(8).collect();
    let tail = format!("__start={start}__mapper={host}__id={id}__count={}{}", file.rows, file.format.extension());
    // Readers skip names that start with `_` or `.`.
    let source: String = source.trim_start_matches(['_', '.']).chars().filter(|&c| is_plain(c)).collect();
    let mut name =
        file.bucket.map(bucket_prefix).unwrap_or_default() + if source.is_empty() { "data" } else { &source };
    for part in path_of(&file.partition).split_terminator('/') {
        name.push_str("__");
        name.push_str(part);
    }
    name.truncate(name.floor_char_boundary(MAX_LENGTH - tail.len()));
    name + &tail
}

/// It keeps the start, which may give a bucket, and the end, which gives the count and the format.
pub fn restored_name(name: &str, entry: u64) -> String {
    let (start, end) = name.split_at(name.rfind("__count=").or_else(|| name.find('.')).unwrap_or(name.len()));
    format!("{start}_r{entry}{end}")
}

fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '-' | '_' | '.')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{FileFormat, PartitionName};
    use crate::table::FileLabel;

    fn name(source: &str, keys: &[(&str, &str)]) -> String {
        let partition = PartitionName::new(keys.iter().copied());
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

    proptest::proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn a_name_reads_back(source in "[a-z][a-z_]{0,5}", first in "[a_=/%.é]{0,8}", second in "(_|start=|count=|1){0,4}") {
            let label = FileLabel::read(&name(&source, &[("a_b", &first), ("start", &second)])).unwrap();
            let partition = PartitionName::new([("a_b", &*first), ("start", &*second)]);
            assert_eq!((label.source, label.folders.join("/"), label.rows), (source, partition.to_string(), 5273));
        }
    }

    #[test]
    fn a_long_name_is_cut_and_keeps_its_id() {
        let name = name("t", &[("key", &"é".repeat(120))]);
        assert!(name.len() <= MAX_LENGTH && name.ends_with("__id=7f3a9c1e__count=5273.json.gz"), "{name}");
    }
}
