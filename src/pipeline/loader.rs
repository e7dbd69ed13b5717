//! Takes one batch after another from a source into a table.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tempfile::TempDir;

use super::counts::Counts;
use super::destination::TableInRound;
use super::sorter::{Rescue, Tally, WithoutRoom};
use super::stage::{Round, StageOptions, Staged};
use super::supplied::check_supplied;
use crate::control::Control;
use crate::decode::{Guards, Inputs};
use crate::error::{Error, Result};
use crate::events::Event;
use crate::model::{
    Consumed, Definition, Dialect, EventTimes, Growth, HivePartitionName, Location, Misfits, Offsets, OnMissingTime,
    Provenance, RESCUE_COLUMN, Retype, SourcePartitionId, TopicIdentity, UnreadTimes, offsets_without,
};
use crate::options::{LoaderOptions, PipelineOptions};
use crate::report::counted;
use crate::source::Source;
use crate::storage::Storage;
use crate::table::CommitOutcome::{self, Committed, Refused};
use crate::table::safeguards::{Safeguard, is_on};
use crate::table::{HeldClaim, StagedBatch, Table};

/// A batch whose files are staged.
pub struct Ready {
    pub contribution: StagedBatch,
    pub event_times: BTreeMap<SourcePartitionId, EventTimes>,
    pub source_ended: bool,
    pub counts: Counts,
    pub first_reject: Option<String>,
    pub first_defaulted: Option<String>,
    first_future: Option<String>,
    first_rescued: Option<String>,
    pub(super) misfits: Misfits,
    pub(super) unread_times: UnreadTimes,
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
        Self { storage: table.context.storage.as_ref(), folder: &claim.staging }
    }
}

pub struct Loader<'a> {
    pub options: &'a LoaderOptions,
    pub pipeline: &'a PipelineOptions,
    pub control: Control,
    pub on_missing_time: OnMissingTime,
    /// None leaves it to the table.
    pub evolve: Option<bool>,
    /// Rows of any other Hive partition are passed over.
    pub only: Option<BTreeSet<HivePartitionName>>,
    /// Whether the Hive partitions are about to take their table's format.
    pub is_rewriting: bool,
    /// Whether the run has no end, so that its limits hold for each batch.
    pub is_continuous: bool,
    /// Whether the records have all been rows before.
    is_restaging: bool,
    /// The changes of type that this run has tried in vain.
    pub(super) given_up: Vec<Retype>,
    /// The paths at which a value that does not fit is rescued, since the metastore would refuse a wider type.
    pub(super) overflowing: Vec<String>,
    inputs: Inputs,
    pub committed: Counts,
    /// The Hive partitions that this run brings into being.
    new_partitions: Mutex<BTreeSet<HivePartitionName>>,
}

impl<'a> Loader<'a> {
    pub fn new(options: &'a LoaderOptions, pipeline: &'a PipelineOptions, control: Control) -> Self {
        let on_missing_time = options.on_missing_time.unwrap_or(OnMissingTime::Epoch);
        Self {
            options,
            pipeline,
            is_continuous: false,
            control,
            on_missing_time,
            evolve: options.evolve,
            only: None,
            is_rewriting: false,
            is_restaging: false,
            given_up: Vec::new(),
            overflowing: Vec::new(),
            inputs: pipeline.inputs(),
            committed: Counts::default(),
            new_partitions: Mutex::default(),
        }
    }

    /// For records that are in the table already, and are to give the same rows once more.
    pub fn restaging(options: &'a LoaderOptions, pipeline: &'a PipelineOptions, control: Control) -> Self {
        Self { evolve: Some(false), is_rewriting: true, is_restaging: true, ..Self::new(options, pipeline, control) }
    }

    pub(super) fn evolves(&self, definition: &Definition) -> bool {
        self.evolve.unwrap_or(definition.inferred) && !matches!(definition.dialect, Dialect::AvroSchema(_))
    }

    fn rescue(&self, definition: &Definition) -> Rescue {
        let is_ours = definition.is_own && self.evolve != Some(false);
        // An Avro schema that beekeep chose cannot grow, and is nobody's list of what to keep.
        let is_fixed = is_ours && !self.is_restaging && matches!(definition.dialect, Dialect::AvroSchema(_));
        let without_room = match self.options.on_missing_time {
            _ if self.is_restaging => WithoutRoom::LeaveOut,
            _ if is_fixed => WithoutRoom::Reject,
            _ if self.evolves(definition) || is_ours => WithoutRoom::AddColumn,
            Some(_) => WithoutRoom::LeaveOutTime,
            None => WithoutRoom::Reject,
        };
        let had_all = self.is_restaging && (definition.inferred || definition.has_evolved);
        Rescue { unplaced: self.evolves(definition) || had_all || is_fixed, without_room }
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
    pub fn rehearse(&self, table: &Table, definition: &Definition, source: &mut dyn Source) -> Result<Counts> {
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
        check_supplied(definition, &self.pipeline.program)?;
        let options = StageOptions {
            inputs: self.inputs.clone(),
            on_missing_time: self.on_missing_time,
            evolve: self.evolves(definition),
            rescue: if is_on(Safeguard::Rescue) { self.rescue(definition) } else { Rescue::default() },
            guards: Guards {
                is_exact: self.evolves(definition) && is_on(Safeguard::Exactness),
                overflowing: self.overflowing.clone(),
                #[cfg(test)]
                skips_cleaning: !is_on(Safeguard::Cleaning),
                ..Guards::default()
            },
            valid_times: Some(&self.options.valid_times).filter(|_| !self.is_restaging).cloned().unwrap_or_default(),
            flush_interval,
            only: self.only.clone(),
            ..StageOptions::new(self.pipeline)
        };
        if self.is_continuous {
            // A run without an end would otherwise reach any limit in time.
            self.new_partitions.lock().clear();
        }
        let (started, is_like_table) =
            (table.context.ambient.now(), self.is_rewriting || self.options.stage_only.is_some());
        let round = Round {
            definition,
            options: &options,
            storage: staging.storage,
            staging: staging.folder,
            destination: &TableInRound {
                table,
                definition,
                is_like_table,
                takes_expired: self.is_restaging || self.options.allow_expired,
                new_partitions: &self.new_partitions,
                limit: self.pipeline.limits.new_partitions,
                events: &self.control.events,
            },
            stop: &self.control.stop,
            events: &self.control.events,
        };
        let staged = round.run(source)?;
        let counts = counts(&staged, definition);
        let Tally { defaulted, future, rescued, ignored_fields, event_times, misfits, unread_times } = staged.tally;
        let contribution = StagedBatch {
            definition_version: table.snapshot().definition_version(),
            grown: Some(staged.columns).filter(|columns| *columns != definition.columns),
            encodings: staged.encodings,
            lacked_columns: flush_interval.is_some()
                && (!ignored_fields.is_empty() || rescued.rows > 0 || staged.rejects.is_some()),
            consumed: source.take_consumed()?,
            files: staged.files,
            summaries: staged.summaries,
            export_to: self.options.stage_only.clone(),
            rejects: staged.rejects,
            tombstones: staged.tombstones,
            defaulted_time: defaulted.rows,
            started,
            ..StagedBatch::default()
        };
        let mut batch = Ready {
            contribution,
            counts,
            event_times,
            source_ended: staged.source_ended,
            first_reject: staged.first_reject,
            first_defaulted: defaulted.first,
            first_future: future.first,
            first_rescued: rescued.first,
            misfits,
            unread_times,
            rejected_offsets: staged.rejected_offsets,
            time_format: definition.partitioning.time_format.clone(),
            on_missing_time: self.on_missing_time,
        };
        if let Consumed::Kafka { topic, offsets, .. } = batch.contribution.consumed.clone() {
            batch.came_from(topic, &offsets);
        }
        Ok(batch)
    }

    /// Commits the batch and shows it to readers.
    pub fn commit(&mut self, table: &mut Table, claim: &HeldClaim, batch: Ready) -> Result<CommitOutcome<()>> {
        let (began, bytes) = (Instant::now(), batch.contribution.files.iter().map(|file| file.size).sum());
        if let Refused(refusal) = table.append(claim, batch.contribution)? {
            return Ok(Refused(refusal));
        }
        let (events, counts) = (&self.control.events, batch.counts);
        if let Some(first) = batch.first_reject {
            let (count, list) = (counted(counts.rejected, "reject"), table.context.command("rejects"));
            events.warn(format!("{count} kept, which {list} prints; the first is {first}"));
        }
        if let Some(first) = batch.first_defaulted {
            events
                .warn(format!("{} had no readable time; the first is {first}", counted(counts.defaulted_time, "row")));
        }
        if let Some(first) = batch.first_future {
            let rows = counted(counts.future_time, "row");
            events.warn(format!(
                "{rows} had a time in the future, which --valid-times would reject; the first is {first}"
            ));
        }
        if let Some(first) = batch.first_rescued {
            let rows = counted(counts.rescued, "row");
            events.notice(format!("{rows} had values that only `{RESCUE_COLUMN}` has room for; the first is {first}"));
        }
        if let Some(name) = counts.partitions.iter().find(|name| name.contains(HivePartitionName::DEFAULT_VALUE)) {
            events.warn(format!("rows with no value for a field(PATH) of --partition-by went to {name}"));
        }
        if !counts.new_columns.is_empty() {
            events.notice(format!("new columns in {}: {}", table.context.name, some_of(counts.new_columns.iter())));
        }
        if !counts.widened_columns.is_empty() {
            events.notice(format!(
                "wider columns in {}: {}",
                table.context.name,
                some_of(counts.widened_columns.iter())
            ));
        }
        let unnamed = || counts.ignored_fields.keys().filter(|path| !self.committed.ignored_fields.contains_key(*path));
        if unnamed().next().is_some() {
            let advice = match table.definition()? {
                Definition { dialect: Dialect::AvroSchema(_), .. } => "add them to its Avro schema",
                definition if self.evolve.unwrap_or(definition.inferred) => "it cannot gain them",
                _ => "--evolve adds them, and --exclude drops them without this warning",
            };
            events.warn(format!("{} has no column for {}; {advice}", table.context.name, some_of(unnamed())));
        }
        let Counts { rows, rejected, files, defaulted_time, .. } = counts;
        self.committed.add(counts);
        table.publish()?;
        let (table, topic, duration) = (table.context.name.to_string(), self.options.topic.clone(), began.elapsed());
        events.emit(Event::Committed { table, topic, rows, rejected, files, bytes, defaulted_time, duration });
        Ok(Committed(()))
    }
}

fn counts(staged: &Staged, definition: &Definition) -> Counts {
    let growth = Growth::between(&definition.columns, &staged.columns);
    let partitions = staged.partitions().into_iter().map(HivePartitionName::to_string);
    Counts {
        rows: staged.rows(),
        rejected: staged.rejected(),
        defaulted_time: staged.tally.defaulted.rows,
        cut_times: staged.cut_times,
        future_time: staged.tally.future.rows,
        rescued: staged.tally.rescued.rows,
        tombstones: staged.tombstones,
        files: staged.files.len() as u64,
        partitions: partitions.filter(|name| !name.is_empty()).collect(),
        new_columns: growth.added,
        widened_columns: growth.widened,
        ignored_fields: staged.tally.ignored_fields.clone(),
        ..Counts::default()
    }
}

fn some_of<'a>(mut names: impl Iterator<Item = &'a String>) -> String {
    let shown: Vec<_> = names.by_ref().take(10).map(|name| format!("`{}`", crate::model::excerpt(name))).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
