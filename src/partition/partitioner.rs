//! Gives each row the number of its partition, formatting a name only for values that it has not met.

use foldhash::fast::RandomState;
use hashbrown::HashMap;

use super::keys::{canonical, is_supported};
use super::period::{TimeParts, period_of, reading_at, wall_clock};
use crate::error::{Error, Result};
use crate::model::{HIVE_YEARS, PartitionKey, PartitionName, Partitioning, Period, Timestamp};
use crate::quoting::excerpt;

const MAX_FOLDER_BYTES: usize = 255;
/// The metastore's column for a partition's whole name.
const MAX_NAME_BYTES: usize = 767;
/// Many times and spellings can lead to few partitions, so the caches start afresh at this size.
const MAX_CACHED: usize = 1 << 16;

pub struct Partitioner<'a> {
    partitioning: &'a Partitioning,
    parts: TimeParts,
    step: i64,
    partitions: Vec<(PartitionName, Option<Period>)>,
    by_name: HashMap<PartitionName, u32, RandomState>,
    by_time: HashMap<i64, u32, RandomState>,
    by_time_and_values: HashMap<Vec<u8>, u32, RandomState>,
    cache_key: Vec<u8>,
}

impl<'a> Partitioner<'a> {
    pub fn new(partitioning: &'a Partitioning) -> Result<Self> {
        let parts = TimeParts::of_keys(partitioning).map_err(|cause| Error::usage("--partition-by").because(cause))?;
        for key in &partitioning.keys {
            if !is_supported(&key.hive_type) {
                return Err(Error::usage(format!("the partition key `{}` is {}", key.name, key.hive_type))
                    .next("load into a table whose keys are strings, integers, dates or booleans"));
            }
            if let Some(pattern) = key.time_pattern() {
                time_value(key, pattern, 0).map_err(|cause| {
                    Error::usage(cause).next("give --partition-by an expression of that type, such as time(%Y%m%d)")
                })?;
            }
        }
        Ok(Self {
            partitioning,
            parts,
            step: parts.step(),
            partitions: Vec::new(),
            by_name: HashMap::default(),
            by_time: HashMap::default(),
            by_time_and_values: HashMap::default(),
            cache_key: Vec::new(),
        })
    }

    /// The partition's number, counted from 0, or the reason to reject the row. No time stands for 1970-01-01 00:00
    /// in every zone. `values` has the text for each `field(PATH)` key.
    #[inline]
    pub fn place(&mut self, time: Option<Timestamp>, values: &[String]) -> Result<u32, String> {
        let steps = time.map_or(0, |time| reading_at(time, self.partitioning.zone).div_euclid(self.step));
        let cached = if values.is_empty() {
            self.by_time.get(&steps)
        } else {
            self.cache_key.clear();
            self.cache_key.extend_from_slice(&steps.to_le_bytes());
            for value in values {
                self.cache_key.extend_from_slice(value.as_bytes());
                // UTF-8 never has this byte.
                self.cache_key.push(0xFF);
            }
            self.by_time_and_values.get(&self.cache_key)
        };
        match cached {
            Some(id) => Ok(*id),
            None => self.place_uncached(steps, values),
        }
    }

    /// Whether the keys that come from `time` say all of it.
    pub fn begins_a_period(&self, time: Timestamp) -> bool {
        let reading = reading_at(time, self.partitioning.zone);
        time.nanos == 0
            && time.written_offset == 0
            && self.parts.stretch(reading).is_some_and(|(start, _)| start == reading)
    }

    pub fn count(&self) -> usize {
        self.partitions.len()
    }

    pub fn partition(&self, id: u32) -> (&PartitionName, Option<Period>) {
        let (name, period) = &self.partitions[id as usize];
        (name, *period)
    }

    #[cold]
    fn place_uncached(&mut self, steps: i64, values: &[String]) -> Result<u32, String> {
        let reading = steps * self.step;
        let name = self.name(reading, values)?;
        let id = *self.by_name.entry(name.clone()).or_insert_with(|| {
            // Rows with no time can come at any moment, so their partition is never complete.
            let stretch = self.parts.stretch(reading).filter(|(start, end)| !(*start..*end).contains(&0));
            self.partitions.push((name, stretch.and_then(|stretch| period_of(stretch, self.partitioning.zone))));
            self.partitions.len() as u32 - 1
        });
        if self.by_time.len() + self.by_time_and_values.len() >= MAX_CACHED {
            self.by_time.clear();
            self.by_time_and_values.clear();
        }
        if values.is_empty() {
            self.by_time.insert(steps, id);
        } else if self.cache_key.len() <= MAX_NAME_BYTES {
            self.by_time_and_values.insert(self.cache_key.clone(), id);
        }
        Ok(id)
    }

    fn name(&self, reading: i64, field_values: &[String]) -> Result<PartitionName, String> {
        let keys = &self.partitioning.keys;
        let mut field_values = field_values.iter();
        let values = keys.iter().map(|key| match key.time_pattern() {
            Some(pattern) => time_value(key, pattern, reading),
            None => checked_value(key, field_values.next().map_or("", String::as_str)),
        });
        let values = values.collect::<Result<Vec<_>, _>>()?;
        let name = PartitionName::new(keys.iter().zip(&values).map(|(key, value)| (&*key.name, &**value)));
        let label = name.to_string();
        if label.len() > MAX_NAME_BYTES {
            let name = excerpt(&label);
            return Err(format!(
                "the partition name `{name}` is over the {MAX_NAME_BYTES} bytes that a metastore holds"
            ));
        }
        Ok(name)
    }
}

fn time_value(key: &PartitionKey, pattern: &str, reading: i64) -> Result<String, String> {
    let clock = wall_clock(reading).filter(|_| HIVE_YEARS.contains(&reading));
    let outside = || format!("partition key `{}`: in the table's zone, the year is not from 0001 to 9999", key.name);
    checked_value(key, &clock.ok_or_else(outside)?.format(pattern).to_string())
}

fn checked_value(key: &PartitionKey, value: &str) -> Result<String, String> {
    let reason = |cause: &str| format!("partition key `{}`: \"{}\" {cause}", key.name, excerpt(value));
    let value = canonical(value, &key.hive_type).ok_or_else(|| reason(&format!("does not fit {}", key.hive_type)))?;
    if value.contains('\0') {
        return Err(reason("has a NUL character"));
    }
    // Derby and MySQL ignore trailing spaces when they compare, so `a ` would be taken for `a`.
    if value.ends_with(' ') {
        return Err(reason("ends in a space, which a metastore cannot tell from the same value without it"));
    }
    if value == PartitionName::DEFAULT_VALUE {
        return Err(reason("is Hive's name for null, and would be read back as null"));
    }
    if value.len() > MAX_FOLDER_BYTES
        || PartitionName::new([(&*key.name, &*value)]).to_string().len() > MAX_FOLDER_BYTES
    {
        return Err(reason(&format!("is too long for a folder name of {MAX_FOLDER_BYTES} bytes")));
    }
    Ok(value)
}
