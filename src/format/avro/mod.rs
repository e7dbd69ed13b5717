//! Avro container files, written with Snappy blocks.

mod blocks;
mod datum;
mod encoder;
mod time_units;

pub use self::blocks::AvroBlocks;
use self::datum::DatumWriter;
use self::encoder::BlockEncoder;
pub use self::time_units::time_units;
use super::footprint::RowForm;
use super::hive_requirement::HiveRequirement;
use super::interface::{ChunkEncoder, Columns, Format};
use super::row_checks::{RowCheck, TimeUnit};
use crate::error::{Error, Result};
use crate::model::{Column, Dialect, Encoding};
use crate::storage::Download;

pub struct Avro;

impl Format for Avro {
    fn encoder(&self, encoding: &Encoding, columns: &Columns, _: usize) -> Result<Box<dyn ChunkEncoder>> {
        Ok(Box::new(BlockEncoder::new(DatumWriter::new(columns, &encoding.dialect).map_err(Error::failed)?)))
    }

    fn row_form(&self) -> RowForm {
        RowForm::Datum
    }

    fn check_columns(&self, encoding: &Encoding, columns: &[Column]) -> Result<(), String> {
        DatumWriter::new(columns, &encoding.dialect).map(drop)
    }

    fn row_check(&self, encoding: &Encoding, columns: &[Column], _: bool) -> Result<Option<RowCheck>, String> {
        let own = (encoding.dialect != Dialect::Plain).then(|| DatumWriter::new(columns, &encoding.dialect));
        Ok(own.transpose()?.map(|writer| RowCheck::by_writing(move |row, out| writer.write(row, &mut Vec::new(), out))))
    }

    fn time_unit(&self, _: &Encoding) -> Option<TimeUnit> {
        Some(TimeUnit { nanos: 1_000_000, reason: "an Avro table keeps a time only to the millisecond" })
    }

    fn hive_requirement(&self, file: Box<dyn Download>, size: u64, _: &[Column]) -> Result<Option<HiveRequirement>> {
        Ok(match &*AvroBlocks::open(file, size as usize)?.header.codec {
            "zstandard" => Some(HiveRequirement::ZSTD),
            // It needs a library that Hive may lack.
            "xz" => Some(HiveRequirement::since(HiveRequirement::NO_RELEASE, "xz compression")),
            _ => None,
        })
    }
}
