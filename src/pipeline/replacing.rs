//! Puts files that were written anew in the old ones' place.

use std::time::Duration;

use super::data_files::{DataReader, files_fault};
use crate::error::{Error, Result};
use crate::log::{Ledger, Refusal};
use crate::options::{PipelineOptions, ReplaceOptions};
use crate::table::{HeldClaim, Rewrite, Table};

/// How long replaced files stay. None for a rewrite in place.
pub fn grace(table: &Table, options: ReplaceOptions) -> Result<Option<Duration>> {
    let lack = match (&table.site.catalog, table.definition()?.partitioning.keys.is_empty()) {
        _ if options.in_place => return Ok(None),
        (None, _) => "metastore",
        (_, true) => "partitions",
        _ => return Ok(Some(options.grace)),
    };
    Err(Error::usage(format!("with no {lack}, the readers of {} cannot be switched to a new folder", table.site.name))
        .next("add --in-place, with which a query during the switch may miss rows"))
}

/// Commits and finishes the rewrite, and gives the number of files that were carried over.
pub fn replace(
    table: &mut Table,
    claim: &HeldClaim,
    ledger: &mut Ledger,
    rewrite: Rewrite,
    options: &PipelineOptions,
) -> Result<Result<usize, Refusal>> {
    let (storage, definition) = (table.site.storage.clone(), rewrite.definition.clone());
    let stop = table.site.stop.clone();
    let reader = DataReader::new(storage.as_ref(), &definition, options).until(&stop);
    let scan =
        |file: &_, name: &_, size| Ok(files_fault(reader.scan(file, name, size))?.map_err(|it| it.message().into()));
    let outcome = table.replace(claim, ledger, rewrite, &scan)?;
    table.finish().map(|()| outcome)
}
