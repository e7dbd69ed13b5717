//! Finds all tables, for a `status` that names none.

use crate::catalog::Catalog;
use crate::commands::common::locate::{catalog, warehouse};
use crate::error::{Error, Result};
use crate::events::Events;
use crate::model::{Location, TableName};
use crate::options::TableOptions;
use crate::pipeline::parallel::{self, WAITING_THREADS};
use crate::storage::{self, Storage};
use crate::table::{OWN_FOLDER, TABLE_ID_PROPERTY};

/// Those that beekeep has loaded, in `database` or in any.
pub fn all(options: &TableOptions, database: Option<&str>, events: &Events) -> Result<Vec<TableName>> {
    let (place, names) = match catalog(&TableName::for_source("beekeep_status"), options, &Events::default())? {
        Some(catalog) => ("the metastore".into(), in_metastore(catalog.as_ref(), database, events)?),
        None => {
            let folder = warehouse(options)?;
            let mut names = in_warehouse(storage::read_only().as_ref(), &folder)?;
            names.retain(|name| database.is_none_or(|wanted| wanted == name.database));
            (folder.to_string(), names)
        }
    };
    if names.is_empty() {
        return Err(Error::usage(format!("beekeep has loaded no table in {place}"))
            .next("check --metastore or --warehouse; `beekeep load` makes a table"));
    }
    Ok(names)
}

fn in_metastore(catalog: &dyn Catalog, database: Option<&str>, events: &Events) -> Result<Vec<TableName>> {
    let loaded_in = |database: &str| {
        Ok::<_, Error>(Vec::from_iter(catalog.property_values(TABLE_ID_PROPERTY, database)?.into_keys()))
    };
    if let Some(database) = database {
        return catalog.database_location(database).and_then(|_| loaded_in(database));
    }
    let mut names = Vec::new();
    for database in catalog.databases()? {
        match loaded_in(&database) {
            // Few users may read every database.
            Err(error) if !error.is_transient() => events.warn(error.message()),
            found => names.extend(found?),
        }
    }
    Ok(names)
}

fn in_warehouse(storage: &dyn Storage, warehouse: &Location) -> Result<Vec<TableName>> {
    let folders = |parent: &Location| -> Result<Vec<String>> {
        Ok(storage.list(parent)?.into_iter().flatten().filter(|it| it.is_folder).map(|it| it.name).collect())
    };
    let mut candidates = Vec::new();
    for name in folders(warehouse)? {
        let folder = warehouse.join(&name);
        match name.strip_suffix(".db") {
            Some(database) => {
                candidates.extend(folders(&folder)?.iter().map(|it| (format!("{database}.{it}"), folder.join(it))));
            }
            None => candidates.push((name, folder)),
        }
    }
    let logged = parallel::each(&candidates, WAITING_THREADS, |(name, folder)| {
        match storage.list(&folder.join(OWN_FOLDER)) {
            Err(error) if error.is_transient() => Err(error),
            // A folder that this user may not read is someone else's.
            log => Ok(log.ok().flatten().and_then(|_| name.parse().ok())),
        }
    })?;
    Ok(logged.into_iter().flatten().collect())
}
