//! Reads that cannot go on end in an error, and consume nothing that they did not hand out.

use std::io::{Read as _, Write};
use std::net::TcpStream;

use super::*;
use crate::error::ErrorKind::{Failed, Unavailable, Usage};

#[test]
#[ignore = "needs servers"]
fn deleted_offsets_are_named_and_not_jumped_over() {
    let topic = TestTopic::create("deleted", 1);
    topic.produce(numbered(0..50));
    topic.delete_records_before(0, 30);
    let mut reader = Reader::open(&topic, &[(0, 10..50)]);
    assert_fails(reader.finish(), Failed, &[&topic.name, "deleted offsets 10-29", "partition 0"]);
    assert_fails(reader.step(), Failed, &["10-29"]);
    assert_eq!((reader.consumed(), reader.records), (Offsets::new(), vec![]));
}

#[test]
#[ignore = "needs servers"]
fn records_deleted_during_a_read_stop_it() {
    let topic = TestTopic::create("overtaken", 1);
    topic.produce((0..10_000).map(|number| format!("{number:01000}")));
    let small = ReadOptions { memory: 1 << 20, ..options() };
    let mut reader = Reader::open_with(&connection(&topic.brokers), &topic.name, &[(0, 0..10_000)], &small);
    reader.read_until(1);
    topic.delete_records_before(0, 9000);
    let outcome = reader.finish();
    let end = reader.records.len() as i64;
    assert_fails(outcome, Failed, &[&format!("deleted offsets {end}-8999")]);
    assert_eq!((reader.offsets(), reader.consumed()), ((0..end).collect(), offsets(&[(0, 0..end)])));
}

#[test]
#[ignore = "needs servers"]
fn offsets_that_the_topic_never_had_are_refused_and_so_is_a_topic_that_was_re_created() {
    let topic = TestTopic::create("beyond", 1);
    topic.produce(["a"]);
    assert_fails(Reader::open(&topic, &[(0, 5..9)]).finish(), Failed, &["from offset 5", "does not hold"]);
    let identity = opened(&topic).describe().unwrap().identity;
    let open =
        |wanted| KafkaSource::open(&connection(&topic.brokers), identity.clone(), offsets(&[wanted]), &options());
    for wanted in [(1, 0..1), (0, -1..1)] {
        assert_fails(open(wanted), Usage, &["has no offset"]);
    }
    topic.recreate(1);
    assert_fails(open((0, 0..1)), Failed, &[&topic.name, "re-created"]);
}

#[test]
#[ignore = "needs servers"]
fn a_topic_re_created_during_the_read_never_yields_positions() {
    // With 150 the old position is in range, so that fetching alone would notice nothing.
    for count in [5, 150] {
        let (topic, mut reader) = Reader::following(100);
        topic.recreate(1);
        topic.produce(numbered(0..count));
        assert_fails(reader.finish(), Failed, &[&topic.name, "re-created"]);
        (0..2).for_each(|_| drop(assert_fails(reader.source.take_consumed(), Failed, &["re-created"])));
    }
}

#[test]
#[ignore = "needs servers"]
fn taking_positions_notices_a_re_created_topic_by_itself() {
    let (topic, mut reader) = Reader::following(1);
    topic.recreate(1);
    assert_fails(reader.source.take_consumed(), Failed, &["re-created"]);
    assert_fails(reader.step(), Failed, &["re-created"]);
}

#[test]
#[ignore = "needs servers"]
fn a_topic_deleted_during_the_read_stops_it_and_what_was_read_stands() {
    let (topic, mut reader) = Reader::following(1);
    drop(topic);
    assert_fails(reader.finish(), Failed, &["was deleted"]);
    assert_eq!(reader.consumed(), offsets(&[(0, 0..1)]));
}

#[test]
#[ignore = "needs servers"]
fn a_record_larger_than_a_fetch_is_read_and_one_over_the_limit_stops_the_read() {
    let topic = TestTopic::create_on(Stack::shared(), &unique_name("long"), 1, &[("max.message.bytes", "9000000")]);
    topic.produce(["a".repeat(4 << 20), "b".repeat((4 << 20) + 1), "c".into()]);
    let mut reader = Reader::open(&topic, &[(0, 0..3)]);
    assert_fails(reader.finish(), Failed, &["partition 0, offset 1", "4194304 bytes", "--max-record-size"]);
    assert_eq!((reader.offsets(), reader.consumed()), (vec![0], offsets(&[(0, 0..1)])));
}

#[test]
fn a_short_outage_is_waited_out_and_a_long_one_is_unavailable() {
    let (cluster, brokers) = mock_cluster(1, 1);
    append_batch(&brokers, PLAIN, true);
    let mut reader = Reader::open_with(&connection(&brokers), "events", &[(0, 0..FOR_EVER)], &options());
    reader.read_until(1);
    cluster.broker_down(1).unwrap();
    reader.watchdog().timeouts.topic_check = 2 * IDLE_WAIT;
    while reader.watchdog().waited.for_the_brokers.is_zero() {
        assert_eq!(reader.step().unwrap(), Read::Idle);
    }
    cluster.broker_up(1).unwrap();
    eventually("the mock's port", || TcpStream::connect(&brokers).is_ok());
    append_batch(&brokers, PLAIN, true);
    reader.read_until(2);

    cluster.broker_down(1).unwrap();
    reader.watchdog().timeouts.silence = SHORT.silence;
    assert_fails(reader.finish(), Unavailable, &["`events`", &brokers]);
    assert_eq!((reader.offsets(), reader.consumed()), (vec![0, 1], offsets(&[(0, 0..2)])));
}

#[test]
#[ignore = "needs servers"]
fn a_read_that_wants_offsets_behind_an_open_transaction_gives_up() {
    let topic = TestTopic::create("stalled", 1);
    topic.produce(["a"]);
    let _open = topic.transaction(["b"]);
    let mut reader = Reader::open(&topic, &[(0, 0..2)]);
    reader.read_until(1);
    assert_eq!(reader.step().unwrap(), Read::Idle);
    reader.watchdog().timeouts.stall = Duration::ZERO;
    assert_fails(reader.finish(), Unavailable, &["nothing came", "partition 0, offset 1", "no committed record"]);
    assert_eq!(reader.consumed(), offsets(&[(0, 0..1)]));
}

/// A real broker would refuse these batches, so a mock holds them.
#[test]
fn a_damaged_batch_is_an_error_and_never_skipped() {
    let (gzip, snappy, lz4, zstd, unknown) = (1, 2, 3, 4, 7);
    for (codec, has_right_checksum) in [gzip, snappy, lz4, zstd, unknown, PLAIN].map(|codec| (codec, codec != PLAIN)) {
        let (_cluster, brokers) = mock_cluster(1, 1);
        append_batch(&brokers, PLAIN, true);
        append_batch(&brokers, codec, has_right_checksum);
        append_batch(&brokers, PLAIN, true);
        let mut reader = Reader::open_with(&connection(&brokers), "events", &[(0, 0..3)], &options());
        assert_fails(reader.finish(), Failed, &["from offset 1", "damaged"]);
        assert_eq!((reader.consumed(), reader.values()), (offsets(&[(0, 0..1)]), vec!["a"]), "codec {codec}");
    }
}

const PLAIN: u8 = 0;

/// Sends one uncompressed record to topic `events`, in a batch that claims to be packed with `codec`.
fn append_batch(broker: &str, codec: u8, has_right_checksum: bool) {
    let sized = |bytes: &[u8]| [&(bytes.len() as u32).to_be_bytes(), bytes].concat();
    let (one, delta_and_times, no_producer) = (1u32.to_be_bytes(), [0; 20], [0xFF; 14]);
    let record = [14, 0, 0, 0, 1, 2, b'a', 0];
    let checked = [&[0, codec][..], &delta_and_times, &no_producer, &one, &record].concat();
    let checksum = crc32c(&checked) ^ u32::from(!has_right_checksum);
    let epoch_and_magic = [0, 0, 0, 0, 2];
    let batch = [&[0; 8][..], &sized(&[&epoch_and_magic[..], &checksum.to_be_bytes(), &checked].concat())].concat();
    let produce_v3 = [0, 0, 0, 3, 0, 0, 0, 1, 0, 0];
    let no_transaction_one_ack_timeout = [0xFF, 0xFF, 0, 1, 0, 0, 0x10, 0];
    let place = [&one[..], b"\0\x06events", &one, &[0; 4]].concat();
    let request = [&produce_v3[..], &no_transaction_one_ack_timeout, &place, &sized(&batch)].concat();
    let mut stream = TcpStream::connect(broker).unwrap();
    stream.write_all(&sized(&request)).unwrap();
    stream.read_exact(&mut [0; 4]).unwrap();
}

fn crc32c(bytes: &[u8]) -> u32 {
    let shift = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * 0x82F6_3B78);
    !bytes.iter().fold(!0, |crc, byte| (0..8).fold(crc ^ u32::from(*byte), shift))
}
