//! Parquet that Hive 2.3 to 4, Spark and Trino read alike. The pages are encoded here; the `parquet` crate writes
//! their headers, the schema and the footer.

mod codec;
mod dictionary;
mod file;
mod footer;
mod gather;
mod hybrid;
mod inspect;
mod leaf;
mod novelty;
mod pages;
mod reader;
mod schema;
mod shred;
mod statistics;
#[cfg(test)]
mod tests;
mod types;

use std::sync::Arc;

use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::TrackedWrite;
use parquet::schema::types::SchemaDescPtr;

pub use self::file::{columns_of, count_rows};
pub use self::footer::{Footer, Writer};
pub use self::inspect::inspect;
pub use self::novelty::novelty;
use self::pages::PageEncoder;
pub use self::reader::ParquetRows;
use self::shred::Shredder;
use super::Chunk;
use crate::error::{Error, Result};
use crate::model::row::Cursor;
use crate::model::{Column, ParquetOptions, Values};

/// The row groups in the bytes of a chunk.
pub struct Layout {
    schema: Schema,
    row_groups: Vec<RowGroup>,
}

#[derive(Clone)]
struct Schema {
    columns: Arc<Vec<Column>>,
    descriptor: SchemaDescPtr,
    options: ParquetOptions,
}

struct RowGroup {
    rows: u32,
    /// End to end, at offsets from the start of the chunk.
    columns: Vec<ColumnChunkMetaData>,
}

pub struct RowGroupEncoder {
    schema: Schema,
    shredder: Shredder,
    pages: PageEncoder,
    chunk_size: usize,
}

impl RowGroupEncoder {
    pub fn new(columns: &Arc<Vec<Column>>, options: ParquetOptions, chunk_size: usize) -> Result<Self> {
        let descriptor = schema::describe(columns, options.timestamps).map_err(unwritable)?;
        let schema = Schema { columns: columns.clone(), descriptor, options };
        Ok(Self { schema, shredder: Shredder::new(columns), pages: PageEncoder::new(options), chunk_size })
    }

    pub fn encode<'a>(
        &mut self,
        runs: impl Iterator<Item = &'a [u8]>,
        values: &mut [Values],
        chunk: &mut Chunk,
    ) -> Result<Layout> {
        let mut out = TrackedWrite::new(std::mem::take(&mut chunk.bytes));
        let mut row_groups = Vec::new();
        for mut rows in runs.map(Cursor) {
            while !rows.0.is_empty() {
                self.shredder.push_row(&mut rows);
                // Levels can far outweigh the rows: each item of an array has one in every leaf below it.
                if self.shredder.level_memory() > self.chunk_size {
                    row_groups.push(self.end_row_group(values, chunk, &mut out)?);
                }
            }
        }
        if self.shredder.rows() > 0 {
            row_groups.push(self.end_row_group(values, chunk, &mut out)?);
        }
        chunk.bytes = out.into_inner().map_err(unwritable)?;
        Ok(Layout { schema: self.schema.clone(), row_groups })
    }

    fn end_row_group(
        &mut self,
        values: &mut [Values],
        chunk: &mut Chunk,
        out: &mut TrackedWrite<Vec<u8>>,
    ) -> Result<RowGroup> {
        let rows = self.shredder.rows();
        let mut columns = Vec::with_capacity(self.schema.descriptor.num_columns());
        let (mut raw_size, mut kept) = (0, 0);
        let schema = &self.schema.descriptor;
        for (index, (leaf, descriptor)) in self.shredder.take_leaves().into_iter().zip(schema.columns()).enumerate() {
            let gathered = values.get_mut(schema.get_column_root_idx(index));
            let gathered = gathered.filter(|_| schema.get_column_root(index).is_primitive());
            columns.push(self.pages.encode(leaf, descriptor, gathered, out).map_err(unwritable)?);
            raw_size += leaf.values.len();
            kept += leaf.clear();
        }
        // Where chunks use different columns, each leaf would otherwise keep the most that it ever needed.
        if kept > 3 * self.chunk_size {
            self.shredder = Shredder::new(&self.schema.columns);
            self.pages = PageEncoder::new(self.schema.options);
        }
        chunk.rows += u64::from(rows);
        chunk.raw_size += u64::from(rows).max(raw_size as u64);
        Ok(RowGroup { rows, columns })
    }
}

fn unwritable(error: ParquetError) -> Error {
    Error::failed("cannot encode Parquet").because(error)
}
