//! The summaries of a batch's files. With many Hive partitions they would outgrow the memory budget, so they spill.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, SeekFrom, Write};

use tempfile::SpooledTempFile;

use super::summary::Summary;
use crate::error::{Error, Result};
use crate::model::PartitionName;

const KEPT_IN_MEMORY: usize = 4 << 20;

#[derive(Debug)]
pub struct Summaries {
    spool: SpooledTempFile,
    /// The offset and length of each stored summary.
    places: BTreeMap<PartitionName, Vec<(u64, usize)>>,
}

impl Default for Summaries {
    fn default() -> Self {
        Self { spool: SpooledTempFile::new(KEPT_IN_MEMORY), places: BTreeMap::new() }
    }
}

impl Summary {
    pub fn stored(&self) -> Result<Vec<u8>> {
        serde_json::to_vec(self).map_err(|error| Error::failed("cannot store a column summary").because(error))
    }

    pub fn from_stored(bytes: &[u8]) -> Result<Self> {
        serde_json::from_slice(bytes).map_err(|error| Error::failed("a column summary is damaged").because(error))
    }
}

impl Summaries {
    /// Takes what [`Summary::stored`] gives.
    pub fn add(&mut self, partition: &PartitionName, stored: &[u8]) -> Result<()> {
        let offset = self.spool.seek(SeekFrom::End(0)).map_err(spool_failure)?;
        self.spool.write_all(stored).map_err(spool_failure)?;
        self.places.entry(partition.clone()).or_default().push((offset, stored.len()));
        Ok(())
    }

    pub fn add_all(&mut self, mut other: Self) -> Result<()> {
        other.partitions().iter().try_for_each(|name| self.add(name, &other.merged(name, None)?))
    }

    pub fn partitions(&self) -> Vec<PartitionName> {
        self.places.keys().cloned().collect()
    }

    /// The stored form of all that it has for `partition`, with `earlier` merged in.
    pub fn merged(&mut self, partition: &PartitionName, earlier: Option<Summary>) -> Result<Vec<u8>> {
        let places = self.places.get(partition).map_or(&[][..], Vec::as_slice);
        let mut read = |&(offset, length): &(u64, usize)| {
            let mut bytes = vec![0; length];
            self.spool.seek(SeekFrom::Start(offset)).and_then(|_| self.spool.read_exact(&mut bytes)).map(|()| bytes)
        };
        if let ([only], None) = (places, &earlier) {
            return read(only).map_err(spool_failure);
        }
        let mut merged = earlier.unwrap_or_default();
        for place in places {
            merged.merge(Summary::from_stored(&read(place).map_err(spool_failure)?)?);
        }
        merged.stored()
    }
}

fn spool_failure(error: io::Error) -> Error {
    Error::failed("cannot keep column summaries in a temporary file")
        .because(error)
        .next("set TMPDIR to a writable directory that has room")
}
