//! What becomes of a commit.

use crate::error::{Error, Result};

/// Unlike after an error, it is known whether the entry is in the log. By default it has the entry's number.
#[must_use]
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CommitOutcome<T = u64> {
    Committed(T),
    Refused(Refusal),
}

impl<T> CommitOutcome<T> {
    pub fn is_committed(&self) -> bool {
        matches!(self, Self::Committed(_))
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> CommitOutcome<U> {
        match self {
            Self::Committed(value) => CommitOutcome::Committed(change(value)),
            Self::Refused(refusal) => CommitOutcome::Refused(refusal),
        }
    }

    /// For a caller that has no way past a refusal.
    pub fn or_fail(self) -> Result<T> {
        match self {
            Self::Committed(value) => Ok(value),
            Self::Refused(refusal) => Err(refusal.into()),
        }
    }
}

/// Why an entry may not follow the log as it now stands. Nothing of it is committed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("another run has taken over this one's work")]
    Fenced,
    #[error("another run has claimed this work")]
    Claimed,
    #[error("another run has meanwhile loaded {0}")]
    Overlap(String),
    #[error("the table's definition has meanwhile changed")]
    DefinitionChanged,
    #[error("the table has meanwhile been pointed at another topic of the same name")]
    TopicChanged,
    #[error("another run has meanwhile replayed or purged rejects")]
    RejectsChanged,
    #[error("another run has meanwhile changed the table")]
    Outdated,
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::unavailable(format!("{refusal}, so this batch was not committed"))
            .next("run the command again: it goes on from what is committed")
    }
}
