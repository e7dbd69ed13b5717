//! Numbers the places to which a builder sends rows: Hive partitions, or in a bucketed table their buckets.

use foldhash::fast::RandomState;
use hashbrown::HashMap;

use crate::model::{Bucket, Column, Definition};
use crate::partition::Bucketer;

/// Counted from 0, and private to a builder. Without buckets it is the number of the Hive partition.
pub type Slot = u32;

pub struct Slots {
    bucketer: Option<Bucketer>,
    places: Vec<(u32, Bucket)>,
    numbers: HashMap<(u32, Bucket), Slot, RandomState>,
}

impl Slots {
    pub fn new(definition: &Definition) -> Self {
        let bucketer = definition.buckets.as_ref().map(|buckets| Bucketer::new(buckets, &definition.columns));
        Self { bucketer, places: Vec::new(), numbers: HashMap::default() }
    }

    #[inline]
    pub fn of(&mut self, partition: u32, row: &[u8], columns: &[Column]) -> Slot {
        let Some(bucketer) = &mut self.bucketer else { return partition };
        let place = (partition, bucketer.bucket(row, columns));
        *self.numbers.entry(place).or_insert_with(|| {
            self.places.push(place);
            self.places.len() as Slot - 1
        })
    }

    /// The number of its Hive partition, and its bucket.
    pub fn place(&self, slot: Slot) -> (u32, Option<Bucket>) {
        self.places.get(slot as usize).map_or((slot, None), |&(partition, bucket)| (partition, Some(bucket)))
    }
}
