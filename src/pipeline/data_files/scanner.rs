//! Reads whole files, and gives up once its command is asked to stop.

use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering};

use xxhash_rust::xxh3::Xxh3;

use super::excluded::Excluded;
use super::reader::{DataReader, open};
use super::rows::Rows;
use crate::error::{Error, ErrorCode, Result};
use crate::format::{Inspection, Lines, checksum, gather, inspect_json, inspect_parquet};
use crate::model::row::Cursor;
use crate::model::{
    FileFormat, Location, PartitionName, Period, RESCUE_COLUMN, SourcePartitionId, Totals, kafka_columns,
};
use crate::spelling::JsonShape;
use crate::statistics::{Summary, Values};
use crate::storage::from_io;
use crate::table::DataFile;

#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    pub reader: DataReader<'a>,
    stop: &'a AtomicBool,
}

impl<'a> DataReader<'a> {
    /// Reads all of a file, and tells `on_position` the `kafka_partition` and `kafka_offset` of each row that has both.
    pub fn inspect(
        &self,
        file: &Location,
        size: u64,
        on_position: &mut dyn FnMut(SourcePartitionId, i64),
    ) -> Result<Inspection> {
        match self.format {
            FileFormat::Parquet => return inspect_parquet(open(self.storage, file)?, size, on_position),
            FileFormat::Json => return inspect_json(file.name(), open(self.storage, file)?, size, on_position),
            _ => {}
        }
        let [_, partition, offset, ..] =
            kafka_columns().map(|wanted| self.columns.iter().position(|column| *column == wanted));
        let (mut rows, mut packed, mut count) = (self.rows_as_queried(file, size)?, Vec::new(), 0);
        while rows.read(&mut packed)? {
            let (mut row, mut places) = (Cursor(&packed), Vec::new());
            while !row.0.is_empty() {
                row.in_order(self.columns, &mut places);
                if let [Some(mut partition), Some(mut offset)] = [partition, offset].map(|index| places[index?]) {
                    on_position(i32::from_le_bytes(partition.fixed()), i64::from_le_bytes(offset.fixed()));
                }
                places.clear();
                count += 1;
            }
            packed.clear();
        }
        Ok(Inspection { checksum: checksum(open(self.storage, file)?, size)?, rows: count })
    }

    pub fn until(self, stop: &'a AtomicBool) -> Scanner<'a> {
        Scanner { reader: self, stop }
    }
}

impl Scanner<'_> {
    pub fn go_on(&self) -> Result<()> {
        if self.stop.load(Ordering::Relaxed) {
            return Err(Error::unavailable("the run was stopped; the files that it had not finished stay as they are")
                .next("run the same command again to do the rest")
                .with_code(ErrorCode::Stopped));
        }
        Ok(())
    }

    /// The XXH3-64 of all that is left of `file`, and its length.
    pub fn checksum(&self, mut file: impl Read) -> Result<(u64, u64)> {
        let (mut hash, mut size, mut buffer) = (Xxh3::new(), 0, vec![0; 64 << 10]);
        while let length @ 1.. = self.go_on().and_then(|()| file.read(&mut buffer).map_err(from_io))? {
            hash.update(&buffer[..length]);
            size += length as u64;
        }
        Ok((hash.digest(), size))
    }

    /// Reads every value. `name` is the one that the file has in the table, and tells how it is packed.
    pub fn scan(&self, file: &Location, name: &str, size: u64) -> Result<(Totals, Summary)> {
        let DataReader { columns, options, .. } = self.reader;
        let gathered = options.statistics_columns;
        let mut values = vec![Values::default(); gathered.min(columns.len())];
        let (mut rows, mut packed) = (self.reader.strict_rows(file, name, size)?, Vec::new());
        let mut totals = Totals { files: 1, size, ..Totals::default() };
        while self.go_on().and_then(|()| rows.read(&mut packed))? {
            totals.rows += gather(columns, &packed, &mut values);
            totals.raw_size += packed.len() as u64;
            packed.clear();
        }
        let mut summary = Summary::new(totals.rows, columns, gathered, values);
        summary.may_have_more = true;
        Ok((totals, summary))
    }

    /// What the log needs to know of the file, but for a handle.
    pub fn describe(
        &self,
        file: &Location,
        size: u64,
        (partition, period): (&PartitionName, Option<Period>),
        name: &str,
    ) -> Result<(DataFile, Summary)> {
        let (Totals { rows, raw_size, .. }, summary) = self.scan(file, name, size)?;
        let (checksum, length) = self.checksum(open(self.reader.storage, file)?)?;
        if length != size {
            return Err(Error::failed(format!("it has {length} bytes, and had {size}")));
        }
        let (partition, handle, name, format) = (partition.clone(), String::new(), name.into(), self.reader.format);
        Ok((
            DataFile { partition, period, generation: 0, handle, name, format, size, checksum, rows, raw_size },
            summary,
        ))
    }

    /// The first of `paths` at which the file has a value, whether or not the table has a column there.
    pub fn find_excluded(&self, file: &Location, name: &str, size: u64, paths: &[String]) -> Result<Option<String>> {
        if paths.is_empty() {
            return Ok(None);
        }
        let rescued = paths.iter().map(|path| format!("{RESCUE_COLUMN}.{path}"));
        let excluded = Excluded::new(&Vec::from_iter(paths.iter().cloned().chain(rescued)));
        let content = open(self.reader.storage, file)?;
        if self.reader.format == FileFormat::Json {
            let mut lines = Lines::of(name, content)?.up_to(self.reader.longest_row());
            while let Some(line) = self.go_on().and_then(|()| lines.next_line())? {
                if let Some((_, path)) = excluded.strip(line) {
                    return Ok(Some(path));
                }
            }
            return Ok(None);
        }
        let (mut rows, stored) = self.reader.rows_as_stored(content, name, size)?;
        if let Rows::Packed(rows) = &rows
            && let Some(name) = rows.unpaired.iter().find(|name| excluded.below(name).is_none_or(|it| !it.is_empty()))
        {
            return Ok(Some(name.clone()));
        }
        let (shape, mut packed, mut json) = (JsonShape::of_row(&stored, false), Vec::new(), Vec::new());
        while self.go_on().and_then(|()| rows.read(&mut packed))? {
            let mut row = Cursor(&packed);
            while !row.0.is_empty() {
                json.clear();
                shape.write(&mut row, &mut json);
                if let Some((_, path)) = excluded.strip(String::from_utf8_lossy(&json).as_bytes()) {
                    return Ok(Some(path));
                }
            }
            packed.clear();
        }
        Ok(None)
    }
}
