//! The `offsets-*` files in a folder of Camus's execution history.

use crate::hadoop::Reader;
use crate::migration::sequence_file::SequenceFile;
use crate::migration::stored::StoredOffset;
use crate::quoting::excerpt;

/// Every key of one file, in order. Where files repeat a partition, Camus goes on from the largest offset.
pub fn camus_offsets(file: &[u8]) -> Result<Vec<StoredOffset>, String> {
    let (file, mut offsets) = (SequenceFile::open(file)?, Vec::new());
    // Forks moved the class to packages of their own.
    if !file.key_class.ends_with(".EtlKey") {
        return Err(format!("its keys are `{}`, not Camus's EtlKey", excerpt(&file.key_class)));
    }
    file.keys(|key| read_key(key).map(|offset| offsets.push(offset)))?;
    Ok(offsets)
}

/// Stops after the topic: what follows differs between versions, and is not needed.
fn read_key(bytes: &[u8]) -> Result<StoredOffset, String> {
    let mut key = Reader::new("a key", bytes);
    // One version wrote a `Text`. A broker's number is short, so a length in two bytes begins with zero.
    let _leader = if bytes.starts_with(&[0]) { key.short_text()? } else { key.text()? };
    let (partition, _begin_offset, offset, _checksum) = (key.int()?, key.long()?, key.long()?, key.long()?);
    let topic = str::from_utf8(key.short_text()?).map_err(|_| "a key's topic is not UTF-8")?;
    if topic.is_empty() {
        return Err("a key has no topic".into());
    }
    if partition < 0 {
        return Err(format!("a key of `{}` has the partition {partition}", excerpt(topic)));
    }
    Ok(StoredOffset { topic: topic.into(), partition, offset })
}
