//! Reads an HDFS file one range at a time.

use bytes::Bytes;
use hdfs_native::HdfsError;
use hdfs_native::file::FileReader;

use super::connection::in_time;
use super::errors::{Fault, failure};
use crate::model::Location;
use crate::net::runtime;
use crate::storage::Download;
use crate::storage::ranges::RangeReader;

const RANGE_BYTES: usize = 2 << 20;

pub fn download(reader: FileReader, location: Location) -> Box<dyn Download> {
    let size = reader.file_length();
    Box::new(RangeReader::new(location.to_string(), size as u64, Bytes::new(), move |position| {
        let (position, length) = (position as usize, RANGE_BYTES.min(size - position as usize));
        let range = runtime()?.block_on(in_time(&location, reader.read_range(position, length)));
        let whole = |range: Bytes| match range.len() == length {
            true => Ok(range),
            false => Err(Fault::Hdfs(HdfsError::DataTransferError("part of the file has no block".into()))),
        };
        range.and_then(whole).map_err(failure("read", &location))
    }))
}
