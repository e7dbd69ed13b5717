use std::collections::BTreeSet;

use rdkafka::mocking::MockCluster;
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};
use serde_json::Value;
use tempfile::NamedTempFile;

use super::*;
use crate::error::ErrorKind::{Failed, Unavailable, Usage};
use crate::kafka::fixture::{connection, *};
use crate::model::Location;
use crate::source::KafkaSource;

const RECORD_BYTES: usize = 4 << 20;

fn file_of(content: &str) -> (NamedTempFile, Payload) {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    let payload = Payload::Files(vec![FileInput::Path(Location::local(file.path()).unwrap())]);
    (file, payload)
}

fn generated(count: u64, seed: u64) -> String {
    let mut out = Vec::new();
    assert_eq!(to_writer(&Payload::Generated { count, seed }, RECORD_BYTES, &mut out).unwrap(), count);
    String::from_utf8(out).unwrap()
}

fn send(brokers: &str, topic: &str, partitions: Option<i32>, payload: &Payload) -> Result<u64> {
    to_topic(&connection(brokers), topic, partitions, payload, RECORD_BYTES, &Events::default())
}

/// The values in each source partition.
fn held_by(topic: &TestTopic) -> Vec<Vec<String>> {
    let state = opened(topic).describe().unwrap();
    let wanted = state.extents.iter().map(|(&id, extent)| (id, (extent.low..extent.high).into())).collect();
    let options = ReadOptions { memory: 32 << 20, record_bytes: RECORD_BYTES, ..ReadOptions::default() };
    let mut source = KafkaSource::open(&connection(&topic.brokers), state.identity, wanted, &options).unwrap();
    let mut held = vec![Vec::new(); state.extents.len()];
    let keep = |batch: &Batch, _| {
        for record in &batch.records {
            held[record.source_partition as usize].push(String::from_utf8(batch.value(record).into()).unwrap());
        }
        Ok(())
    };
    for_each_batch(&mut source, keep).unwrap();
    held
}

#[test]
fn the_lines_of_a_file_arrive_in_order_and_as_written() {
    let topic = TestTopic::create("lines", 1);
    let (_file, payload) = file_of("\u{FEFF}{\"a\": \"é\"}\r\n\nnot json\n{\"a\":");
    assert_eq!(send(&topic.brokers, &topic.name, Some(5), &payload).unwrap(), 3);
    assert_eq!(held_by(&topic), [["{\"a\": \"é\"}", "not json", "{\"a\":"]]);
}

#[test]
fn a_missing_topic_is_created_and_events_spread_over_it() {
    for count in [4, 30_000] {
        let topic = TestTopic::create("created", 1);
        topic.delete();
        assert_eq!(send(&topic.brokers, &topic.name, Some(4), &Payload::Generated { count, seed: 1 }).unwrap(), count);
        let held = held_by(&topic);
        assert_eq!(held.len(), 4);
        assert!(held.iter().all(|values| values.len() as u64 > count / 8));
        let (mut arrived, events) = (held.concat(), generated(count, 1));
        let mut sent: Vec<_> = events.lines().collect();
        arrived.sort();
        sent.sort();
        assert!(arrived == sent);
    }
}

#[test]
fn wrong_arguments_create_no_topic() {
    let (brokers, name) = (Stack::shared().brokers(), unique_name("never"));
    let (file, payload) = file_of("{}\n");
    assert_fails(send(&brokers, &name, Some(0), &payload), Usage, &["--partitions"]);
    drop(file);
    assert_fails(send(&brokers, &name, None, &payload), Usage, &["no file or folder"]);
    assert_eq!(crate::kafka::Topic::open(&connection(&brokers), &name, "").unwrap().leaders().unwrap(), None);
}

#[test]
fn a_record_that_the_topic_refuses_is_an_error_which_counts_the_rest() {
    let topic = TestTopic::create("large", 1);
    let (_file, payload) = file_of(&format!("a\n{}\n", generated(10_000, 1).replace('\n', " ")));
    let words = [&topic.name, "a record of 29", "acknowledged 1 of the first 2", "max.message.bytes"];
    assert_fails(send(&topic.brokers, &topic.name, None, &payload), Failed, &words);
    assert_eq!(held_by(&topic), [["a"]]);

    let compacted = TestTopic::create_on(Stack::shared(), &unique_name("keyed"), 1, &[("cleanup.policy", "compact")]);
    let one = Payload::Generated { count: 1, seed: 1 };
    assert_fails(send(&compacted.brokers, &compacted.name, None, &one), Failed, &["lines have no key"]);
}

#[test]
fn a_broker_that_never_answers_is_unavailable() {
    let (_listener, brokers) = silent_broker();
    assert_fails(send(&brokers, "events", None, &Payload::Generated { count: 1, seed: 1 }), Unavailable, &[&brokers]);
}

#[test]
fn records_that_are_never_acknowledged_are_not_reported_as_sent() {
    let cluster = MockCluster::new(1).unwrap();
    cluster.create_topic("events", 1, 1).unwrap();
    cluster.request_errors(RDKafkaApiKey::Produce, &[RDKafkaRespErr::RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS; 1000]);
    let properties = vec![("message.timeout.ms".into(), "1000".into())];
    let (connection, payload) = (Connection::new(cluster.bootstrap_servers(), properties), file_of("a\nb\n"));
    let sent = to_topic(&connection, "events", None, &payload.1, RECORD_BYTES, &Events::default());
    assert_fails(sent, Unavailable, &["`events`", "acknowledged 0 of the first 2"]);
}

#[test]
fn sample_events_have_the_shape_and_size_of_the_benchmark() {
    let text = generated(20_000, 1);
    assert_eq!(text.len() / 20_000, 290);
    let fields = "EventDate EventDescription EventId EventType Host LatencyMs Path SessionId Status Success UserId";
    let (mut dates, mut last_date, mut changes) = (BTreeSet::new(), String::new(), 0);
    for (id, line) in text.lines().enumerate() {
        let event: BTreeMap<String, Value> = serde_json::from_str(line).unwrap();
        assert!(event.keys().eq(fields.split(' ')));
        assert_eq!(event["EventId"], id);
        assert_eq!(event["Success"], event["Status"].as_u64().unwrap() < 400);
        assert!(event["LatencyMs"].is_f64() && event["SessionId"].as_str().unwrap().len() == 32);
        let time = event["EventDate"].as_str().unwrap();
        assert_eq!(time.len(), "2014-01-10T23:06:22.8428489Z".len());
        let date = chrono::DateTime::parse_from_rfc3339(time).unwrap().date_naive().to_string();
        changes += usize::from(date != last_date);
        dates.insert(date.clone());
        last_date = date;
    }
    assert!(dates.into_iter().eq((1..=30).map(|day| format!("2014-01-{day:02}"))));
    assert!(changes > 19_000);
}

#[test]
fn the_seed_decides_the_events() {
    assert!(generated(4000, 7).starts_with(&generated(3500, 7)));
    assert_ne!(generated(1, 7), generated(1, 8));
    assert_eq!(generated(0, 7), "");
}

#[test]
fn a_closed_pipe_ends_the_output_quietly_and_a_full_disk_does_not() {
    let endless = Payload::Generated { count: u64::MAX, seed: 1 };
    let (reader, mut writer) = io::pipe().unwrap();
    drop(reader);
    assert!(to_writer(&endless, RECORD_BYTES, &mut writer).is_ok());
    assert_fails(to_writer(&endless, RECORD_BYTES, &mut &mut [0; 100][..]), Failed, &["cannot write the records"]);
}
