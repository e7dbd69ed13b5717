//! What a first load must respect in a table that holds files of others.

use crate::error::{Error, Result};
use crate::model::{Definition, FileFormat};
use crate::options::Job;
use crate::table::Table;

/// Whether there are such files. A load takes them over only when told where to start.
pub fn inherits(table: &mut Table, job: &Job) -> Result<bool> {
    let Some(file) = table.foreign_file()? else { return Ok(false) };
    if job.offsets.start.is_some() {
        return Ok(true);
    }
    let otherwise = match job.source.files.is_empty() && job.source.batches.is_none() {
        true => "latest, a time, PARTITION:OFFSET,... or group:NAME",
        false => "name only the files that it lacks",
    };
    Err(Error::usage(format!(
        "{} already holds files that beekeep did not load, such as {file}; a guess at where they end would repeat or \
         skip rows",
        table.context.name
    ))
    .next(format!("add --start: earliest if the table has none of these records; else {otherwise}")))
}

/// With no metastore to say how they are laid out, their paths do.
pub fn refuse_mixing(table: &mut Table, wanted: &Definition) -> Result<()> {
    let Some(file) = table.foreign_file()? else { return Ok(()) };
    let below = file.path().strip_prefix(table.context.location.path()).unwrap_or_default();
    let folders = below.rsplit_once('/').unwrap_or_default().0.split('/');
    let keys: Vec<_> = folders.filter_map(|folder| Some(folder.split_once('=')?.0.to_lowercase())).collect();
    let format = FileFormat::ALL.into_iter().find(|it| file.name().ends_with(it.extension()));
    let flag = match format {
        Some(format) if format != wanted.format => format!("--format {}", format.name()),
        _ if wanted.folders.is_some() => return Ok(()),
        _ if keys.iter().eq(wanted.partitioning.keys.iter().map(|key| &key.name)) => return Ok(()),
        None if keys.is_empty() => return Ok(()),
        _ if keys.is_empty() => "--partition-by none".into(),
        _ => format!("--partition-by '{}=EXPR'", keys.join("=EXPR,")),
    };
    Err(Error::usage(format!(
        "{} holds {file}, which Hive could not read together with this load's files",
        table.context.name
    ))
    .next(format!("add {flag}, or choose another --table")))
}
