//! What rebuilding and repartitioning share: staging rows a second time, and putting them in the old ones' place.

use super::options::RepairOptions;
use crate::commands::common::input::{describe_if_same, open_topic};
use crate::commands::common::offsets::{described, readable};
use crate::commands::common::selection::distinct;
use crate::error::{Error, Result};
use crate::model::{Definition, PartitionName, Provenance, StagedFile, offsets_without};
use crate::pipeline::data_files::{DataReader, RewriteReader};
use crate::pipeline::{FinishedBatch, Loader};
use crate::source::KafkaSource;
use crate::statistics::Summaries;
use crate::table::hive::Folders;
use crate::table::{CommitOutcome, DataFile, HeldClaim, Ledger, Table};

/// Those that a person has taken out of the metastore or, where there is none, whose folder is gone.
pub fn dropped<'a>(table: &Table, folders: &Folders, names: &'a [PartitionName]) -> Result<Vec<&'a PartitionName>> {
    let (pending, mut dropped) = (table.snapshot().pending_partitions(), Vec::new());
    for name in names.iter().filter(|name| !pending.contains(*name)) {
        let is_there = match table.context.catalog {
            Some(_) => folders.registered.contains_key(name),
            None => table.context.storage.list(&folders.of(name))?.is_some(),
        };
        dropped.extend((!is_there).then_some(name));
    }
    Ok(dropped)
}

/// What of `provenance` Kafka no longer has, if anything.
pub fn lacking_in_kafka(table: &Table, provenance: &[Provenance], options: &RepairOptions) -> Result<Option<String>> {
    for Provenance { topic: loaded, offsets, .. } in provenance {
        let gone = || Ok(Some(format!("the topic `{}` that was loaded", loaded.name)));
        let Some(known) = table.snapshot().topic(&loaded.name) else { return gone() };
        let topic = open_topic(&options.source.connection_for(known), &loaded.name, &table.context.name)?;
        let Some(state) = describe_if_same(&topic, loaded)? else { return gone() };
        if let Some(lacking) = described(&offsets_without(offsets, &readable(&state))) {
            return Ok(Some(format!("topic `{}` at {lacking}", loaded.name)));
        }
    }
    Ok(None)
}

/// Rows from Kafka get the table's columns, so they would lack one that `files` have and the table has since lost.
pub fn refuse_lost_fields(
    table: &Table,
    ledger: &Ledger,
    definition: &Definition,
    files: &[DataFile],
    options: &RepairOptions,
) -> Result<()> {
    let folders = table.hive().folders(&distinct(files.iter().map(|it| &it.partition)))?;
    let reader = DataReader::new(table.context.storage.as_ref(), definition, &options.pipeline);
    files.iter().try_for_each(|file| {
        let scanner = reader.within(folders.registered.get(&file.partition), file.format).until(&table.context.stop);
        RewriteReader::new(scanner, definition, ledger).check_fields(&folders.of(&file.partition), file)
    })
}

/// Rows that were staged a second time.
#[derive(Default)]
pub struct Restaged {
    pub files: Vec<StagedFile>,
    pub summaries: Summaries,
    pub rows: u64,
    pub defaulted_time: u64,
    pub first_reject: Option<String>,
    pub first_defaulted: Option<String>,
}

impl Restaged {
    pub fn from_kafka(
        table: &Table,
        claim: &HeldClaim,
        options: &RepairOptions,
        loader: &mut Loader,
        definition: &Definition,
        provenance: &[Provenance],
    ) -> Result<Self> {
        let (mut restaged, mut definition) = (Self::default(), definition.clone());
        for Provenance { topic, offsets, time_format, on_missing_time } in provenance {
            let Some(known) = table.snapshot().topic(&topic.name) else { continue };
            let connection = options.source.connection_for(known);
            let reading = options.pipeline.read_options(&loader.control.events);
            let mut source = KafkaSource::open(&connection, topic.clone(), offsets.clone(), &reading)?;
            definition.partitioning.time_format.clone_from(time_format);
            loader.on_missing_time = *on_missing_time;
            restaged.add(loader.stage_as(table, claim, &definition, &mut source)?)?;
        }
        Ok(restaged)
    }

    pub fn add(&mut self, batch: FinishedBatch) -> Result<()> {
        if !batch.source_ended {
            return Err(Error::unavailable("the repair was stopped; the rows that it had read are left as they were"));
        }
        self.rows += batch.counts.rows;
        self.defaulted_time += batch.counts.defaulted_time;
        self.first_reject = self.first_reject.take().or(batch.first_reject);
        self.first_defaulted = self.first_defaulted.take().or(batch.stats.defaulted.first);
        self.files.extend(batch.contribution.files);
        self.summaries.add_all(batch.contribution.summaries)
    }

    /// Why `rows` of them are not the `expected` ones, if they are not. Only a whole count shows that none is lost or new.
    pub fn shortfall(&self, rows: u64, expected: u64) -> Option<String> {
        let cause = match &self.first_reject {
            _ if rows == expected => return None,
            _ if rows > expected => "some were given up or have been dropped since".into(),
            Some(reject) => format!("some no longer fit the table, such as {reject}"),
            None => "compaction may have removed some".into(),
        };
        Some(format!("{rows} rows come of the records that once gave {expected}; {cause}"))
    }
}

pub fn or_nothing_replaced<T>(outcome: CommitOutcome<T>) -> Result<T> {
    match outcome {
        CommitOutcome::Committed(value) => Ok(value),
        CommitOutcome::Refused(refusal) => {
            Err(Error::unavailable(format!("{refusal}, so nothing was replaced")).next("run the command again"))
        }
    }
}
