//! Which tables `status` is about.

use std::collections::BTreeMap;

use crate::catalog::Catalog;
use crate::config::Settings;
use crate::error::{Error, ErrorKind, Result};
use crate::events::Events;
use crate::model::{Location, TableName};
use crate::pipeline::parallel::{self, WAITING_THREADS};
use crate::pipeline::{catalog, find_jobs, table_name, warehouse};
use crate::storage::{self, Storage};
use crate::table::{OWN_FOLDER, TABLE_ID_PROPERTY};

/// Each with the settings that lead to it. None where the settings mean just one.
pub fn several(settings: &Settings, events: &Events) -> Result<Option<Vec<(TableName, Settings)>>> {
    let jobs = if settings.is_many() {
        find_jobs(settings, None, events)?
    } else if settings.table.is_none() && settings.source.files.is_empty() {
        let job = |name| {
            let mut job = settings.clone();
            (job.table, job.location) = (Some(name), None);
            job
        };
        all(settings, events)?.into_iter().map(job).collect()
    } else {
        return Ok(None);
    };
    let named = jobs.into_iter().map(|job| Ok((table_name(&job)?, job)));
    Ok(Some(Vec::from_iter(named.collect::<Result<BTreeMap<_, _>>>()?)))
}

fn all(settings: &Settings, events: &Events) -> Result<Vec<TableName>> {
    let (place, names) = match catalog(&TableName::for_source("beekeep_status"), settings, &Events::default())? {
        Some(catalog) => ("the metastore".into(), in_metastore(catalog.as_ref(), settings, events)?),
        None => {
            let folder = warehouse(settings)?;
            let mut names = in_warehouse(storage::read_only().as_ref(), &folder)?;
            names.retain(|name| settings.task.database.as_ref().is_none_or(|wanted| *wanted == name.database));
            (folder.to_string(), names)
        }
    };
    if names.is_empty() {
        return Err(Error::usage(format!("beekeep has loaded no table in {place}"))
            .next("check --metastore or --warehouse; `beekeep load` makes a table"));
    }
    Ok(names)
}

fn in_metastore(catalog: &dyn Catalog, settings: &Settings, events: &Events) -> Result<Vec<TableName>> {
    if let Some(database) = &settings.task.database {
        return catalog.database_location(database).and_then(|_| catalog.tables_with(TABLE_ID_PROPERTY, database));
    }
    let mut names = Vec::new();
    for database in catalog.databases()? {
        match catalog.tables_with(TABLE_ID_PROPERTY, &database) {
            // Few users may read every database.
            Err(error) if error.kind() != ErrorKind::Unavailable => events.warn(error.message()),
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
            Err(error) if error.kind() == ErrorKind::Unavailable => Err(error),
            // A folder that this user may not read is someone else's.
            log => Ok(log.ok().flatten().and_then(|_| name.parse().ok())),
        }
    })?;
    Ok(logged.into_iter().flatten().collect())
}
