//! Compares the log with what listings and the metastore say, reading no file.

use std::collections::BTreeMap;

use super::findings::{Findings, Kind};
use super::survey::Survey;
use crate::catalog::Statistics;
use crate::error::Result;
use crate::model::{Location, Millis};
use crate::pipeline::counted;
use crate::table::{KnownFiles, Table};

pub fn check(table: &Table, survey: &Survey, findings: &mut Findings) -> Result<()> {
    check_unfinished(table, survey, findings);
    for file in
        survey.settled().flat_map(|commit| &commit.append.files).filter(|file| !survey.is_dropped(&file.partition))
    {
        let folder = survey.folder(&file.partition);
        check_size(&folder.join(&file.name), file.size, survey.size(&folder, &file.name), findings);
    }
    check_rejects(table, survey, findings)?;
    check_unknown_files(table, survey, findings)?;
    check_partitions(table, survey, findings)
}

fn check_size(file: &Location, written: u64, found: Option<u64>, findings: &mut Findings) {
    match found {
        None => findings.add(Kind::MissingFile, file),
        Some(size) if size != written => {
            findings.add(Kind::ChangedFile, format!("{file} has {size} bytes, not {written}"))
        }
        Some(_) => {}
    }
}

fn check_unfinished(table: &Table, survey: &Survey, findings: &mut Findings) {
    let state = &survey.ledger.state;
    for (number, pending) in state.pending.iter().filter(|(number, _)| survey.before.pending.contains_key(number)) {
        if state.claims.get(&pending.epoch).is_some_and(|claim| !table.site.ambient.has_ended(&claim.owner)) {
            findings.note(format!("commit {number} is still being finished by its load"));
        } else {
            let (files, repair) = (counted(pending.files.len() as u64, "file"), table.site.command("repair"));
            findings.add(
                Kind::Unregistered,
                format!("commit {number}, of {files}, is unfinished; load again, or run {repair}"),
            );
        }
    }
}

fn check_rejects(table: &Table, survey: &Survey, findings: &mut Findings) -> Result<()> {
    let folder = table.site.rejects_folder();
    let found = table.site.storage.list(&folder)?.unwrap_or_default();
    let sizes: BTreeMap<_, _> = found.into_iter().map(|file| (file.name, file.size)).collect();
    let kept = survey.settled().filter_map(|commit| commit.append.rejects.as_ref());
    for file in kept.filter(|file| survey.ledger.rejects.contains_key(&file.handle)) {
        check_size(&folder.join(&file.handle), file.size, sizes.get(&file.handle).copied(), findings);
    }
    Ok(())
}

fn check_unknown_files(table: &Table, survey: &Survey, findings: &mut Findings) -> Result<()> {
    let (mut modified, mut inherited) = (BTreeMap::<Location, Millis>::new(), 0);
    for (file, _) in survey.unknown_files() {
        if let (Some(folder), Some(_), false) = (file.parent(), survey.before.inherited, modified.contains_key(&file)) {
            let listed = table.site.storage.list(&folder)?.unwrap_or_default();
            modified.extend(listed.into_iter().map(|file| (folder.join(&file.name), file.modified)));
        }
        if modified.get(&file).is_some_and(|&time| Some(time) <= survey.before.inherited) {
            inherited += 1;
        } else {
            findings.add(Kind::ExtraFile, file);
        }
    }
    if inherited > 0 {
        findings.note(format!("{} from before the first load went unchecked", counted(inherited, "file")));
    }
    Ok(())
}

fn check_partitions(table: &Table, survey: &Survey, findings: &mut Findings) -> Result<()> {
    let Some(registered) = &survey.registered else { return Ok(()) };
    let (changing, repair) = (survey.changing(), table.site.command("repair"));
    let mut known = KnownFiles::from(&survey.ledger);
    for name in survey.before.partitions.keys().filter(|name| !changing.contains(name)) {
        let (Some(partition), Some(listing)) = (registered.get(name), survey.listings.get(&survey.folder(name))) else {
            if survey.is_dropped(name) {
                findings.note(format!("partition {name} was dropped"));
            } else {
                findings.add(
                    Kind::Unregistered,
                    format!("partition {name} has files that Hive does not see; run {repair}"),
                );
            }
            continue;
        };
        let actual = listing.statistics(table.count(name, listing, &mut known)?);
        let wrong = false_values(&partition.statistics, &actual);
        if !wrong.is_empty() {
            let what = if name.as_str().is_empty() { "the table".into() } else { format!("partition {name}") };
            findings.add(Kind::FalseStatistics, format!("{what} has {}; run {repair}", wrong.join(", and ")));
        }
    }
    Ok(())
}

/// `rawDataSize` is left out, since each engine measures it in its own way.
fn false_values(stated: &Statistics, actual: &Statistics) -> Vec<String> {
    let values = [
        ("numRows", stated.rows, actual.rows),
        ("numFiles", stated.files, actual.files),
        ("totalSize", stated.size, actual.size),
    ];
    let describe = |(name, stated, actual): (&str, Option<u64>, Option<u64>)| {
        let (stated, actual) = stated.zip(actual).filter(|(stated, actual)| stated != actual)?;
        Some(format!("{name} {stated}, not {actual}"))
    };
    values.into_iter().filter_map(describe).collect()
}
