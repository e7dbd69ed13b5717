//! Kafka and files, as batches of bytes with positions.

use crate::error::Result;
use crate::model::{Batch, Consumed};

/// What [`Source::read`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Read {
    /// The batch is filled, perhaps with tombstones alone. `progress` is in the unit of [`Source::total`].
    Batch { progress: u64 },
    /// Nothing came within a tenth of a second or so; more may.
    Idle,
    /// Nothing more will come. Every later call says so too.
    End,
}

pub trait Source: Send {
    /// Clears `batch` and fills it with about a megabyte of records. Workers take turns to call this, so it should
    /// do as little as it can.
    fn read(&mut self, batch: &mut Batch) -> Result<Read>;

    /// The positions of exactly the records handed out since the last call, with the gaps between and after them.
    fn take_consumed(&mut self) -> Result<Consumed>;

    /// The offsets or bytes that there were to read at the start, where that is known.
    fn total(&self) -> Option<u64>;
}
