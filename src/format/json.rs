//! Reads a whole JSON file, to show that it can be read and to find the Kafka positions in it.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::checksum::HashingReader;
use super::lines::Lines;
use super::{Inspection, damaged};
use crate::error::Result;
use crate::model::SourcePartitionId;
use crate::storage::Download;

pub fn inspect(
    name: &str,
    file: Box<dyn Download>,
    size: u64,
    on_position: &mut dyn FnMut(SourcePartitionId, i64),
) -> Result<Inspection> {
    /// Raw, since a table may have columns of these names and other types.
    #[derive(Deserialize)]
    struct Position<'a> {
        #[serde(borrow)]
        kafka_partition: Option<&'a RawValue>,
        #[serde(borrow)]
        kafka_offset: Option<&'a RawValue>,
    }

    let mut file = HashingReader::new(file);
    let mut lines = Lines::of(name, &mut file)?;
    let mut rows = 0;
    while let Some(line) = lines.next_line()? {
        rows += 1;
        let row: Position = serde_json::from_slice(line).map_err(|error| damaged(format!("row {rows}: {error}")))?;
        if let Some((partition, offset)) = row.kafka_partition.zip(row.kafka_offset)
            && let (Ok(partition), Ok(offset)) = (partition.get().parse(), offset.get().parse())
        {
            on_position(partition, offset);
        }
    }
    drop(lines);
    Ok(Inspection { checksum: file.checksum(size)?, rows })
}
