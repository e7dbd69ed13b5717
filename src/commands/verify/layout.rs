//! Compares the log with what listings and the metastore say, reading no file.

use std::collections::BTreeMap;

use super::findings::{Findings, Kind};
use super::remedies;
use super::survey::Survey;
use crate::error::Result;
use crate::model::{Location, Millis};
use crate::report::counted;
use crate::table::Table;
use crate::table::UnfinishedCommit;

pub fn check(table: &Table, survey: &Survey, findings: &mut Findings) -> Result<()> {
    check_unfinished(table, survey, findings);
    for commit in survey.settled() {
        for file in commit.append.files.iter().filter(|file| survey.should_have_files(&file.partition)) {
            let (folder, mend) =
                (survey.folders.of(&file.partition), || remedies::bad_file(table, survey, commit, file));
            check_size(&folder.join(&file.name), file.size, survey.size(&folder, &file.name), mend, findings);
        }
    }
    check_rejects(table, survey, findings)?;
    check_unknown_files(table, survey, findings)?;
    check_partitions(table, survey, findings);
    Ok(())
}

fn check_size(file: &Location, written: u64, found: Option<u64>, mend: impl Fn() -> String, findings: &mut Findings) {
    match found {
        None => findings.add(Kind::MissingFile, file, mend()),
        Some(size) if size != written => {
            findings.add(Kind::ChangedFile, format!("{file} has {size} bytes, not {written}"), mend())
        }
        Some(_) => {}
    }
}

fn check_unfinished(table: &Table, survey: &Survey, findings: &mut Findings) {
    for UnfinishedCommit { number, files, owner } in
        survey.ledger.snapshot().unfinished_commits().filter(|it| it.number <= survey.before().version())
    {
        if owner.is_some_and(|owner| !table.context.ambient.has_ended(owner)) {
            findings.note(format!("commit {number} is still being finished by its load"));
        } else {
            let files = counted(files, "file");
            findings.add(
                Kind::Unregistered,
                format!("commit {number}, of {files}, is unfinished"),
                remedies::repair(table),
            );
        }
    }
}

fn check_rejects(table: &Table, survey: &Survey, findings: &mut Findings) -> Result<()> {
    let folder = table.context.rejects_folder();
    let found = table.context.storage.list(&folder)?.unwrap_or_default();
    let sizes: BTreeMap<_, _> = found.into_iter().map(|file| (file.name, file.size)).collect();
    let kept = survey.settled().filter_map(|commit| commit.append.rejects.as_ref());
    for file in kept.filter(|file| survey.ledger.rejects.contains_key(&file.handle)) {
        check_size(
            &folder.join(&file.handle),
            file.size,
            sizes.get(&file.handle).copied(),
            || remedies::bad_rejects(table),
            findings,
        );
    }
    Ok(())
}

fn check_unknown_files(table: &Table, survey: &Survey, findings: &mut Findings) -> Result<()> {
    let (mut modified, mut inherited) = (BTreeMap::<Location, Millis>::new(), 0);
    let moved = survey.before().partition_names().filter(|name| survey.before().is_moved(name));
    let left: BTreeMap<_, _> = moved.map(|name| (table.hive().default_folder(name), name)).collect();
    for (file, _) in survey.unknown_files() {
        if let (Some(folder), Some(_), false) =
            (file.parent(), survey.before().inherited_at(), modified.contains_key(&file))
        {
            let listed = table.context.storage.list(&folder)?.unwrap_or_default();
            modified.extend(listed.into_iter().map(|file| (folder.join(&file.name), file.modified)));
        }
        if modified.get(&file).is_some_and(|&time| Some(time) <= survey.before().inherited_at()) {
            inherited += 1;
        } else {
            let left = file.parent().and_then(|folder| left.get(&folder)).map(|&name| (name, survey.folders.of(name)));
            findings.add(Kind::ExtraFile, file, remedies::extra_file(table, left));
        }
    }
    if inherited > 0 {
        findings.note(format!("{} from before the first load went unchecked", counted(inherited, "file")));
    }
    Ok(())
}

fn check_partitions(table: &Table, survey: &Survey, findings: &mut Findings) {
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
        findings.add(Kind::Unregistered, problem, remedies::repair(table));
    }
}
