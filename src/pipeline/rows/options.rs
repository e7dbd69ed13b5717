//! How the records of a round become rows.

use crate::decode::Inputs;
use crate::model::{Limits, OnMissingTime};
use crate::options::ValidTimes;

pub struct RowOptions {
    /// With the guards, and with what the table remembers.
    pub inputs: Inputs,
    pub limits: Limits,
    pub on_missing_time: OnMissingTime,
    /// Whether columns grow to hold what records have.
    pub evolve: bool,
    pub rescue: Rescue,
    pub valid_times: ValidTimes,
}

/// What goes to the rescue column.
#[derive(Clone, Copy, Default)]
pub struct Rescue {
    /// Whether fields with no column do. Values that have a column and cannot be in it always do.
    pub unplaced: bool,
    pub without_room: WithoutRoom,
}

/// What becomes of such a value in a table that lacks the rescue column.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum WithoutRoom {
    AddColumn,
    Reject,
    /// The user has said where a record with an unreadable time is to go. Any other is a reject.
    LeaveOutTime,
    /// The row is being written a second time, and lacked the value the first.
    #[default]
    LeaveOut,
}
