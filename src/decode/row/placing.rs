//! What one record says about its Hive partition.

use crate::model::Timestamp;
use crate::quoting::excerpt;

#[derive(Default)]
pub struct PartitionValues {
    /// None if it is absent, unreadable or not needed.
    pub time: Option<Timestamp>,
    /// What the time field holds, if that is not null and not readable.
    pub unreadable_time: Option<String>,
    /// The text for each `field(PATH)` key in order; empty for null and absent.
    pub key_values: Vec<String>,
}

impl PartitionValues {
    #[inline]
    pub fn clear(&mut self) {
        (self.time, self.unreadable_time) = (None, None);
        self.key_values.iter_mut().for_each(String::clear);
    }

    #[inline]
    pub fn set_time(&mut self, time: Option<Timestamp>, written: Option<&str>) {
        (self.time, self.unreadable_time) = (time, written.filter(|_| time.is_none()).map(excerpt));
    }

    /// The unreadable time without the quotes that JSON gave it.
    pub fn unreadable_text(&self) -> Option<String> {
        self.unreadable_time.as_ref().map(|shown| serde_json::from_str(shown).unwrap_or_else(|_| shown.clone()))
    }
}
