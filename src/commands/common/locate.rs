//! Finds the table that settings mean.

use std::path::Path;
use std::sync::Arc;

use crate::ambient::System;
use crate::catalog::{Catalog, CatalogOptions, TableLayout};
use crate::control::Control;
use crate::error::{Error, ErrorCode, Result};
use crate::events::Events;
use crate::hadoop::SiteFiles;
use crate::model::{Location, TableName};
use crate::options::TableOptions;
use crate::schemas::read_schema;
use crate::table::{NAME_PROPERTY, Table, TableContext, TableType, was_renamed};
use crate::{catalog, storage};

const DEFAULT_WAREHOUSE: &str = "warehouse";

/// Its work ends early once the command is asked to stop.
pub fn open_table(options: &TableOptions, control: &Control) -> Result<Table> {
    open_named(options.name()?, options, control)
}

pub fn open_named(name: TableName, options: &TableOptions, control: &Control) -> Result<Table> {
    Table::open(TableContext { stop: control.stop.clone(), ..locate_named(name, options, &control.events)? })
}

/// What the metastore has of a table of any format.
pub fn registered_layout(context: &TableContext) -> Result<Option<TableLayout>> {
    context.catalog.as_ref().map_or(Ok(None), |catalog| catalog.layout(&context.name))
}

/// Where the table is or would be. Fails for a table that beekeep cannot write correctly.
pub fn locate(options: &TableOptions, events: &Events) -> Result<TableContext> {
    locate_named(options.name()?, options, events)
}

pub fn locate_named(name: TableName, options: &TableOptions, events: &Events) -> Result<TableContext> {
    locate_by(name, options, events, |catalog, name| Ok(catalog.table(name)?.map(|table| table.location)))
}

/// Like [`locate`], for a table of any format.
pub fn locate_any(options: &TableOptions, events: &Events) -> Result<TableContext> {
    locate_by(options.name()?, options, events, |catalog, name| Ok(catalog.layout(name)?.map(|it| it.location)))
}

fn locate_by(
    name: TableName,
    options: &TableOptions,
    events: &Events,
    registered: impl Fn(&dyn Catalog, &TableName) -> Result<Option<Location>>,
) -> Result<TableContext> {
    let Some(catalog) = catalog(&name, options, events)? else { return unregistered(&name, options, events) };
    let stated = stated_location(&name, options);
    let location = match (registered(catalog.as_ref(), &name)?, &stated) {
        // Only a metastore that was asked for may lead a load away from the folder that was asked for.
        (Some(location), Some(stated)) if options.takes_site_metastore && !location.is_same(stated) => {
            events.warn(format!(
                "the metastore of hive-site.xml is not used: its {name} is another table, at {location}"
            ));
            return unregistered(&name, options, events);
        }
        (Some(location), _) => location,
        (None, _) => {
            let database = catalog.database_location(&name.database)?;
            if options.location.is_none() {
                refuse_renamed(catalog.as_ref(), &name)?;
            }
            stated.clone().unwrap_or_else(|| database.join(&name.table))
        }
    };
    if options.location.as_ref().is_some_and(|stated| !stated.is_same(&location)) {
        events.warn(format!("--location has no effect: {name} exists, at {location}"));
    }
    Ok(TableContext { catalog: Some(catalog), ..context_at(location, &name, options, events)? })
}

/// A renamed table may have taken its folder along, and a load would then start a second table from the beginning.
fn refuse_renamed(catalog: &dyn Catalog, name: &TableName) -> Result<()> {
    match catalog.table_with(NAME_PROPERTY, &name.to_string(), &name.database) {
        Ok(Some(now)) if now != *name => Err(was_renamed(name, &now)),
        Err(error) if error.is_transient() => Err(error),
        // One who may not search a database may still make a table there.
        _ => Ok(()),
    }
}

fn stated_location(name: &TableName, options: &TableOptions) -> Option<Location> {
    options.location.clone().or_else(|| options.warehouse.as_ref().map(|warehouse| in_warehouse(warehouse, name)))
}

/// Where tables are that have no metastore.
pub fn warehouse(options: &TableOptions) -> Result<Location> {
    options.warehouse.clone().map_or_else(|| Location::local(Path::new(DEFAULT_WAREHOUSE)).map_err(Error::usage), Ok)
}

fn in_warehouse(warehouse: &Location, name: &TableName) -> Location {
    match name.database.as_str() {
        TableName::DEFAULT_DATABASE => warehouse.join(&name.table),
        database => warehouse.join(&format!("{database}.db/{}", name.table)),
    }
}

/// The table as it is found without a metastore.
fn unregistered(name: &TableName, options: &TableOptions, events: &Events) -> Result<TableContext> {
    let location = match stated_location(name, options) {
        Some(stated) => stated,
        None => in_warehouse(&warehouse(options)?, name),
    };
    context_at(location, name, options, events)
}

fn context_at(location: Location, name: &TableName, options: &TableOptions, events: &Events) -> Result<TableContext> {
    Ok(TableContext {
        table_type: TableType::Hive,
        storage: storage::for_table(&location)?,
        flags: options.flags(name),
        ambient: Arc::new(System::new()),
        events: events.clone(),
        name: name.clone(),
        location,
        catalog: None,
        stop: Arc::default(),
        longest_grace: options.longest_grace,
    })
}

/// The metastore that the settings name, or else that of the machine, unless the table lives without one.
pub fn catalog(name: &TableName, options: &TableOptions, events: &Events) -> Result<Option<Arc<dyn Catalog>>> {
    let connect = |uris: &[String], site: &SiteFiles| {
        catalog::open(&CatalogOptions { uris, site, authorities: options.metastore_ca.as_deref(), read_schema })
            .map(Some)
    };
    if !options.takes_site_metastore && options.metastore.is_empty() {
        return Ok(None);
    }
    let files = SiteFiles::read().and_then(SiteFiles::with_hives);
    if !options.metastore.is_empty() {
        let files = files.inspect_err(|error| events.warn(format!("{}; only --metastore counts", error.message())));
        return connect(&options.metastore, &files.unwrap_or_default());
    }
    let found = files.and_then(|files| Ok((catalog::site_uris(&files)?, files)));
    if found.as_ref().is_ok_and(|(uris, _)| uris.is_empty()) {
        return Ok(None);
    }
    let context = unregistered(name, options, events)?;
    if lives_without_metastore(&context, options)? {
        events.notice(format!(
            "{} at {} is kept out of the metastore of hive-site.xml; --metastore names one, or none",
            context.name, context.location
        ));
        return Ok(None);
    }
    let (uris, files) = found?;
    connect(&uris, &files).map_err(|error| error.noting("it is that of hive-site.xml"))
}

/// Whether it is a table of this machine alone, or one that has been loaded with no metastore.
fn lives_without_metastore(context: &TableContext, options: &TableOptions) -> Result<bool> {
    if context.location.scheme() == "file" {
        return Ok(options.warehouse.is_some() || options.location.is_some() || Table::exists(context)?);
    }
    match Table::open(context.clone()) {
        // A load registers its table before it commits a row.
        Ok(table) => Ok(!table.snapshot().is_in_metastore() && table.snapshot().partitions().next().is_some()),
        Err(error) if error.code() == Some(&ErrorCode::DamagedLog) => Ok(false),
        Err(error) => Err(error),
    }
}
