//! Packed rows to files, and files back to rows or to what they add up to.
//!
//! Writing takes two steps, so that the heavy one needs no lock: an [`Encoder`] turns rows into a [`Chunk`] that
//! stands alone, and a [`FileWriter`] appends chunks in any order.

mod arrow;
mod avro;
mod blocks;
mod carrying;
mod checksum;
mod delimited;
mod encoder;
mod footprint;
mod gather;
mod gzip;
mod json;
mod lines;
mod novelty;
mod orc;
mod panics;
mod parquet;
#[cfg(test)]
pub mod readback;
mod rejects;
#[cfg(test)]
mod round_trips;
#[cfg(test)]
pub mod samples;
mod supplied;
#[cfg(test)]
mod tests;
mod writer;

use std::io;

pub use self::arrow::record_batch;
pub use self::avro::time_units as avro_time_units;
pub use self::blocks::AvroBlocks;
pub use self::carrying::{RowCheck, TimeCuts, check_columns};
pub use self::checksum::checksum;
pub use self::delimited::Delimited;
pub use self::encoder::Encoder;
pub use self::footprint::Footprint;
pub use self::gather::from_rows as gather;
pub use self::json::inspect as inspect_json;
pub use self::lines::Lines;
pub use self::novelty::Novelty;
pub use self::orc::{OrcRows, count_rows as count_orc_rows};
pub use self::parquet::{
    ParquetRows, Writer, columns_of as parquet_columns, count_rows as count_parquet_rows, inspect as inspect_parquet,
};
pub use self::rejects::{RejectsWriter, read_rejects};
pub use self::writer::{FileWriter, Written};
use crate::error::{Error, ErrorCode};
use crate::model::Values;

const NANOS_PER_DAY: i64 = crate::model::SECONDS_PER_DAY * 1_000_000_000;
/// INT96 counts its days from the start of the Julian period.
const JULIAN_DAY_OF_1970: i32 = 2_440_588;

/// Without it Spark 3 refuses times before 1900, since it does not know their calendar.
const SPARK_KEY: (&str, &str) = ("org.apache.spark.version", "3.1.0");

/// Encoded rows: row groups, stripes, blocks or gzip members.
#[derive(Default)]
pub struct Chunk {
    bytes: Vec<u8>,
    rows: u64,
    raw_size: u64,
    layout: Layout,
    /// Of the first columns.
    values: Vec<Values>,
}

/// What a file's header or footer has to say about the bytes of a chunk.
#[derive(Default)]
enum Layout {
    #[default]
    Lines,
    Parquet(parquet::Layout),
    Avro(avro::Layout),
    Orc(orc::Layout),
    Supplied {
        header: Vec<u8>,
    },
}

/// What reading the whole of a file found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inspection {
    /// XXH3-64 of the whole file.
    pub checksum: u64,
    pub rows: u64,
}

fn damaged(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    Error::failed("the file is damaged").because(cause)
}

fn cannot_compress(cause: snap::Error) -> Error {
    Error::failed("cannot compress a block").because(cause)
}

/// Storage's own error if that is what stopped a read; anything else is the fault of the content.
fn read_failure(error: io::Error) -> Error {
    error.downcast().unwrap_or_else(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => damaged(error).with_code(ErrorCode::CutShort),
        _ => damaged(error),
    })
}
