//! Places row groups in a file, and ends it with the footer that lists them.

use parquet::errors::ParquetError;
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, KeyValue, ParquetMetaData, ParquetMetaDataWriter, RowGroupMetaData,
};
use parquet::file::writer::TrackedWrite;
use parquet::schema::types::SchemaDescPtr;

use super::pages::PageEncoder;
use super::shred::Shredder;
use crate::error::{Error, Result};
use crate::format::checksum::Sink;
use crate::format::interface::{Chunk, Columns, Frame, Layout};
use crate::format::{SPARK_KEY, Writer};
use crate::model::ParquetOptions;

/// Without "(build ...)", Hive 2.3 ignores the statistics of strings, which it would compare as signed bytes.
const CREATED_BY: &str = concat!("beekeep version ", env!("CARGO_PKG_VERSION"));

/// These keep Hive from shifting timestamps to its own zone, and old dates to the Julian calendar.
const TIME_KEYS: [(&str, &str); 4] =
    [(ZONE_KEY, "UTC"), ("writer.date.proleptic", "true"), ("writer.zone.conversion.legacy", "false"), SPARK_KEY];

const ZONE_KEY: &str = "writer.time.zone";

pub fn writer_of(file: &FileMetaData) -> Writer {
    if file.created_by().is_some_and(|name| name.starts_with("beekeep ")) {
        return Writer::Beekeep;
    }
    let mut keys = file.key_value_metadata().into_iter().flatten();
    Writer::Other(keys.find(|pair| pair.key == ZONE_KEY).and_then(|pair| pair.value.clone()))
}

pub fn unwritable(error: ParquetError) -> Error {
    Error::failed("cannot encode Parquet").because(error)
}

/// Those in the bytes of a chunk.
pub struct RowGroups {
    pub schema: Schema,
    pub row_groups: Vec<RowGroup>,
}

#[derive(Clone)]
pub struct Schema {
    pub columns: Columns,
    pub descriptor: SchemaDescPtr,
    pub options: ParquetOptions,
}

pub struct RowGroup {
    pub rows: u32,
    /// End to end, at offsets from the start of the chunk.
    pub columns: Vec<ColumnChunkMetaData>,
}

struct Footer {
    schema: Schema,
    /// At their offsets in the file, each with the number of table columns that it was encoded with.
    row_groups: Vec<(usize, RowGroup)>,
}

impl Layout for RowGroups {
    fn begin(&self, sink: &mut Sink) -> Result<Box<dyn Frame>> {
        sink.write(b"PAR1")?;
        Ok(Box::new(Footer { schema: self.schema.clone(), row_groups: Vec::new() }))
    }
}

impl Frame for Footer {
    fn accepts(&self, chunk: &Chunk) -> bool {
        chunk.layout::<RowGroups>().is_ok()
    }

    fn memory(&self) -> usize {
        const BOUNDS: usize = 128;
        self.row_groups.len() * self.schema.descriptor.num_columns() * (size_of::<ColumnChunkMetaData>() + BOUNDS)
    }

    fn append(&mut self, chunk: &Chunk, sink: &mut Sink) -> Result<()> {
        let layout: &RowGroups = chunk.layout()?;
        if layout.schema.columns.len() > self.schema.columns.len() {
            self.schema = layout.schema.clone();
        }
        for RowGroup { rows, columns } in &layout.row_groups {
            let mut placed = Vec::with_capacity(columns.len());
            place(columns, &chunk.bytes, sink, &mut placed)?;
            self.row_groups.push((layout.schema.columns.len(), RowGroup { rows: *rows, columns: placed }));
        }
        Ok(())
    }

    fn finish(self: Box<Self>, sink: &mut Sink) -> Result<()> {
        let complete = |(known, row_group)| complete(&self.schema, known, row_group, sink);
        let row_groups = self.row_groups.into_iter().map(complete).collect::<Result<Vec<_>>>()?;
        let rows = row_groups.iter().map(RowGroupMetaData::num_rows).sum();
        let keys = TIME_KEYS.map(|(key, value)| KeyValue::new(key.into(), value.to_string()));
        let file = FileMetaData::new(1, rows, Some(CREATED_BY.into()), Some(keys.into()), self.schema.descriptor, None);
        let (metadata, mut footer) = (ParquetMetaData::new(file, row_groups), Vec::new());
        ParquetMetaDataWriter::new(&mut footer, &metadata).finish().map_err(unwritable)?;
        sink.write(&footer)
    }
}

/// Writes nulls for the columns that were added after a row group was encoded. They lie apart from its other
/// columns, which Parquet allows, so a new column needs no new file.
fn complete(schema: &Schema, known: usize, mut row_group: RowGroup, sink: &mut Sink) -> Result<RowGroupMetaData> {
    if known < schema.columns.len() {
        let mut shredder = Shredder::new(&schema.columns[known..]);
        shredder.push_null_rows(row_group.rows);
        let (mut pages, mut out) = (PageEncoder::new(schema.options), TrackedWrite::new(Vec::new()));
        let descriptors = &schema.descriptor.columns()[row_group.columns.len()..];
        let leaves = shredder.take_leaves().into_iter().zip(descriptors);
        let nulls = leaves.map(|(leaf, column)| pages.encode(leaf, column, None, &mut out));
        let nulls = nulls.collect::<Result<Vec<_>, _>>().map_err(unwritable)?;
        place(&nulls, &out.into_inner().map_err(unwritable)?, sink, &mut row_group.columns)?;
    }
    RowGroupMetaData::builder(schema.descriptor.clone())
        .set_num_rows(row_group.rows.into())
        .set_file_offset(start_of(&row_group.columns) as i64)
        .set_total_byte_size(row_group.columns.iter().map(ColumnChunkMetaData::uncompressed_size).sum())
        .set_column_metadata(row_group.columns)
        .build()
        .map_err(unwritable)
}

/// Writes the part of `bytes` that `columns` cover, and adds them to `placed` with their offsets in the file.
fn place(
    columns: &[ColumnChunkMetaData],
    bytes: &[u8],
    sink: &mut Sink,
    placed: &mut Vec<ColumnChunkMetaData>,
) -> Result<()> {
    let start = start_of(columns);
    let length: i64 = columns.iter().map(ColumnChunkMetaData::compressed_size).sum();
    let shift = sink.size() as i64 - start as i64;
    for column in columns {
        let moved = column.clone().into_builder().set_data_page_offset(column.data_page_offset() + shift);
        let moved = moved.set_dictionary_page_offset(column.dictionary_page_offset().map(|offset| offset + shift));
        placed.push(moved.build().map_err(unwritable)?);
    }
    sink.write(&bytes[start as usize..][..length as usize])
}

fn start_of(columns: &[ColumnChunkMetaData]) -> u64 {
    columns.first().map_or(0, |column| column.byte_range().0)
}
