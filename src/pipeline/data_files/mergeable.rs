//! Reads a logged file for a merge, which must not pass damage on, drop values, or change what a query sees.

use std::io::{Cursor, Read, Seek};

use super::rows::Rows;
use super::surplus::Surplus;
use super::{DataReader, open};
use crate::error::{Error, Result};
use crate::format::{RowCheck, Writer, checksum};
use crate::log::DataFile;
use crate::model::{FileFormat, HiveType, Location};
use crate::storage::{Download, from_io};
use crate::table::may_be_ours;

/// A file up to this size is fetched in one piece.
const FETCHED_WHOLE: u64 = 1 << 20;

pub struct Mergeable<'a> {
    rows: Rows<'a>,
    calendar: Option<RowCheck>,
}

impl<'a> DataReader<'a> {
    pub fn mergeable(&self, folder: &Location, file: &DataFile) -> Result<Mergeable<'a>> {
        let mut content = open(self.storage, &folder.join(&file.name))?;
        let found = if file.size <= FETCHED_WHOLE {
            let mut bytes = Vec::with_capacity(file.size as usize + 1);
            content.take(file.size + 1).read_to_end(&mut bytes).map_err(from_io)?;
            let found = xxhash_rust::xxh3::xxh3_64(&bytes);
            content = Box::new(Cursor::new(bytes)) as Box<dyn Download>;
            found
        } else {
            checksum(&mut content, file.size).and_then(|found| content.rewind().map(|()| found).map_err(from_io))?
        };
        if found != file.checksum {
            return Err(Error::failed("it has changed since it was committed"));
        }
        let mut rows = self.rows_in(content, &file.name, file.size, false)?;
        let surplus = || Surplus::new(self.columns, &file.partition);
        match &mut rows {
            Rows::Parquet(rows) if !rows.unpaired.is_empty() => {
                surplus().check(&rows.unpaired).map_err(Error::failed)?
            }
            Rows::Avro(blocks, _) => {
                surplus().check_avro(&blocks.header.schema_text, self.dialect).map_err(Error::failed)?;
            }
            Rows::Lines(rows, _) if !may_be_ours(&file.name) => rows.surplus = Some(surplus()),
            _ => {}
        }
        let writer = match &rows {
            Rows::Parquet(rows) => rows.writer()?,
            Rows::Avro(..) | Rows::Orc(_) if !may_be_ours(&file.name) => Writer::Other(None),
            _ => Writer::Beekeep,
        };
        let Writer::Other(zone) = writer else { return Ok(Mergeable { rows, calendar: None }) };
        self.check_zone(zone.as_deref())?;
        Ok(Mergeable { rows, calendar: Some(RowCheck::of_calendar(self.columns)) })
    }

    /// Hive shifts the timestamps of others' Parquet and Avro to a zone, and those of ours to none.
    fn check_zone(&self, zone: Option<&str>) -> Result<()> {
        let has_times = self.columns.iter().any(|column| column.hive_type.contains(&|it| *it == HiveType::Timestamp));
        match zone {
            _ if !has_times || self.format == FileFormat::Orc => Ok(()),
            Some("UTC" | "Etc/UTC" | "GMT" | "Etc/GMT" | "Z") => Ok(()),
            Some(zone) => {
                Err(Error::failed(format!("its timestamps are for the zone {}, and would shift", zone.escape_debug())))
            }
            None if self.settings.upkeep.assume_utc => Ok(()),
            None => Err(Error::failed(
                "its timestamps may shift; add --assume-utc if its writer and its readers run in UTC",
            )),
        }
    }
}

impl Mergeable<'_> {
    /// Appends some packed rows to `out`. False at the end of the file.
    pub fn read(&mut self, out: &mut Vec<u8>) -> Result<bool> {
        let start = out.len();
        let has_more = self.rows.read(out)?;
        self.calendar.as_mut().map_or(Ok(()), |check| check.check(&out[start..])).map_err(Error::failed)?;
        Ok(has_more)
    }
}
