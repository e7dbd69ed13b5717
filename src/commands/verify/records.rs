//! Compares what the files hold with what Kafka holds, commit by commit.

use std::collections::BTreeMap;

use super::contents::Found;
use super::findings::Difference::{AbsentRecords, DoubledRecords};
use super::findings::Findings;
use super::survey::Survey;
use crate::commands::common::input::{describe_if_same, open_topic};
use crate::commands::common::offsets::{as_flag, described, readable};
use crate::control::Control;
use crate::error::Result;
use crate::kafka::TopicState;
use crate::model::{Batch, Consumed, Intervals, Offsets, offsets_without};
use crate::options::SourceOptions;
use crate::report::counted;
use crate::source::{KafkaSource, Read, Source};
use crate::table::{Table, TopicPosition};

pub fn compare(
    survey: &Survey,
    contents: &BTreeMap<u64, Found>,
    source: &SourceOptions,
    control: &Control,
    findings: &mut Findings,
) -> Result<()> {
    for (name, known) in survey.before().topics() {
        let connection = source.connection_for(known);
        let topic = open_topic(&connection, name, &survey.table.context.name)?;
        let Some(state) = describe_if_same(&topic, &known.identity)? else {
            findings.note(format!("topic `{name}` is no longer the one that was loaded, and was not compared"));
            continue;
        };
        note_lost(survey.table, known, &state, findings);
        let loaded = known.partitions.iter().map(|(&id, position)| (id, position.loaded.clone())).collect();
        let (wanted, options) = (shared(&loaded, &readable(&state)), survey.pipeline.read_options(&control.events));
        let in_kafka = with_values(KafkaSource::open(&connection, state.identity.clone(), wanted, &options)?)?;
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
        findings.add(AbsentRecords, message, format!("nothing brings them back; go on without them with {seek}"));
    }
}

/// The offsets that both have.
fn shared(offsets: &Offsets, others: &Offsets) -> Offsets {
    offsets.iter().filter_map(|(id, offsets)| Some((*id, offsets.intersection(others.get(id)?)))).collect()
}

/// The offsets at which `source` has a record with a value.
fn with_values(mut source: KafkaSource) -> Result<Offsets> {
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
    let (name, readable, mut partly_gone) = (&topic.identity.name, readable(topic), 0);
    for commit in survey.settled().filter(|commit| !commit.given_back) {
        let Consumed::Kafka { topic: source, offsets, .. } = &commit.append.consumed else { continue };
        let Some(found) = contents.get(&commit.number).filter(|_| source.is_same(&topic.identity)) else { continue };
        let held = shared(offsets, in_kafka);
        let expected: u64 = held.values().map(Intervals::count).sum();
        let is_whole = offsets_without(offsets, &readable).is_empty();
        partly_gone += u64::from(!is_whole);
        let span = described(offsets).unwrap_or_default();
        let counts =
            format!("topic `{name}` has {} at {span}, and the table {}", counted(expected, "record"), found.records);
        if let Some(absent) = absent(&held, found) {
            findings.add(AbsentRecords, format!("the table lacks topic `{name}` at {absent}"), found.remedy(name));
        } else if found.records < expected {
            findings.add(AbsentRecords, counts, found.remedy(name));
        } else if found.records > expected && is_whole && !is_compacted {
            findings.add(DoubledRecords, counts, found.remedy(name));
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
