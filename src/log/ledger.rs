//! Every file of a table. It takes reading the whole history, so loads seldom ask for it.

use std::collections::BTreeMap;

use super::entry::damaged;
use super::files::{Kind, LogFiles, SEGMENT_LENGTH, segment_end};
use super::reader::next_stretch;
use super::{Action, Append, DataFile, Seek, State};
use crate::error::Result;
use crate::model::{Consumed, RejectsFile};

#[derive(Default)]
pub struct Ledger {
    /// The state as of the last entry read.
    pub state: State,
    pub commits: Vec<Commit>,
    /// The files of rejects that are kept, by handle, each with the number of its entry.
    pub rejects: BTreeMap<String, (u64, RejectsFile)>,
}

pub struct Commit {
    pub number: u64,
    pub append: Append,
    /// Whether a later seek gave its offsets back to be loaded again.
    pub given_back: bool,
}

impl Ledger {
    /// Reads from the last reset that `known` has seen, at least as far as `known` has got.
    pub(super) fn read(files: &LogFiles, known: &State) -> Result<Self> {
        let mut ledger = Self::default();
        ledger.state.number = known.reset_at.saturating_sub(SEGMENT_LENGTH);
        while let Some(stretch) = next_stretch(files, &ledger.state)? {
            for entry in stretch.entries {
                ledger.state.apply(&entry);
                entry.value.actions.into_iter().for_each(|action| ledger.apply(action));
            }
        }
        if ledger.state.number < known.number {
            return Err(damaged(&files.file(Kind::Segment, segment_end(ledger.state.number + 1)), "it is missing"));
        }
        Ok(ledger)
    }

    fn apply(&mut self, action: Action) {
        let number = self.state.number;
        match action {
            Action::Append(append) => {
                self.rejects.extend(append.rejects.iter().map(|file| (file.handle.clone(), (number, file.clone()))));
                self.commits.push(Commit { number, append, given_back: false });
            }
            Action::Replay(discard) | Action::Purge(discard) => {
                discard.files.iter().for_each(|file| drop(self.rejects.remove(&file.handle)));
            }
            Action::Seek(seek) if seek.again => {
                self.commits.iter_mut().for_each(|commit| commit.given_back |= reaches(&commit.append, &seek));
            }
            Action::Reset => {
                self.commits.clear();
                self.rejects.clear();
            }
            _ => {}
        }
    }

    pub fn data_files(&self) -> impl Iterator<Item = &DataFile> {
        self.commits.iter().flat_map(|commit| &commit.append.files)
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
    let Consumed::Kafka { topic, offsets, .. } = &append.consumed else { return false };
    topic.is_same(&seek.topic)
        && offsets.iter().any(|(id, offsets)| seek.starts.get(id).is_some_and(|&start| offsets.end() > Some(start)))
}
