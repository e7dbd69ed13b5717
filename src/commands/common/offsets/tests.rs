use std::collections::BTreeSet;
use std::ops::Range;

use proptest::prelude::*;

use super::*;
use crate::error::{Error, ErrorKind, Result};
use crate::kafka::{Extent, TopicState};
use crate::model::{Intervals, TopicIdentity};
use crate::table::TopicPosition;

fn identity(id: &str) -> TopicIdentity {
    TopicIdentity { name: "t".into(), cluster_id: Some("cluster".into()), topic_id: Some(id.into()) }
}

/// The first and the end offset of each source partition.
fn topic(extents: &[(i64, i64)]) -> TopicState {
    let extents = (0..).zip(extents).map(|(id, &(low, high))| (id, Extent { low, stable: high, high }));
    TopicState { identity: identity("first"), extents: extents.collect() }
}

fn known(start: i64, spans: &[(i64, i64)]) -> TopicPosition {
    let mut known = TopicPosition {
        identity: identity("first"),
        brokers: "b".into(),
        start_flags: Vec::new(),
        partitions: [].into(),
    };
    let position = known.partitions.entry(0).or_default();
    position.start = start;
    spans.iter().for_each(|&(from, to)| position.loaded.insert(from..to));
    known
}

fn onward() -> Request {
    Request { brokers: "b".into(), ..Request::default() }
}

fn from(start: i64) -> Request {
    Request { starts: [(0, start)].into(), ..onward() }
}

fn plan(request: &Request, known: Option<&TopicPosition>, topic: &TopicState) -> Result<OffsetPlan> {
    request.plan(known, topic, &|arguments| format!("`{arguments}`"))
}

fn wanted(request: &Request, known: Option<&TopicPosition>, topic: &TopicState) -> String {
    described(&plan(request, known, topic).unwrap().wanted).unwrap_or_default()
}

/// The position after the seek that `error` names.
fn after_advice(error: &Error, known: &TopicPosition, topic: &TopicState) -> TopicPosition {
    let command = error.next_step().unwrap().split('`').nth(1).unwrap();
    let start = command.strip_prefix("seek --brokers b --topic t --start 0:").unwrap().split(' ').next().unwrap();
    let request = Request { allow_duplicates: command.contains("--allow-duplicates"), ..from(start.parse().unwrap()) };
    TopicPosition::after(Some(known), &request.seek(Some(known), topic, &str::to_owned).unwrap().0)
}

#[test]
fn a_first_load_begins_where_the_topic_does_or_where_it_is_told() {
    let topic = topic(&[(5, 20), (3, 9)]);
    assert_eq!(wanted(&onward(), None, &topic), "partition 0, offsets 5-19; partition 1, offsets 3-8");
    assert_eq!(wanted(&from(10), None, &topic), "partition 0, offsets 10-19; partition 1, offsets 3-8");
}

#[test]
fn going_on_logs_no_seek() {
    assert!(plan(&onward(), Some(&known(0, &[(0, 10)])), &topic(&[(4, 20)])).unwrap().seek.is_none());
}

#[test]
fn reading_ends_at_an_open_transaction_or_at_until() {
    let mut topic = topic(&[(0, 20)]);
    topic.extents.get_mut(&0).unwrap().stable = 15;
    assert_eq!(wanted(&Request { ends: [(0, 18)].into(), ..onward() }, None, &topic), "partition 0, offsets 0-14");
    assert_eq!(wanted(&Request { ends: [(0, 7)].into(), ..onward() }, None, &topic), "partition 0, offsets 0-6");
}

#[test]
fn a_new_source_partition_is_owed_from_offset_zero() {
    let known = known(0, &[(0, 10)]);
    assert_eq!(wanted(&onward(), Some(&known), &topic(&[(0, 10), (0, 4)])), "partition 1, offsets 0-3");
    let error = plan(&onward(), Some(&known), &topic(&[(0, 10), (2, 4)])).err().unwrap();
    assert!(error.message().ends_with("partition 1, offsets 0-1"), "{error}");
}

#[test]
fn going_back_needs_consent() {
    let (known, topic) = (known(0, &[(0, 10)]), topic(&[(0, 12)]));
    let error = plan(&from(4), Some(&known), &topic).err().unwrap();
    assert!(error.kind() == ErrorKind::Usage && error.message().ends_with("offsets 4-9"), "{error}");
    let consenting = Request { allow_duplicates: true, ..from(4) };
    assert_eq!(wanted(&consenting, Some(&known), &topic), "partition 0, offsets 4-11");
}

#[test]
fn a_start_outside_the_topic_is_refused() {
    for (start, nearest) in [(4, "0:5"), (21, "0:20")] {
        let error = plan(&from(start), None, &topic(&[(5, 20)])).err().unwrap();
        assert!(error.next_step().unwrap().ends_with(nearest), "{error}");
    }
}

#[test]
fn the_seek_past_expired_offsets_steps_over_a_backfill_ahead() {
    let (known, topic) = (known(0, &[(0, 10), (40, 45)]), topic(&[(30, 50)]));
    let error = plan(&onward(), Some(&known), &topic).err().unwrap();
    assert!(error.message().ends_with("partition 0, offsets 10-29"), "{error}");
    let moved = after_advice(&error, &known, &topic);
    assert_eq!(wanted(&onward(), Some(&moved), &topic), "partition 0, offsets 30-39, 45-49");
}

#[test]
fn another_topic_of_the_same_name_is_loaded_only_from_a_given_start() {
    let (known, mut topic) = (known(0, &[(0, 10)]), topic(&[(0, 15)]));
    topic.identity = identity("second");
    for request in [onward(), Request { backfill: true, ..from(0) }] {
        assert!(plan(&request, Some(&known), &topic).err().unwrap().message().contains("created again"));
    }
    assert_eq!(wanted(&from(0), Some(&known), &topic), "partition 0, offsets 0-14");
    topic.identity.cluster_id = Some("elsewhere".into());
    assert!(plan(&onward(), Some(&known), &topic).err().unwrap().message().contains("another cluster"));
}

fn any_known() -> impl Strategy<Value = TopicPosition> {
    let span = (0..50i64, 1..15i64).prop_map(|(from, length)| (from, from + length));
    (0..30i64, proptest::collection::vec(span, 0..4)).prop_map(|(start, spans)| known(start, &spans))
}

fn any_extent() -> impl Strategy<Value = (i64, i64)> {
    (0..40i64, 0..60i64).prop_map(|(low, length)| (low, low + length))
}

proptest! {
    #![proptest_config(crate::testing::seeded(2048))]

    #[test]
    fn nothing_is_repeated_or_passed_over_in_silence(
        known in any_known(),
        (low, high) in any_extent(),
        start in proptest::option::of(0..70i64),
        until in 0..100i64,
        (backfill, skip_expired) in any::<(bool, bool)>(),
    ) {
        let backfill = backfill && start.is_some();
        let request = Request { ends: [(0, until)].into(), backfill, skip_expired, ..start.map_or_else(onward, from) };
        let Ok(plan) = plan(&request, Some(&known), &topic(&[(low, high)])) else { return Ok(()) };
        let before = &known.partitions[&0];
        let lacking = |span: Range<i64>| span.filter(|offset| !before.loaded.contains(*offset)).collect::<BTreeSet<_>>();
        let first = start.unwrap_or(before.start).max(low);
        let wanted: BTreeSet<_> = plan.wanted.values().flat_map(Intervals::iter).flatten().collect();
        prop_assert_eq!(wanted, lacking(first..until.min(high)));
        prop_assert_eq!(plan.warnings.is_empty(), backfill || lacking(before.start..first).is_empty());
        prop_assert!(!backfill || plan.seek.is_none());
    }

    #[test]
    fn the_seeks_that_errors_name_lead_to_a_load(mut known in any_known(), extent in any_extent()) {
        let topic = topic(&[extent]);
        // A log may be both truncated and expired.
        for _ in 0..2 {
            if let Err(error) = plan(&onward(), Some(&known), &topic) {
                known = after_advice(&error, &known, &topic);
            }
        }
        prop_assert!(plan(&onward(), Some(&known), &topic).is_ok());
    }
}
