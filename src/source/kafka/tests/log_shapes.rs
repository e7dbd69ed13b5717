//! Offsets that hold no row: tombstones, transaction markers, aborted records and what compaction removed.

use proptest::collection::{btree_set, vec};
use proptest::prelude::*;

use super::super::cursor::Cursor;
use super::*;

#[test]
#[ignore = "needs servers"]
fn tombstones_are_counted_and_an_empty_value_is_a_record() {
    let topic = TestTopic::create("tombstones", 1);
    topic.produce([Sent::from("a"), Sent::tombstone().key("k"), Sent::from(""), Sent::tombstone(), Sent::tombstone()]);
    for (wanted, values, tombstones) in [(0..3, &["a", ""][..], 1), (3..5, &[], 2)] {
        let reader = Reader::of_all(&topic, wanted);
        assert_eq!((reader.values(), reader.tombstones), (values.to_vec(), tombstones));
    }
}

#[test]
#[ignore = "needs servers"]
fn markers_and_aborted_records_are_consumed_and_not_handed_out() {
    let topic = TestTopic::create("transactions", 1);
    topic.transaction(["a", "b", "c"]).commit();
    topic.transaction(["x", "y"]).abort();
    assert_eq!(opened(&topic).describe().unwrap().extents[&0].stable, 7);
    for (wanted, values) in [(0..7, &["a", "b", "c"][..]), (0..4, &["a", "b", "c"]), (3..7, &[]), (5..6, &[])] {
        assert_eq!(Reader::of_all(&topic, wanted).values(), values);
    }
}

#[test]
#[ignore = "needs servers"]
fn a_read_ends_before_an_open_transaction_and_a_follower_waits_for_it() {
    let topic = TestTopic::create("open", 1);
    topic.transaction(["a"]).commit();
    let open = topic.transaction(["b"]);
    topic.produce(["c"]);
    let stable = opened(&topic).describe().unwrap().extents[&0].stable;
    assert_eq!((stable, Reader::of_all(&topic, 0..stable).values()), (2, vec!["a"]));

    let mut follower = Reader::open(&topic, &[(0, 0..FOR_EVER)]);
    follower.read_until(1);
    (0..5).for_each(|_| assert_eq!(follower.step().unwrap(), Read::Idle));
    let mut consumed = follower.consumed().remove(&0).unwrap();
    assert!(consumed.end() <= Some(2));
    open.commit();
    eventually("the last marker", || {
        follower.step().unwrap();
        consumed.add(&follower.consumed().remove(&0).unwrap_or_default());
        consumed == Intervals::from(0..5)
    });
    assert_eq!(follower.values(), ["a", "b", "c"]);
}

#[test]
#[ignore = "needs servers"]
fn gaps_from_compaction_are_consumed_and_a_restart_repeats_nothing() {
    let settings = [("cleanup.policy", "compact"), ("segment.ms", "1"), ("min.cleanable.dirty.ratio", "0")];
    let topic = TestTopic::create_on(Stack::shared(), &unique_name("compacted"), 1, &settings);
    let survivors = [3, 7, 8, 20];
    let key = |offset| survivors.iter().find(|survivor| **survivor >= offset).unwrap().to_string();
    topic.produce((0..=20).map(|offset| Sent::from(offset.to_string()).key(key(offset)).timestamp(1000)));
    // Its later time starts a new segment, which frees the first for compaction.
    topic.produce([Sent::from("21").key("21")]);
    let read = |wanted| Reader::of_all(&topic, wanted).offsets();
    eventually("compaction", || read(0..21) == survivors);
    assert_eq!(read(21..22), [21]);
    assert_eq!(read(4..15), [7, 8]);
    assert_eq!(read(9..20), [0; 0]);
}

proptest! {
    #![proptest_config(crate::testing::seeded(512))]

    #[test]
    fn a_cursor_settles_each_wanted_offset_once(
        wanted in btree_set(0..40i64, 0..30),
        steps in vec((0..45i64, any::<bool>()), 0..20),
    ) {
        let mut intervals = Intervals::default();
        wanted.iter().for_each(|&offset| intervals.insert(offset..offset + 1));
        let (mut cursor, mut reached, mut count, mut taken) = (Cursor::new(&intervals, None), 0, 0, Vec::new());
        for (offset, is_cut) in steps {
            count += cursor.advance_to(offset);
            reached = offset.max(reached);
            prop_assert_eq!(cursor.next_wanted(), wanted.range(reached..).next().copied());
            if is_cut {
                taken.extend(cursor.take_settled().iter().flatten());
                prop_assert_eq!(&taken, &wanted.range(..reached).copied().collect::<Vec<_>>());
                prop_assert_eq!(count, taken.len() as u64);
            }
        }
    }
}

#[test]
#[ignore = "needs servers"]
fn passing_over_a_long_aborted_transaction_is_progress() {
    let topic = TestTopic::create("aborted", 1);
    topic.transaction(vec!["x".repeat(600_000); 20]).abort();
    topic.produce(["a"]);
    // Each fetch gets one record, after it has waited in vain for more bytes.
    let slow = [
        ("max.partition.fetch.bytes", "1000"),
        ("fetch.max.bytes", "8000000"),
        ("fetch.min.bytes", "8000000"),
        ("fetch.wait.max.ms", "150"),
        ("statistics.interval.ms", "100"),
    ];
    let mut reader = Reader::open_with(&connection_with(&topic.brokers, &slow), &topic.name, &[(0, 0..22)], &options());
    let (stall, mut longest_silence) = (Duration::from_millis(1500), Duration::ZERO);
    reader.watchdog().timeouts.stall = stall;
    while reader.step().unwrap() != Read::End {
        longest_silence = longest_silence.max(reader.watchdog().waited.for_a_message);
    }
    assert!(longest_silence > stall, "the fetches were not slow enough to show anything");
    assert_eq!((reader.consumed(), reader.values()), (offsets(&[(0, 0..22)]), vec!["a"]));
}
