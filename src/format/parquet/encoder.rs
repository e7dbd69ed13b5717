//! Encodes rows as row groups.

use parquet::file::writer::TrackedWrite;

use super::codec::Output;
use super::footer::{RowGroup, RowGroups, Schema, unwritable};
use super::pages::PageEncoder;
use super::schema;
use super::shred::Shredder;
use crate::error::Result;
use crate::format::interface::{Chunk, ChunkEncoder, Columns, Runs};
use crate::model::ParquetOptions;
use crate::model::row::Cursor;

pub struct RowGroupEncoder {
    schema: Schema,
    shredder: Shredder,
    pages: PageEncoder,
    chunk_size: usize,
}

impl RowGroupEncoder {
    pub fn new(columns: &Columns, options: ParquetOptions, chunk_size: usize) -> Result<Self> {
        let descriptor = schema::describe(columns, options.timestamps).map_err(unwritable)?;
        let schema = Schema { columns: columns.clone(), descriptor, options };
        Ok(Self { schema, shredder: Shredder::new(columns), pages: PageEncoder::new(options), chunk_size })
    }

    fn end_row_group(&mut self, chunk: &mut Chunk, out: &mut Output) -> Result<RowGroup> {
        let rows = self.shredder.rows();
        let mut columns = Vec::with_capacity(self.schema.descriptor.num_columns());
        let (mut raw_size, mut kept) = (0, 0);
        let schema = &self.schema.descriptor;
        for (index, (leaf, descriptor)) in self.shredder.take_leaves().into_iter().zip(schema.columns()).enumerate() {
            let gathered = chunk.values.get_mut(schema.get_column_root_idx(index));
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

impl ChunkEncoder for RowGroupEncoder {
    fn encode(&mut self, runs: Runs, chunk: &mut Chunk) -> Result<()> {
        let mut out = TrackedWrite::new(std::mem::take(&mut chunk.bytes));
        let mut row_groups = Vec::new();
        for mut rows in runs.map(Cursor) {
            while !rows.0.is_empty() {
                self.shredder.push_row(&mut rows);
                // Levels can far outweigh the rows: each item of an array has one in every leaf below it.
                if self.shredder.level_memory() > self.chunk_size {
                    row_groups.push(self.end_row_group(chunk, &mut out)?);
                }
            }
        }
        if self.shredder.rows() > 0 {
            row_groups.push(self.end_row_group(chunk, &mut out)?);
        }
        chunk.bytes = out.into_inner().map_err(unwritable)?;
        chunk.layout = Box::new(RowGroups { schema: self.schema.clone(), row_groups });
        Ok(())
    }

    fn gathers(&self) -> bool {
        true
    }
}
