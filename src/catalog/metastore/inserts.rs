//! Insert events, from which Impala and Hive's replication learn of new files in a partition that exists.

use super::calls::Metastore;
use super::wire::{self, EventData, EventRequest, InsertData, InsertDataOfHive2, Table, Wire};
use crate::catalog::{CatalogOutcome, Insert};
use crate::error::{ErrorKind, Result};
use crate::model::{Location, TableName};

const LISTENERS: [&str; 2] = ["hive.metastore.transactional.event.listeners", "hive.metastore.event.listeners"];

impl Metastore {
    pub fn fire_inserts(&self, name: &TableName, inserts: &[Insert]) -> Result<CatalogOutcome> {
        if inserts.is_empty() || !self.has_listeners()? {
            return Ok(CatalogOutcome::Complete);
        }
        let (table, mut outcome) = (self.fetch_table(name)?, Ok(()));
        for insert in inserts {
            match self.fire(&table, insert) {
                Err(error) if error.kind() == ErrorKind::Unavailable => return Err(error),
                fired => outcome = outcome.and(fired),
            }
        }
        Ok(outcome.map_or_else(CatalogOutcome::PartlyRefused, |()| CatalogOutcome::Complete))
    }

    /// Asking does not reach the database, as each event does. It is asked anew, since a continuous load outlives restarts.
    fn has_listeners(&self) -> Result<bool> {
        for key in LISTENERS {
            let classes = self.client.call(&wire::get_config_value(key.into(), String::new()))?;
            if classes.returned().is_none_or(|classes| !classes.trim().is_empty()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn fire(&self, table: &Table, insert: &Insert) -> Result<()> {
        let files = Vec::from_iter(insert.files.iter().map(Location::to_string));
        // As Hive gives them on a file system that has none.
        let checksums = vec![String::new(); files.len()];
        let data = match self.release()? {
            2 => EventData { insert: None, unknown: vec![(1, InsertDataOfHive2 { files, checksums }.into_value())] },
            _ => EventData {
                insert: Some(InsertData { replaces: insert.replaces, files, checksums }),
                unknown: Vec::new(),
            },
        };
        let request = EventRequest {
            successful: true,
            data,
            database: table.database.clone(),
            table: table.name.clone(),
            partition: (!table.partition_keys.is_empty()).then(|| insert.partition.values()),
            catalog: table.catalog.clone(),
        };
        self.call("log an insert event for", table, &wire::fire_listener_event(request)).map(drop)
    }
}
