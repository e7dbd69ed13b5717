//! Counts the rows of a folder that the log does not know, from footers or by reading the files.

use super::options::RepairOptions;
use crate::catalog::{CatalogPartition, RowCountMethod, Statistics};
use crate::error::{Error, Result};
use crate::format::{AvroBlocks, Lines, count_orc_rows, count_parquet_rows};
use crate::model::{ColumnStatistics, Location, Totals};
use crate::pipeline::data_files::{DataReader, open};
use crate::statistics::Summary;
use crate::table::{Listing, TableContext};

#[derive(Default)]
pub struct Measured {
    pub totals: Option<Totals>,
    pub columns: Vec<ColumnStatistics>,
    /// In its stored form, if the files were read for it.
    pub summary: Option<Vec<u8>>,
    /// Why something is unknown.
    pub problem: Option<String>,
}

impl Measured {
    /// A count that cannot be checked stands while the files' number and size are those that came with it.
    pub fn is_stated_by(&self, stated: &CatalogPartition, columns: &[ColumnStatistics], listing: &Listing) -> bool {
        let (actual, Statistics { rows, accurate, .. }) = (listing.statistics(self.totals), stated.statistics);
        let is_not_false =
            |stated: Option<u64>, actual: Option<u64>| stated.zip(actual).is_none_or(|(one, other)| one == other);
        let is_stated = |it: &ColumnStatistics| it.is_among(columns, stated.accurate_columns.contains(&it.column.name));
        listing.is_described_by(&stated.statistics)
            && (actual.rows.is_none() || (accurate && rows == actual.rows))
            && is_not_false(stated.spark_statistics.size, actual.size)
            && is_not_false(stated.spark_statistics.rows, actual.rows)
            && self.columns.iter().all(is_stated)
    }
}

/// With the files of subfolders among its own, as Hive counts them for size.
pub fn deep_listing(context: &TableContext, folder: &Location) -> Result<Listing> {
    let mut listing = context.list(folder)?;
    let mut below = listing.subfolders.clone();
    while let Some(path) = below.pop() {
        let Listing { files, subfolders, .. } = context.list(&folder.join(&path))?;
        listing.files.extend(files.into_iter().map(|(name, size)| (format!("{path}/{name}"), size)));
        below.extend(subfolders.into_iter().map(|name| format!("{path}/{name}")));
    }
    Ok(listing)
}

pub struct Folder<'a> {
    pub context: &'a TableContext,
    pub location: &'a Location,
    pub listing: &'a Listing,
    /// Says how its files are read.
    pub partition: &'a CatalogPartition,
}

impl Folder<'_> {
    pub fn measure(&self, options: &RepairOptions) -> Result<Measured> {
        let unknown = |problem: &str| Measured { problem: Some(problem.into()), ..Measured::default() };
        if !self.listing.subfolders.is_empty() {
            return Ok(unknown("it has subfolders, which some readers look into and some do not"));
        }
        let problem = match if options.scan { self.scan(options) } else { Ok(None) } {
            Ok(Some(measured)) => return Ok(measured),
            Ok(None) => None,
            Err(error) if error.is_transient() => return Err(error),
            Err(error) => Some(format!("its columns stay unknown: {}", error.message())),
        };
        let open = |file: &Location| open(self.context.storage.as_ref(), file);
        let longest = options.pipeline.limits.record_bytes;
        let totals = match self.partition.counting {
            RowCountMethod::ParquetFooters => self.sum(|file, size| count_parquet_rows(open(file)?, size)),
            RowCountMethod::OrcFooters => self.sum(|file, size| count_orc_rows(open(file)?, size)),
            RowCountMethod::AvroBlocks if !options.scan => {
                return Ok(unknown("Avro has no row count; --scan reads it"));
            }
            RowCountMethod::AvroBlocks => self.sum(|file, size| AvroBlocks::open(open(file)?, longest)?.count(size)),
            RowCountMethod::Lines if !options.scan => return Ok(unknown("text has no row count; --scan reads it")),
            RowCountMethod::Lines => self.sum(|file, size| Lines::of(file.name(), open(file)?)?.count(size)),
            RowCountMethod::Unknown => {
                return Ok(unknown("beekeep counts only Parquet, ORC, Avro, and text with one row a line"));
            }
        };
        match totals {
            Err(error) if !error.is_transient() => Ok(unknown(error.message())),
            totals => Ok(Measured { totals: Some(totals?), problem, ..Measured::default() }),
        }
    }

    /// None for a format whose values beekeep cannot read.
    fn scan(&self, options: &RepairOptions) -> Result<Option<Measured>> {
        let (&Ok(format), columns) = (&self.partition.format, self.partition.typed_columns()) else { return Ok(None) };
        let (storage, dialect) = (self.context.storage.as_ref(), &self.partition.dialect);
        let reader = DataReader { storage, format, dialect, columns: &columns, options: &options.pipeline };
        let mut summary = Summary::default();
        let totals = self.sum(|file, size| {
            let (totals, of_file) = reader.until(&self.context.stop).scan(file, file.name(), size)?;
            summary.merge(of_file);
            Ok(totals)
        })?;
        let columns = summary.statistics(&columns);
        let summary = (!columns.is_empty()).then(|| summary.stored()).transpose()?;
        Ok(Some(Measured { totals: Some(totals), columns, summary, problem: None }))
    }

    fn sum(&self, mut count: impl FnMut(&Location, u64) -> Result<Totals>) -> Result<Totals> {
        let mut sum = Totals::default();
        for (name, &size) in &self.listing.files {
            let in_file = |error: Error| error.noting(format!("the file is {name}"));
            let empty = Totals { files: 1, ..Totals::default() };
            sum += if size == 0 { empty } else { count(&self.location.join(name), size).map_err(in_file)? };
        }
        Ok(sum)
    }
}
