//! What the simulated commands do with a table. A record is its number, and a file lists its records.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::sync::Arc;
use std::time::Duration;

use super::checks::{END_OF_FILE, records_in};
use super::world::Run;
use crate::ambient::Ambient;
use crate::commit_log::{ClaimScope, Discard, EventTimeMark, Progress, Seek};
use crate::error::{Error, Result};
use crate::model::*;
use crate::statistics::{Summaries, Summary, Values};
use crate::storage::{Storage, from_io};
use crate::table::{ExpiryPlan, HeldClaim, Ledger, Rewrite, Scanned, StagedBatch, Table, TableContext};

/// The topic has one source partition, with the offsets below this. Piped records have higher numbers.
pub const TOPIC_END: i64 = 60;
const CLAIM_TIMEOUT: Duration = Duration::from_secs(1);
pub const DAYS: i64 = 3;

#[derive(Clone, Copy, Debug)]
pub enum Command {
    Load {
        batches: u64,
    },
    Backfill,
    /// Loads one record that has no position.
    Pipe,
    /// Commits these records, and leaves them for the next run to publish.
    Append(&'static [i64]),
    Replay,
    Rebuild {
        day: i64,
        /// None for a rebuild in place.
        grace: Option<Duration>,
    },
    Compact {
        grace: Option<Duration>,
    },
    Expire {
        day: i64,
        grace: Duration,
    },
    Restore,
}

/// What a run told its user of a commit.
#[derive(Clone)]
pub struct Told {
    pub handles: Vec<String>,
    pub is_committed: bool,
}

pub fn table_folder() -> Location {
    "/t".parse().unwrap()
}

/// The column that a record needs beyond the first.
pub fn extra_column(record: i64) -> Option<Column> {
    (record % 13 == 12 && record < TOPIC_END).then(|| Column::new(format!("c{record}"), HiveType::Int))
}

pub fn day_named(day: i64) -> PartitionName {
    PartitionName::new([("day", day.to_string().as_str())])
}

pub fn summary_of(records: &[i64]) -> Summary {
    let mut values = Values { count: records.len() as u64, ..Values::default() };
    for &record in records {
        values.include(record.into(), record.into());
        values.distinct.add(&record.to_le_bytes());
    }
    Summary::new(values.count, &[Column::new("id", HiveType::BigInt)], 1, vec![values])
}

fn topic() -> TopicIdentity {
    TopicIdentity { name: "t".into(), cluster_id: None, topic_id: None }
}

pub fn open(run: &Run) -> Result<Table> {
    let shared = Arc::new(run.clone());
    Table::open(TableContext {
        name: TableName::for_source("t"),
        location: table_folder(),
        table_type: run.world.table_type,
        storage: shared.clone(),
        catalog: Some(shared.clone()),
        ambient: shared,
        events: Default::default(),
        flags: String::new(),
        stop: Default::default(),
        longest_grace: None,
    })
}

pub fn execute(run: &Run, command: Command, tell: &dyn Fn(Told)) -> Result<()> {
    let mut table = open(run)?;
    table.recover()?;
    table.correct_catalog()?;
    table.clean()?;
    if table.state().definition.is_none() {
        table.define(first_definition(&table.context))?;
        table.publish()?;
    }
    let is_new = table.state().positions.topics.is_empty();
    let is_exclusive = is_new || matches!(command, Command::Load { .. });
    let scope =
        if is_exclusive { ClaimScope::Topic { name: "t".into(), partitions: None } } else { ClaimScope::Shared };
    let claim = table.claim(scope, CLAIM_TIMEOUT)?;
    table.publish()?;
    if table.state().positions.topics.is_empty() {
        let starts = [(0, 0)].into();
        let seek = Seek { topic: topic(), brokers: String::new(), starts, time: None, start_flag: None, again: false };
        table.seek(&claim, seek)?;
    }
    Worker { run, table: &mut table, claim: &claim, tell }.work(command)?;
    table.release(claim)
}

pub fn records_at(run: &Run, file: &Location) -> Result<Vec<i64>> {
    run.read(file)?.and_then(|content| records_in(&content)).ok_or_else(|| Error::failed("gone"))
}

fn first_definition(context: &TableContext) -> Definition {
    let partitioning = crate::partition::tests::partitioning("day=date", "UTC");
    Definition::new(context.name.clone(), FileFormat::Json, vec![Column::new("id", HiveType::BigInt)], partitioning)
}

pub struct Worker<'a> {
    pub run: &'a Run,
    pub table: &'a mut Table,
    pub claim: &'a HeldClaim,
    pub tell: &'a dyn Fn(Told),
}

impl Worker<'_> {
    fn work(&mut self, command: Command) -> Result<()> {
        let lacking = self.table.state().positions.topics["t"].partitions[&0].lacking(TOPIC_END);
        let lacking: Vec<i64> = lacking.iter().flatten().collect();
        match command {
            Command::Load { batches } => {
                let size = 2 + self.run.below(4) as usize;
                lacking.chunks(size).take(batches as usize).try_for_each(|offsets| self.load(offsets))
            }
            Command::Backfill => {
                let skipped = self.run.below(8) as usize;
                lacking.chunks(3).nth(skipped).map_or(Ok(()), |offsets| self.load(offsets))
            }
            Command::Pipe => {
                let record = TOPIC_END + self.run.below(1 << 40) as i64;
                self.commit(&[record], &[], StagedBatch::default())
            }
            Command::Append(records) => self.append(records, &[], StagedBatch::default()),
            Command::Replay => self.replay(),
            Command::Rebuild { day, grace } => self.rebuild(day, grace),
            Command::Compact { grace } => self.compact(grace),
            Command::Expire { day, grace } => self.expire(day, grace),
            Command::Restore => self.table.restore(self.claim, &|_| true).map(drop),
        }
    }

    fn load(&mut self, offsets: &[i64]) -> Result<()> {
        let mut read = Intervals::default();
        offsets.iter().for_each(|&offset| read.insert(offset..offset + 1));
        let marks = [(0, EventTimeMark { first: 0, first_offset: 0, reached: Some(offsets[0]) })].into();
        let (rejects, rows): (Vec<i64>, Vec<i64>) = offsets.iter().partition(|&&offset| offset % 7 == 3);
        let mut loaded = Intervals::default();
        rows.iter().for_each(|&offset| loaded.insert(offset..offset + 1));
        let (offsets, on_missing_time) = ([(0, loaded)].into(), OnMissingTime::Epoch);
        let batch = StagedBatch {
            provenance: vec![Provenance { topic: topic(), offsets, time_format: None, on_missing_time }],
            consumed: Consumed::Kafka { topic: topic(), offsets: [(0, read)].into(), last_records: [].into() },
            progress: Some(Progress { topic: Some("t".into()), marks, lateness_millis: 0 }),
            ..StagedBatch::default()
        };
        self.commit(&rows, &rejects, batch)
    }

    fn replay(&mut self) -> Result<()> {
        let ledger = self.table.ledger()?;
        let (files, mut text) = (ledger.rejects_files(), String::new());
        for file in &files {
            self.table.open_rejects(file)?.read_to_string(&mut text).map_err(Error::failed)?;
        }
        let records = text.split_whitespace().filter_map(|word| word.parse::<i64>().ok());
        let (rows, rejects): (Vec<_>, Vec<_>) = records.partition(|record| record % 2 == 0);
        let replayed = Some(Discard { files, as_of: ledger.state.number });
        if rows.is_empty() {
            Ok(())
        } else {
            self.commit(&rows, &rejects, StagedBatch { replayed, ..Default::default() })
        }
    }

    fn rebuild(&mut self, day: i64, grace: Option<Duration>) -> Result<()> {
        let (mut ledger, mut rewrite) = (self.table.ledger()?, self.rewrite(grace)?);
        let mut files = ledger.by_partition().remove(&day_named(day)).unwrap_or_default();
        files.retain(|(commit, _)| commit.is_repeatable());
        let provenance = Provenance::joined(files.iter().flat_map(|(commit, _)| &commit.append.provenance));
        let Some(Provenance { offsets, .. }) = provenance.first() else { return Ok(()) };
        let rows: Vec<_> = offsets[&0].iter().flatten().filter(|row| row % DAYS == day).collect();
        let file = self.stage_day(day, &rows, &mut rewrite.summaries)?;
        rewrite.partitions.insert(day_named(day), (file.period, files.iter().map(|(_, it)| it.name.clone()).collect()));
        rewrite.files.push((vec![file], provenance));
        self.replace(&mut ledger, rewrite)
    }

    /// All days in one entry, each with one file for what can be rebuilt and one for the rest.
    fn compact(&mut self, grace: Option<Duration>) -> Result<()> {
        let (mut ledger, mut rewrite) = (self.table.ledger()?, self.rewrite(grace)?);
        for (day, name) in (0..DAYS).map(|day| (day, day_named(day))) {
            let files = ledger.finished_by_partition().remove(&name).unwrap_or_default();
            let folder = self.table.live_files(std::slice::from_ref(&name))?[&name].folder.clone();
            rewrite.merged_from.insert(name.clone(), self.table.context.list(&folder)?);
            let (repeatable, others): (Vec<_>, Vec<_>) =
                files.into_iter().partition(|(commit, _)| commit.is_repeatable());
            for files in [repeatable, others].into_iter().filter(|files| files.len() > 1) {
                let rows = files
                    .iter()
                    .map(|(_, file)| records_at(self.run, &folder.join(&file.name)))
                    .collect::<Result<Vec<_>>>()?;
                let file = self.stage_day(day, &rows.concat(), &mut rewrite.summaries)?;
                let (_, removed) = rewrite.partitions.entry(name.clone()).or_insert((file.period, [].into()));
                removed.extend(files.iter().map(|(_, file)| file.name.clone()));
                rewrite
                    .files
                    .push((vec![file], Provenance::joined(files.iter().flat_map(|(it, _)| &it.append.provenance))));
            }
        }
        if rewrite.files.is_empty() { Ok(()) } else { self.replace(&mut ledger, rewrite) }
    }

    fn expire(&mut self, day: i64, grace: Duration) -> Result<()> {
        let run = self.run;
        run.world.state().emptied.insert(day);
        let note_records = |plan: &ExpiryPlan| {
            for name in plan.deleted.keys() {
                let records = records_at(run, &plan.folder.join(name))?;
                run.world.state().expiring.extend(records.into_iter().filter(|_| grace < Duration::from_secs(60)));
            }
            Ok(())
        };
        self.table.expire(self.claim, &[day_named(day)], false, grace, note_records).map(drop)
    }

    fn rewrite(&self, grace: Option<Duration>) -> Result<Rewrite> {
        self.run.world.state().emptied.extend((0..DAYS).filter(|_| grace.is_none()));
        Ok(Rewrite {
            definition: self.table.definition()?.clone(),
            definition_version: self.table.state().definition_version,
            partitions: [].into(),
            files: Vec::new(),
            merged_from: [].into(),
            summaries: Summaries::default(),
            is_repartition: false,
            grace,
            started: 0,
        })
    }

    fn replace(&mut self, ledger: &mut Ledger, rewrite: Rewrite) -> Result<()> {
        let scan = |file: &Location, _: &str, size| {
            let rows = records_at(self.run, file)?;
            Ok(Scanned::Read(Totals { files: 1, size, rows: rows.len() as u64, raw_size: size }, summary_of(&rows)))
        };
        self.table.replace(self.claim, ledger, rewrite, &scan)?.or_fail().map(drop)
    }

    fn stage_day(&self, day: i64, rows: &[i64], summaries: &mut Summaries) -> Result<StagedFile> {
        let ((handle, size), partition) = (self.stage(rows)?, day_named(day));
        summaries.add(&partition, &summary_of(rows).stored()?)?;
        // Each day is complete early on, so most of its rows are late.
        let period = Some(Period { start: day * 10, end: day * 10 + 10 });
        Ok(StagedFile {
            partition,
            period,
            bucket: None,
            format: FileFormat::Json,
            handle,
            size,
            checksum: 0,
            rows: rows.len() as u64,
            raw_size: size,
        })
    }

    fn commit(&mut self, rows: &[i64], rejects: &[i64], batch: StagedBatch) -> Result<()> {
        self.append(rows, rejects, batch)?;
        self.table.publish()
    }

    pub fn append(&mut self, rows: &[i64], rejects: &[i64], mut batch: StagedBatch) -> Result<()> {
        self.table.heartbeat(self.claim).beat();
        let columns = &self.table.definition()?.columns;
        let new = Vec::from_iter(rows.iter().filter_map(|&row| extra_column(row)).filter(|it| !columns.contains(it)));
        batch.grown = (!new.is_empty()).then(|| [&columns[..], &new].concat());
        batch.definition_version = self.table.state().definition_version;
        let mut days = BTreeMap::<i64, Vec<i64>>::new();
        rows.iter().for_each(|&row| days.entry(row % DAYS).or_default().push(row));
        for (day, rows) in days {
            batch.files.push(self.stage_day(day, &rows, &mut batch.summaries)?);
        }
        if !rejects.is_empty() {
            let (handle, size) = self.stage(rejects)?;
            batch.rejects = Some(RejectsFile { handle, size, checksum: 0, records: rejects.len() as u64, time: 0 });
        }
        let handles = batch.files.iter().map(|file| file.handle.clone()).collect();
        let outcome = self.table.append(self.claim, batch)?;
        (self.tell)(Told { handles, is_committed: outcome.is_committed() });
        outcome.or_fail().map(drop)
    }

    fn stage(&self, records: &[i64]) -> Result<(String, u64)> {
        let text = records.iter().map(|record| format!("{record} ")).collect::<String>() + END_OF_FILE;
        let handle = self.run.new_id();
        let mut upload = self.run.create(&self.claim.staging.join(&handle))?;
        upload.write_all(text.as_bytes()).map_err(from_io)?;
        upload.finish().map(|()| (handle, text.len() as u64))
    }
}
