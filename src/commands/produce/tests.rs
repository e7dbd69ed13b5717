use std::collections::{BTreeMap, BTreeSet};

use rdkafka::mocking::MockCluster;
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};
use serde_json::Value;
use tempfile::{NamedTempFile, TempPath};

use super::*;
use crate::error::ErrorKind::{Failed, Unavailable, Usage};
use crate::kafka::fixture::{connection, *};
use crate::source::{KafkaSource, Read, ReadOptions, Source};

const RECORD_BYTES: usize = 4 << 20;

type Pairs = Vec<(&'static str, String)>;

fn file_of(content: &str) -> (TempPath, Pairs) {
    let file = NamedTempFile::new().unwrap().into_temp_path();
    std::fs::write(&file, content).unwrap();
    let payload = vec![("file", file.to_str().unwrap().into())];
    (file, payload)
}

fn sample_events(count: u64, seed: u64) -> Pairs {
    vec![("generate", count.to_string()), ("seed", seed.to_string())]
}

fn print(payload: &Pairs, out: &mut dyn Write) -> Result<()> {
    let settings = Settings::new([&payload[..], &[("stdout", "true".into())]].concat())?;
    produce(&settings, &Control::default(), out).map(drop)
}

fn generated(count: u64, seed: u64) -> String {
    let mut out = Vec::new();
    print(&sample_events(count, seed), &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

fn send(brokers: &str, topic: &str, partitions: Option<i32>, payload: &Pairs) -> Result<u64> {
    let mut pairs = [&payload[..], &[("brokers", brokers.into()), ("topic", topic.into())]].concat();
    pairs.extend(partitions.map(|count| ("partitions", count.to_string())));
    let report = produce(&Settings::new(pairs)?, &Control::default(), &mut io::sink())?;
    Ok(json!(report)["records"].as_u64().unwrap())
}

/// The values in each source partition.
fn held_by(topic: &TestTopic) -> Vec<Vec<String>> {
    let state = opened(topic).describe().unwrap();
    let wanted = state.extents.iter().map(|(&id, extent)| (id, (extent.low..extent.high).into())).collect();
    let options = ReadOptions { memory: 32 << 20, record_bytes: RECORD_BYTES, ..ReadOptions::default() };
    let mut source = KafkaSource::open(&connection(&topic.brokers), state.identity, wanted, &options).unwrap();
    let mut held = vec![Vec::new(); state.extents.len()];
    let mut batch = Batch::default();
    while source.read(&mut batch).unwrap() != Read::End {
        for record in &batch.records {
            held[record.source_partition as usize].push(String::from_utf8(batch.value(record).into()).unwrap());
        }
    }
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
        assert_eq!(send(&topic.brokers, &topic.name, Some(4), &sample_events(count, 1)).unwrap(), count);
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
    let words = [&topic.name, "cannot send line 2 of file:", "acknowledged 1 of the first 2", "max.message.bytes"];
    assert_fails(send(&topic.brokers, &topic.name, None, &payload), Failed, &words);
    assert_eq!(held_by(&topic), [["a"]]);

    let compacted = TestTopic::create_on(Stack::shared(), &unique_name("keyed"), 1, &[("cleanup.policy", "compact")]);
    let one = sample_events(1, 1);
    assert_fails(
        send(&compacted.brokers, &compacted.name, None, &one),
        Failed,
        &["line 1 of the sample events", "--key-field"],
    );
}

#[test]
fn a_broker_that_never_answers_is_unavailable() {
    let (_listener, brokers) = silent_broker();
    assert_fails(send(&brokers, "events", None, &sample_events(1, 1)), Unavailable, &[&brokers]);
}

#[test]
fn records_that_are_never_acknowledged_are_not_reported_as_sent() {
    let cluster = MockCluster::new(1).unwrap();
    cluster.create_topic("events", 1, 1).unwrap();
    cluster.request_errors(RDKafkaApiKey::Produce, &[RDKafkaRespErr::RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS; 1000]);
    let (_file, payload) = file_of("\na\nb\n");
    for limit in ["message.timeout.ms=1000", "socket.timeout.ms=1000"] {
        let payload = [&payload[..], &[("kafka-property", limit.into())]].concat();
        let sent = send(&cluster.bootstrap_servers(), "events", None, &payload);
        assert_fails(sent, Unavailable, &["line 2 of", "`events`", "timed out", "acknowledged 0 of the first 2"]);
    }
}

#[test]
fn a_long_silence_of_the_leader_is_waited_out_with_one_warning() {
    let cluster = MockCluster::new(2).unwrap();
    cluster.create_topic("events", 1, 2).unwrap();
    cluster.partition_leader("events", 0, Some(2)).unwrap();
    cluster.broker_down(2).unwrap();
    let (said, heard) = std::sync::mpsc::channel();
    let control = Control {
        events: Events::new(move |event| {
            if let Event::Warning(text) | Event::Notice(text) = event {
                said.send(text.clone()).unwrap();
            }
        }),
        ..Control::default()
    };
    let target = vec![("brokers", cluster.bootstrap_servers()), ("topic", "events".into())];
    let settings = Settings::new([sample_events(3, 1), target].concat()).unwrap();
    let sending = std::thread::spawn(move || produce(&settings, &control, &mut io::sink()));
    assert!(heard.recv().unwrap().contains("nothing for 15 seconds; waiting up to 75"));
    cluster.partition_leader("events", 0, Some(1)).unwrap();
    assert_eq!(json!(sending.join().unwrap().unwrap())["records"], 3);
    let later = Vec::from_iter(heard.try_iter());
    assert!(matches!(&later[..], [line] if line.contains("acknowledge records again")), "{later:?}");
}

#[test]
fn a_queue_that_is_always_full_loses_and_reorders_nothing() {
    let (topic, mut payload) = (TestTopic::create("queued", 1), sample_events(5000, 1));
    payload.extend(["queue.buffering.max.messages=300", "linger.ms=0"].map(|pair| ("kafka-property", pair.into())));
    assert_eq!(send(&topic.brokers, &topic.name, None, &payload).unwrap(), 5000);
    assert!(held_by(&topic)[0].iter().eq(generated(5000, 1).lines()));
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
    let endless = sample_events(u64::MAX, 1);
    let (reader, mut writer) = io::pipe().unwrap();
    drop(reader);
    assert!(print(&endless, &mut writer).is_ok());
    assert_fails(print(&endless, &mut &mut [0; 100][..]), Failed, &["cannot write the records"]);
}
