//! Takes one batch after another from a source into a table.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tempfile::TempDir;

use super::destination::TableInRound;
use super::report::{TableLoad, counted};
use super::sample::inputs;
use super::stage::{Round, StageOptions, Staged};
use super::supplied::check_supplied;
use crate::config::Settings;
use crate::control::Control;
use crate::decode::Inputs;
use crate::error::{Error, Result};
use crate::events::Event;
use crate::log::Refusal;
use crate::model::{
    Consumed, Definition, EventTimes, HivePartitionName, Location, Offsets, OnMissingTime, Provenance,
    SourcePartitionId, TopicIdentity, offsets_without,
};
use crate::model::{Dialect, Growth};
use crate::source::Source;
use crate::storage::Storage;
use crate::table::{Contribution, HeldClaim, Site, Table};

/// A batch whose files are staged.
pub struct Ready {
    pub contribution: Contribution,
    pub event_times: BTreeMap<SourcePartitionId, EventTimes>,
    pub source_ended: bool,
    pub counts: TableLoad,
    pub first_reject: Option<String>,
    pub first_defaulted: Option<String>,
    rejected_offsets: Offsets,
    time_format: Option<String>,
    on_missing_time: OnMissingTime,
}

impl Ready {
    /// Notes that the batch was read from these offsets, unless its rows could not be placed alike a second time.
    pub fn came_from(&mut self, topic: TopicIdentity, read: &Offsets) {
        let (time_format, on_missing_time) = (self.time_format.clone(), self.on_missing_time);
        if self.counts.rows > 0 && (on_missing_time != OnMissingTime::Now || self.counts.defaulted_time == 0) {
            let offsets = offsets_without(read, &self.rejected_offsets);
            self.contribution.provenance = vec![Provenance { topic, offsets, time_format, on_missing_time }];
        }
    }
}

struct Staging<'a> {
    storage: &'a dyn Storage,
    folder: &'a Location,
}

impl<'a> Staging<'a> {
    fn of(table: &'a Table, claim: &'a HeldClaim) -> Self {
        Self { storage: table.site.storage.as_ref(), folder: &claim.staging }
    }
}

pub struct Loader<'a> {
    pub settings: &'a Settings,
    pub control: Control,
    pub on_missing_time: OnMissingTime,
    /// None leaves it to the table.
    pub evolve: Option<bool>,
    /// Rows of any other Hive partition are passed over.
    pub only: Option<BTreeSet<HivePartitionName>>,
    /// Whether the Hive partitions are about to take their table's format.
    pub is_rewriting: bool,
    inputs: Inputs,
    /// What is committed so far.
    pub report: TableLoad,
    /// The Hive partitions that this run brings into being.
    new_partitions: Mutex<BTreeSet<HivePartitionName>>,
}

impl<'a> Loader<'a> {
    pub fn new(settings: &'a Settings, control: Control, site: &Site) -> Self {
        let location = settings.batches.stage_only.as_ref().unwrap_or(&site.location).to_string();
        let report = TableLoad { table: site.name.to_string(), location, ..TableLoad::default() };
        let on_missing_time = settings.shape.on_missing_time.unwrap_or(OnMissingTime::Epoch);
        Self {
            settings,
            control,
            on_missing_time,
            evolve: settings.shape.evolve,
            only: None,
            is_rewriting: false,
            inputs: inputs(settings),
            report,
            new_partitions: Mutex::default(),
        }
    }

    /// Reads for `flush_interval`, or with None to the source's end.
    pub fn stage(
        &self,
        table: &Table,
        claim: &HeldClaim,
        source: &mut dyn Source,
        flush_interval: Option<Duration>,
    ) -> Result<Ready> {
        self.stage_in(Staging::of(table, claim), table, table.definition()?, source, flush_interval)
    }

    /// Reads to the source's end, under a `definition` that has the table's columns.
    pub fn stage_as(
        &self,
        table: &Table,
        claim: &HeldClaim,
        definition: &Definition,
        source: &mut dyn Source,
    ) -> Result<Ready> {
        self.stage_in(Staging::of(table, claim), table, definition, source, None)
    }

    /// Counts what `source` would give under `definition`, and leaves the table untouched.
    pub fn rehearse(&self, table: &Table, definition: &Definition, source: &mut dyn Source) -> Result<TableLoad> {
        Ok(self.stage_aside(table, definition, source)?.0.counts)
    }

    /// Reads to the source's end, into a temporary folder.
    pub fn stage_aside(
        &self,
        table: &Table,
        definition: &Definition,
        source: &mut dyn Source,
    ) -> Result<(Ready, TempDir)> {
        let scratch = tempfile::tempdir().map_err(|error| {
            Error::failed(format!("cannot make a temporary folder: {error}")).next("set TMPDIR to a writable folder")
        })?;
        let folder = &Location::local(scratch.path()).map_err(Error::failed)?;
        let storage = crate::storage::for_table(folder)?;
        Ok((self.stage_in(Staging { storage: storage.as_ref(), folder }, table, definition, source, None)?, scratch))
    }

    fn stage_in(
        &self,
        staging: Staging,
        table: &Table,
        definition: &Definition,
        source: &mut dyn Source,
        flush_interval: Option<Duration>,
    ) -> Result<Ready> {
        let settings = self.settings;
        check_supplied(definition, &settings.program)?;
        let options = StageOptions {
            inputs: self.inputs.clone(),
            on_missing_time: self.on_missing_time,
            evolve: self.evolve.unwrap_or(definition.inferred) && !matches!(definition.dialect, Dialect::AvroSchema(_)),
            flush_interval,
            only: self.only.clone(),
            ..StageOptions::new(settings)
        };
        if settings.span.follow {
            // A run without an end would otherwise reach any limit in time.
            self.new_partitions.lock().clear();
        }
        let (started, is_like_table) =
            (table.site.ambient.now(), self.is_rewriting || settings.batches.stage_only.is_some());
        let round = Round {
            definition,
            options: &options,
            storage: staging.storage,
            staging: staging.folder,
            destination: &TableInRound {
                table,
                definition,
                is_like_table,
                new_partitions: &self.new_partitions,
                limit: settings.limits.new_partitions,
                events: &self.control.events,
            },
            stop: &self.control.stop,
            events: &self.control.events,
        };
        let staged = round.run(source)?;
        let counts = counts(&staged, definition);
        let contribution = Contribution {
            definition_version: table.state().definition_version,
            grown: Some(staged.columns).filter(|columns| *columns != definition.columns),
            encodings: staged.encodings,
            lacked_columns: flush_interval.is_some() && (!staged.ignored_fields.is_empty() || staged.rejects.is_some()),
            consumed: source.take_consumed()?,
            files: staged.files,
            summaries: staged.summaries,
            export_to: settings.batches.stage_only.clone(),
            rejects: staged.rejects,
            tombstones: staged.tombstones,
            defaulted_time: staged.defaulted_time,
            started,
            ..Contribution::default()
        };
        let mut batch = Ready {
            contribution,
            counts,
            event_times: staged.event_times,
            source_ended: staged.source_ended,
            first_reject: staged.first_reject,
            first_defaulted: staged.first_defaulted,
            rejected_offsets: staged.rejected_offsets,
            time_format: definition.partitioning.time_format.clone(),
            on_missing_time: self.on_missing_time,
        };
        if let Consumed::Kafka { topic, offsets, .. } = batch.contribution.consumed.clone() {
            batch.came_from(topic, &offsets);
        }
        Ok(batch)
    }

    /// Refuses a batch that looks as if its producer has changed.
    pub fn check_stop_limits(&self, batch: &Ready) -> Result<()> {
        let (limits, counts) = (&self.settings.batches, &batch.counts);
        let records = counts.rows + counts.rejected;
        let checks = [
            (limits.max_rejects, counts.rejected, "are rejects", &batch.first_reject, "max-rejects"),
            (limits.max_defaulted, counts.defaulted_time, "have no time", &batch.first_defaulted, "max-defaulted"),
        ];
        for (tolerance, bad, what, first, name) in checks {
            if !tolerance.allows(bad, records) {
                let share = format!("{}%", (bad * 100).div_ceil(records));
                return Err(Error::failed(format!(
                    "{bad} of {records} records for {} {what}, past --{name}, so the batch is not committed; the first is {}",
                    self.report.table,
                    first.as_deref().unwrap_or_default()
                ))
                .next(format!("mend the table or the settings, or accept them: {}", self.settings.command_with("load", name, &share))));
            }
        }
        Ok(())
    }

    /// Commits the batch and shows it to readers.
    pub fn commit(&mut self, table: &mut Table, claim: &HeldClaim, batch: Ready) -> Result<Result<(), Refusal>> {
        let (began, bytes) = (Instant::now(), batch.contribution.files.iter().map(|file| file.size).sum());
        if let Err(refusal) = table.commit(claim, batch.contribution)? {
            return Ok(Err(refusal));
        }
        let (events, counts) = (&self.control.events, batch.counts);
        if let Some(first) = batch.first_reject {
            let (count, list) = (counted(counts.rejected, "reject"), table.site.command("rejects"));
            events.warn(format!("{count} kept, which {list} prints; the first is {first}"));
        }
        if let Some(first) = batch.first_defaulted {
            events
                .warn(format!("{} had no readable time; the first is {first}", counted(counts.defaulted_time, "row")));
        }
        if let Some(name) = counts.partitions.iter().find(|name| name.contains(HivePartitionName::DEFAULT_VALUE)) {
            events.warn(format!("rows with no value for a field(PATH) of --partition-by went to {name}"));
        }
        if !counts.new_columns.is_empty() {
            events.notice(format!("new columns in {}: {}", table.site.name, some_of(counts.new_columns.iter())));
        }
        if !counts.widened_columns.is_empty() {
            events.notice(format!("wider columns in {}: {}", table.site.name, some_of(counts.widened_columns.iter())));
        }
        let unnamed = || counts.ignored_fields.keys().filter(|path| !self.report.ignored_fields.contains_key(*path));
        if unnamed().next().is_some() {
            let advice = match table.definition()? {
                Definition { dialect: Dialect::AvroSchema(_), .. } => "add them to its Avro schema",
                definition if self.evolve.unwrap_or(definition.inferred) => "it cannot gain them",
                _ => "--evolve adds them, and --exclude drops them without this warning",
            };
            events.warn(format!("{} has no column for {}; {advice}", table.site.name, some_of(unnamed())));
        }
        let TableLoad { rows, rejected, files, defaulted_time, .. } = counts;
        self.report.add(counts);
        table.finish()?;
        let (table, topic, duration) = (self.report.table.clone(), self.settings.source.topic.clone(), began.elapsed());
        events.emit(Event::Committed { table, topic, rows, rejected, files, bytes, defaulted_time, duration });
        Ok(Ok(()))
    }
}

fn counts(staged: &Staged, definition: &Definition) -> TableLoad {
    let growth = Growth::between(&definition.columns, &staged.columns);
    let partitions = staged.partitions().into_iter().map(HivePartitionName::to_string);
    TableLoad {
        rows: staged.rows(),
        rejected: staged.rejected(),
        defaulted_time: staged.defaulted_time,
        tombstones: staged.tombstones,
        files: staged.files.len() as u64,
        partitions: partitions.filter(|name| !name.is_empty()).collect(),
        new_columns: growth.added,
        widened_columns: growth.widened,
        ignored_fields: staged.ignored_fields.clone(),
        ..TableLoad::default()
    }
}

fn some_of<'a>(mut names: impl Iterator<Item = &'a String>) -> String {
    let shown: Vec<_> = names.by_ref().take(10).map(|name| format!("`{}`", crate::model::excerpt(name))).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
