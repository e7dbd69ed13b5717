//! Reads a whole Parquet file, to show that it can be read and to find the Kafka positions in it.

use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::RowGroupMetaData;

use super::file::ParquetFile;
use super::reader;
use crate::error::Result;
use crate::format::{Inspection, checksum, damaged};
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
    file.guarded(|| file.metadata.row_groups().iter().try_for_each(|it| check_pages(&file, it)).map_err(damaged))?;
    let rows = file.rows()?;
    report_positions(file, on_position).map(|()| Inspection { checksum, rows })
}

fn check_pages(file: &ParquetFile, row_group: &RowGroupMetaData) -> ParquetResult<()> {
    for column in row_group.columns() {
        let mut slots = 0;
        for page in file.pages(column)? {
            let page = page?;
            slots += if page.is_data_page() { i64::from(page.num_values()) } else { 0 };
        }
        let is_flat = column.column_descr().max_rep_level() == 0;
        if slots != column.num_values() || (is_flat && slots != row_group.num_rows()) {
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
    let (mut rows, mut packed) = (reader::rows(file, Some(&wanted))?, Vec::new());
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
