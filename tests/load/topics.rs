//! Topics of every shape.

use serde_json::{Value, json};

use crate::support::fixture::{DAY, Scratch, event, from_topic, reported};
use crate::support::{Record, Stack, Topic, data_files, unique_name};

fn load(scratch: &Scratch, topic: &Topic, flags: &str) -> Value {
    scratch.load(&format!("{} --table t {flags}", from_topic(topic)))
}

fn status(scratch: &Scratch) -> Value {
    reported(scratch.command("status --table t"))
}

fn position(scratch: &Scratch) -> Value {
    status(scratch)["topics"][0]["partitions"][0]["position"].clone()
}

#[test]
#[ignore = "needs servers"]
fn tombstones_are_counted_and_passed_and_make_no_file() {
    let (scratch, topic) = (Scratch::new(), Topic::create("tombstones", 1));
    topic.produce([event(1).into(), Record::tombstone(), event(2).into()]);
    assert_eq!(load(&scratch, &topic, "")["tombstones"], 1);
    topic.produce([Record::tombstone(), Record::tombstone()]);
    assert_eq!(load(&scratch, &topic, "")["tombstones"], 2);
    assert_eq!(scratch.ids("t"), json!({ DAY: [1, 2] }));
    assert_eq!(data_files(scratch.table("t")).len(), 1);
    assert_eq!(position(&scratch), 5);
}

#[test]
#[ignore = "needs servers"]
fn aborted_records_are_left_out_and_markers_are_no_lag() {
    let (scratch, topic) = (Scratch::new(), Topic::create("transactions", 1));
    topic.transaction((1..=3).map(event)).commit();
    topic.transaction((4..=5).map(event)).abort();
    load(&scratch, &topic, "");
    assert_eq!(scratch.ids("t"), json!({ DAY: [1, 2, 3] }));
    assert_eq!(status(&scratch)["lag"], 0);
}

#[test]
#[ignore = "needs servers"]
fn a_load_resumes_after_gaps_in_the_offsets() {
    let (scratch, topic) = (Scratch::new(), Topic::create("gaps", 1));
    // Each aborted transaction takes one offset more than it has records.
    for (aborted, offsets) in [(2, 3..4), (2, 7..9), (10, 20..21)] {
        topic.transaction(vec![event(-1); aborted]).abort();
        topic.produce(offsets.map(event));
    }
    load(&scratch, &topic, "--kafka-columns");
    assert_eq!(position(&scratch), 21);
    topic.produce([event(21)]);
    assert_eq!(load(&scratch, &topic, "")["rows"], 1);
    assert_eq!(scratch.ids("t"), json!({ DAY: [3, 7, 8, 20, 21] }));
    assert!(scratch.rows("t").iter().all(|row| row["id"] == row["kafka_offset"]));
}

#[test]
#[ignore = "needs servers"]
fn every_compression_codec_is_read() {
    let (scratch, topic) = (Scratch::new(), Topic::create("codecs", 1));
    for (codec, first) in ["gzip", "snappy", "lz4", "zstd"].into_iter().zip((0..).step_by(10)) {
        topic.produce_compressed(codec, (first..first + 10).map(|id| event(id) + &" ".repeat(500)));
    }
    load(&scratch, &topic, "");
    assert_eq!(scratch.ids("t"), json!({ DAY: Vec::from_iter(0..40) }));
}

#[test]
#[ignore = "needs servers"]
fn a_limit_leaves_the_rest_for_the_next_run_and_status_shows_it() {
    let (scratch, topic) = (Scratch::new(), Topic::create("limit", 2));
    topic.produce((0..10).map(|id| Record::from(event(id)).partition(id as i32 % 2)));
    assert_eq!(load(&scratch, &topic, "--limit 0")["rows"], 0);
    assert_eq!(load(&scratch, &topic, "--limit 7")["rows"], 7);
    let shown = status(&scratch);
    assert_eq!([&shown["rows"], &shown["lag"], &shown["partitions"][0]["name"]], [&json!(7), &json!(3), &json!(DAY)]);
    let text = scratch.run("status --table t").succeeds().stdout;
    assert!(["7 rows in 1 file", &topic.name, DAY].iter().all(|part| text.contains(part)), "{text}");
    assert_eq!(load(&scratch, &topic, "--limit -1")["rows"], 3);
    assert_eq!(scratch.ids("t"), json!({ DAY: Vec::from_iter(0..10) }));
}

#[test]
#[ignore = "needs servers"]
fn line_breaks_in_a_message_never_break_a_json_line() {
    let (scratch, topic) = (Scratch::new(), Topic::create("breaks", 1));
    topic.produce(["{\n  \"id\": 1,\n  \"s\": \"a\"\n}", "{\"id\":2,\"s\":\"b\"}\n\n", r#"{"id":3,"s":"c\nd"}"#]);
    load(&scratch, &topic, "--format json --partition-by none");
    assert_eq!(data_files(scratch.table("t"))[0].text().matches('\n').count(), 3);
    assert_eq!(json!(scratch.rows("t")), json!([{"id":1,"s":"a"}, {"id":2,"s":"b"}, {"id":3,"s":"c\nd"}]));
}

#[test]
#[ignore = "needs servers"]
fn two_topics_share_a_table_only_when_asked_to() {
    let (scratch, table) = (Scratch::new(), unique_name("shop_orders_v2"));
    let names = [table.replace("shop_orders_", "Shop.orders-"), table.clone()];
    let [first, second] = names.map(|name| Topic::create_on(Stack::shared(), &name, 1, &[]));
    first.produce([event(1)]);
    second.produce([event(2)]);
    assert_eq!(scratch.load(&from_topic(&first))["table"], format!("default.{table}"));
    scratch.run(&format!("load {}", from_topic(&second))).exits(2).says(&first.name).says("--table");
    assert_eq!(scratch.load(&format!("{} --table {table}", from_topic(&second)))["rows"], 1);
    first.produce([event(3)]);
    assert_eq!([&first, &second].map(|topic| scratch.load(&from_topic(topic))["rows"].clone()), [1, 0]);
    assert_eq!(scratch.ids(&table), json!({ DAY: [1, 2, 3] }));
}
