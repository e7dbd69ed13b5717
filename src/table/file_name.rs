//! The names of data files. They are for people: nothing depends on reading them back.

use crate::model::{FileFormat, Millis, StagedFile};

/// File systems allow 255 bytes. A copy between two of them needs some of that for its temporary name.
const MAX_LENGTH: usize = 224;
const MAX_HOST_LENGTH: usize = 40;
const ID_MARK: &str = "__id=";

pub fn data_file_name(source: &str, file: &StagedFile, start: Millis, host: &str, format: FileFormat) -> String {
    let start = chrono::DateTime::from_timestamp_millis(start).unwrap_or_default().format("%Y.%m.%d_%H.%M.%S");
    let host: String = host.chars().take_while(|&c| c != '.').filter(|&c| is_plain(c)).take(MAX_HOST_LENGTH).collect();
    let id: String = file.handle.chars().take(8).collect();
    let tail = format!("__start={start}__mapper={host}{ID_MARK}{id}__count={}{}", file.rows, format.extension());
    // Readers skip names that start with `_` or `.`.
    let source: String = source.trim_start_matches(['_', '.']).chars().filter(|&c| is_plain(c)).collect();
    let mut name = if source.is_empty() { "data".into() } else { source };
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
        let file = StagedFile { partition, period: None, handle, size: 1, checksum: 0, rows: 5273, raw_size: 1 };
        data_file_name(source, &file, 1_389_364_568_000, "node01.example.com", FileFormat::Json)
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
    fn a_long_name_is_cut_and_keeps_its_id() {
        let name = name("t", &[("key", &"é".repeat(120))]);
        assert!(name.len() <= MAX_LENGTH && name.ends_with("__id=7f3a9c1e__count=5273.json.gz"), "{name}");
    }
}
