//! Gzip JSON Lines, for the HCatalog SerDe.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::checksum::{HashingReader, Inspection};
use super::damaged;
use super::footprint::RowForm;
use super::gzip::{LineEncoder, LineWriter};
use super::interface::{ChunkEncoder, Columns, Format};
use super::lines::Lines;
use super::row_checks::RowCheck;
use crate::error::{Error, Result};
use crate::model::row::Cursor;
use crate::model::{Column, Encoding, HiveType, SourcePartitionId};
use crate::spelling::JsonShape;
use crate::storage::Download;

pub struct Json;

impl Format for Json {
    fn encoder(&self, _: &Encoding, columns: &Columns, _: usize) -> Result<Box<dyn ChunkEncoder>> {
        Ok(Box::new(LineEncoder::new(JsonShape::of_row(columns, false))))
    }

    fn row_form(&self) -> RowForm {
        RowForm::Named
    }

    fn check_columns(&self, _: &Encoding, columns: &[Column]) -> Result<(), String> {
        match columns.iter().find(|column| column.hive_type.contains(&|inner| *inner == HiveType::Binary)) {
            Some(Column { name, .. }) => {
                Err(format!("Hive's versions read the binary column `{name}` differently from JSON"))
            }
            None => Ok(()),
        }
    }

    fn row_check(&self, _: &Encoding, columns: &[Column], were_json: bool) -> Result<Option<RowCheck>, String> {
        Ok((!were_json).then(|| RowCheck::of_values(columns, not_finite)))
    }
}

impl LineWriter for JsonShape {
    fn line(&self, row: &mut Cursor, _: &mut Vec<Option<Cursor>>, out: &mut Vec<u8>) -> Result<(), String> {
        self.write(row, out);
        Ok(())
    }
}

fn not_finite(hive_type: &HiveType, mut value: Cursor) -> Option<&'static str> {
    let is_finite = match hive_type {
        HiveType::Float => f32::from_le_bytes(value.fixed()).is_finite(),
        HiveType::Double => f64::from_le_bytes(value.fixed()).is_finite(),
        _ => true,
    };
    (!is_finite).then_some("JSON cannot hold NaN or an infinity")
}

/// Reads a whole file, to show that it can be read and to find the Kafka positions in it.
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
        let row: Position = serde_json::from_slice(line)
            .map_err(|error| damaged(Error::failed(format!("row {rows}")).because(error)))?;
        if let Some((partition, offset)) = row.kafka_partition.zip(row.kafka_offset)
            && let (Ok(partition), Ok(offset)) = (partition.get().parse(), offset.get().parse())
        {
            on_position(partition, offset);
        }
    }
    drop(lines);
    Ok(Inspection { checksum: file.checksum(size)?, rows })
}
