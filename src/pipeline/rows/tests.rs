use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::*;
use crate::decode::reference::{batch_of, unpack};
use crate::error::Result;
use crate::model::{Batch, Column, Envelope, FileFormat, OnMissingTime, Partitioning, kafka_columns};
use crate::pipeline::staging::fixture::Setup;

struct Outcome {
    partitions: Vec<String>,
    rows: Vec<Value>,
    rejects: Vec<(usize, String)>,
    stats: RowStats,
}

fn evolving(columns: &str, keys: &str) -> Setup {
    Setup::new(FileFormat::Parquet, columns, keys)
}

fn fixed(columns: &str, keys: &str) -> Setup {
    let mut table = evolving(columns, keys);
    table.rows.evolve = false;
    table
}

impl Setup {
    fn build_in(&self, shared: &SharedColumns, batch: &Batch) -> Result<Outcome> {
        let rules = PartitionRules::new(self.definition.encoding(), self);
        let mut builder = RowBuilder::new(&self.definition, shared, &rules, &self.rows)?;
        let (mut built, mut partitions, mut rows, mut start) = (RowBatch::default(), Vec::new(), Vec::new(), 0);
        builder.build(batch, &mut built)?;
        for placement in built.placements {
            partitions.push(builder.target(placement.slot).partition.to_string());
            rows.push(unpack(&built.rows[start..placement.end], &shared.current().1));
            start = placement.end;
        }
        assert_eq!((start, rows.len() + built.rejects.len()), (built.rows.len(), batch.records.len()));
        Ok(Outcome { partitions, rows, rejects: built.rejects, stats: builder.stats })
    }

    fn build_batch(&self, batch: &Batch) -> Outcome {
        self.build_in(&SharedColumns::new(&self.definition.columns), batch).unwrap()
    }

    fn build(&self, records: &[impl AsRef<[u8]>]) -> Outcome {
        self.build_batch(&batch_of(records))
    }
}

fn dates(zone: &str, times: &[&str]) -> Vec<String> {
    let mut table = fixed("ts timestamp", "dt=date");
    table.definition.partitioning.zone = zone.parse().unwrap();
    table.build(&Vec::from_iter(times.iter().map(|time| json!({"ts": time}).to_string()))).partitions
}

#[test]
fn the_date_is_that_of_the_instant_in_the_tables_zone() {
    let offsets = ["2024-03-09T22:30:00.250-0300", "2024-03-09T22:30:00.250-03:00"];
    assert_eq!(dates("UTC", &offsets), ["dt=2024-03-10"; 2]);
    assert_eq!(dates("as-written", &offsets), ["dt=2024-03-09"; 2]);
    let midnight = ["2024-03-09T23:59:59.999999999Z", "2024-03-09T23:59:59Z", "2024-03-10T00:00:00.5Z"];
    assert_eq!(dates("UTC", &midnight), ["dt=2024-03-09", "dt=2024-03-09", "dt=2024-03-10"]);
    let skipped_midnight = ["2018-11-04T02:59:59Z", "2018-11-04T03:00:00Z", "2018-11-04"];
    assert_eq!(dates("America/Sao_Paulo", &skipped_midnight), ["dt=2018-11-03", "dt=2018-11-04", "dt=2018-11-04"]);
}

const SOME_WITHOUT_TIME: [&str; 4] =
    [r#"{"id":1}"#, r#"{"id":2,"ts":null}"#, r#"{"id":3,"ts":1710028800}"#, r#"{"id":4,"ts":"soon"}"#];

#[test]
fn rows_with_no_readable_time_go_to_1970_and_are_counted() {
    let mut table = fixed("id int, ts timestamp", "dt=date");
    let outcome = table.build(&SOME_WITHOUT_TIME);
    assert_eq!(outcome.partitions, ["dt=1970-01-01", "dt=1970-01-01", "dt=2024-03-10", "dt=1970-01-01"]);
    assert_eq!(outcome.rows[2..], [json!({"id": 3, "ts": "2024-03-10 00:00:00"}), json!({"id": 4})]);
    assert_eq!(outcome.stats.defaulted.rows, 3);
    assert_eq!(outcome.stats.defaulted.first.unwrap(), "events line 1: the time field `ts` is absent or null");

    table.definition.partitioning.time_format = Some("millis".into());
    let outcome = table.build(&SOME_WITHOUT_TIME);
    assert_eq!((&*outcome.partitions[2], outcome.stats.defaulted.rows), ("dt=1970-01-01", 4));
}

#[test]
fn rows_with_no_readable_time_can_be_rejected_or_take_kafkas() {
    let mut table = fixed("id int", "dt=date");
    table.rows.on_missing_time = OnMissingTime::Reject;
    let outcome = table.build(&SOME_WITHOUT_TIME);
    assert_eq!((outcome.rows, outcome.stats.defaulted.rows), (vec![json!({"id": 3})], 0));
    assert_eq!(outcome.rejects[2], (3, r#"the time field `ts` has "soon", which is not a readable time"#.into()));

    table.rows.on_missing_time = OnMissingTime::Kafka;
    let mut batch = batch_of(&SOME_WITHOUT_TIME[1..3]);
    batch.records.iter_mut().for_each(|record| record.timestamp = Some(1_389_395_182_842));
    let outcome = table.build_batch(&batch);
    assert_eq!(outcome.partitions, ["dt=2014-01-10", "dt=2024-03-10"]);
    assert_eq!(outcome.stats.defaulted.rows, 1);
}

#[test]
fn a_path_is_followed_as_columns_are_matched() {
    for (record, expected) in [
        (r#"{"A":{"B":"x"}}"#, "k=x"),
        (r#"{"a.b":"x"}"#, "k=x"),
        (r#"{"a.b":"x","a":{}}"#, "k=x"),
        (r#"{"a":{"b":"x","B":"y"},"A":{"b":"z"}}"#, "k=x"),
        (r#"{"a":{"b":"y","b":"x"}}"#, "k=x"),
        (r#"{"a":{"b":"y"},"a":{}}"#, "k=__HIVE_DEFAULT_PARTITION__"),
        (r#"{"a":[{"b":"y"}],"b":"y","ab":"y"}"#, "k=__HIVE_DEFAULT_PARTITION__"),
    ] {
        for columns in ["id int", "a string"] {
            assert_eq!(fixed(columns, "k=field(a.b)").build(&[record]).partitions, [expected], "{record}");
        }
    }
}

#[test]
fn partition_values_are_escaped_and_empty_ones_take_hives_default() {
    let table = evolving("id int", "k=field(k)");
    let values = [json!("a/b"), json!("10:30"), json!("50%"), json!("k=v"), json!("x y"), json!("\n"), json!(7)];
    let outcome = table.build(&values.map(|value| json!({"k": value}).to_string()));
    assert_eq!(outcome.partitions, ["k=a%2Fb", "k=10%3A30", "k=50%25", "k=k%3Dv", "k=x y", "k=%0A", "k=7"]);
    assert_eq!((outcome.rows, outcome.stats.ignored_fields), (vec![json!({}); 7], BTreeMap::new()));

    let outcome = table.build(&[r#"{"k":null}"#, "{}", r#"{"k":""}"#, r#"{"k":[1]}"#]);
    assert_eq!(outcome.partitions, ["k=__HIVE_DEFAULT_PARTITION__"; 3]);
    assert_eq!(outcome.rejects, [(3, "field `k`: [1] cannot be a partition's value".into())]);
}

#[test]
fn a_reject_leaves_no_trace_and_fields_with_no_column_are_counted() {
    let outcome = fixed("id int, s array<struct<a:int>>", "none").build(&[
        r#"{"id":1,"Extra":1,"nothing":null}"#,
        r#"{"Extra":1,"s":[{"a":1}],"id":"x"}"#,
        r#"{"id":3,"s":[{"b":1},{"b":2}]}"#,
    ]);
    assert_eq!(outcome.rows, [json!({"id": 1}), json!({"id": 3, "s": [{}, {}]})]);
    assert_eq!(outcome.stats.ignored_fields, [("Extra".into(), 1), ("s[].b".into(), 1)].into());
}

#[test]
fn new_fields_become_columns_and_each_record_counts_once() {
    let outcome = evolving("id int", "dt=date").build(&[
        r#"{"id":1,"Tags":["a"],"nothing":null}"#,
        r#"{"id":"x","only_in_a_reject":1}"#,
        r#"{"id":3,"ts":"2024-03-10","n":1.5}"#,
        r#"{"id":4,"a-b":1,"a b":2}"#,
    ]);
    assert_eq!(
        outcome.rows,
        [json!({"id": 1, "tags": ["a"]}), json!({"id": 3, "ts": "2024-03-10 00:00:00", "n": 1.5})]
    );
    assert_eq!(outcome.rejects[1], (3, r#"column `a_b`: both "a-b" and "a b" would go there"#.into()));
    assert_eq!((outcome.stats.defaulted.rows, outcome.stats.ignored_fields), (1, BTreeMap::new()));
}

#[test]
fn the_first_builder_to_add_a_column_decides_its_type() {
    let table = evolving("id int", "none");
    let shared = SharedColumns::new(&table.definition.columns);
    let rules = PartitionRules::new(table.definition.encoding(), &table);
    let mut late = RowBuilder::new(&table.definition, &shared, &rules, &table.rows).unwrap();
    table.build_in(&shared, &batch_of(&[r#"{"v":"x"}"#])).unwrap();
    late.grow(&batch_of(&[r#"{"w":true,"v":1}"#]), &[0]).unwrap();
    assert_eq!(*shared.current().1, Column::parse_list("id int, v string, w boolean").unwrap());

    let mut built = RowBatch::default();
    late.build(&batch_of(&[r#"{"w":true,"v":1}"#]), &mut built).unwrap();
    assert_eq!(unpack(&built.rows, &shared.current().1), json!({"v": "1", "w": true}));
}

#[test]
fn columns_past_the_limit_stop_the_load_and_are_not_added() {
    let mut table = evolving("id int", "none");
    table.rows.limits.columns = 3;
    let shared = SharedColumns::new(&table.definition.columns);
    let error = table.build_in(&shared, &batch_of(&[r#"{"s":{"a":1,"b":2}}"#])).err().unwrap();
    assert!(error.message().contains("more than 3 columns") && error.message().contains("--max-columns"));
    assert_eq!(table.build_in(&shared, &batch_of(&[r#"{"s":{"a":1}}"#])).unwrap().rows, [json!({"s": {"a": 1}})]);
}

#[test]
fn a_time_in_the_future_does_not_count_as_progress() {
    let records = ["2024-03-10", "9000-01-01", "2024-03-11", "2024-03-09"].map(|time| json!({"ts": time}).to_string());
    let times = fixed("id int", "dt=date").build(&records).stats.event_times[&0];
    assert_eq!((times.first, times.first_offset, times.latest), (1_710_028_800_000, 1, 1_710_115_200_000));
}

#[test]
fn kafkas_columns_and_timestamp_come_from_kafka_and_not_from_the_record() {
    let mut table = fixed("id int", "dt=date");
    table.definition.columns.extend(kafka_columns());
    table.definition.kafka_columns = true;
    table.definition.partitioning.time_field = Partitioning::KAFKA_TIMESTAMP.into();
    let mut batch = Batch { is_kafka: true, ..batch_of(&[r#"{"id":1,"kafka_offset":99}"#]) };
    batch.records[0].timestamp = Some(1_710_028_800_123);
    let envelope = Envelope { key: Some(batch.keep(b"\xff")), headers: vec![(batch.keep(b"trace"), None)] };
    batch.envelopes.push(envelope);

    let outcome = table.build_batch(&batch);
    let expected = json!({
        "id": 1, "kafka_topic": "events", "kafka_partition": 0, "kafka_offset": 1,
        "kafka_timestamp": "2024-03-10 00:00:00.123", "kafka_key": "base64:/w==", "kafka_headers": [{"key": "trace"}],
    });
    assert_eq!((outcome.partitions, outcome.rows), (vec!["dt=2024-03-10".into()], vec![expected]));
    assert_eq!(outcome.stats.ignored_fields, [("kafka_offset".into(), 1)].into());
}
