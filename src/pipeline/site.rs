//! Finds the table that settings mean.

use std::path::Path;
use std::sync::Arc;

use crate::ambient::System;
use crate::catalog::Catalog;
use crate::config::Settings;
use crate::error::{Error, ErrorCode, ErrorKind, Result};
use crate::events::Events;
use crate::hadoop::SiteFiles;
use crate::model::{Location, TableName};
use crate::schemas::read_schema;
use crate::table::{NAME_PROPERTY, Site, Table, was_renamed};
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
    let Some(catalog) = catalog(&name, settings, events)? else { return unregistered(&name, settings, events) };
    let stated = stated_location(&name, settings);
    let location = match (registered(catalog.as_ref(), &name)?, &stated) {
        // Only a metastore that was asked for may lead a load away from the folder that was asked for.
        (Some(location), Some(stated)) if settings.takes_site_metastore && !location.is_same(stated) => {
            events.warn(format!(
                "the metastore of hive-site.xml is not used: its {name} is another table, at {location}"
            ));
            return unregistered(&name, settings, events);
        }
        (Some(location), _) => location,
        (None, _) => {
            let database = catalog.database_location(&name.database)?;
            if settings.location.is_none() {
                refuse_renamed(catalog.as_ref(), &name)?;
            }
            stated.clone().unwrap_or_else(|| database.join(&name.table))
        }
    };
    if settings.location.as_ref().is_some_and(|stated| !stated.is_same(&location)) {
        events.warn(format!("--location has no effect: {name} exists, at {location}"));
    }
    Ok(Site { catalog: Some(catalog), ..site_at(location, &name, settings, events)? })
}

/// A renamed table may have taken its folder along, and a load would then start a second table from the beginning.
fn refuse_renamed(catalog: &dyn Catalog, name: &TableName) -> Result<()> {
    match catalog.table_with(NAME_PROPERTY, &name.to_string(), &name.database) {
        Ok(Some(now)) if now != *name => Err(was_renamed(name, &now)),
        Err(error) if error.kind() == ErrorKind::Unavailable => Err(error),
        // One who may not search a database may still make a table there.
        _ => Ok(()),
    }
}

fn stated_location(name: &TableName, settings: &Settings) -> Option<Location> {
    settings.location.clone().or_else(|| settings.warehouse.as_ref().map(|warehouse| in_warehouse(warehouse, name)))
}

/// Where tables are that have no metastore.
pub fn warehouse(settings: &Settings) -> Result<Location> {
    settings.warehouse.clone().map_or_else(|| Location::local(Path::new(DEFAULT_WAREHOUSE)).map_err(Error::usage), Ok)
}

fn in_warehouse(warehouse: &Location, name: &TableName) -> Location {
    match name.database.as_str() {
        TableName::DEFAULT_DATABASE => warehouse.join(&name.table),
        database => warehouse.join(&format!("{database}.db/{}", name.table)),
    }
}

/// The table as it is found without a metastore.
fn unregistered(name: &TableName, settings: &Settings, events: &Events) -> Result<Site> {
    let location = match stated_location(name, settings) {
        Some(stated) => stated,
        None => in_warehouse(&warehouse(settings)?, name),
    };
    site_at(location, name, settings, events)
}

fn site_at(location: Location, name: &TableName, settings: &Settings, events: &Events) -> Result<Site> {
    Ok(Site {
        storage: storage::for_table(&location)?,
        flags: settings.table_flags(name),
        ambient: Arc::new(System::new()),
        events: events.clone(),
        name: name.clone(),
        location,
        catalog: None,
        stop: Arc::default(),
        longest_grace: settings.repair.longest_grace,
    })
}

/// The metastore that the settings name, or else that of the machine, unless the table lives without one.
pub fn catalog(name: &TableName, settings: &Settings, events: &Events) -> Result<Option<Arc<dyn Catalog>>> {
    let connect = |uris: &[String], files: &SiteFiles| {
        catalog::metastore(uris, files, settings.metastore_ca.as_deref(), read_schema).map(Some)
    };
    if !settings.takes_site_metastore && settings.metastore.is_empty() {
        return Ok(None);
    }
    let files = SiteFiles::read().and_then(SiteFiles::with_hives);
    if !settings.metastore.is_empty() {
        let files = files.inspect_err(|error| events.warn(format!("{}; only --metastore counts", error.message())));
        return connect(&settings.metastore, &files.unwrap_or_default());
    }
    let found = files.and_then(|files| Ok((catalog::site_uris(&files)?, files)));
    if found.as_ref().is_ok_and(|(uris, _)| uris.is_empty()) {
        return Ok(None);
    }
    let site = unregistered(name, settings, events)?;
    if lives_without_metastore(&site, settings)? {
        events.notice(format!(
            "{} at {} is kept out of the metastore of hive-site.xml; --metastore names one, or none",
            site.name, site.location
        ));
        return Ok(None);
    }
    let (uris, files) = found?;
    connect(&uris, &files).map_err(|error| error.noting("it is that of hive-site.xml"))
}

/// Whether it is a table of this machine alone, or one that has been loaded with no metastore.
fn lives_without_metastore(site: &Site, settings: &Settings) -> Result<bool> {
    if site.location.scheme() == "file" {
        return Ok(settings.warehouse.is_some() || settings.location.is_some() || Table::exists(site)?);
    }
    match Table::open(site.clone()) {
        // A load registers its table before it commits a row.
        Ok(table) => Ok(table.state().metastore_version.is_none() && !table.state().partitions.is_empty()),
        Err(error) if error.code() == Some(&ErrorCode::DamagedLog) => Ok(false),
        Err(error) => Err(error),
    }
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
