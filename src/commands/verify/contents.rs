//! Reads every file, to see whether it is as it was written and which Kafka records it holds.

use std::collections::{BTreeMap, BTreeSet};

use super::findings::{Findings, Kind};
use super::offset_bits::OffsetBits;
use super::remedies;
use super::survey::Survey;
use crate::commands::common::offsets::described;
use crate::error::{ErrorKind, Result};
use crate::format::{Inspection, checksum, read_rejects};
use crate::model::{Consumed, FileFormat, Intervals, Location, Offsets, RejectsFile, SourcePartitionId, TopicIdentity};
use crate::pipeline::data_files::{DataReader, files_fault, open};
use crate::table::{Commit, DataFile, Table};

/// What was found of one commit.
#[derive(Default)]
pub struct Found {
    /// Rows in its files, and the rejects that it made.
    pub records: u64,
    /// Where each of those has its Kafka position, the positions.
    pub positions: Option<OffsetBits>,
    /// What mends those of its files that are missing or changed.
    pub remedies: BTreeSet<String>,
}

impl Found {
    /// For records of the commit that are absent or doubled.
    pub fn remedy(&self, topic: &str) -> String {
        match Vec::from_iter(self.remedies.iter().map(String::as_str)).as_slice() {
            [] => remedies::load_anew(topic),
            remedies => remedies.join("; and "),
        }
    }
}

/// By the number of the commit.
pub fn read(table: &Table, survey: &Survey, findings: &mut Findings) -> Result<BTreeMap<u64, Found>> {
    let mut contents = BTreeMap::new();
    for commit in survey.settled() {
        contents.insert(commit.number, read_commit(table, survey, commit, findings)?);
    }
    find_overlaps(survey, findings);
    find_copies(table, survey, findings)?;
    Ok(contents)
}

fn read_commit(table: &Table, survey: &Survey, commit: &Commit, findings: &mut Findings) -> Result<Found> {
    let (mut positions, mut doubled) = (OffsetBits::default(), BTreeSet::new());
    let (mut records, mut placed, mut remedies) = (commit.rows_elsewhere, 0, BTreeSet::new());
    // Only a commit from Kafka can say which topic a position is in.
    let is_from_kafka = matches!(commit.append.consumed, Consumed::Kafka { .. });
    let mut on_position = |id, offset| {
        placed += 1;
        if is_from_kafka && !positions.insert(id, offset) {
            doubled.insert((id, offset));
        }
    };
    for file in &commit.append.files {
        let mend = remedies::bad_file(table, survey, commit, file);
        let (rows, is_intact) = read_data_file(table, survey, file, &mend, &mut on_position, findings)?;
        records += rows;
        remedies.extend((!is_intact).then_some(mend));
    }
    if let Some(file) = &commit.append.rejects {
        let is_kept = survey.ledger.rejects.contains_key(&file.handle);
        let kept = if is_kept { read_rejects_file(table, file, &mut on_position, findings)? } else { file.records };
        records += kept;
        remedies.extend((kept != file.records).then(|| remedies::bad_rejects(table)));
    }
    let mut twice = Offsets::new();
    doubled.into_iter().for_each(|(id, offset)| twice.entry(id).or_default().insert(offset..offset.saturating_add(1)));
    let positions = (is_from_kafka && placed == records && records > 0).then_some(positions);
    let found = Found { records, positions, remedies };
    if let (Some(twice), Consumed::Kafka { topic, .. }) = (described(&twice), &commit.append.consumed) {
        let message = format!("the files of commit {} hold twice {twice}", commit.number);
        findings.add(Kind::DoubledRecords, message, found.remedy(&topic.name));
    }
    Ok(found)
}

/// Gives the rows that a query finds there, and whether it is as it was written.
fn read_data_file(
    table: &Table,
    survey: &Survey,
    file: &DataFile,
    mend: &str,
    on_position: &mut dyn FnMut(SourcePartitionId, i64),
    findings: &mut Findings,
) -> Result<(u64, bool)> {
    let folder = survey.folders.of(&file.partition);
    let Some(size) = survey.size(&folder, &file.name) else {
        return Ok(if survey.should_have_files(&file.partition) { (0, false) } else { (file.rows, true) });
    };
    let location = folder.join(&file.name);
    let found = look_into(table, survey, (&location, size), file, on_position)?;
    // Another size has been reported already.
    match &found {
        Ok(found) if found.checksum == file.checksum && found.rows == file.rows => return Ok((found.rows, true)),
        // Hive leaves empty files of any format.
        _ if size == 0 && file.size == 0 => return Ok((0, true)),
        Ok(_) if size == file.size => findings.add(Kind::ChangedFile, format!("{location} has another checksum"), mend),
        Err(cause) if size == file.size => findings.add(Kind::ChangedFile, format!("{location}: {cause}"), mend),
        _ => {}
    }
    Ok((found.map_or(0, |found| found.rows), false))
}

/// Reads the file at `location` as `like` was written. The inner error is the file's fault.
fn look_into(
    table: &Table,
    survey: &Survey,
    (location, size): (&Location, u64),
    like: &DataFile,
    on_position: &mut dyn FnMut(SourcePartitionId, i64),
) -> Result<Result<Inspection, String>> {
    if like.format == FileFormat::Program {
        // Only its checksum can be held against the log.
        let found = files_fault(open(table.context.storage.as_ref(), location).and_then(|file| checksum(file, size)))?;
        return Ok(found
            .map(|checksum| Inspection { checksum, rows: like.rows })
            .map_err(|error| error.message().into()));
    }
    let reader = DataReader::new(table.context.storage.as_ref(), table.definition()?, survey.pipeline);
    let reader = reader.within(survey.folders.registered.get(&like.partition), like.format);
    Ok(files_fault(reader.inspect(location, size, on_position))?.map_err(|error| error.message().into()))
}

fn read_rejects_file(
    table: &Table,
    file: &RejectsFile,
    on_position: &mut dyn FnMut(SourcePartitionId, i64),
    findings: &mut Findings,
) -> Result<u64> {
    let (location, mut records) = (table.context.rejects_folder().join(&file.handle), 0);
    for reject in table.context.storage.open(&location)?.into_iter().flat_map(read_rejects) {
        match reject {
            Ok(reject) => {
                records += 1;
                if let Some((id, offset)) = reject.partition.zip(reject.offset) {
                    on_position(id, offset);
                }
            }
            Err(error) if error.kind() == ErrorKind::Unavailable => return Err(error),
            Err(error) => findings.add(
                Kind::ChangedFile,
                format!("{location}: {}", error.message()),
                remedies::bad_rejects(table),
            ),
        }
    }
    Ok(records)
}

/// Offsets that two commits name. The log refuses those, unless a person allowed them.
fn find_overlaps(survey: &Survey, findings: &mut Findings) {
    let mut loaded: Vec<(&TopicIdentity, Offsets)> = Vec::new();
    let mut twice: BTreeMap<&str, Offsets> = BTreeMap::new();
    for commit in survey.settled() {
        let Consumed::Kafka { topic, offsets, .. } = &commit.append.consumed else { continue };
        let index = loaded.iter().position(|(known, _)| known.is_same(topic)).unwrap_or_else(|| {
            loaded.push((topic, Offsets::new()));
            loaded.len() - 1
        });
        for (&id, offsets) in offsets {
            let before: &mut Intervals = loaded[index].1.entry(id).or_default();
            twice.entry(&topic.name).or_default().entry(id).or_default().add(&offsets.intersection(before));
            before.add(offsets);
        }
    }
    for (topic, twice) in twice.into_iter().filter_map(|(topic, twice)| Some((topic, described(&twice)?))) {
        findings.add(
            Kind::DoubledRecords,
            format!("topic `{topic}` was loaded again, with --allow-duplicates, at {twice}"),
            remedies::load_anew(topic),
        );
    }
}

fn find_copies(table: &Table, survey: &Survey, findings: &mut Findings) -> Result<()> {
    let ours: BTreeMap<_, _> = survey.ledger.data_files().map(|file| ((file.size, file.checksum), file)).collect();
    for (location, size) in survey.unknown_files() {
        let Some((_, alike)) = ours.range((size, 0)..=(size, u64::MAX)).next() else { continue };
        let Ok(found) = look_into(table, survey, (&location, size), alike, &mut |_, _| {})? else { continue };
        let is_there = |file: &&&DataFile| survey.size(&survey.folders.of(&file.partition), &file.name).is_some();
        if let Some(original) = ours.get(&(size, found.checksum)).filter(is_there) {
            findings.add(
                Kind::DoubledRecords,
                format!("{location} is a copy of {}", original.name),
                format!("delete it, and {}", remedies::repair(table)),
            );
        }
    }
    Ok(())
}
