//! Counts the rows of a folder that the log does not know, from footers or by reading the files.

use super::options::SurveyOptions;
use crate::catalog::{CatalogPartition, Counting, Statistics};
use crate::error::{Error, Result};
use crate::format::{AvroBlocks, Lines, count_orc_rows, count_parquet_rows};
use crate::model::{ColumnStatistics, Location, Summary, Totals};
use crate::pipeline::data_files::{DataReader, files_fault, open};
use crate::storage::Storage;
use crate::table::Listing;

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
pub fn deep_listing(storage: &dyn Storage, folder: &Location) -> Result<Listing> {
    let mut listing = Listing::of(storage, folder)?;
    let mut below = listing.subfolders.clone();
    while let Some(path) = below.pop() {
        let Listing { files, subfolders, .. } = Listing::of(storage, &folder.join(&path))?;
        listing.files.extend(files.into_iter().map(|(name, size)| (format!("{path}/{name}"), size)));
        below.extend(subfolders.into_iter().map(|name| format!("{path}/{name}")));
    }
    Ok(listing)
}

pub struct Folder<'a> {
    pub storage: &'a dyn Storage,
    pub location: &'a Location,
    pub listing: &'a Listing,
    /// Says how its files are read.
    pub partition: &'a CatalogPartition,
}

impl Folder<'_> {
    pub fn measure(&self, options: &SurveyOptions) -> Result<Measured> {
        let unknown = |problem: &str| Measured { problem: Some(problem.into()), ..Measured::default() };
        if !self.listing.subfolders.is_empty() {
            return Ok(unknown("it has subfolders, which some readers look into and some do not"));
        }
        let scanned = if options.scan { files_fault(self.scan(options))? } else { Ok(None) };
        let problem = match scanned {
            Ok(Some(measured)) => return Ok(measured),
            Ok(None) => None,
            Err(error) => Some(format!("its columns stay unknown: {}", error.message())),
        };
        let totals = match self.partition.counting {
            Counting::ParquetFooters => self.sum(|file, size| count_parquet_rows(open(self.storage, file)?, size)),
            Counting::OrcFooters => self.sum(|file, size| count_orc_rows(open(self.storage, file)?, size)),
            Counting::AvroBlocks if options.scan => self.sum(|file, size| {
                AvroBlocks::open(open(self.storage, file)?, options.pipeline.limits.record_bytes)?.count(size)
            }),
            Counting::AvroBlocks => return Ok(unknown("Avro has no row count; --scan reads it")),
            Counting::Lines if options.scan => {
                self.sum(|file, size| Lines::of(file.name(), open(self.storage, file)?)?.count(size))
            }
            Counting::Lines => return Ok(unknown("text has no row count; --scan reads it")),
            Counting::Unknown => {
                return Ok(unknown("beekeep counts only Parquet, ORC, Avro, and text with one row a line"));
            }
        };
        Ok(match files_fault(totals)? {
            Ok(totals) => Measured { totals: Some(totals), problem, ..Measured::default() },
            Err(error) => unknown(error.message()),
        })
    }

    /// None for a format whose values beekeep cannot read.
    fn scan(&self, options: &SurveyOptions) -> Result<Option<Measured>> {
        let (&Ok(format), columns) = (&self.partition.format, self.partition.typed_columns()) else { return Ok(None) };
        let reader = DataReader {
            storage: self.storage,
            format,
            dialect: &self.partition.dialect,
            columns: &columns,
            options: &options.pipeline,
        };
        let mut summary = Summary::default();
        let totals = self.sum(|file, size| {
            let (totals, of_file) = reader.scan(file, file.name(), size)?;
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
