//! The `status` command.

use std::fmt::{self, Display};

use indicatif::{HumanBytes, HumanCount};
use serde::Serialize;
use serde_json::json;

use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::kafka::TopicState;
use crate::log::TopicPosition;
use crate::model::{FileFormat, HivePartitionName, Intervals, Location, SourcePartitionId, TableName, format_time};
use crate::pipeline::{counted, open_topic};
use crate::report::Report;
use crate::table::Table;

/// Text shows the last ones; JSON has all.
const PARTITIONS_SHOWN: usize = 30;

#[derive(Serialize)]
struct Status {
    table: TableName,
    location: Location,
    format: FileFormat,
    rows: u64,
    files: u64,
    bytes: u64,
    rejects: u64,
    /// Over all topics; None if that of any is unknown, or there are none.
    lag: Option<u64>,
    last_commit: Option<String>,
    complete_until: Option<String>,
    unfinished_commits: usize,
    loaders: Vec<String>,
    topics: Vec<TopicStatus>,
    source_files: usize,
    partitions: Vec<HivePartitionStatus>,
}

#[derive(Serialize)]
struct TopicStatus {
    topic: String,
    partitions: Vec<SourcePartitionStatus>,
}

#[derive(Serialize)]
struct SourcePartitionStatus {
    partition: SourcePartitionId,
    position: i64,
    end: Option<i64>,
    lag: Option<u64>,
    loaded: Intervals,
}

#[derive(Serialize)]
struct HivePartitionStatus {
    name: HivePartitionName,
    rows: u64,
    files: u64,
    bytes: u64,
    complete: bool,
}

/// Positions, lag, partitions, rejects and the last commit, as the log has them. Changes nothing.
pub fn status(settings: &Settings, control: &Control) -> Result<Report> {
    let table = super::open(settings, control)?;
    let (state, format) = (table.state(), table.definition()?.format);
    let mut topics = Vec::new();
    for known in state.positions.topics.values() {
        topics.push(topic_status(known, describe(&table, known, settings)?.as_ref()));
    }
    let partitions = state.partitions.iter().map(|(name, partition)| {
        let totals = partition.ours.totals;
        let complete = partition.is_sealed();
        HivePartitionStatus { name: name.clone(), rows: totals.rows, files: totals.files, bytes: totals.size, complete }
    });
    let partitions: Vec<_> = partitions.collect();
    let owners = state.claims.values().map(|claim| &claim.owner).filter(|owner| !table.site.ambient.has_ended(owner));
    let lag: Option<u64> = topics.iter().flat_map(|topic| &topic.partitions).map(|partition| partition.lag).sum();
    let status = Status {
        table: table.site.name.clone(),
        location: table.site.location.clone(),
        format,
        rows: partitions.iter().map(|partition| partition.rows).sum(),
        files: partitions.iter().map(|partition| partition.files).sum(),
        bytes: partitions.iter().map(|partition| partition.bytes).sum(),
        rejects: state.rejects,
        lag: lag.filter(|_| !topics.is_empty()),
        last_commit: state.last_commit.map(format_time),
        complete_until: state.positions.complete().filter(|it| it.start < it.end).map(|it| format_time(it.end)),
        unfinished_commits: state.pending.len(),
        loaders: owners.map(|owner| format!("process {} on {}", owner.pid, owner.host)).collect(),
        topics,
        source_files: state.positions.files.len(),
        partitions,
    };
    Ok(Report::about(&status.table, status.to_string(), json!(status)))
}

/// The rest of the status is worth having without Kafka, so only brokers that the user named have to answer.
fn describe(table: &Table, known: &TopicPosition, settings: &Settings) -> Result<Option<TopicState>> {
    let name = &known.identity.name;
    let found = open_topic(&super::connection_to(known, settings), name, &table.site.name)?.describe();
    let error = match found {
        Ok(topic) if topic.identity.is_same(&known.identity) => return Ok(Some(topic)),
        Ok(_) => Error::failed(format!("topic `{name}` is no longer the one that was loaded")),
        Err(error) if settings.source.brokers.is_some() => return Err(error),
        Err(error) => error,
    };
    table.site.events.warn(format!("the lag is unknown: {}", error.message()));
    Ok(None)
}

fn topic_status(known: &TopicPosition, topic: Option<&TopicState>) -> TopicStatus {
    let mut positions = known.partitions.clone();
    for id in topic.iter().flat_map(|topic| topic.extents.keys()) {
        positions.entry(*id).or_default();
    }
    let partitions = positions.into_iter().map(|(partition, position)| {
        let end = topic.and_then(|topic| topic.extents.get(&partition)).map(|extent| extent.stable);
        let lag = end.map(|end| position.lacking(end).count());
        SourcePartitionStatus { partition, position: position.next_offset(), end, lag, loaded: position.loaded }
    });
    TopicStatus { topic: known.identity.name.clone(), partitions: partitions.collect() }
}

impl Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let or_none = |text: Option<String>| text.unwrap_or_else(|| "-".into());
        let (rows, files) = (counted(self.rows, "row"), counted(self.files, "file"));
        writeln!(out, "{} at {}", self.table, self.location)?;
        writeln!(out, "  loaded          {rows} in {files}, {} of {}", HumanBytes(self.bytes), self.format.name())?;
        writeln!(out, "  rejects         {}", HumanCount(self.rejects))?;
        writeln!(out, "  last commit     {}", or_none(self.last_commit.clone()))?;
        writeln!(out, "  complete until  {}", or_none(self.complete_until.clone()))?;
        if self.source_files > 0 {
            writeln!(out, "  read from       {}", counted(self.source_files as u64, "file"))?;
        }
        if self.unfinished_commits > 0 {
            writeln!(
                out,
                "  unfinished      {}, which any load finishes",
                counted(self.unfinished_commits as u64, "commit")
            )?;
        }
        self.loaders.iter().try_for_each(|loader| writeln!(out, "  claimed by      {loader}"))?;
        for TopicStatus { topic, partitions } in &self.topics {
            writeln!(out, "\ntopic {topic}\n  {:>9} {:>14} {:>14} {:>14}", "partition", "position", "end", "lag")?;
            for each in partitions {
                let (end, lag) =
                    (or_none(each.end.map(|it| it.to_string())), or_none(each.lag.map(|it| it.to_string())));
                writeln!(out, "  {:>9} {:>14} {end:>14} {lag:>14}", each.partition, each.position)?;
            }
        }
        let (earlier, shown) = self.partitions.split_at(self.partitions.len().saturating_sub(PARTITIONS_SHOWN));
        let Some(width @ 1..) = shown.iter().map(|partition| partition.name.as_str().chars().count()).max() else {
            return Ok(());
        };
        writeln!(out, "\n{:width$} {:>14} {:>7} {:>11}", "partition", "rows", "files", "size", width = width.max(9))?;
        if !earlier.is_empty() {
            writeln!(out, "({} more before these; --json lists all)", earlier.len())?;
        }
        for HivePartitionStatus { name, rows, files, bytes, complete } in shown {
            let (rows, size) = (HumanCount(*rows).to_string(), HumanBytes(*bytes).to_string());
            let mark = if *complete { "  complete" } else { "" };
            writeln!(out, "{name:width$} {rows:>14} {files:>7} {size:>11}{mark}", width = width.max(9))?;
        }
        Ok(())
    }
}
