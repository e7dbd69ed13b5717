//! Each partition's summary, carried forward from commit to commit.
//!
//! Sketches would make entries and checkpoints a hundred times larger, so a commit writes those of its partitions
//! to one file and logs where each is. A summary that is lost costs only column statistics.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, SeekFrom, Write};

use xxhash_rust::xxh3::xxh3_64;

use super::{HeldClaim, Table, TableContext};
use crate::commit_log::{Action, CommitOutcome, Epoch, PartitionState, Refusal, State, SummaryPlace, Tally};
use crate::error::Result;
use crate::model::{Location, PartitionName};
use crate::statistics::{Summaries, Summary};
use crate::storage::{Download, from_io};

/// Keeps the last file open, since neighbouring partitions mostly share one.
#[derive(Default)]
pub struct SummaryReader(Option<(String, Box<dyn Download>)>);

impl SummaryReader {
    /// None if there is none, or it is gone or damaged.
    pub fn read(&mut self, context: &TableContext, partition: &PartitionState) -> Result<Option<Summary>> {
        let Some(place) = &partition.summary else { return Ok(None) };
        if self.0.as_ref().is_none_or(|(name, _)| *name != place.file) {
            self.0 =
                context.storage.open(&context.summaries_folder().join(&place.file))?.map(|it| (place.file.clone(), it));
        }
        let Some((_, file)) = &mut self.0 else { return Ok(None) };
        let mut bytes = Vec::new();
        // A later commit may delete the file during the read.
        let _ = file.seek(SeekFrom::Start(place.offset)).and_then(|_| file.take(place.length).read_to_end(&mut bytes));
        let summary = (xxh3_64(&bytes) == place.checksum).then(|| Summary::from_stored(&bytes)).transpose()?;
        Ok(summary.filter(|summary| summary.rows == partition.expected().totals.rows))
    }
}

impl TableContext {
    fn summaries_folder(&self) -> Location {
        self.own_folder().join("summaries")
    }
}

/// What the summaries of a commit stand for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Coverage {
    NewFiles,
    AllFiles,
}

impl Table {
    /// Commits `actions`, and with them the new summary of each partition for which one can be made.
    pub(super) fn commit_summarized(
        &mut self,
        claim: &HeldClaim,
        actions: Vec<Action>,
        summaries: &mut Summaries,
        coverage: Coverage,
    ) -> Result<CommitOutcome> {
        let names = summaries.partitions();
        let look = |state: &State| Vec::from_iter(names.iter().map(|name| state.partitions.get(name).map(contents)));
        loop {
            self.log.wait_for_room()?;
            let seen = look(self.state());
            let file = format!("{}-{}", claim.epoch, self.context.ambient.new_id());
            let places = self.write_summaries(&file, &actions, summaries, coverage)?;
            let mut files =
                BTreeSet::from_iter(seen.iter().filter_map(|it| Some(it.as_ref()?.1.as_ref()?.file.clone())));
            files.extend((!places.is_empty()).then_some(file));
            let summarize = (!places.is_empty()).then_some(Action::Summarize(places));
            let all = actions.iter().cloned().chain(summarize).collect();
            let outcome = self.log.commit_if(Some(claim.epoch), all, |state| look(state) == seen)?;
            // What this leaves, cleaning takes.
            let _ = self.delete_unused_summaries(files);
            if outcome != CommitOutcome::Refused(Refusal::Outdated) || coverage == Coverage::AllFiles {
                return Ok(outcome);
            }
        }
    }

    fn write_summaries(
        &self,
        file: &str,
        actions: &[Action],
        summaries: &mut Summaries,
        coverage: Coverage,
    ) -> Result<BTreeMap<PartitionName, SummaryPlace>> {
        let baselines = BTreeMap::from_iter(actions.iter().filter_map(|action| match action {
            Action::Baseline { partition, foreign } => Some((partition, *foreign)),
            _ => None,
        }));
        let (mut reader, mut upload, mut places, mut offset) = (SummaryReader::default(), None, BTreeMap::new(), 0);
        for name in summaries.partitions() {
            let mut before = self.state().partitions.get(&name).cloned().unwrap_or_default();
            if let Some(foreign) = baselines.get(&name) {
                before.set_foreign(*foreign);
            }
            let needs_earlier = coverage == Coverage::NewFiles && before.expected().totals.files > 0;
            let earlier = if needs_earlier { reader.read(&self.context, &before)? } else { None };
            if needs_earlier && earlier.is_none() {
                continue;
            }
            let bytes = summaries.merged(&name, earlier)?;
            let upload = match &mut upload {
                Some(upload) => upload,
                None => upload.insert(self.context.storage.create(&self.context.summaries_folder().join(file))?),
            };
            upload.write_all(&bytes).map_err(from_io)?;
            let length = bytes.len() as u64;
            places.insert(name, SummaryPlace { file: file.into(), offset, length, checksum: xxh3_64(&bytes) });
            offset += length;
        }
        upload.map_or(Ok(()), |upload| upload.finish()).map(|()| places)
    }

    /// Logs what reading all the files of some partitions has found, unless they have changed since `as_of`.
    /// `foreign` is the part of that which is not in the log.
    pub fn note_scanned(
        &mut self,
        claim: &HeldClaim,
        as_of: u64,
        foreign: Vec<(PartitionName, Tally)>,
        mut summaries: Summaries,
    ) -> Result<()> {
        if self.state().is_settled(&summaries.partitions(), as_of) {
            let baselines =
                foreign.into_iter().map(|(partition, foreign)| Action::Baseline { partition, foreign }).collect();
            let _refused_if_a_load_came_first =
                self.commit_summarized(claim, baselines, &mut summaries, Coverage::AllFiles)?;
        }
        self.log.tidy()
    }

    /// Deletes what dead runs have left.
    pub(super) fn clean_summaries(&self, is_over: impl Fn(&Epoch) -> bool) -> Result<()> {
        let files = self.context.storage.list(&self.context.summaries_folder())?.unwrap_or_default();
        let epoch = |name: &str| name.split_once('-')?.0.parse().ok();
        let names = files.into_iter().map(|file| file.name);
        self.delete_unused_summaries(names.filter(|name| epoch(name).as_ref().is_some_and(&is_over)).collect())
    }

    /// No later entry may name any of `files`.
    fn delete_unused_summaries(&self, mut files: BTreeSet<String>) -> Result<()> {
        let trashed = self.state().trashed().map(|trashed| &trashed.before);
        for place in self.state().partitions.values().chain(trashed).flat_map(|partition| &partition.summary) {
            files.remove(&place.file);
        }
        files.iter().try_for_each(|file| self.context.storage.delete(&self.context.summaries_folder().join(file)))
    }
}

/// What a new summary was worked out from.
fn contents(partition: &PartitionState) -> (u64, Option<SummaryPlace>) {
    (partition.expected().digest, partition.summary.clone())
}
