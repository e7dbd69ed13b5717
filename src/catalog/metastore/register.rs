//! Adds partitions, and gives those that exist their statistics.

use std::collections::{BTreeMap, BTreeSet};

use super::altering::update_partition;
use super::calls::{Metastore, batch_size};
use super::mapping::{conversion, statistics};
use super::names::unregistrable_error;
use super::wire::{self, AddPartitionsRequest, Table};
use crate::catalog::{CatalogOutcome, Registration, RegistrationState};
use crate::error::{ErrorKind, Result};
use crate::model::{PartitionName, TableName};

/// Partitions still to be registered, by their values.
type Pending<'a> = BTreeMap<Vec<String>, &'a Registration>;

impl Metastore {
    pub fn register_all(&self, name: &TableName, partitions: &[Registration]) -> Result<CatalogOutcome> {
        if partitions.is_empty() {
            return Ok(CatalogOutcome::Complete);
        }
        let (mut table, mut elsewhere) = (self.table_to_change(name)?, BTreeSet::new());
        for batch in partitions.chunks(batch_size(&table)) {
            let mut pending: Pending = batch.iter().map(|wanted| (wanted.name.values(), wanted)).collect();
            self.until_done(name, &mut table, |table| {
                self.try_register(table, &mut pending, &mut elsewhere).map(|()| pending.is_empty())
            })?;
        }
        let written: Vec<_> = partitions.iter().filter(|partition| !elsewhere.contains(&partition.name)).collect();
        match self.until_done(name, &mut table, |table| self.write_true_columns(table, &written).map(|()| true)) {
            Err(error) if error.kind() == ErrorKind::Unavailable => Err(error),
            Err(refusal) => Ok(CatalogOutcome::PartlyRefused(refusal)),
            Ok(()) => Ok(CatalogOutcome::Complete),
        }
    }

    /// Takes out of `pending` each partition that is now as asked. One that another run added meanwhile stays.
    /// Notes in `elsewhere` those that have another folder than the one that was measured.
    fn try_register<'a>(
        &self,
        table: &Table,
        pending: &mut Pending<'a>,
        elsewhere: &mut BTreeSet<&'a PartitionName>,
    ) -> Result<()> {
        let is_plainly_new =
            |wanted: &&Registration| wanted.standing == RegistrationState::New && wanted.name.as_str().is_ascii();
        if pending.values().all(is_plainly_new) && !table.partition_keys.is_empty() {
            // A refusal may be that of a lost race, which the look below finds out.
            self.add(table, pending)
                .or_else(|error| if error.kind() == ErrorKind::Failed { Ok(()) } else { Err(error) })?;
        }
        if pending.is_empty() {
            return Ok(());
        }
        let (mut existing, mut changed) = (BTreeSet::new(), Vec::new());
        for mut partition in self.fetch_partitions(table, pending.values().map(|wanted| &wanted.name))? {
            let Some(&wanted) = pending.get(&partition.values) else { continue };
            existing.insert(partition.values.clone());
            if wanted.standing == RegistrationState::Rewritten {
                partition.storage = conversion::storage_at(table, &wanted.location);
            } else if wanted.standing == RegistrationState::Moved {
                partition.storage.location = Some(wanted.location.to_string());
            } else if !conversion::location(partition.storage.location.as_deref())
                .is_ok_and(|it| it.is_same(&wanted.location))
            {
                elsewhere.insert(&wanted.name);
                continue;
            }
            let write = |parameters: &mut _| statistics::write(parameters, &wanted.statistics);
            if update_partition(&mut partition, table, write)
                || matches!(wanted.standing, RegistrationState::Rewritten | RegistrationState::Moved)
            {
                changed.push(partition);
            }
        }
        self.alter_partitions(table, changed)?;
        pending.retain(|values, _| !existing.contains(values));
        if pending.is_empty() { Ok(()) } else { self.add_absent(table, pending) }
    }

    fn add_absent(&self, table: &Table, pending: &mut Pending) -> Result<()> {
        let refusal = match self.add_storable(table, pending) {
            Err(error) if error.kind() == ErrorKind::Failed && pending.len() > 1 => error,
            outcome => return outcome,
        };
        // The database may take two of them for one, which shows only once it has the first.
        for (values, wanted) in pending.clone() {
            match self.add_storable(table, &mut Pending::from([(values, wanted)])) {
                Err(error) if error.kind() == ErrorKind::Failed => return Err(refusal),
                outcome => outcome?,
            }
        }
        Ok(())
    }

    /// A metastore tries for 20 seconds to add what its database cannot store, and passes over what it takes for there.
    fn add_storable(&self, table: &Table, pending: &mut Pending) -> Result<()> {
        let check = |pending: &Pending| {
            let reasons = self.unregistrable_in(table, &Vec::from_iter(pending.values().map(|wanted| &wanted.name)))?;
            reasons.values().next().map_or(Ok(()), |reason| Err(unregistrable_error(reason)))
        };
        if pending.values().any(|wanted| !wanted.name.as_str().is_ascii()) {
            check(pending)?;
        }
        match self.add(table, pending) {
            Err(error) if error.kind() != ErrorKind::Failed => Err(error),
            added => check(pending).and(added),
        }
    }

    /// Takes out of `pending` each partition that it adds.
    fn add(&self, table: &Table, pending: &mut Pending) -> Result<()> {
        let request = AddPartitionsRequest {
            database: table.database.clone(),
            table: table.name.clone(),
            partitions: pending.values().map(|wanted| conversion::new_partition(table, wanted)).collect(),
            if_not_exists: true,
            need_result: true,
            catalog: table.catalog.clone(),
        };
        for added in self.call("add partitions to", table, &wire::add_partitions_req(request))?.added {
            // The metastore fills in file counts that were left out, and writes 0 if it cannot list the folder.
            let stored = statistics::read(&added.parameters);
            // Other names are read back, since a driver may have put `?` for what the database cannot store.
            let is_done = |wanted: &&Registration| wanted.statistics == stored && wanted.name.as_str().is_ascii();
            if pending.get(&added.values).is_some_and(is_done) {
                pending.remove(&added.values);
            }
        }
        Ok(())
    }
}
