use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::time::Duration;

use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};
use serde_json::Value;
use tempfile::{NamedTempFile, TempPath};

use super::*;
use crate::commands::common::offsets::readable;
use crate::error::ErrorKind::{Failed, Unavailable, Usage};
use crate::kafka::fixture::{connection, *};
use crate::source::{KafkaSource, Read, ReadOptions, Source};

const RECORD_BYTES: usize = 4 << 20;

/// The file, and the flag that names it.
fn file_of(content: &str) -> (TempPath, String) {
    let file = NamedTempFile::new().unwrap().into_temp_path();
    std::fs::write(&file, content).unwrap();
    let flag = format!("file={}", file.display());
    (file, flag)
}

fn run(flags: &str, timeouts: Timeouts, events: &Events, out: &mut dyn Write) -> Result<Option<Report>> {
    let settings = Settings::new(flags.split(' ').map(|flag| flag.split_once('=').unwrap()))?;
    produce_within(timeouts, &settings, events, out)
}

fn print(count: u64, seed: u64, out: &mut dyn Write) -> Result<()> {
    run(&format!("generate={count} seed={seed} stdout=true"), SHORT, &Events::default(), out).map(drop)
}

fn generated(count: u64, seed: u64) -> String {
    let mut out = Vec::new();
    print(count, seed, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

fn send_to(brokers: &str, flags: &str, timeouts: Timeouts, events: &Events) -> Result<u64> {
    let report = run(&format!("brokers={brokers} {flags}"), timeouts, events, &mut io::sink())?;
    Ok(json!(report)["records"].as_u64().unwrap())
}

fn send(topic: &TestTopic, flags: &str) -> Result<u64> {
    send_to(&topic.brokers, &format!("topic={} {flags}", topic.name), Timeouts::DEFAULT, &Events::default())
}

/// The values in each source partition.
fn held_by(topic: &TestTopic) -> Vec<Vec<String>> {
    let state = opened(topic).describe().unwrap();
    let wanted = readable(&state);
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
#[ignore = "needs servers"]
fn the_lines_of_a_file_arrive_in_order_and_as_written() {
    let topic = TestTopic::create("lines", 1);
    let (_file, flag) = file_of("\u{FEFF}{\"a\": \"é\"}\r\n\nnot json\n{\"a\":");
    assert_eq!(send(&topic, &format!("{flag} partitions=5")).unwrap(), 3);
    assert_eq!(held_by(&topic), [["{\"a\": \"é\"}", "not json", "{\"a\":"]]);
}

#[test]
#[ignore = "needs servers"]
fn a_missing_topic_is_created_and_events_spread_over_it() {
    for count in [4, 30_000] {
        let topic = TestTopic::create("created", 1);
        topic.delete();
        assert_eq!(send(&topic, &format!("generate={count} partitions=4")).unwrap(), count);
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
#[ignore = "needs servers"]
fn wrong_arguments_create_no_topic() {
    let (brokers, name) = (Stack::shared().brokers(), unique_name("never"));
    let (file, flag) = file_of("{}\n");
    let send = |more| send_to(&brokers, &format!("topic={name} {flag}{more}"), Timeouts::DEFAULT, &Events::default());
    assert_fails(send(" partitions=0"), Usage, &["--partitions"]);
    drop(file);
    assert_fails(send(""), Usage, &["no file or folder"]);
    assert_eq!(Topic::open(&connection(&brokers), &name, "").unwrap().leaders().unwrap(), None);
}

#[test]
#[ignore = "needs servers"]
fn a_record_that_the_topic_refuses_is_an_error_which_counts_the_rest() {
    let topic = TestTopic::create("large", 1);
    let (_file, flag) = file_of(&format!("a\n{}\n", generated(10_000, 1).replace('\n', " ")));
    let words = [&topic.name, "cannot send line 2 of file:", "acknowledged 1 of the first 2", "max.message.bytes"];
    assert_fails(send(&topic, &flag), Failed, &words);
    assert_eq!(held_by(&topic), [["a"]]);

    let compacted = TestTopic::create_on(Stack::shared(), &unique_name("keyed"), 1, &[("cleanup.policy", "compact")]);
    assert_fails(send(&compacted, "generate=1"), Failed, &["line 1 of the sample events", "--key-field"]);
}

#[test]
fn a_broker_that_never_answers_is_unavailable() {
    let (_listener, brokers) = silent_broker();
    assert_fails(send_to(&brokers, "topic=events generate=1", SHORT, &Events::default()), Unavailable, &[&brokers]);
}

#[test]
fn records_that_are_never_acknowledged_are_not_reported_as_sent() {
    let (cluster, brokers) = mock_cluster(1, 1);
    cluster.request_errors(RDKafkaApiKey::Produce, &[RDKafkaRespErr::RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS; 1000]);
    let (_file, flag) = file_of("\na\nb\n");
    for limit in ["message.timeout.ms=1000", "socket.timeout.ms=1000"] {
        let sent = send_to(&brokers, &format!("topic=events {flag} kafka-property={limit}"), SHORT, &Events::default());
        assert_fails(sent, Unavailable, &["line 2 of", "`events`", "timed out", "acknowledged 0 of the first 2"]);
    }
}

#[test]
fn a_long_silence_of_the_leader_is_waited_out_with_one_warning() {
    let (cluster, brokers) = mock_cluster(2, 1);
    cluster.partition_leader("events", 0, Some(2)).unwrap();
    cluster.broker_down(2).unwrap();
    let (said, heard) = std::sync::mpsc::channel();
    let events = Events::new(move |event| {
        if let Event::Warning(text) | Event::Notice(text) = event {
            said.send(text.clone()).unwrap();
        }
    });
    let timeouts = Timeouts { silence: Duration::from_secs(2), ..SHORT };
    let sending = std::thread::spawn(move || send_to(&brokers, "topic=events generate=3", timeouts, &events));
    assert!(heard.recv().unwrap().contains("nothing for 3 seconds; waiting up to 63"));
    cluster.partition_leader("events", 0, Some(1)).unwrap();
    assert_eq!(sending.join().unwrap().unwrap(), 3);
    let later = Vec::from_iter(heard.try_iter());
    assert!(matches!(&later[..], [line] if line.contains("acknowledge records again")), "{later:?}");
}

#[test]
#[ignore = "needs servers"]
fn a_queue_that_is_always_full_loses_and_reorders_nothing() {
    let topic = TestTopic::create("queued", 1);
    let flags = "generate=5000 kafka-property=queue.buffering.max.messages=300 kafka-property=linger.ms=0";
    assert_eq!(send(&topic, flags).unwrap(), 5000);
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
    let (reader, mut writer) = io::pipe().unwrap();
    drop(reader);
    assert!(print(u64::MAX, 1, &mut writer).is_ok());
    assert_fails(print(u64::MAX, 1, &mut &mut [0; 100][..]), Failed, &["cannot write the records"]);
}
