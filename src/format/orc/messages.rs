//! The parts of ORC's Protocol Buffers that are used. `required` makes a zero be written, which readers tell apart
//! from a missing field.

use prost::Message;

pub const MAGIC: &str = "ORC";

pub const PRESENT: u32 = 0;
pub const DATA: u32 = 1;
pub const LENGTH: u32 = 2;
pub const DICTIONARY_DATA: u32 = 3;
pub const SECONDARY: u32 = 5;

pub const DIRECT: u32 = 0;
pub const DICTIONARY: u32 = 1;
pub const DIRECT_V2: u32 = 2;
pub const DICTIONARY_V2: u32 = 3;

pub const NO_COMPRESSION: u32 = 0;
pub const ZLIB: u32 = 1;
pub const SNAPPY: u32 = 2;
pub const ZSTD: u32 = 5;

pub const JULIAN_GREGORIAN: u32 = 1;
pub const PROLEPTIC_GREGORIAN: u32 = 2;

#[derive(Message)]
pub struct PostScript {
    #[prost(uint64, tag = 1)]
    pub footer_length: u64,
    #[prost(uint32, tag = 2)]
    pub compression: u32,
    #[prost(uint64, optional, tag = 3)]
    pub block_size: Option<u64>,
    #[prost(uint32, repeated, tag = 4)]
    pub version: Vec<u32>,
    #[prost(uint64, required, tag = 5)]
    pub metadata_length: u64,
    #[prost(uint32, tag = 6)]
    pub writer_version: u32,
    #[prost(string, tag = 8000)]
    pub magic: String,
}

#[derive(Message)]
pub struct FileFooter {
    #[prost(uint64, tag = 1)]
    pub header_length: u64,
    #[prost(uint64, tag = 2)]
    pub content_length: u64,
    #[prost(message, repeated, tag = 3)]
    pub stripes: Vec<StripePlace>,
    #[prost(message, repeated, tag = 4)]
    pub types: Vec<Type>,
    #[prost(uint64, required, tag = 6)]
    pub rows: u64,
    #[prost(message, repeated, tag = 7)]
    pub statistics: Vec<Statistics>,
    #[prost(uint32, required, tag = 8)]
    pub row_index_stride: u32,
    #[prost(message, optional, tag = 10)]
    pub encryption: Option<()>,
    #[prost(uint32, tag = 11)]
    pub calendar: u32,
    #[prost(string, tag = 12)]
    pub software: String,
}

/// Counts the largest items of a [`FileFooter`] without taking memory for them.
#[derive(Message)]
pub struct FooterCensus {
    #[prost(message, repeated, tag = 3)]
    pub stripes: Vec<()>,
    #[prost(message, repeated, tag = 4)]
    pub types: Vec<()>,
}

#[derive(Clone, Copy, Message)]
pub struct StripePlace {
    #[prost(uint64, tag = 1)]
    pub offset: u64,
    #[prost(uint64, required, tag = 2)]
    pub index_length: u64,
    #[prost(uint64, tag = 3)]
    pub data_length: u64,
    #[prost(uint64, tag = 4)]
    pub footer_length: u64,
    #[prost(uint64, tag = 5)]
    pub rows: u64,
}

#[derive(Message)]
pub struct Type {
    #[prost(uint32, required, tag = 1)]
    pub kind: u32,
    #[prost(uint32, repeated, tag = 2)]
    pub subtypes: Vec<u32>,
    #[prost(string, repeated, tag = 3)]
    pub field_names: Vec<String>,
    #[prost(uint32, optional, tag = 4)]
    pub maximum_length: Option<u32>,
    #[prost(uint32, optional, tag = 5)]
    pub precision: Option<u32>,
    #[prost(uint32, optional, tag = 6)]
    pub scale: Option<u32>,
}

#[derive(Message)]
pub struct Statistics {
    #[prost(uint64, required, tag = 1)]
    pub values: u64,
    #[prost(bool, required, tag = 10)]
    pub has_null: bool,
}

#[derive(Message)]
pub struct StripeFooter {
    /// In the order in which they lie.
    #[prost(message, repeated, tag = 1)]
    pub streams: Vec<StreamPlace>,
    #[prost(message, repeated, tag = 2)]
    pub encodings: Vec<Encoding>,
    #[prost(string, tag = 3)]
    pub time_zone: String,
}

#[derive(Message)]
pub struct StreamPlace {
    #[prost(uint32, required, tag = 1)]
    pub kind: u32,
    /// The row as a whole is column 0.
    #[prost(uint32, required, tag = 2)]
    pub column: u32,
    #[prost(uint64, required, tag = 3)]
    pub length: u64,
}

#[derive(Clone, Copy, Message)]
pub struct Encoding {
    #[prost(uint32, required, tag = 1)]
    pub kind: u32,
    #[prost(uint32, tag = 2)]
    pub dictionary_size: u32,
}
