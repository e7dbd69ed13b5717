//! Commits staged files: the step after which they will be in the table, whoever finishes the job.

use std::collections::BTreeSet;

use super::file_name::{check_label, data_file_name};
use super::summaries::Coverage;
use super::{Drift, HeldClaim, Table};
use crate::error::{Error, Result};
use crate::log::{Action, Append, DataFile, Discard, Export, Progress, Refusal, Tally};
use crate::model::{
    Column, Consumed, Definition, FileFormat, HivePartitionName, Location, Millis, Provenance, RejectsFile, StagedFile,
    Summaries,
};

/// What one batch adds to a table.
#[derive(Default)]
pub struct Contribution {
    /// The version of the definition that the files were written for.
    pub definition_version: u32,
    /// Columns that the files have beyond that version's.
    pub new_columns: Vec<Column>,
    pub consumed: Consumed,
    pub files: Vec<StagedFile>,
    pub rejects: Option<RejectsFile>,
    pub tombstones: u64,
    pub defaulted_time: u64,
    /// The rejects that the batch was read from.
    pub replayed: Option<Discard>,
    pub progress: Option<Progress>,
    pub provenance: Vec<Provenance>,
    pub summaries: Summaries,
    /// Where the files go instead of into the table.
    pub export_to: Option<Location>,
    /// When the batch was begun.
    pub started: Millis,
}

impl Table {
    /// The files stay staged until [`Table::finish`].
    pub fn commit(&mut self, claim: &HeldClaim, mut batch: Contribution) -> Result<Result<u64, Refusal>> {
        if let Drift::Altered(altered) = self.drift()?
            && !reads_alike(self.definition()?, &batch.new_columns, &altered)
        {
            return Ok(Err(Refusal::DefinitionChanged));
        }
        let entering = batch.files.iter().filter(|_| batch.export_to.is_none());
        let touched: BTreeSet<_> = entering.map(|file| file.partition.clone()).collect();
        let baselines = self.inspect_targets(self.definition()?, &Vec::from_iter(touched))?;
        let mut actions = self.still_true(baselines)?;
        let definition = self.definition()?;
        let mut definition_version = batch.definition_version;
        if !batch.new_columns.is_empty() {
            definition_version += 1;
            let mut definition = definition.clone();
            definition.columns.extend(batch.new_columns);
            actions.push(Action::Define { version: definition_version, definition });
        }
        let source = match (&batch.consumed, &batch.export_to) {
            (Consumed::Kafka { topic, .. }, None) => &topic.name,
            _ => &self.site.name.table,
        };
        let mut append = Append {
            definition_version,
            files: self.data_files(source, batch.files, batch.started, definition.format),
            consumed: batch.consumed,
            rejects: batch.rejects,
            tombstones: batch.tombstones,
            defaulted_time: batch.defaulted_time,
            provenance: batch.provenance,
        };
        if let Some(folder) = batch.export_to.filter(|_| !append.files.is_empty()) {
            append.files.iter().try_for_each(check_label)?;
            (append.provenance, batch.summaries) = Default::default();
            actions.push(Action::Export(Export { folder, files: std::mem::take(&mut append.files) }));
        }
        actions.extend(batch.replayed.map(Action::Replay));
        actions.push(Action::Append(append));
        actions.extend(batch.progress.map(Action::Progress));
        self.commit_summarized(claim, actions, &mut batch.summaries, Coverage::NewFiles)
    }

    pub(super) fn data_files(
        &self,
        source: &str,
        files: Vec<StagedFile>,
        started: Millis,
        format: FileFormat,
    ) -> Vec<DataFile> {
        let host = &self.site.ambient.this_process().host;
        let named = files.into_iter().map(|file| DataFile {
            name: data_file_name(source, &file, started, host, format),
            format,
            generation: self.state().generation_of(&file.partition),
            partition: file.partition,
            period: file.period,
            handle: file.handle,
            size: file.size,
            checksum: file.checksum,
            rows: file.rows,
            raw_size: file.raw_size,
        });
        named.collect()
    }

    /// Leaves out Hive partitions to which another run has appended, since its files would have passed for others'.
    pub(super) fn still_true(&mut self, baselines: Vec<(HivePartitionName, Tally)>) -> Result<Vec<Action>> {
        let seen = self.state().number;
        if !baselines.is_empty() {
            self.refresh()?;
        }
        let is_as_seen = |name: &_| self.state().partitions.get(name).is_none_or(|known| known.appended_at <= seen);
        let baselines = baselines.into_iter().filter(|(name, _)| is_as_seen(name));
        Ok(baselines.map(|(partition, foreign)| Action::Baseline { partition, foreign }).collect())
    }

    /// Refuses Hive partitions that would misread our files, and notes the counts of those that hold others' files.
    pub(super) fn inspect_targets(
        &self,
        definition: &Definition,
        names: &[HivePartitionName],
    ) -> Result<Vec<(HivePartitionName, Tally)>> {
        let mut baselines = Vec::new();
        let folders = self.folders(names)?;
        // One that is being switched is about to become like its table.
        for (name, partition) in folders.registered.iter().filter(|(name, _)| !folders.is_misplaced(name)) {
            let retyped = definition.columns.iter().find_map(|column| {
                let (_, own_type) = partition.columns.iter().find(|(name, _)| *name == column.name)?;
                (own_type.parse().as_ref() != Ok(&column.hive_type)).then_some((column, own_type))
            });
            let problem = match (&partition.format, retyped) {
                (Err(reason), _) => reason.clone(),
                (Ok(format), _) if *format != definition.format => {
                    format!("it holds {}, and the table {}", format.name(), definition.format.name())
                }
                (_, Some((column, own_type))) => {
                    format!("its column {} is {own_type}, and the table's is {}", column.name, column.hive_type)
                }
                _ => {
                    let foreign = self.foreign_files(partition)?;
                    baselines.extend(foreign.map(|foreign| (name.clone(), foreign)));
                    continue;
                }
            };
            return Err(Error::failed(format!("cannot write to partition {name} of {}: {problem}", self.site.name))
                .next(format!(
                    "make the partition like its table, as ALTER TABLE ... CASCADE does, or write it anew with {}; \
                     this batch is not committed",
                    self.site.command_on("repair --rebuild", name)
                )));
        }
        Ok(baselines)
    }
}

/// Whether files that have the columns of `known`, and then `new_columns`, are right for `altered` too.
pub(super) fn reads_alike(known: &Definition, new_columns: &[Column], altered: &Definition) -> bool {
    let is_retyped = |new: &Column| altered.columns.iter().any(|column| column.name == new.name && column != new);
    (known.format, &known.partitioning) == (altered.format, &altered.partitioning)
        && altered.columns.starts_with(&known.columns)
        && !new_columns.iter().any(is_retyped)
}
