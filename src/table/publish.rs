//! What follows a commit, whoever made it: publish, register and signal.

use std::collections::BTreeSet;
use std::time::Instant;

use super::Table;
use super::interface::{LiveFiles, Moves};
use crate::commit_log::{Action, CommitOutcome, Export, Pending, State};
use crate::error::{Error, Result};
use crate::model::{ByPartition, Location, PartitionName};
use crate::storage::Moved;

impl Table {
    /// Publishes, registers and signals all that it knows to be committed. It needs no claim, and may be left to
    /// another thread, with a clone of the table.
    pub fn publish(&mut self) -> Result<()> {
        self.check_identity()?;
        let (state, format, began) = (self.state(), self.context.format(), Instant::now());
        if state.definition.is_none() {
            return Ok(());
        }
        let metastore_version = self.context.catalog.as_ref().map(|_| state.definition_version);
        if state.pending.is_empty() && state.metastore_version == metastore_version {
            return self.note_done(format.signal(self)?);
        }
        let found = self.catalog_table()?;
        if self.state().metastore_version != metastore_version {
            self.publish_definition(found.as_ref())?;
        }
        let mut moves = Moves::default();
        let publication = format.begin_publishing(self, &mut moves)?;
        let entries = Vec::from_iter(self.state().pending.keys().copied());
        let missing = self.move_files(moves)?;
        tracing::debug!(table = %self.context.name, ?entries, after = ?began.elapsed(), "moved the files");
        let published = Action::Published { entries: entries.clone() };
        let left_out = match publication.register(self) {
            Ok(left_out) => left_out,
            Err(error) => {
                // Noting it now lets a person drop these partitions without the next run missing their files.
                if missing.is_empty() && self.state().pending.values().any(|pending| !pending.published) {
                    let _ = self.record(vec![published]);
                }
                return Err(error);
            }
        };
        tracing::debug!(table = %self.context.name, ?entries, after = ?began.elapsed(), "registered the files");
        let done = vec![published, Action::Registered { entries, metastore_version }];
        self.note_done([done, format.signal(self)?].concat())?;
        let overtaken = publication.correct(self)?;
        self.report_missing(&missing, &overtaken)?;
        left_out.map_or(Ok(()), Err)
    }

    pub(super) fn publish_if_committed<T>(&mut self, outcome: CommitOutcome<T>) -> Result<CommitOutcome<T>> {
        if outcome.is_committed() { self.publish().map(|()| outcome) } else { Ok(outcome) }
    }

    /// What a query of these partitions reads now.
    pub fn live_files(&self, names: &[PartitionName]) -> Result<ByPartition<LiveFiles>> {
        self.context.format().live_files(self, names)
    }

    /// Where another run has meanwhile finished the same entries, the log need not say so twice.
    fn note_done(&mut self, actions: Vec<Action>) -> Result<()> {
        let is_news = |state: &State| {
            actions.iter().any(|action| match action {
                Action::Published { entries } => entries.iter().any(|number| state.pending.contains_key(number)),
                Action::Registered { metastore_version, .. } => state.metastore_version != *metastore_version,
                _ => true,
            })
        };
        if !actions.is_empty() && self.log.commit_if(None, actions.clone(), is_news)?.is_committed() {
            self.log.tidy()?;
        }
        Ok(())
    }

    pub(super) fn unpublished(&self) -> impl Iterator<Item = &Pending> {
        self.state().pending.values().filter(|pending| !pending.published)
    }

    /// Makes the format's moves, and those of rejects and exported files. Gives the files that are in neither place.
    pub(super) fn move_files(&self, mut moves: Moves) -> Result<Vec<Location>> {
        let (storage, mut exported) = (&self.context.storage, BTreeSet::new());
        for Pending { epoch, rejects, export, .. } in self.unpublished() {
            let staged = |handle| self.context.staging(*epoch).join(handle);
            if let Some(Export { folder, files }) = export {
                self.check_is_here(folder)?;
                moves.add(folder.clone(), files.iter().map(|file| (staged(&file.handle), &file.name)));
                exported.insert(folder);
            }
            if let Some(file) = rejects {
                moves.add(self.context.rejects_folder(), [(staged(&file.handle), &file.handle)]);
            }
        }
        let pairs =
            moves.into.iter().flat_map(|(folder, files)| files.iter().map(|it| (it.0.clone(), folder.join(&it.1))));
        let pairs = Vec::from_iter(pairs);
        let moved = storage.move_files(&pairs)?.into_iter().zip(pairs);
        let mut missing = Vec::from_iter(moved.filter(|(moved, _)| *moved == Moved::Missing).map(|(_, (_, to))| to));
        storage.sync_folders(&Vec::from_iter(moves.into.into_keys()))?;
        for file in self.unpublished().flat_map(|pending| &pending.discarded) {
            storage.delete(&self.context.rejects_folder().join(&file.handle))?;
        }
        moves.emptied.iter().try_for_each(|folder| storage.delete(folder))?;
        // `move` may have taken those already.
        missing.retain(|file| file.parent().is_none_or(|folder| !exported.contains(&folder)));
        Ok(missing)
    }

    /// Made on any other machine than that of its load, a local folder would hold files that nobody moves.
    fn check_is_here(&self, folder: &Location) -> Result<()> {
        if folder.bucket().is_some() || self.context.storage.list(folder)?.is_some() {
            return Ok(());
        }
        Err(Error::unavailable(format!("a load of {} has files for {folder}, which is not here", self.context.name))
            .next("run that load again where the folder is; or make the folder, and run `beekeep move` on it later"))
    }

    fn report_missing(&self, missing: &[Location], overtaken: &[PartitionName]) -> Result<()> {
        if missing.is_empty() {
            return Ok(());
        }
        // A run that was paused finds files gone that another has since replayed, purged, replaced or moved on.
        let ledger = self.ledger()?;
        let current = ledger.data_files().filter(|file| !overtaken.contains(&file.partition));
        let wanted: BTreeSet<_> =
            current.map(|file| &file.name).chain(ledger.rejects.keys()).map(String::as_str).collect();
        let lost: Vec<_> = missing.iter().filter(|file| wanted.contains(file.name())).collect();
        let Some(first) = lost.first() else { return Ok(()) };
        Err(Error::failed(format!(
            "{} committed files of {} were deleted before their load was finished; the first is {first}",
            lost.len(),
            self.context.name
        ))
        .next(format!("{} lists them; the next load goes on without them", self.context.command("verify"))))
    }
}
