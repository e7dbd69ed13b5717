//! A Parquet file on storage, opened with the `parquet` crate.

use std::io::{self, BufReader, Read, SeekFrom};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use parking_lot::Mutex;
use parquet::basic::Compression;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::ParquetMetaData;
use parquet::file::reader::{ChunkReader, FileReader, Length, SerializedFileReader};

use super::types::StoredColumn;
use crate::error::{Error, Result};
use crate::format::{damaged, panics, read_failure};
use crate::model::{Column, Totals, is_valid_name};
use crate::storage::Download;

pub struct ParquetFile {
    shared: Arc<SharedFile>,
    reader: SerializedFileReader<Place>,
}

impl ParquetFile {
    /// Reads the footer.
    pub fn open(file: Box<dyn Download>, size: u64) -> Result<Self> {
        let shared = Arc::new(SharedFile { file: Mutex::new(file), size, failure: OnceLock::new() });
        let reader = shared
            .guarded(|| SerializedFileReader::new(Place { shared: shared.clone(), offset: 0 }).map_err(damaged))?;
        Ok(Self { shared, reader })
    }

    pub fn metadata(&self) -> &ParquetMetaData {
        self.reader.metadata()
    }

    pub fn columns(&self) -> Result<Vec<StoredColumn>> {
        self.read(|_| StoredColumn::all(self.metadata().file_metadata().schema_descr()))
    }

    pub fn check_codecs(&self) -> Result<()> {
        use Compression::{GZIP, SNAPPY, UNCOMPRESSED, ZSTD};
        let mut chunks = self.metadata().row_groups().iter().flat_map(|row_group| row_group.columns());
        match chunks.all(|chunk| matches!(chunk.compression(), UNCOMPRESSED | SNAPPY | GZIP(_) | ZSTD(_))) {
            true => Ok(()),
            false => Err(Error::failed("beekeep unpacks only Parquet with Snappy, gzip or zstd")),
        }
    }

    /// Any error of the crate is damage.
    pub fn read<T>(&self, work: impl FnOnce(&dyn FileReader) -> ParquetResult<T>) -> Result<T> {
        self.guarded(|reader| work(reader).map_err(damaged))
    }

    pub fn guarded<T>(&self, work: impl FnOnce(&dyn FileReader) -> Result<T>) -> Result<T> {
        self.shared.guarded(|| work(&self.reader))
    }
}

/// From the footer alone.
pub fn count_rows(file: Box<dyn Download>, size: u64) -> Result<Totals> {
    ParquetFile::open(file, size)?.read(|reader| {
        let mut raw_size = 0u64;
        for row_group in reader.metadata().row_groups() {
            raw_size = raw_size.saturating_add(row_group.total_byte_size().try_into()?);
        }
        Ok(Totals { files: 1, size, rows: checked_row_count(reader)?, raw_size })
    })
}

/// The footer's count of rows, if its row groups add up to that.
pub fn checked_row_count(reader: &dyn FileReader) -> ParquetResult<u64> {
    let mut rows = 0u64;
    for row_group in reader.metadata().row_groups() {
        rows = rows.saturating_add(row_group.num_rows().try_into()?);
    }
    if i64::try_from(rows) != Ok(reader.metadata().file_metadata().num_rows()) {
        return Err(ParquetError::General("its row groups do not add up to its row count".into()));
    }
    Ok(rows)
}

/// The columns of a table that would read all of the file.
pub fn columns_of(file: Box<dyn Download>, size: u64) -> Result<Vec<Column>> {
    let in_hive = |stored: &StoredColumn| {
        let lacking = || Error::failed(format!("Hive has no column of the name and type of `{}`", stored.name()));
        stored.in_hive().filter(|column| is_valid_name(&column.name)).ok_or_else(lacking)
    };
    ParquetFile::open(file, size)?.columns()?.iter().map(in_hive).collect()
}

struct SharedFile {
    file: Mutex<Box<dyn Download>>,
    size: u64,
    /// Storage's error, which the crate would pass on only as text.
    failure: OnceLock<Error>,
}

impl SharedFile {
    fn guarded<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let outcome = panics::as_damage(work);
        self.failure.get().map_or(outcome, |failure| Err(failure.clone()))
    }
}

/// One of several readers of a file.
struct Place {
    shared: Arc<SharedFile>,
    offset: u64,
}

impl Read for Place {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.offset >= self.shared.size {
            return Ok(0);
        }
        let mut file = self.shared.file.lock();
        let length = file.seek(SeekFrom::Start(self.offset)).and_then(|_| file.read(buffer));
        let length = length
            .map_err(|error| io::Error::other(self.shared.failure.get_or_init(|| read_failure(error)).clone()))?;
        self.offset += length as u64;
        Ok(length)
    }
}

impl Length for Place {
    fn len(&self) -> u64 {
        self.shared.size
    }
}

impl ChunkReader for Place {
    type T = BufReader<Self>;

    fn get_read(&self, offset: u64) -> ParquetResult<Self::T> {
        Ok(BufReader::new(Self { shared: self.shared.clone(), offset }))
    }

    fn get_bytes(&self, offset: u64, length: usize) -> ParquetResult<Bytes> {
        if offset.saturating_add(length as u64) > self.shared.size {
            return Err(ParquetError::EOF(format!("{length} bytes at {offset} are past its end")));
        }
        let mut bytes = vec![0; length];
        Self { shared: self.shared.clone(), offset }.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
