//! Puts files that were written anew in the old ones' place.

use std::time::Duration;

use crate::error::{Error, Result};
use crate::options::{PipelineOptions, ReplaceOptions};
use crate::pipeline::data_files::DataReader;
use crate::table::{CommitOutcome, HeldClaim, Ledger, Rewrite, Scanned, Table};

/// How long replaced files stay. None for a rewrite in place.
pub fn grace(table: &Table, options: ReplaceOptions) -> Result<Option<Duration>> {
    let lack = match (&table.context.catalog, table.definition()?.partitioning.keys.is_empty()) {
        _ if options.in_place => return Ok(None),
        (None, _) => "metastore",
        (_, true) => "partitions",
        _ => return Ok(Some(options.grace)),
    };
    Err(Error::usage(format!(
        "with no {lack}, the readers of {} cannot be switched to a new folder",
        table.context.name
    ))
    .next("add --in-place, with which a query during the switch may miss rows"))
}

/// Commits and finishes the rewrite, and gives the number of files that were carried over.
pub fn replace(
    table: &mut Table,
    claim: &HeldClaim,
    ledger: &mut Ledger,
    rewrite: Rewrite,
    options: &PipelineOptions,
) -> Result<CommitOutcome<usize>> {
    let (storage, definition) = (table.context.storage.clone(), rewrite.definition.clone());
    let stop = table.context.stop.clone();
    let reader = DataReader::new(storage.as_ref(), &definition, options).until(&stop);
    let scan = |file: &_, name: &_, size| match reader.scan(file, name, size) {
        Ok((totals, summary)) => Ok(Scanned::Read(totals, summary)),
        Err(error) if error.is_transient() => Err(error),
        Err(error) => Ok(Scanned::Unreadable(error.message().into())),
    };
    table.replace(claim, ledger, rewrite, &scan)
}
