//! Every file of a table. It takes reading the whole history, so loads seldom ask for it.

use std::collections::{BTreeMap, BTreeSet};

use super::entry::damaged;
use super::files::{Kind, LogFiles, SEGMENT_LENGTH, segment_end};
use super::reader::next_stretch;
use super::{Action, Append, DataFile, Replace, Seek, State};
use crate::error::Result;
use crate::model::{Consumed, HivePartitionName, Offsets, RejectsFile};

#[derive(Default)]
pub struct Ledger {
    /// The state as of the last entry read.
    pub state: State,
    pub commits: Vec<Commit>,
    /// The files of rejects that are kept, by handle, each with the number of its entry.
    pub rejects: BTreeMap<String, (u64, RejectsFile)>,
    /// The files whose rows are now in others, or have expired.
    pub replaced: Vec<DataFile>,
    /// The number of the last entry that took files away.
    pub last_replace: u64,
    /// The rows that the entry being read has exported.
    exported: u64,
}

/// One append. An entry that replaces files may have several.
pub struct Commit {
    pub number: u64,
    /// With only the files that are still in the log.
    pub append: Append,
    /// Its rows whose files were exported, replaced, expired or given up for lost.
    pub rows_elsewhere: u64,
    /// Whether a later seek gave its offsets back to be loaded again.
    pub given_back: bool,
}

impl Commit {
    /// Whether its rows can be read again from Kafka, with no other commit having the same ones.
    pub fn is_repeatable(&self) -> bool {
        !self.append.provenance.is_empty() && !self.given_back
    }
}

impl Ledger {
    /// Reads from the last reset that `known` has seen, at least as far as `known` has got.
    pub(super) fn read(files: &LogFiles, known: &State) -> Result<Self> {
        let mut ledger = Self::default();
        ledger.state.number = known.reset_at.saturating_sub(SEGMENT_LENGTH);
        ledger.read_on(files, known).map(|()| ledger)
    }

    pub(super) fn read_on(&mut self, files: &LogFiles, known: &State) -> Result<()> {
        while let Some(stretch) = next_stretch(files, &self.state)? {
            for entry in stretch.entries {
                self.state.apply(&entry);
                entry.value.actions.into_iter().for_each(|action| self.apply(action));
            }
        }
        if self.state.number < known.number {
            return Err(damaged(&files.file(Kind::Segment, segment_end(self.state.number + 1)), "it is missing"));
        }
        Ok(())
    }

    fn apply(&mut self, action: Action) {
        let number = self.state.number;
        match action {
            Action::Export(export) => self.exported = export.files.iter().map(|file| file.rows).sum(),
            Action::Append(append) => {
                self.rejects.extend(append.rejects.iter().map(|file| (file.handle.clone(), (number, file.clone()))));
                let rows_elsewhere = std::mem::take(&mut self.exported);
                self.commits.push(Commit { number, append, rows_elsewhere, given_back: false });
            }
            Action::Adopt { definition_version, files } => {
                self.apply(Action::Append(Append { definition_version, files, ..Append::default() }));
            }
            Action::Replace(replace) => self.replace(&replace),
            Action::Expire(expiry) => {
                self.remove(|file| expiry.partitions.contains_key(&file.partition).then_some(true))
            }
            Action::Replay(discard) | Action::Purge(discard) => {
                discard.files.iter().for_each(|file| drop(self.rejects.remove(&file.handle)));
            }
            Action::Seek(seek) if seek.again => {
                self.commits.iter_mut().for_each(|commit| commit.given_back |= reaches(&commit.append, &seek));
            }
            Action::Reset => *self = Self { state: std::mem::take(&mut self.state), ..Self::default() },
            _ => {}
        }
    }

    fn replace(&mut self, replace: &Replace) {
        let (mut removed, mut obsolete) = (BTreeSet::new(), BTreeSet::new());
        for (partition, replacement) in &replace.partitions {
            removed.extend(replacement.removed.iter().map(|name| (partition, name)));
            obsolete.extend(replacement.obsolete.iter().map(|name| (partition, name)));
        }
        self.remove(|file| {
            let key = (&file.partition, &file.name);
            removed.contains(&key).then(|| obsolete.contains(&key))
        });
    }

    /// `leaves` gives None for a file that stays, and else whether it is to be deleted.
    fn remove(&mut self, leaves: impl Fn(&DataFile) -> Option<bool>) {
        self.last_replace = self.state.number;
        for commit in &mut self.commits {
            for file in commit.append.files.extract_if(.., |file| leaves(file).is_some()) {
                commit.rows_elsewhere += file.rows;
                if leaves(&file) == Some(true) {
                    self.replaced.push(file);
                }
            }
        }
    }

    pub fn data_files(&self) -> impl Iterator<Item = &DataFile> {
        self.commits.iter().flat_map(|commit| &commit.append.files)
    }

    /// Each data file with its commit.
    pub fn by_partition(&self) -> BTreeMap<&HivePartitionName, Vec<(&Commit, &DataFile)>> {
        let mut partitions: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for commit in &self.commits {
            for file in &commit.append.files {
                partitions.entry(&file.partition).or_default().push((commit, file));
            }
        }
        partitions
    }

    /// Oldest first.
    pub fn rejects_files(&self) -> Vec<RejectsFile> {
        let mut files: Vec<_> = self.rejects.values().collect();
        files.sort_by_key(|(number, _)| number);
        files.into_iter().map(|(_, file)| file.clone()).collect()
    }
}

/// Whether `append` holds offsets at or after where `seek` starts.
fn reaches(append: &Append, seek: &Seek) -> bool {
    let is_reached = |offsets: &Offsets| {
        offsets.iter().any(|(id, offsets)| seek.starts.get(id).is_some_and(|&start| offsets.end() > Some(start)))
    };
    match &append.consumed {
        Consumed::Kafka { topic, offsets, .. } => topic.is_same(&seek.topic) && is_reached(offsets),
        _ => append.provenance.iter().any(|it| it.topic.is_same(&seek.topic) && is_reached(&it.offsets)),
    }
}
