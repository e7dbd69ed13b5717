//! What packing one record needs and finds, beside the row, whatever its format.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use super::ignored::IgnoredFields;
use super::placing::PartitionValues;
use super::unknown_fields::UnknownFields;
use crate::decode::json_text::{Found, scalar_text, time_text};
use crate::model::{Dropped, HiveType, Timestamp};
use crate::quoting::excerpt;
use crate::time_formats::TimeReader;

/// How records on their way into a table are read. Without these, only what the columns take is looked at.
#[derive(Clone, Default, PartialEq)]
pub struct Guards {
    /// Whether a column of numbers or booleans takes only what it would give back unchanged.
    pub is_exact: bool,
    pub dropped: Vec<Dropped>,
    /// The `bigint` columns that count time, by their paths, each with the nanoseconds of its unit.
    pub time_units: BTreeMap<String, u32>,
    /// The paths at which a value that does not fit is rescued, and its record no reject.
    pub overflowing: Vec<String>,
    #[cfg(test)]
    pub skips_cleaning: bool,
}

/// The values of one record that did not reach a column.
#[derive(Clone, Copy, Default)]
pub struct Leftovers {
    /// Some field has no column.
    pub is_unplaced: bool,
    /// Some value has a column, and another took its place there.
    pub is_displaced: bool,
    /// A bit for each field that only a partition key holds.
    pub in_keys: u8,
    /// The time field has a partition key's name, and no column beside that.
    pub has_time_in_key: bool,
    /// The index among [`Guards::dropped`] of a column that may have been renamed.
    pub renamed: Option<u16>,
}

#[derive(Default)]
pub struct Context {
    pub times: TimeReader,
    pub placing: PartitionValues,
    pub careful: bool,
    /// The most that one row may take, and where in the output the present one would pass that.
    pub row_bytes: usize,
    pub row_end: usize,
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
    pub guards: Option<Guards>,
    pub leftovers: Leftovers,
    /// The paths of the fields, in a schema or a header, that lose their column to a name in another case.
    pub losers: HashSet<String>,
    pub unknown: UnknownFields,
    /// The path of each column that a value did not fit, and the type that it would have needed.
    pub misfits: Vec<(String, HiveType)>,
    pub has_non_finite: bool,
    /// Scratch space for one value.
    pub text: String,
    /// Where in the row the keys of the maps that are open lie.
    pub map_keys: Vec<Range<usize>>,
}

impl Context {
    pub fn new(times: TimeReader, wanted: Vec<String>) -> Self {
        let found = vec![None; wanted.len()];
        Self { times, row_bytes: usize::MAX, row_end: usize::MAX, wanted, found, ..Self::default() }
    }

    /// Reads a value of the time field, which is JSON.
    #[inline]
    pub fn event_time(&mut self, json: &str) -> Option<Timestamp> {
        self.times.event_time(time_text(json, &mut self.text)?)
    }

    /// Takes the value of a `field(PATH)` key, which is JSON and not null.
    #[inline]
    pub fn set_key(&mut self, index: usize, path: &str, json: &str) -> Result<(), String> {
        let nested = || format!("field `{path}`: {} cannot be a partition's value", excerpt(json));
        self.placing.key_values[index].push_str(scalar_text(json, &mut self.text).ok_or_else(nested)?);
        Ok(())
    }

    /// No other type would help a record that cannot be parsed.
    #[inline]
    pub fn forget_misfits(&mut self) {
        self.could_widen = false;
        self.misfits.clear();
    }

    pub fn is_exact(&self) -> bool {
        self.guards.as_ref().is_some_and(|guards| guards.is_exact)
    }

    pub fn overflows(&self, path: &str) -> bool {
        self.guards.as_ref().is_some_and(|guards| guards.overflowing.iter().any(|it| it == path))
    }

    /// Gives back what one large record has stretched.
    pub fn shrink(&mut self) {
        const KEPT: usize = 64 << 10;
        self.unknown = UnknownFields::default();
        self.text.clear();
        self.text.shrink_to(KEPT);
        self.map_keys.clear();
        self.map_keys.shrink_to(KEPT);
    }

    /// Forgets the record, or the pass, before.
    #[inline]
    pub fn begin(&mut self, careful: bool) {
        (self.careful, self.has_new_field, self.could_widen, self.time_column) = (careful, false, false, None);
        (self.packed_time, self.leftovers, self.has_non_finite) = (None, Leftovers::default(), false);
        self.unknown.clear();
        self.found.fill(None);
        self.map_keys.clear();
        self.ignored.end_record(false);
    }
}
