//! Commits staged files: the step after which they will be in the table, whoever finishes the job.

use std::collections::{BTreeMap, BTreeSet};

use super::file_name::{check_label, data_file_name};
use super::fit::{misreading, reads_alike};
use super::summaries::Coverage;
use super::{Drift, HeldClaim, Table};
use crate::error::{Error, Result};
use crate::log::{Action, Append, DataFile, Discard, Export, Progress, Refusal, Tally};
use crate::model::{
    Column, Consumed, Definition, Dialect, Encoding, FileFormat, HivePartitionName, Location, Millis, Provenance,
    RejectsFile, StagedFile, Summaries, has_grown_from,
};

/// What one batch adds to a table.
#[derive(Default)]
pub struct Contribution {
    /// The version of the definition that the files were written for.
    pub definition_version: u32,
    /// All columns, if they have grown beyond that version's.
    pub grown: Option<Vec<Column>>,
    /// For the Hive partitions that were not written as the table is.
    pub encodings: BTreeMap<HivePartitionName, Encoding>,
    /// Whether it is better read again if the table has meanwhile gained a column.
    pub lacked_columns: bool,
    pub consumed: Consumed,
    pub files: Vec<StagedFile>,
    pub rejects: Option<RejectsFile>,
    pub tombstones: u64,
    pub defaulted_time: u64,
    /// Whether their periods are to wait for those rows, as they do unless the user has said where such rows go.
    pub awaits_undated: bool,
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
        if let Drift::Altered(altered) = self.drift()? {
            let known = self.definition()?;
            if !reads_alike(known, batch.grown.as_ref().unwrap_or(&known.columns), &altered)
                || (batch.lacked_columns && altered.columns != known.columns)
            {
                return Ok(Err(Refusal::DefinitionChanged));
            }
        }
        let (mut definition, mut definition_version) = (self.definition()?.clone(), batch.definition_version);
        let before_growth = batch.grown.take().map(|columns| std::mem::replace(&mut definition.columns, columns));
        let entering = batch.files.iter().filter(|_| batch.export_to.is_none());
        let touched: BTreeSet<_> = entering.map(|file| file.partition.clone()).collect();
        let baselines = self.inspect_targets(&definition, &batch.encodings, &Vec::from_iter(touched))?;
        let mut actions = self.still_true(baselines)?;
        if let Some(earlier) = before_growth {
            let is_positional =
                definition.format.is_positional() || batch.files.iter().any(|file| file.format.is_positional());
            if (is_positional || !definition.columns.starts_with(&earlier))
                && !self.grow_first(&definition, definition_version)?
            {
                return Ok(Err(Refusal::DefinitionChanged));
            }
            definition_version += 1;
            actions.push(Action::Define { version: definition_version, definition });
        }
        let source = match (&batch.consumed, &batch.export_to) {
            (Consumed::Kafka { topic, .. }, None) => &topic.name,
            _ => &self.site.name.table,
        };
        let mut append = Append {
            definition_version,
            files: self.data_files(source, batch.files, batch.started),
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
        actions.extend(self.undated_among(&append.files, append.defaulted_time).filter(|_| batch.awaits_undated));
        actions.push(Action::Append(append));
        actions.extend(batch.progress.map(Action::Progress));
        self.commit_summarized(claim, actions, &mut batch.summaries, Coverage::NewFiles)
    }

    /// Grows the metastore's table before the log's, since it may refuse a type, or someone else may take the place
    /// that a new column has in our files. If this run then dies, the next takes it for a person's change.
    fn grow_first(&mut self, grown: &Definition, from_version: u32) -> Result<bool> {
        let Some(catalog) = self.site.catalog.clone().filter(|_| self.state().metastore_version.is_some()) else {
            return Ok(true);
        };
        self.refresh()?;
        if self.state().definition_version != from_version {
            return Ok(false);
        }
        catalog.extend_table(&self.site.name, &grown.columns, &[])?;
        Ok(self.catalog_table()?.is_some_and(|table| has_grown_from(&table.columns, &grown.columns)))
    }

    pub(super) fn data_files(&self, source: &str, files: Vec<StagedFile>, started: Millis) -> Vec<DataFile> {
        let host = &self.site.ambient.this_process().host;
        let own_extension =
            |file: &StagedFile| match self.state().definition.as_ref().map(|definition| &definition.dialect) {
                Some(Dialect::Program(own)) if file.format == FileFormat::Program => format!(".{}", own.extension),
                _ => String::new(),
            };
        let named = files.into_iter().map(|file| DataFile {
            name: data_file_name(source, &file, started, host) + &own_extension(&file),
            format: file.format,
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
        encodings: &BTreeMap<HivePartitionName, Encoding>,
        names: &[HivePartitionName],
    ) -> Result<Vec<(HivePartitionName, Tally)>> {
        let mut baselines = Vec::new();
        let folders = self.folders(names)?;
        // One that is being switched is about to become like its table.
        for (name, partition) in folders.registered.iter().filter(|(name, _)| !folders.is_misplaced(name)) {
            let Some(problem) =
                misreading(partition, definition, encodings.get(name).unwrap_or(&definition.encoding()))
            else {
                baselines.extend(self.foreign_files(partition)?.map(|foreign| (name.clone(), foreign)));
                continue;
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
