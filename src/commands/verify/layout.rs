//! Compares the log with what listings and the metastore say, reading no file.

use std::collections::BTreeMap;

use super::findings::Difference::{ChangedFile, ExtraFile, MissingFile, Unregistered};
use super::findings::Findings;
use super::remedies;
use super::survey::Survey;
use crate::error::{ErrorKind, Result};
use crate::model::{Location, Millis};
use crate::report::counted;
use crate::table::{Table, UnfinishedCommit};

/// Says whether there is a metastore that has the table.
pub fn check_registered(table: &mut Table, findings: &mut Findings) -> Result<bool> {
    if table.context.catalog.is_none() {
        if table.snapshot().is_in_metastore() {
            findings.note("the table is in a metastore, which is compared only with --metastore");
        }
        return Ok(false);
    }
    match table.catalog_table().and_then(|found| table.check_identity().map(|()| found)) {
        Ok(Some(_)) => return Ok(true),
        Ok(None) => findings.add(Unregistered, "the metastore lacks the table", remedies::repair(table)),
        Err(error) if error.kind() != ErrorKind::Failed => return Err(error),
        Err(error) => findings.add(Unregistered, error.message(), error.next_step().unwrap_or_default()),
    }
    Ok(false)
}

pub fn check(survey: &Survey, findings: &mut Findings) -> Result<()> {
    check_unfinished(survey, findings);
    for commit in survey.settled() {
        for file in commit.append.files.iter().filter(|file| survey.should_have_files(&file.partition)) {
            let remedy = || remedies::bad_file(survey, commit, file);
            check_size(&survey.location_of(file), file.size, survey.size_of(file), remedy, findings);
        }
    }
    check_rejects(survey, findings)?;
    check_unknown_files(survey, findings)?;
    check_partitions(survey, findings);
    Ok(())
}

fn check_size(file: &Location, written: u64, found: Option<u64>, remedy: impl Fn() -> String, findings: &mut Findings) {
    match found {
        None => findings.add(MissingFile, file, remedy()),
        Some(size) if size == written => {}
        Some(size) => findings.add(ChangedFile, format!("{file} has {size} bytes, not {written}"), remedy()),
    }
}

fn check_unfinished(survey: &Survey, findings: &mut Findings) {
    let unfinished = survey.ledger.snapshot().unfinished_commits().filter(|it| it.number <= survey.before().version());
    for UnfinishedCommit { number, files, owner } in unfinished {
        if owner.is_some_and(|owner| !survey.table.context.ambient.has_ended(owner)) {
            findings.note(format!("commit {number} is still being finished by its load"));
        } else {
            let message = format!("commit {number}, of {}, is unfinished", counted(files, "file"));
            findings.add(Unregistered, message, remedies::repair(survey.table));
        }
    }
}

fn check_rejects(survey: &Survey, findings: &mut Findings) -> Result<()> {
    let (folder, remedy) = (survey.table.context.rejects_folder(), || remedies::bad_rejects(survey.table));
    let found = survey.table.context.storage.list(&folder)?.unwrap_or_default();
    let sizes: BTreeMap<_, _> = found.into_iter().map(|file| (file.name, file.size)).collect();
    let kept = survey.settled().filter_map(|commit| commit.append.rejects.as_ref());
    for file in kept.filter(|file| survey.ledger.rejects.contains_key(&file.handle)) {
        check_size(&folder.join(&file.handle), file.size, sizes.get(&file.handle).copied(), remedy, findings);
    }
    Ok(())
}

fn check_unknown_files(survey: &Survey, findings: &mut Findings) -> Result<()> {
    let (table, inherited_at) = (survey.table, survey.before().inherited_at());
    let (mut modified, mut inherited) = (BTreeMap::<Location, Millis>::new(), 0);
    let moved = survey.before().partition_names().filter(|name| survey.before().is_moved(name));
    let left: BTreeMap<_, _> = moved.map(|name| (table.hive().default_folder(name), name)).collect();
    for (file, _) in survey.unknown_files() {
        if let Some(folder) = file.parent().filter(|_| inherited_at.is_some() && !modified.contains_key(&file)) {
            let listed = table.context.storage.list(&folder)?.unwrap_or_default();
            modified.extend(listed.into_iter().map(|file| (folder.join(&file.name), file.modified)));
        }
        if modified.get(&file).is_some_and(|&time| Some(time) <= inherited_at) {
            inherited += 1;
        } else {
            let left = file.parent().and_then(|folder| left.get(&folder)).map(|&name| (name, survey.folders.of(name)));
            findings.add(ExtraFile, file, remedies::extra_file(table, left));
        }
    }
    if inherited > 0 {
        findings.note(format!("{} from before the first load went unchecked", counted(inherited, "file")));
    }
    Ok(())
}

fn check_partitions(survey: &Survey, findings: &mut Findings) {
    let changing = survey.changing();
    for name in survey.before().partition_names().filter(|name| survey.is_registered && !changing.contains(name)) {
        let problem = match (survey.folders.registered.get(name), survey.listings.get(&survey.folders.of(name))) {
            (Some(partition), _) if survey.folders.is_misplaced(name) => {
                format!("Hive reads partition {name} from {}, which it has left", partition.location)
            }
            (Some(_), _) => continue,
            (None, Some(listing)) if !listing.files.is_empty() => {
                format!("partition {name} has files that Hive does not see")
            }
            (None, _) => {
                findings.note(format!("partition {name} was dropped"));
                continue;
            }
        };
        findings.add(Unregistered, problem, remedies::repair(survey.table));
    }
}
