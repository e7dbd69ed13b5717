//! Compares what the files hold with what Kafka holds, commit by commit.

use std::collections::BTreeMap;

use super::contents::Found;
use super::findings::{Findings, Kind};
use super::survey::Survey;
use crate::commands::common::input::{describe_if_same, open_topic};
use crate::commands::common::offsets::{as_flag, described};
use crate::control::Control;
use crate::error::Result;
use crate::kafka::{Connection, TopicState};
use crate::model::{Batch, Consumed, Intervals, Offsets};
use crate::options::{PipelineOptions, SourceOptions};
use crate::report::counted;
use crate::source::{KafkaSource, Read, Source};
use crate::table::{Table, TopicPosition};

pub fn compare(
    table: &Table,
    survey: &Survey,
    contents: &BTreeMap<u64, Found>,
    source: &SourceOptions,
    control: &Control,
    findings: &mut Findings,
) -> Result<()> {
    for (name, known) in survey.before().topics() {
        let connection = source.connection_for(known);
        let topic = open_topic(&connection, name, &table.context.name)?;
        let Some(state) = describe_if_same(&topic, &known.identity)? else {
            findings.note(format!("topic `{name}` is no longer the one that was loaded, and was not compared"));
            continue;
        };
        note_lost(table, known, &state, findings);
        let in_kafka = records_in_kafka(&connection, known, &state, survey.pipeline, control)?;
        compare_commits(survey, contents, &state, &in_kafka, topic.is_compacted()?, findings);
    }
    Ok(())
}

/// Reports what Kafka holds from before the first load's start, and what it deleted before it could be loaded.
fn note_lost(table: &Table, known: &TopicPosition, topic: &TopicState, findings: &mut Findings) {
    let (name, mut passed, mut expired) = (&known.identity.name, Offsets::new(), Offsets::new());
    for (id, position) in &known.partitions {
        let low = topic.extents.get(id).map_or(0, |extent| extent.low);
        passed.insert(*id, position.skipped().without(&(0..low).into()));
        expired.insert(*id, position.lacking(low));
    }
    if let Some(passed) = described(&passed) {
        findings
            .note(format!("--start or a seek passed over topic `{name}` at {passed}; `load --backfill` loads them"));
    }
    let going_on = expired.iter().filter_map(|(id, expired)| Some((*id, expired.end()?))).collect();
    if let Some(expired) = described(&expired) {
        let seek = table.context.command(&format!("seek --topic {name} --start {}", as_flag(&going_on)));
        let message = format!("Kafka deleted from topic `{name}`, before they were loaded, {expired}");
        findings.add(Kind::AbsentRecords, message, format!("nothing brings them back; go on without them with {seek}"));
    }
}

/// The loaded offsets at which Kafka now has a record with a value.
fn records_in_kafka(
    connection: &Connection,
    known: &TopicPosition,
    topic: &TopicState,
    pipeline: &PipelineOptions,
    control: &Control,
) -> Result<Offsets> {
    let wanted = known.partitions.iter().filter_map(|(id, position)| {
        let extent = topic.extents.get(id)?;
        Some((*id, position.loaded.intersection(&(extent.low..extent.stable).into())))
    });
    let options = pipeline.read_options(&control.events);
    let mut source = KafkaSource::open(connection, topic.identity.clone(), wanted.collect(), &options)?;
    let (mut batch, mut records) = (Batch::default(), Offsets::new());
    while source.read(&mut batch)? != Read::End {
        for record in &batch.records {
            records.entry(record.source_partition).or_default().insert(record.offset..record.offset + 1);
        }
    }
    Ok(records)
}

fn compare_commits(
    survey: &Survey,
    contents: &BTreeMap<u64, Found>,
    topic: &TopicState,
    in_kafka: &Offsets,
    is_compacted: bool,
    findings: &mut Findings,
) {
    let (name, mut partly_gone) = (&topic.identity.name, 0);
    for commit in survey.settled().filter(|commit| !commit.given_back) {
        let (Consumed::Kafka { topic: source, offsets, .. }, Some(found)) =
            (&commit.append.consumed, contents.get(&commit.number))
        else {
            continue;
        };
        if !source.is_same(&topic.identity) {
            continue;
        }
        let held = |(id, offsets): (&_, &Intervals)| Some((*id, offsets.intersection(in_kafka.get(id)?)));
        let held: Offsets = offsets.iter().filter_map(held).collect();
        let expected: u64 = held.values().map(Intervals::count).sum();
        let is_whole = offsets.iter().all(|(id, offsets)| {
            topic.extents.get(id).is_some_and(|extent| offsets.without(&(extent.low..extent.stable).into()).is_empty())
        });
        partly_gone += u64::from(!is_whole);
        let span = described(offsets).unwrap_or_default();
        let counts =
            format!("topic `{name}` has {} at {span}, and the table {}", counted(expected, "record"), found.records);
        if let Some(absent) = absent(&held, found) {
            findings.add(
                Kind::AbsentRecords,
                format!("the table lacks topic `{name}` at {absent}"),
                found.remedy(name),
            );
        } else if found.records < expected {
            findings.add(Kind::AbsentRecords, counts, found.remedy(name));
        } else if found.records > expected && is_whole && !is_compacted {
            findings.add(Kind::DoubledRecords, counts, found.remedy(name));
        }
    }
    if partly_gone > 0 {
        findings
            .note(format!("Kafka no longer has all records of {} from topic `{name}`", counted(partly_gone, "commit")));
    }
    if is_compacted {
        findings.note(format!("topic `{name}` is compacted, so the table may rightly have more records than it"));
    }
}

fn absent(held: &Offsets, found: &Found) -> Option<String> {
    let (positions, mut absent) = (found.positions.as_ref()?, Offsets::new());
    for (&id, offsets) in held {
        for offset in offsets.iter().flatten().filter(|&offset| !positions.contains(id, offset)) {
            absent.entry(id).or_default().insert(offset..offset + 1);
        }
    }
    described(&absent)
}
