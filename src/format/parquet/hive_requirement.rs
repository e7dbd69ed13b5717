//! What a Parquet file uses that some releases of Hive cannot read.

use std::collections::HashSet;

use parquet::basic::{ColumnOrder, Compression, ConvertedType, Encoding, Type as Physical};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};

use super::types::is_int64_timestamp;
use crate::format::HiveRequirement;
use crate::model::Column;

pub fn of(metadata: &ParquetMetaData, columns: &[Column]) -> Option<HiveRequirement> {
    let names = HashSet::<_>::from_iter(columns.iter().map(|column| &column.name));
    let mut found = None;
    let is_by_java = metadata.file_metadata().created_by().is_some_and(|name| name.starts_with("parquet-mr"));
    for chunk in metadata.row_groups().iter().flat_map(|row_group| row_group.columns()) {
        let is_read = chunk.column_path().parts().first().is_some_and(|name| names.contains(&name.to_lowercase()));
        found = found.max(in_footer(chunk)).max(in_values(chunk, is_by_java).filter(|_| is_read));
    }
    let mut orders = metadata.file_metadata().column_orders().into_iter().flatten();
    // The crate, like Hive, knows only the order that a type defines.
    let is_new = |order: &ColumnOrder| *order == ColumnOrder::UNKNOWN;
    found.max(
        orders.any(is_new).then_some(HiveRequirement::since(HiveRequirement::NO_RELEASE, "the IEEE 754 column order")),
    )
}

/// Old readers fail on the very name of these, whichever column has them.
fn in_footer(chunk: &ColumnChunkMetaData) -> Option<HiveRequirement> {
    match chunk.compression() {
        Compression::ZSTD(_) => Some(HiveRequirement::ZSTD),
        _ => has(chunk, Encoding::BYTE_STREAM_SPLIT)
            .then_some(HiveRequirement::since(4, "the BYTE_STREAM_SPLIT encoding")),
    }
}

fn in_values(chunk: &ColumnChunkMetaData, is_by_java: bool) -> Option<HiveRequirement> {
    let column = chunk.column_descr();
    match (column.physical_type(), column.converted_type()) {
        (Physical::INT32 | Physical::INT64, ConvertedType::DECIMAL) => {
            Some(HiveRequirement::since(4, "decimals held in integers"))
        }
        (Physical::INT64, _) if is_int64_timestamp(column.self_type()) => Some(HiveRequirement::INT64_TIMESTAMPS),
        (Physical::INT64, _) if has(chunk, Encoding::DELTA_BINARY_PACKED) => {
            Some(HiveRequirement::since(3, "the DELTA_BINARY_PACKED encoding of INT64"))
        }
        // Hive 2.3 suspects every other writer of a fault that Java's once had.
        _ => (!is_by_java && has(chunk, Encoding::DELTA_BYTE_ARRAY))
            .then_some(HiveRequirement::since(3, "the DELTA_BYTE_ARRAY encoding")),
    }
}

fn has(chunk: &ColumnChunkMetaData, encoding: Encoding) -> bool {
    chunk.encodings().any(|own| own == encoding)
}
