//! Which partition a record's time puts it in.

use serde_json::{Value, json};

use crate::support::fixture::{Scratch, assert_each_has, from_topic, reported};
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
#[ignore = "needs servers"]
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
fn a_time_field_that_no_record_has_is_refused_with_the_likely_ones() {
    let scratch = at(json!(["2024-03-10T08:00:00Z"]));
    scratch.run("load --file t.jsonl").exits(2).says("`EventDate`").says("--time-field ts");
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

#[test]
fn a_number_that_is_likelier_no_epoch_is_not_guessed() {
    for (number, format) in [
        (json!(2_024_031_008), "%Y%m%d%H"),
        (json!(638_456_544_000_000_000i64), "ticks"),
        (json!(731_750_400), "cocoa"),
    ] {
        let scratch = at(json!([number]));
        scratch.run(&format!("load {BY_DATE}")).exits(2).says(&format!("--time-format {format}"));
        scratch.load(&format!("{BY_DATE} --time-format {format}"));
        assert_eq!(scratch.ids("t"), json!({ "dt=2024-03-10": [1] }));
    }
    let scratch = at(json!([1_710_028_800, 1_710_028_800, 2_024_031_008]));
    scratch.run(&format!("load {BY_DATE}")).succeeds().says("--time-format %Y%m%d%H");
    assert_eq!(scratch.ids("t"), json!({ "dt=1970-01-01": [3], "dt=2024-03-10": [1, 2] }));
}

#[test]
fn jacksons_arrays_are_times() {
    let scratch = at(json!([[2024, 3, 10, 8, 15, 30], [2024, 3, 11]]));
    scratch.load(&format!("{BY_DATE} --format json"));
    assert_eq!(scratch.ids("t"), json!({ "dt=2024-03-10": [1], "dt=2024-03-11": [2] }));
    assert_eq!(scratch.rows("t")[0]["ts"], "2024-03-10 08:15:30");
}

#[test]
fn typed_dates_load_where_only_one_reading_fits_and_the_table_remembers_it() {
    let days = json!({ "partitiondate=2024-03-14": [1], "partitiondate=2024-04-03": [2] });
    for [first, second] in [
        ["14 Mar 2024", "3 Apr 2024"],
        ["14.03.2024", "03.04.2024"],
        ["14/03/2024", "03/04/2024"],
        ["2024-03-14", "3 April 2024"],
    ] {
        let scratch = Scratch::new();
        scratch.write_lines("t.csv", ["id,Event Date".into(), format!("1,{first}")]);
        scratch.write_lines("u.csv", ["id,Event Date".into(), format!("2,{second}")]);
        scratch.load("--file t.csv");
        scratch.load("--file u.csv --table t --time-field EventDate");
        assert_eq!(scratch.ids("t"), days, "{first}");
    }
}

#[test]
fn a_day_that_could_be_the_month_is_refused_and_so_is_a_file_that_turns_the_order_round() {
    let scratch = at(json!(["03/04/2024"]));
    scratch.run(&format!("load {BY_DATE}")).exits(2).says("--time-format %d/%m/%Y or --time-format %m/%d/%Y");
    scratch.load(&format!("{BY_DATE} --time-format %d/%m/%Y"));
    scratch
        .write_lines("u.jsonl", ["03/04/2024", "03/14/2024", "03/15/2024"].map(|time| json!({ "id": 2, "ts": time })));
    scratch.run("load --file u.jsonl --table t").exits(1).says("--time-format %m/%d/%Y");
    assert_eq!(scratch.ids("t"), json!({ "dt=2024-04-03": [1] }));
}

#[test]
fn a_time_in_the_future_is_counted_and_a_window_rejects_it() {
    let scratch = at(json!(["2024-03-10", "2099-01-01", "1999-01-01"]));
    let load = scratch.run(&format!("load {BY_DATE} --json")).succeeds().says("1 row had a time in the future");
    assert_eq!(load.report()["tables"][0]["future_time"], 1);
    scratch.load(&format!("{BY_DATE} --table w --valid-times 2020-01-01..+1d"));
    assert_eq!(scratch.ids("w"), json!({ "dt=2024-03-10": [1] }));
    assert_each_has(&scratch.reasons("--table w"), &["--valid-times: 2099", "--valid-times: 1999"]);
}

#[test]
fn an_expired_day_comes_back_only_when_asked() {
    let record = |id, day, site| json!({ "id": id, "ts": day, "site": site });
    let scratch = Scratch::with([record(1, "2020-01-01", "a"), record(2, "2024-03-10", "a")]);
    scratch.load(&format!("{BY_DATE},site=field(site)"));
    scratch.run("expire --table t --partition dt=2020-01-01").succeeds();
    scratch.write_lines(
        "u.jsonl",
        [record(3, "2020-01-01", "a"), record(4, "2020-01-01", "b"), record(5, "2024-03-10", "b")],
    );
    scratch.run("load --file u.jsonl --table t").succeeds().says("2 rejects").says("has expired");
    assert_eq!(scratch.ids("t"), json!({ "dt=2024-03-10/site=a": [2], "dt=2024-03-10/site=b": [5] }));
    assert_eq!(reported(scratch.command("rejects --replay --allow-expired --table t"))["rows"], 2);
}
