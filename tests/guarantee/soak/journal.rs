//! Reads the table's log from outside, to tell what its owner is doing.

use std::io::Read;

use serde_json::Value;

use super::warehouse::Warehouse;
use crate::scene::Scene;

const SEGMENT_LENGTH: u64 = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Starting, finishing another's commit, or waiting for the claim.
    Claiming,
    Reading,
    Staging,
    /// Its files are staged, and an entry is being written. On S3 that cannot be seen.
    Committing,
    Publishing,
    /// From the last file's move until the log says that the metastore knows.
    Registering,
}

pub struct Journal<'a> {
    warehouse: &'a Warehouse,
    root: String,
}

impl<'a> Journal<'a> {
    pub fn of(warehouse: &'a Warehouse, scene: &Scene) -> Self {
        Self { warehouse, root: format!("{}/.beekeep", scene.name()) }
    }

    /// The id of the process that holds the newest claim, and its phase.
    pub fn owner(&self) -> Option<(u32, Phase)> {
        let epoch = self.names("staging").iter().filter_map(|name| name.parse::<u64>().ok()).max()?;
        let pid = action(&self.entry(epoch)?, "claim")?["claim"]["owner"]["pid"].as_u64()?;
        let entries = self.names("log");
        let has_staged = self.names(&format!("staging/{epoch}")).iter().any(|name| !name.contains("alive"));
        let last = entries.iter().filter_map(|name| number(name)).max().unwrap_or(epoch);
        let is_writing_entry = entries.iter().any(|name| name.strip_prefix('.').and_then(number) > Some(last));
        let phase = match (action(&self.entry(last)?, "append").is_some(), has_staged) {
            (true, true) => Phase::Publishing,
            (true, false) => Phase::Registering,
            (false, true) if is_writing_entry => Phase::Committing,
            (false, true) => Phase::Staging,
            (false, false) => Phase::Reading,
        };
        Some((pid.try_into().ok()?, phase))
    }

    /// How many entries add records, and how many claims fence another.
    pub fn commits_and_fences(&self) -> (usize, usize) {
        let segments = (1..).map_while(|count| self.segment(count * SEGMENT_LENGTH));
        let mut entries: Vec<_> = segments.flatten().collect();
        entries.extend((entries.len() as u64 + 1..).map_while(|number| self.entry(number)));
        let fences = entries.iter().filter_map(|entry| action(entry, "claim")?["fences"].get(0));
        (entries.iter().filter_map(|entry| action(entry, "append")).count(), fences.count())
    }

    fn entry(&self, number: u64) -> Option<Value> {
        match self.read(&format!("log/{number:020}.entry")) {
            Some(bytes) => serde_json::from_slice(&bytes).ok(),
            None => {
                let entries = self.segment(number.next_multiple_of(SEGMENT_LENGTH))?;
                entries.into_iter().find(|entry| entry["content"]["number"] == number)
            }
        }
    }

    fn segment(&self, end: u64) -> Option<Vec<Value>> {
        let (packed, mut text) = (self.read(&format!("history/{end:020}.segment"))?, String::new());
        flate2::read::GzDecoder::new(&packed[..]).read_to_string(&mut text).unwrap();
        Some(text.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
    }

    fn read(&self, below: &str) -> Option<bytes::Bytes> {
        self.warehouse.read(&format!("{}/{below}", self.root))
    }

    fn names(&self, folder: &str) -> Vec<String> {
        self.warehouse.names(&format!("{}/{folder}", self.root))
    }
}

fn number(name: &str) -> Option<u64> {
    name.split('.').next()?.parse().ok()
}

fn action<'a>(entry: &'a Value, kind: &str) -> Option<&'a Value> {
    entry["content"]["actions"].as_array()?.iter().find_map(|action| action.get(kind))
}
