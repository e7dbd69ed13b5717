//! Reads every file, to see whether it is as it was written and which Kafka records it holds.

use std::collections::{BTreeMap, BTreeSet};

use super::findings::Difference::{ChangedFile, DoubledRecords};
use super::findings::Findings;
use super::offset_bits::OffsetBits;
use super::remedies;
use super::survey::Survey;
use crate::commands::common::offsets::described;
use crate::error::Result;
use crate::format::{Inspection, checksum, read_rejects};
use crate::model::{Consumed, FileFormat, Intervals, Location, Offsets, RejectsFile, SourcePartitionId, TopicIdentity};
use crate::pipeline::data_files::{DataReader, open};
use crate::table::{Commit, DataFile};

/// What was found of one commit.
#[derive(Default)]
pub struct Found {
    /// Rows in its files, and the rejects that it made.
    pub records: u64,
    /// Where each of those has its Kafka position, the positions.
    pub positions: Option<OffsetBits>,
    /// How many have one.
    placed: u64,
    doubled: BTreeSet<(SourcePartitionId, i64)>,
    /// What repairs those of its files that are missing or changed.
    remedies: BTreeSet<String>,
}

/// By the number of the commit.
pub fn read(survey: &Survey, findings: &mut Findings) -> Result<BTreeMap<u64, Found>> {
    let each = survey.settled().map(|commit| Ok((commit.number, Found::of(survey, commit, findings)?)));
    let contents = each.collect::<Result<_>>()?;
    find_overlaps(survey, findings);
    find_copies(survey, findings)?;
    Ok(contents)
}

impl Found {
    fn of(survey: &Survey, commit: &Commit, findings: &mut Findings) -> Result<Self> {
        // Only a commit from Kafka can say which topic a position is in.
        let positions = matches!(commit.append.consumed, Consumed::Kafka { .. }).then(OffsetBits::default);
        let mut found = Self { records: commit.rows_elsewhere, positions, ..Self::default() };
        for file in &commit.append.files {
            found.read_data_file(survey, commit, file, findings)?;
        }
        if let Some(file) = &commit.append.rejects {
            found.read_rejects_file(survey, file, findings)?;
        }
        found.positions.take_if(|_| found.placed != found.records || found.records == 0);
        let mut twice = Offsets::new();
        for (id, offset) in std::mem::take(&mut found.doubled) {
            twice.entry(id).or_default().insert(offset..offset.saturating_add(1));
        }
        if let (Some(twice), Consumed::Kafka { topic, .. }) = (described(&twice), &commit.append.consumed) {
            let message = format!("the files of commit {} hold twice {twice}", commit.number);
            findings.add(DoubledRecords, message, found.remedy(&topic.name));
        }
        Ok(found)
    }

    /// For records of the commit that are absent or doubled.
    pub fn remedy(&self, topic: &str) -> String {
        match Vec::from_iter(self.remedies.iter().map(String::as_str)).as_slice() {
            [] => remedies::load_anew(topic),
            remedies => remedies.join("; and "),
        }
    }

    fn add_position(&mut self, id: SourcePartitionId, offset: i64) {
        self.placed += 1;
        if self.positions.as_mut().is_some_and(|positions| !positions.insert(id, offset)) {
            self.doubled.insert((id, offset));
        }
    }

    /// Counts the rows that a query finds there.
    fn read_data_file(
        &mut self,
        survey: &Survey,
        commit: &Commit,
        file: &DataFile,
        findings: &mut Findings,
    ) -> Result<()> {
        let (location, remedy) = (survey.location_of(file), remedies::bad_file(survey, commit, file));
        let Some(size) = survey.size_of(file) else {
            match survey.should_have_files(&file.partition) {
                true => _ = self.remedies.insert(remedy),
                false => self.records += file.rows,
            }
            return Ok(());
        };
        let found = look_into(survey, &location, size, file, &mut |id, offset| self.add_position(id, offset));
        self.records += found.as_ref().map_or(0, |found| found.rows);
        let problem = match found {
            Ok(found) if found.checksum == file.checksum && found.rows == file.rows => return Ok(()),
            Err(error) if error.is_transient() => return Err(error),
            // Hive leaves empty files of any format.
            _ if size == 0 && file.size == 0 => return Ok(()),
            Ok(_) => format!("{location} has another checksum"),
            Err(error) => format!("{location}: {}", error.message()),
        };
        // Another size has been reported already.
        if size == file.size {
            findings.add(ChangedFile, problem, &remedy);
        }
        self.remedies.insert(remedy);
        Ok(())
    }

    fn read_rejects_file(&mut self, survey: &Survey, file: &RejectsFile, findings: &mut Findings) -> Result<()> {
        if !survey.ledger.rejects.contains_key(&file.handle) {
            self.records += file.records;
            return Ok(());
        }
        let (context, remedy) = (&survey.table.context, remedies::bad_rejects(survey.table));
        let (location, mut records) = (context.rejects_folder().join(&file.handle), 0);
        for reject in context.storage.open(&location)?.into_iter().flat_map(read_rejects) {
            match reject {
                Ok(reject) => {
                    records += 1;
                    if let Some((id, offset)) = reject.partition.zip(reject.offset) {
                        self.add_position(id, offset);
                    }
                }
                Err(error) if error.is_transient() => return Err(error),
                Err(error) => findings.add(ChangedFile, format!("{location}: {}", error.message()), &remedy),
            }
        }
        self.records += records;
        self.remedies.extend((records != file.records).then_some(remedy));
        Ok(())
    }
}

/// Reads the file at `location` as `like` was written.
fn look_into(
    survey: &Survey,
    location: &Location,
    size: u64,
    like: &DataFile,
    on_position: &mut dyn FnMut(SourcePartitionId, i64),
) -> Result<Inspection> {
    let storage = survey.table.context.storage.as_ref();
    if like.format == FileFormat::Program {
        // Only its checksum can be held against the log.
        return Ok(Inspection { checksum: checksum(open(storage, location)?, size)?, rows: like.rows });
    }
    let reader = DataReader::new(storage, survey.table.definition()?, survey.pipeline);
    reader.within(survey.folders.registered.get(&like.partition), like.format).inspect(location, size, on_position)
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
        let message = format!("topic `{topic}` was loaded again, with --allow-duplicates, at {twice}");
        findings.add(DoubledRecords, message, remedies::load_anew(topic));
    }
}

fn find_copies(survey: &Survey, findings: &mut Findings) -> Result<()> {
    let ours: BTreeMap<_, _> = survey.ledger.data_files().map(|file| ((file.size, file.checksum), file)).collect();
    for (location, size) in survey.unknown_files() {
        let Some((_, alike)) = ours.range((size, 0)..=(size, u64::MAX)).next() else { continue };
        let found = match look_into(survey, &location, size, alike, &mut |_, _| {}) {
            Err(error) if !error.is_transient() => continue,
            found => found?,
        };
        if let Some(original) = ours.get(&(size, found.checksum)).filter(|file| survey.size_of(file).is_some()) {
            let remedy = format!("delete it, and {}", remedies::repair(survey.table));
            findings.add(DoubledRecords, format!("{location} is a copy of {}", original.name), remedy);
        }
    }
    Ok(())
}
