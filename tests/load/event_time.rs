//! Which partition a record's time puts it in.

use serde_json::{Value, json};

use crate::fixture::{Scratch, from_topic};
use crate::support::{Record, Topic};

const BY_DATE: &str = "--file t.jsonl --time-field ts --partition-by dt=date";

fn at(times: Value) -> Scratch {
    Scratch::with(times.as_array().unwrap().iter().zip(1..).map(|(time, id)| json!({ "id": id, "ts": time })))
}

#[test]
fn offsets_count_in_either_spelling_and_the_hosts_zone_does_not() {
    let scratch = at(json!(["2024-03-09T22:30:00.250-0300", "2024-03-09T22:30:00.250-03:00", "2024-03-10 01:00"]));
    scratch.command(&format!("load {BY_DATE}")).env("TZ", "Asia/Tokyo").run().succeeds();
    assert_eq!(scratch.ids("t"), json!({ "dt=2024-03-10": [1, 2, 3] }));
}

#[test]
fn the_last_nanosecond_of_a_day_is_not_rounded_up() {
    let scratch = at(json!(["2024-03-09T23:59:59.999999999Z", "2024-03-09T23:59:59Z", "2024-03-10T00:00:00.5Z"]));
    scratch.load(&format!("{BY_DATE} --format json"));
    assert_eq!(scratch.ids("t"), json!({ "dt=2024-03-09": [1, 2], "dt=2024-03-10": [3] }));
    assert_eq!(scratch.rows("t")[0]["ts"], "2024-03-09 23:59:59.999999999");
}

#[test]
fn a_missing_time_goes_to_1970_counted_and_warned_of() {
    let scratch = Scratch::with([r#"{"id":1}"#, r#"{"id":2,"ts":null}"#, r#"{"id":3,"ts":1710028800}"#]);
    let outcome = scratch.run(&format!("load {BY_DATE} --json")).succeeds().says("2 rows had no readable time");
    assert_eq!(outcome.report()["tables"][0]["defaulted_time"], 2);
    assert_eq!(scratch.ids("t"), json!({ "dt=1970-01-01": [1, 2], "dt=2024-03-10": [3] }));
    scratch.load(&format!("{BY_DATE} --table west --timezone America/Lima"));
    assert_eq!(scratch.ids("west"), json!({ "dt=1970-01-01": [1, 2], "dt=2024-03-09": [3] }));
}

#[test]
fn seconds_read_as_milliseconds_are_flagged() {
    let scratch = at(json!([1_710_028_800_000_i64, 1_710_028_800]));
    assert_eq!(scratch.load(&format!("{BY_DATE} --time-format millis"))["defaulted_time"], 1);
    assert_eq!(scratch.ids("t"), json!({ "dt=1970-01-01": [2], "dt=2024-03-10": [1] }));
}

#[test]
fn a_missing_time_can_be_rejected_or_taken_from_the_clock() {
    let scratch = at(json!(["2024-03-10", null]));
    assert_eq!(scratch.load(&format!("{BY_DATE} --on-missing-time reject"))["rejected"], 1);
    assert_eq!(scratch.ids("t"), json!({ "dt=2024-03-10": [1] }));
    let today = || json!({ "dt=2024-03-10": [1], format!("dt={}", chrono::Utc::now().date_naive()): [2] });
    let before = today();
    scratch.load(&format!("{BY_DATE} --table clock --on-missing-time now"));
    assert!([before, today()].contains(&scratch.ids("clock")), "{}", scratch.ids("clock"));
}

#[test]
fn kafkas_timestamp_serves_as_the_fallback_or_as_the_time() {
    let (scratch, topic) = (Scratch::new(), Topic::create("stamped", 1));
    let sent = chrono::Utc::now() - chrono::TimeDelta::days(2);
    let stamped = |value| Record::from(value).timestamp(sent.timestamp_millis());
    topic.produce([r#"{"id":1,"ts":"2024-03-10"}"#, r#"{"id":2}"#].map(stamped));
    let (flags, day) = (from_topic(&topic) + " --partition-by dt=date", format!("dt={}", sent.date_naive()));
    scratch.load(&format!("{flags} --table fallback --time-field ts --on-missing-time kafka"));
    assert_eq!(scratch.ids("fallback"), json!({ "dt=2024-03-10": [1], &day: [2] }));
    scratch.load(&format!("{flags} --table always --time-field kafka:timestamp"));
    assert_eq!(scratch.ids("always"), json!({ day: [1, 2] }));
}

#[test]
fn a_day_without_a_midnight_starts_at_its_first_hour() {
    let scratch = at(json!(["2018-11-04T02:59:59Z", "2018-11-04T03:00:00Z"]));
    scratch.load(&format!("{BY_DATE} --timezone America/Sao_Paulo"));
    assert_eq!(scratch.ids("t"), json!({ "dt=2018-11-03": [1], "dt=2018-11-04": [2] }));
}

#[test]
fn the_date_can_be_taken_as_written() {
    let scratch = at(json!(["2024-03-09T22:30:00-03:00", "2024-03-10T01:00:00+09:00"]));
    scratch.load(&format!("{BY_DATE} --timezone as-written"));
    assert_eq!(scratch.ids("t"), json!({ "dt=2024-03-09": [1], "dt=2024-03-10": [2] }));
}

#[test]
fn keys_come_from_the_time_and_from_fields_which_are_then_no_columns() {
    let scratch = Scratch::with([json!({ "id": 1, "ts": "10/03/2024_07:05", "site": "a", "hive": { "no": 4 } })]);
    let keys = "m=time(%Y-%m),h=hour,site=field(site),no=field(hive.no)";
    scratch.load(&format!("--file t.jsonl --time-field ts --time-format %d/%m/%Y_%H:%M --partition-by {keys}"));
    assert_eq!(scratch.ids("t"), json!({ "m=2024-03/h=07/site=a/no=4": [1] }));
    assert_eq!(scratch.rows("t"), [json!({ "id": 1, "ts": "2024-03-10 07:05:00", "hive": { "no": 4 } })]);
}

#[test]
fn a_field_that_loses_its_column_to_a_key_is_warned_of() {
    let scratch = Scratch::with([json!({ "id": 1, "Day": "2024-03-10T08:00:00Z", "site": "a" })]);
    let load = scratch.run("load --file t.jsonl --time-field Day --partition-by day=date,site=field(site)");
    let load = load.succeeds().says("`Day` is not stored");
    assert!(!load.stderr.contains("`site`"), "{load}");
}

#[test]
fn a_time_field_that_no_record_has_is_refused_with_the_likely_ones() {
    let scratch = at(json!(["2024-03-10T08:00:00Z"]));
    scratch.run("load --file t.jsonl").exits(2).says("`EventDate`").says("--time-field 'ts'");
    assert!(!scratch.table("t").exists());
}

#[test]
fn a_table_remembers_its_settings_and_refuses_others() {
    let scratch = at(json!(["2024-03-10T20:00:00Z"]));
    scratch.load(&format!("{BY_DATE} --timezone Asia/Tokyo"));
    scratch.write_lines("more.jsonl", [json!({ "id": 2, "ts": "2024-03-10T21:00:00Z", "other": "2020-01-01" })]);
    for flag in ["--timezone UTC", "--time-field other", "--partition-by dt=hour", "--partition-by none"] {
        scratch
            .run(&format!("load --file more.jsonl --table t {flag}"))
            .exits(2)
            .says(flag)
            .says("repair --repartition");
    }
    assert_eq!(scratch.load("--file more.jsonl --table t")["rows"], 1);
    assert_eq!(scratch.ids("t"), json!({ "dt=2024-03-11": [1, 2] }));
}
