//! Places stripes in a file, and ends it with the footer that lists them.

use std::sync::Arc;

use prost::Message;

use super::compression::{Codec, compress};
use super::messages::{FileFooter, MAGIC, PROLEPTIC_GREGORIAN, Statistics, StripePlace};
use super::{Layout, types};
use crate::error::{Error, Result};
use crate::format::checksum::Sink;
use crate::model::Column;

pub struct Footer {
    columns: Arc<Vec<Column>>,
    stripes: Vec<StripePlace>,
    value_counts: Vec<u64>,
}

impl Footer {
    pub fn begin(layout: &Layout, sink: &mut Sink) -> Result<Self> {
        sink.write(MAGIC.as_bytes())?;
        Ok(Self { columns: layout.columns.clone(), stripes: Vec::new(), value_counts: vec![0; layout.columns.len()] })
    }

    /// Every stripe of a file has all of its columns.
    pub fn accepts(&self, layout: &Layout) -> bool {
        self.columns == layout.columns
    }

    pub fn memory(&self) -> usize {
        size_of_val(&self.stripes[..]) + size_of_val(&self.value_counts[..])
    }

    pub fn append(&mut self, layout: &Layout, bytes: &[u8], sink: &mut Sink) -> Result<()> {
        if !self.accepts(layout) {
            return Err(Error::failed("cannot write stripes with different columns to one ORC file"));
        }
        let Layout { rows, data_length, .. } = *layout;
        if rows == 0 {
            return Ok(());
        }
        let footer_length = bytes.len() as u64 - data_length;
        self.stripes.push(StripePlace { offset: sink.size(), index_length: 0, data_length, footer_length, rows });
        self.value_counts.iter_mut().zip(&layout.value_counts).for_each(|(count, more)| *count += more);
        sink.write(bytes)
    }

    pub fn write(self, sink: &mut Sink) -> Result<()> {
        let rows = self.stripes.iter().map(|stripe| stripe.rows).sum();
        // Hive needs counts for the file to plan a query. It skips rows only by the statistics of stripes and of the
        // row index, and there are none.
        let counts = [rows].into_iter().chain(self.value_counts);
        let footer = FileFooter {
            header_length: MAGIC.len() as u64,
            content_length: sink.size(),
            stripes: self.stripes,
            types: types::describe(&self.columns)?,
            rows,
            statistics: counts.map(|values| Statistics { values, has_null: values < rows }).collect(),
            row_index_stride: 0,
            encryption: None,
            calendar: PROLEPTIC_GREGORIAN,
            software: concat!("beekeep ", env!("CARGO_PKG_VERSION")).into(),
        };
        let mut tail = Vec::new();
        compress(&footer.encode_to_vec(), &mut tail)?;
        Codec::WRITTEN.end_file(tail.len() as u64, &mut tail);
        sink.write(&tail)
    }
}
