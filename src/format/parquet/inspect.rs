//! Reads a whole Parquet file, to show that it can be read and to find the Kafka positions in it.

use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::reader::RowGroupReader;

use super::file::{ParquetFile, checked_row_count};
use super::reader::ParquetRows;
use crate::error::Result;
use crate::format::{Inspection, checksum};
use crate::model::row::Cursor;
use crate::model::{SourcePartitionId, kafka_columns};
use crate::storage::Download;

pub fn inspect(
    mut file: Box<dyn Download>,
    size: u64,
    on_position: &mut dyn FnMut(SourcePartitionId, i64),
) -> Result<Inspection> {
    let checksum = checksum(&mut file, size)?;
    let file = ParquetFile::open(file, size)?;
    file.check_codecs()?;
    let rows = file.read(|reader| {
        (0..reader.num_row_groups()).try_for_each(|index| check_pages(&*reader.get_row_group(index)?))?;
        checked_row_count(reader)
    })?;
    report_positions(file, on_position).map(|()| Inspection { checksum, rows })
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

fn report_positions(file: ParquetFile, on_position: &mut dyn FnMut(SourcePartitionId, i64)) -> Result<()> {
    let [_, partition, offset, ..] = kafka_columns();
    let (wanted, stored) = ([partition, offset], Vec::from_iter(file.columns()?.iter().filter_map(|it| it.in_hive())));
    if !wanted.iter().all(|column| stored.contains(column)) {
        return Ok(());
    }
    let (mut rows, mut packed) = (ParquetRows::of(file, &wanted)?, Vec::new());
    while rows.read(&mut packed)? {
        let (mut row, mut places) = (Cursor(&packed), Vec::new());
        while !row.0.is_empty() {
            row.in_order(&wanted, &mut places);
            if let [Some(mut partition), Some(mut offset)] = places[..] {
                on_position(i32::from_le_bytes(partition.fixed()), i64::from_le_bytes(offset.fixed()));
            }
            places.clear();
        }
        packed.clear();
    }
    Ok(())
}
