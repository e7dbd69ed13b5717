use serde_json::{Value, json};

use super::*;
use crate::decode::reference::{batch_of, unpack, unpartitioned};
use crate::model::{Envelope, FileFormat, OnMissingTime, Partitioning, kafka_columns};
use crate::partition::parse_keys;
use crate::pipeline::stage::fixture::{Setup, options};

struct Table {
    definition: Definition,
    options: StageOptions,
    destination: Setup,
}

#[derive(Default)]
struct Outcome {
    partitions: Vec<String>,
    rows: Vec<Value>,
    rejects: Vec<(usize, String)>,
    staged: Staged,
}

impl Table {
    fn new(columns: &str, keys: &str) -> Self {
        let partitioning = Partitioning { keys: parse_keys(keys).unwrap(), ..unpartitioned() };
        let definition = Definition::new(
            "events".parse().unwrap(),
            FileFormat::Parquet,
            Column::parse_list(columns).unwrap(),
            partitioning,
        );
        let options = StageOptions { statistics_columns: 0, threads: 1, evolve: false, ..options() };
        Self { definition, options, destination: Setup::new(FileFormat::Parquet, columns) }
    }

    fn evolving(columns: &str, keys: &str) -> Self {
        let mut table = Self::new(columns, keys);
        table.options.evolve = true;
        table
    }

    fn sort_batch(&self, shared: &SharedColumns, batch: &Batch) -> Result<Outcome> {
        let encodings = SharedEncodings::new(self.definition.encoding(), &self.destination);
        let mut sorter = Sorter::new(&self.definition, shared, &encodings, &self.options)?;
        let (mut sorted, mut outcome, mut start) = (SortedBatch::default(), Outcome::default(), 0);
        sorter.sort(batch, &mut sorted)?;
        for Placement { slot, end } in sorted.placements {
            outcome.partitions.push(sorter.target(slot).partition.to_string());
            outcome.rows.push(unpack(&sorted.rows[start..end], &shared.current().1));
            start = end;
        }
        assert_eq!((start, outcome.rows.len() + sorted.rejects.len()), (sorted.rows.len(), batch.records.len()));
        sorter.finish(&mut outcome.staged);
        Ok(Outcome { rejects: sorted.rejects, ..outcome })
    }

    fn sort(&self, records: &[impl AsRef<[u8]>]) -> Outcome {
        self.sort_batch(&SharedColumns::new(&self.definition.columns), &batch_of(records)).unwrap()
    }
}

fn dates(zone: &str, times: &[&str]) -> Vec<String> {
    let mut table = Table::new("ts timestamp", "dt=date");
    table.definition.partitioning.zone = zone.parse().unwrap();
    table.sort(&Vec::from_iter(times.iter().map(|time| json!({"ts": time}).to_string()))).partitions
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
    let mut table = Table::new("id int, ts timestamp", "dt=date");
    let outcome = table.sort(&SOME_WITHOUT_TIME);
    assert_eq!(outcome.partitions, ["dt=1970-01-01", "dt=1970-01-01", "dt=2024-03-10", "dt=1970-01-01"]);
    assert_eq!(outcome.rows[2..], [json!({"id": 3, "ts": "2024-03-10 00:00:00"}), json!({"id": 4})]);
    assert_eq!(outcome.staged.tally.defaulted.rows, 3);
    assert_eq!(outcome.staged.tally.defaulted.first.unwrap(), "events line 1: the time field `ts` is absent or null");

    table.definition.partitioning.time_format = Some("millis".into());
    let outcome = table.sort(&SOME_WITHOUT_TIME);
    assert_eq!((&*outcome.partitions[2], outcome.staged.tally.defaulted.rows), ("dt=1970-01-01", 4));
}

#[test]
fn rows_with_no_readable_time_can_be_rejected_or_take_kafkas() {
    let mut table = Table::new("id int", "dt=date");
    table.options.on_missing_time = OnMissingTime::Reject;
    let outcome = table.sort(&SOME_WITHOUT_TIME);
    assert_eq!((outcome.rows, outcome.staged.tally.defaulted.rows), (vec![json!({"id": 3})], 0));
    assert_eq!(outcome.rejects[2], (3, r#"the time field `ts` has "soon", which is not a readable time"#.into()));

    table.options.on_missing_time = OnMissingTime::Kafka;
    let mut batch = batch_of(&SOME_WITHOUT_TIME[1..3]);
    batch.records.iter_mut().for_each(|record| record.timestamp = Some(1_389_395_182_842));
    let outcome = table.sort_batch(&SharedColumns::new(&table.definition.columns), &batch).unwrap();
    assert_eq!(outcome.partitions, ["dt=2014-01-10", "dt=2024-03-10"]);
    assert_eq!(outcome.staged.tally.defaulted.rows, 1);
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
            assert_eq!(Table::new(columns, "k=field(a.b)").sort(&[record]).partitions, [expected], "{record}");
        }
    }
}

#[test]
fn partition_values_are_escaped_and_empty_ones_take_hives_default() {
    let table = Table::evolving("id int", "k=field(k)");
    let values = [json!("a/b"), json!("10:30"), json!("50%"), json!("k=v"), json!("x y"), json!("\n"), json!(7)];
    let outcome = table.sort(&values.map(|value| json!({"k": value}).to_string()));
    assert_eq!(outcome.partitions, ["k=a%2Fb", "k=10%3A30", "k=50%25", "k=k%3Dv", "k=x y", "k=%0A", "k=7"]);
    assert_eq!((outcome.rows, outcome.staged.tally.ignored_fields), (vec![json!({}); 7], BTreeMap::new()));

    let outcome = table.sort(&[r#"{"k":null}"#, "{}", r#"{"k":""}"#, r#"{"k":[1]}"#]);
    assert_eq!(outcome.partitions, ["k=__HIVE_DEFAULT_PARTITION__"; 3]);
    assert_eq!(outcome.rejects, [(3, "field `k`: [1] cannot be a partition's value".into())]);
}

#[test]
fn a_reject_leaves_no_trace_and_fields_with_no_column_are_counted() {
    let outcome = Table::new("id int, s array<struct<a:int>>", "none").sort(&[
        r#"{"id":1,"Extra":1,"nothing":null}"#,
        r#"{"Extra":1,"s":[{"a":1}],"id":"x"}"#,
        r#"{"id":3,"s":[{"b":1},{"b":2}]}"#,
    ]);
    assert_eq!(outcome.rows, [json!({"id": 1}), json!({"id": 3, "s": [{}, {}]})]);
    assert_eq!(outcome.staged.tally.ignored_fields, [("Extra".into(), 1), ("s[].b".into(), 1)].into());
}

#[test]
fn new_fields_become_columns_and_each_record_counts_once() {
    let outcome = Table::evolving("id int", "dt=date").sort(&[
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
    assert_eq!((outcome.staged.tally.defaulted.rows, outcome.staged.tally.ignored_fields), (1, BTreeMap::new()));
}

#[test]
fn the_first_sorter_to_add_a_column_decides_its_type() {
    let table = Table::evolving("id int", "none");
    let shared = SharedColumns::new(&table.definition.columns);
    let encodings = SharedEncodings::new(table.definition.encoding(), &table.destination);
    let mut late = Sorter::new(&table.definition, &shared, &encodings, &table.options).unwrap();
    table.sort_batch(&shared, &batch_of(&[r#"{"v":"x"}"#])).unwrap();
    late.grow(&batch_of(&[r#"{"w":true,"v":1}"#]), &[0]).unwrap();
    assert_eq!(*shared.current().1, Column::parse_list("id int, v string, w boolean").unwrap());

    let mut sorted = SortedBatch::default();
    late.sort(&batch_of(&[r#"{"w":true,"v":1}"#]), &mut sorted).unwrap();
    assert_eq!(unpack(&sorted.rows, &shared.current().1), json!({"v": "1", "w": true}));
}

#[test]
fn columns_past_the_limit_stop_the_load_and_are_not_added() {
    let mut table = Table::evolving("id int", "none");
    table.options.limits.columns = 3;
    let shared = SharedColumns::new(&table.definition.columns);
    let error = table.sort_batch(&shared, &batch_of(&[r#"{"s":{"a":1,"b":2}}"#])).err().unwrap();
    assert!(error.message().contains("more than 3 columns") && error.message().contains("--max-columns"));
    assert_eq!(table.sort_batch(&shared, &batch_of(&[r#"{"s":{"a":1}}"#])).unwrap().rows, [json!({"s": {"a": 1}})]);
}

#[test]
fn a_time_in_the_future_does_not_count_as_progress() {
    let records = ["2024-03-10", "9000-01-01", "2024-03-11", "2024-03-09"].map(|time| json!({"ts": time}).to_string());
    let times = Table::new("id int", "dt=date").sort(&records).staged.tally.event_times[&0];
    assert_eq!((times.first, times.first_offset, times.latest), (1_710_028_800_000, 1, 1_710_115_200_000));
}

#[test]
fn kafkas_columns_and_timestamp_come_from_kafka_and_not_from_the_record() {
    let mut table = Table::new("id int", "dt=date");
    table.definition.columns.extend(kafka_columns());
    table.definition.kafka_columns = true;
    table.definition.partitioning.time_field = Partitioning::KAFKA_TIMESTAMP.into();
    let mut batch = Batch { is_kafka: true, ..batch_of(&[r#"{"id":1,"kafka_offset":99}"#]) };
    batch.records[0].timestamp = Some(1_710_028_800_123);
    let envelope = Envelope { key: Some(batch.keep(b"\xff")), headers: vec![(batch.keep(b"trace"), None)] };
    batch.envelopes.push(envelope);

    let outcome = table.sort_batch(&SharedColumns::new(&table.definition.columns), &batch).unwrap();
    let expected = json!({
        "id": 1, "kafka_topic": "events", "kafka_partition": 0, "kafka_offset": 1,
        "kafka_timestamp": "2024-03-10 00:00:00.123", "kafka_key": "base64:/w==", "kafka_headers": [{"key": "trace"}],
    });
    assert_eq!((outcome.partitions, outcome.rows), (vec!["dt=2024-03-10".into()], vec![expected]));
    assert_eq!(outcome.staged.tally.ignored_fields, [("kafka_offset".into(), 1)].into());
}
