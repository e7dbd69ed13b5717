//! Tries the metastore, the table's folder and its log.

use super::checklist::Checklist;
use super::folder;
use crate::catalog::{Catalog, CatalogTable};
use crate::commands::common::definition::wanted_definition;
use crate::commands::common::foreign::inherits;
use crate::commands::common::input::sample_input;
use crate::commands::common::locate::{catalog, locate_named};
use crate::control::Control;
use crate::error::Result;
use crate::model::TableName;
use crate::options::Job;
use crate::table::Table;

pub const FIT: &str = "fit the settings to it and to the first records";

/// The table, and what the metastore has of it, if both can be read.
pub fn check(
    name: &TableName,
    job: &Job,
    control: &Control,
    list: &mut Checklist,
) -> Option<(Table, Option<CatalogTable>)> {
    // Without the options of its address.
    let service = format!("metastore {}", job.table.metastore.join(","));
    let service = service.split(['?', ';']).next().unwrap_or_default().trim();
    let is_readable = match list.note_failure("metastore", "connect", catalog(name, &job.table, &control.events)) {
        Some(Some(catalog)) => check_metastore(catalog.as_ref(), service, name, list),
        found => found.is_some(),
    };
    let subject = &format!("table {name}");
    if !is_readable {
        // Where a new table would go.
        match job.table.location.as_ref().or(job.table.warehouse.as_ref()) {
            Some(location) => folder::check(location, &format!("storage {location}"), list),
            None => list.skip("storage", folder::ALL, "only the metastore knows the table's folder"),
        }
        return None;
    }
    let context =
        list.note_failure(subject, "find its folder", locate_named(name.clone(), &job.table, &control.events))?;
    folder::check(&context.location, &format!("storage {}", context.location), list);
    let file_system = context.location.file_system().to_owned();
    list.through(&file_system, subject, "read its log", || {
        let mut table = Table::open(context)?;
        table.catalog_table().map(|found| (table, found))
    })
}

/// Says whether the table, or else its database, can be read.
fn check_metastore(catalog: &dyn Catalog, service: &str, name: &TableName, list: &mut Checklist) -> bool {
    let read_database = format!("connect, and read database {}", name.database);
    let database = list.through(service, service, &read_database, || catalog.database_location(&name.database));
    let Some(found) = list.through(service, service, &format!("look up table {name}"), || catalog.table(name)) else {
        return false;
    };
    let no_way = "a metastore has no way to try that";
    match &found {
        None => list.skip(service, &format!("create {name}"), no_way),
        Some(table) if table.partition_keys.is_empty() => {
            list.skip(service, &format!("alter {name}"), &format!("{no_way} on a table without partitions"));
        }
        Some(_) => drop(list.note(service, &format!("alter partitions of {name}"), catalog.try_altering(name))),
    }
    found.is_some() || database.is_some()
}

/// All that a load does before it first writes.
pub fn check_fit(mut table: Table, found: Option<CatalogTable>, job: &Job, control: &Control) -> Result<()> {
    inherits(&mut table, job)?;
    let sample = || sample_input(&table.context.name, job, control);
    wanted_definition(&table, found.as_ref(), &job.definition, &job.pipeline, sample).map(drop)
}
