//! Counts the rows that had a value in a field with no column.

use hashbrown::HashMap;

/// Fields past this many are counted together.
const MAX_PATHS: usize = 1000;
const OTHER_PATHS: &str = "(other fields)";

#[derive(Default)]
pub struct IgnoredFields {
    ids: HashMap<String, u32, foldhash::fast::RandomState>,
    counters: Vec<Counter>,
    in_record: Vec<u32>,
}

#[derive(Default)]
struct Counter {
    rows: u64,
    in_record: bool,
}

impl IgnoredFields {
    pub fn id(&mut self, path: &str) -> u32 {
        let path = if self.ids.len() < MAX_PATHS || self.ids.contains_key(path) { path } else { OTHER_PATHS };
        *self.ids.entry_ref(path).or_insert_with(|| {
            self.counters.push(Counter::default());
            self.counters.len() as u32 - 1
        })
    }

    #[inline]
    pub fn note(&mut self, id: u32) {
        if !std::mem::replace(&mut self.counters[id as usize].in_record, true) {
            self.in_record.push(id);
        }
    }

    pub fn note_path(&mut self, path: &str) {
        let id = self.id(path);
        self.note(id);
    }

    /// Counts what was noted if the record became a row, and forgets it otherwise.
    #[inline]
    pub fn end_record(&mut self, loaded: bool) {
        while let Some(id) = self.in_record.pop() {
            let counter = &mut self.counters[id as usize];
            *counter = Counter { rows: counter.rows + u64::from(loaded), in_record: false };
        }
    }

    pub fn take_counts(&mut self) -> Vec<(String, u64)> {
        let counts = self.ids.iter().map(|(path, id)| (path, std::mem::take(&mut self.counters[*id as usize].rows)));
        counts.filter(|(_, rows)| *rows > 0).map(|(path, rows)| (path.clone(), rows)).collect()
    }
}
