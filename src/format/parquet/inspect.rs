//! Reads a whole Parquet file, to show that it can be read and to find the Kafka positions in it.

use std::io::{self, BufReader, Read, SeekFrom};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use bytes::Bytes;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::reader::{ChunkReader, FileReader, Length, RowGroupReader, SerializedFileReader};

use crate::error::{Error, Result};
use crate::format::checksum::HashingReader;
use crate::format::{Inspection, damaged, read_failure};
use crate::model::SourcePartitionId;
use crate::storage::Download;

const ROWS_AT_A_TIME: usize = 8192;

pub fn inspect(
    mut file: Box<dyn Download>,
    size: u64,
    on_position: &mut dyn FnMut(SourcePartitionId, i64),
) -> Result<Inspection> {
    let mut whole = HashingReader::new(&mut file);
    io::copy(&mut BufReader::with_capacity(1 << 20, &mut whole), &mut io::sink()).map_err(read_failure)?;
    let checksum = whole.checksum(size)?;

    let shared = Arc::new(SharedFile { file: Mutex::new(file), size, failure: OnceLock::new() });
    // The crate panics on some kinds of damage.
    let rows = catch_unwind(AssertUnwindSafe(|| read_rows(Place { shared: shared.clone(), offset: 0 }, on_position)));
    match (rows, shared.failure.get()) {
        (_, Some(failure)) => Err(failure.clone()),
        (Ok(rows), None) => Ok(Inspection { checksum, rows: rows.map_err(damaged)? }),
        (Err(_), None) => Err(damaged("its pages do not agree with its footer")),
    }
}

fn read_rows(file: Place, on_position: &mut dyn FnMut(SourcePartitionId, i64)) -> ParquetResult<u64> {
    let reader = SerializedFileReader::new(file)?;
    let mut rows = 0u64;
    for index in 0..reader.num_row_groups() {
        let row_group = reader.get_row_group(index)?;
        check_pages(&*row_group)?;
        report_positions(&*row_group, on_position)?;
        rows = rows.saturating_add(row_group.metadata().num_rows().try_into()?);
    }
    if i64::try_from(rows) != Ok(reader.metadata().file_metadata().num_rows()) {
        return Err(ParquetError::General("its row groups do not add up to its row count".into()));
    }
    Ok(rows)
}

fn check_pages(row_group: &dyn RowGroupReader) -> ParquetResult<()> {
    for (index, column) in row_group.metadata().columns().iter().enumerate() {
        let mut slots = 0;
        for page in row_group.get_column_page_reader(index)? {
            let page = page?;
            slots += if page.is_data_page() { i64::from(page.num_values()) } else { 0 };
        }
        let is_flat = column.column_descr().max_rep_level() == 0;
        if slots != column.num_values() || (is_flat && slots != row_group.metadata().num_rows()) {
            return Err(ParquetError::General(format!("column {} has too many or few values", column.column_path())));
        }
    }
    Ok(())
}

fn report_positions(
    row_group: &dyn RowGroupReader,
    on_position: &mut dyn FnMut(SourcePartitionId, i64),
) -> ParquetResult<()> {
    let column = |name: &str| {
        let mut columns = row_group.metadata().columns().iter().map(|column| column.column_descr());
        let index = columns.position(|column| column.path().parts() == [name] && column.max_rep_level() == 0);
        index.map(|index| row_group.get_column_reader(index)).transpose()
    };
    let (Some(ColumnReader::Int32ColumnReader(mut partitions)), Some(ColumnReader::Int64ColumnReader(mut offsets))) =
        (column("kafka_partition")?, column("kafka_offset")?)
    else {
        return Ok(());
    };
    loop {
        let (partitions, offsets) = (next_values(&mut partitions)?, next_values(&mut offsets)?);
        if partitions.is_empty() {
            return Ok(());
        }
        for (partition, offset) in partitions.into_iter().zip(offsets).filter_map(|(left, right)| left.zip(right)) {
            on_position(partition, offset);
        }
    }
}

fn next_values<T: DataType>(column: &mut ColumnReaderImpl<T>) -> ParquetResult<Vec<Option<T::T>>> {
    let (mut levels, mut values) = (Vec::new(), Vec::new());
    let (rows, ..) = column.read_records(ROWS_AT_A_TIME, Some(&mut levels), None, &mut values)?;
    let mut values = values.into_iter();
    // A required column has no levels.
    Ok((0..rows).map(|row| if levels.get(row) == Some(&0) { None } else { values.next() }).collect())
}

struct SharedFile {
    file: Mutex<Box<dyn Download>>,
    size: u64,
    /// Storage's error, which the crate would pass on only as text.
    failure: OnceLock<Error>,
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
        let mut file = self.shared.file.lock().unwrap_or_else(PoisonError::into_inner);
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
