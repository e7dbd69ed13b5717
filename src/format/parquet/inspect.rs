//! Reads a whole Parquet file, to show that it can be read and to find the Kafka positions in it.

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::reader::{FileReader, RowGroupReader};

use super::file::{ParquetFile, checked_row_count};
use crate::error::Result;
use crate::format::{Inspection, checksum};
use crate::model::SourcePartitionId;
use crate::storage::Download;

const ROWS_AT_A_TIME: usize = 8192;

pub fn inspect(
    mut file: Box<dyn Download>,
    size: u64,
    on_position: &mut dyn FnMut(SourcePartitionId, i64),
) -> Result<Inspection> {
    let checksum = checksum(&mut file, size)?;
    let rows = ParquetFile::open(file, size)?.read(|reader| read_rows(reader, on_position))?;
    Ok(Inspection { checksum, rows })
}

fn read_rows(reader: &dyn FileReader, on_position: &mut dyn FnMut(SourcePartitionId, i64)) -> ParquetResult<u64> {
    for index in 0..reader.num_row_groups() {
        let row_group = reader.get_row_group(index)?;
        check_pages(&*row_group)?;
        report_positions(&*row_group, on_position)?;
    }
    checked_row_count(reader)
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
