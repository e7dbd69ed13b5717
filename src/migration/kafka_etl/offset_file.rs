//! The offset files that KafkaETL takes as its input and leaves beside its output.

use crate::hadoop::{Reader, write_length};
use crate::migration::sequence_file::{SequenceFile, is_sequence_file, write_header, write_record};
use crate::migration::stored::StoredOffset;
use crate::quoting::excerpt;

const KEY_CLASS: &str = "kafka.etl.KafkaETLKey";
const VALUE_CLASS: &str = "org.apache.hadoop.io.BytesWritable";
/// An index, an offset and a checksum, which offset files do not use.
const KEY: [u8; 20] = [0; 20];

/// Each entry with its broker's URI, from a SequenceFile or from text with an entry on each line.
pub fn etl_offsets(file: &[u8]) -> Result<Vec<(String, StoredOffset)>, String> {
    // A writer that died leaves this, and taking it for no entries would hide the loss.
    if file.is_empty() {
        return Err("the file is empty".into());
    }
    if is_sequence_file(file) { read_records(file) } else { read_lines(file) }
}

/// An uncompressed SequenceFile of the entries, as KafkaETL writes one.
pub fn etl_offsets_file(entries: &[(String, StoredOffset)]) -> Vec<u8> {
    let mut file = Vec::new();
    write_header(KEY_CLASS, VALUE_CLASS, &mut file);
    for (uri, StoredOffset { topic, partition, offset }) in entries {
        let (text, mut value) = (format!("{uri}\t{topic}\t{partition}\t{offset}"), Vec::new());
        write_length(text.len(), &mut value);
        value.extend(text.as_bytes());
        write_record(&KEY, &value, &mut file);
    }
    file
}

fn read_records(file: &[u8]) -> Result<Vec<(String, StoredOffset)>, String> {
    let (file, mut entries) = (SequenceFile::open(file)?, Vec::new());
    if !file.key_class.ends_with(".KafkaETLKey") || file.value_class != VALUE_CLASS {
        let (key, value) = (excerpt(&file.key_class), excerpt(&file.value_class));
        return Err(format!("its records are `{key}` and `{value}`, not KafkaETLKey and BytesWritable"));
    }
    file.values(|value| {
        let entry = read_value(value).map_err(|reason| format!("in record {}, {reason}", entries.len() + 1))?;
        entries.push(entry);
        Ok(())
    })?;
    Ok(entries)
}

fn read_value(bytes: &[u8]) -> Result<(String, StoredOffset), String> {
    let mut value = Reader::new("the value", bytes);
    let length = value.length()?;
    let text = str::from_utf8(value.take(length)?).map_err(|_| "the value is not UTF-8")?;
    value.finish()?;
    // A writer that stored a whole buffer leaves NULs after the text, and KafkaETL trims them.
    read_entry(text.trim_matches(|character| character <= ' '))
}

fn read_lines(file: &[u8]) -> Result<Vec<(String, StoredOffset)>, String> {
    let text = str::from_utf8(file).map_err(|_| "it is neither a SequenceFile nor UTF-8 text")?;
    let lines = text.trim_start_matches('\u{feff}').lines().zip(1usize..);
    lines
        .filter(|(line, _)| !line.trim().is_empty())
        .map(|(line, number)| read_entry(line).map_err(|reason| format!("on line {number}, {reason}")))
        .collect()
}

fn read_entry(text: &str) -> Result<(String, StoredOffset), String> {
    let [uri, topic, partition, offset] = text.split_whitespace().take(5).collect::<Vec<_>>()[..] else {
        return Err(format!("`{}` is not a URI, a topic, a partition and an offset", excerpt(text)));
    };
    let Ok(partition @ 0..) = partition.parse::<i32>() else {
        return Err(format!("`{}` is not a partition", excerpt(partition)));
    };
    let offset = offset.parse().map_err(|_| format!("`{}` is not an offset", excerpt(offset)))?;
    Ok((uri.into(), StoredOffset { topic: topic.into(), partition, offset }))
}
