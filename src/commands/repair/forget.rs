//! `repair --forget-lost`: strikes from the log the files that are gone.

use super::outcome::Outcome;
use crate::error::Result;
use crate::log::DataFile;
use crate::partition::Selection;
use crate::table::Table;

/// A file that has another size is no longer ours either, and is left where it is.
pub fn forget_lost(table: &mut Table, selection: &Selection, outcome: &mut Outcome) -> Result<()> {
    table.definition()?;
    let as_of = table.state().number;
    let mut names: Vec<_> = table.state().partitions.keys().filter(|name| selection.has(name)).cloned().collect();
    let pending = table.state().pending_partitions();
    names.retain(|name| !pending.contains(name));
    let folders = table.folders(&names)?;
    let listings = folders.list(table.site.storage.as_ref(), &names)?;
    let ledger = table.ledger()?;
    let is_lost =
        |file: &&DataFile| listings.get(&file.partition).is_some_and(|it| it.files.get(&file.name) != Some(&file.size));
    let seen = ledger.commits.iter().filter(|commit| commit.number <= as_of).flat_map(|commit| &commit.append.files);
    let lost: Vec<_> = seen.filter(is_lost).collect();
    outcome.forgotten.extend(lost.iter().map(|file| folders.of(&file.partition).join(&file.name)));
    if lost.is_empty() || outcome.dry_run {
        return Ok(());
    }
    table.forget(&ledger, as_of, &lost)??;
    table.finish()
}
