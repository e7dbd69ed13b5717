//! What packing one record needs and finds, beside the row, whatever its format.

use std::ops::Range;

use super::ignored::IgnoredFields;
use super::paths::Found;
use crate::model::{TimeReader, Timestamp};

pub struct Context {
    pub times: TimeReader,
    pub careful: bool,
    pub ignored: IgnoredFields,
    /// The paths whose values the partitioning needs, and where each was found.
    pub wanted: Vec<String>,
    pub found: Vec<Option<Found>>,
    /// Where the value in the time field's column starts, and what it was read as.
    pub time_column: Option<(usize, Option<Timestamp>)>,
    /// Likewise in a packed record, by the bytes from that value to the record's end.
    pub packed_time: Option<(usize, Timestamp)>,
    pub has_new_field: bool,
    pub could_widen: bool,
    /// Scratch space for one value.
    pub text: String,
    /// Where in the row the keys of the maps that are open lie.
    pub map_keys: Vec<Range<usize>>,
}

impl Context {
    pub fn new(times: TimeReader, wanted: Vec<String>) -> Self {
        Self {
            times,
            careful: false,
            ignored: IgnoredFields::default(),
            found: vec![None; wanted.len()],
            wanted,
            time_column: None,
            packed_time: None,
            has_new_field: false,
            could_widen: false,
            text: String::new(),
            map_keys: Vec::new(),
        }
    }

    /// Forgets the record, or the pass, before.
    #[inline]
    pub fn begin(&mut self, careful: bool) {
        (self.careful, self.has_new_field, self.could_widen, self.time_column) = (careful, false, false, None);
        self.packed_time = None;
        self.found.fill(None);
        self.map_keys.clear();
        self.ignored.end_record(false);
    }
}
