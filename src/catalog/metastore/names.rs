//! Names of partitions that the metastore's database cannot hold, or takes for others. Hive's script for MySQL allows
//! only Latin-1, and the usual cure for that makes case and accents count for nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::calls::{Metastore, batch_size};
use super::mapping::conversion::table_as_partition;
use super::wire::{Partition, Table};
use crate::error::{Error, ErrorKind, Result};
use crate::model::PartitionName;

/// Every database can look for it.
const PLAIN_NAME: &str = "key=value";

#[derive(Default)]
struct Lookup<'a> {
    /// With any that the database takes for one of the names.
    pub found: Vec<Partition>,
    pub unstorable: Vec<&'a PartitionName>,
}

impl Metastore {
    pub fn fetch_partitions<'a>(
        &self,
        table: &Table,
        names: impl IntoIterator<Item = &'a PartitionName>,
    ) -> Result<Vec<Partition>> {
        let names = Vec::from_iter(names);
        if table.partition_keys.is_empty() {
            let is_wanted = names.iter().any(|name| name.as_str().is_empty());
            return Ok(Vec::from_iter(is_wanted.then(|| table_as_partition(table))));
        }
        // The metastore's database may match names loosely, as in ignoring case or spaces at the end.
        let wanted = BTreeSet::from_iter(names.iter().map(|name| name.values()));
        let mut found = self.look_up(table, &names)?.found;
        found.retain(|partition| wanted.contains(&partition.values));
        Ok(found)
    }

    /// A database that cannot hold a character fails the whole query, and the metastore does not pass on why.
    fn look_up<'a>(&self, table: &Table, names: &[&'a PartitionName]) -> Result<Lookup<'a>> {
        let fetch = |names: &[&PartitionName]| {
            self.fetch_named(table, &Vec::from_iter(names.iter().map(|name| name.to_string())))
        };
        let is_refusal = |error: &Error| error.kind() == ErrorKind::Failed;
        let is_plain = |name: &&PartitionName| name.as_str().is_ascii();
        match fetch(names) {
            Err(error) if is_refusal(&error) && !names.iter().all(is_plain) => {}
            outcome => return outcome.map(|found| Lookup { found, unstorable: Vec::new() }),
        }
        let (plain, doubtful): (Vec<_>, Vec<_>) = names.iter().copied().partition(is_plain);
        let mut lookup =
            Lookup { found: if plain.is_empty() { Vec::new() } else { fetch(&plain)? }, unstorable: vec![] };
        for name in doubtful {
            // The name is to blame only if it fails both before and after a query that works.
            let mut outcome = fetch(&[name]);
            if outcome.as_ref().is_err_and(is_refusal) {
                self.fetch_named(table, &[PLAIN_NAME.into()])?;
                outcome = fetch(&[name]);
            }
            match outcome {
                Err(error) if is_refusal(&error) => lookup.unstorable.push(name),
                found => lookup.found.extend(found?),
            }
        }
        Ok(lookup)
    }

    /// The reason for each of `names` that cannot be a partition of the table.
    pub fn unregistrable_in(&self, table: &Table, names: &[&PartitionName]) -> Result<BTreeMap<PartitionName, String>> {
        let mut reasons = BTreeMap::new();
        for batch in names.chunks(batch_size(table)).filter(|_| !table.partition_keys.is_empty()) {
            let Lookup { found, unstorable } = self.look_up(table, batch)?;
            for &name in &unstorable {
                let reason = format!("the metastore's database cannot store a character of the partition {name}");
                reasons.insert(name.clone(), reason);
            }
            let existing = BTreeSet::from_iter(found.iter().map(|partition| &partition.values));
            let is_absent = |name: &&PartitionName| !existing.contains(&name.values()) && !unstorable.contains(name);
            let absent = Vec::from_iter(batch.iter().copied().filter(is_absent));
            if found.is_empty() || absent.is_empty() || self.look_up(table, &absent)?.found.is_empty() {
                continue;
            }
            for name in absent {
                if let Some(other) = self.look_up(table, &[name])?.found.iter().find(|it| it.values != name.values()) {
                    let other = table.partition_name(&other.values);
                    let reason = format!("the metastore's database takes the partition {name} for {other}");
                    reasons.insert(name.clone(), reason);
                }
            }
        }
        Ok(reasons)
    }
}

/// `reason` is one of [`Metastore::unregistrable_in`].
pub fn unregistrable_error(reason: &str) -> Error {
    Error::usage(reason).next(
        "have the columns PARTITIONS.PART_NAME, PARTITION_KEY_VALS.PART_KEY_VAL, SDS.LOCATION and \
         PART_COL_STATS.PARTITION_NAME of that database hold all of Unicode and compare exactly, as utf8mb4_bin does",
    )
}
