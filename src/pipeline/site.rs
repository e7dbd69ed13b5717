//! Finds the table that settings mean.

use std::path::Path;
use std::sync::Arc;

use crate::ambient::System;
use crate::catalog::Catalog;
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::events::Events;
use crate::model::{Location, TableName};
use crate::schemas::read_schema;
use crate::table::Site;
use crate::{catalog, storage};

const DEFAULT_WAREHOUSE: &str = "warehouse";

/// Where the table is or would be. Fails for a table that beekeep cannot write correctly.
pub fn locate(settings: &Settings, events: &Events) -> Result<Site> {
    locate_named(table_name(settings)?, settings, events)
}

pub fn locate_named(name: TableName, settings: &Settings, events: &Events) -> Result<Site> {
    locate_by(name, settings, events, |catalog, name| Ok(catalog.table(name)?.map(|table| table.location)))
}

/// Like [`locate`], for a table of any format.
pub fn locate_any(settings: &Settings, events: &Events) -> Result<Site> {
    locate_by(table_name(settings)?, settings, events, |catalog, name| Ok(catalog.layout(name)?.map(|it| it.location)))
}

fn locate_by(
    name: TableName,
    settings: &Settings,
    events: &Events,
    registered: impl Fn(&dyn Catalog, &TableName) -> Result<Option<Location>>,
) -> Result<Site> {
    let catalog =
        (!settings.metastore.is_empty()).then(|| catalog::metastore(&settings.metastore, read_schema)).transpose()?;
    let in_warehouse = |warehouse: &Location| match name.database.as_str() {
        _ if let Some(location) = &settings.location => location.clone(),
        TableName::DEFAULT_DATABASE => warehouse.join(&name.table),
        database => warehouse.join(&format!("{database}.db/{}", name.table)),
    };
    let location = match (&catalog, &settings.warehouse) {
        (None, Some(warehouse)) => in_warehouse(warehouse),
        (None, None) => in_warehouse(&Location::local(Path::new(DEFAULT_WAREHOUSE)).map_err(Error::usage)?),
        (Some(catalog), warehouse) => match registered(catalog.as_ref(), &name)? {
            Some(location) => location,
            None => {
                let database = catalog.database_location(&name.database)?;
                settings
                    .location
                    .as_ref()
                    .or(warehouse.as_ref())
                    .map_or_else(|| database.join(&name.table), in_warehouse)
            }
        },
    };
    if settings.location.as_ref().is_some_and(|stated| !stated.is_same(&location)) {
        events.warn(format!("--location has no effect: {name} exists, at {location}"));
    }
    Ok(Site {
        storage: storage::for_table(&location)?,
        flags: settings.table_flags(&name),
        ambient: Arc::new(System::new()),
        events: events.clone(),
        name,
        location,
        catalog,
    })
}

pub fn table_name(settings: &Settings) -> Result<TableName> {
    if let Some(name) = settings.table.clone() {
        return Ok(name);
    }
    let mut names = settings.source.files.iter().map(|file| file.as_ref().map(named_after));
    match names.next().flatten() {
        Some(first) if names.all(|other| other.as_ref() == Some(&first)) => Ok(first),
        _ => Err(Error::usage("no table is named, and there is no one topic or file to name it after")
            .next("add --table NAME")),
    }
}

fn named_after(file: &Location) -> TableName {
    let unpacked = file.name().to_lowercase();
    let unpacked = unpacked.strip_suffix(".gz").unwrap_or(&unpacked);
    let is_extension = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphabetic());
    let stem = unpacked.rsplit_once('.').filter(|(stem, extension)| !stem.is_empty() && is_extension(extension));
    TableName::for_source(stem.map_or(unpacked, |(stem, _)| stem))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_is_named_after_its_file() {
        let names = ["/a/Events.JSONL.gz", "/a/day-2014.01.10", "/a/logs"];
        let names = names.map(|path| named_after(&path.parse().unwrap()).table);
        assert_eq!(names, ["events", "day_2014_01_10", "logs"]);
    }
}
