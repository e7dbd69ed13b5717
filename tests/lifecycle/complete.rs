//! A period stops being complete when its rows are taken away, or may lie elsewhere.

use std::fs;

use serde_json::{Value, json};

use super::{files_in, follow, lines, load};
use crate::support::Outcome;
use crate::support::fixture::{DAY, HiveTable, Scratch, reported};

fn wait(scratch: &Scratch, flags: &str) -> Outcome {
    scratch.run(&format!("wait --partition 2024-03-10 --timeout 0s {flags}"))
}

fn day_in_status(scratch: &Scratch, flags: &str) -> Value {
    let status = reported(scratch.command(&format!("status {flags}")));
    status["partitions"].as_array().unwrap().iter().find(|it| it["name"] == DAY).unwrap().clone()
}

#[test]
#[ignore = "needs servers"]
fn a_dropped_partition_is_not_complete_until_it_is_back() {
    let (scratch, table) = (Scratch::new(), HiveTable::named(4, "dropped"));
    let (flags, marker) = (table.new_flags(), scratch.table(&table.name).join(DAY).join("_SUCCESS"));
    load(&scratch, &flags, &[(0, 10), (1, 12)]);
    for notices in ["load --file -", "wait --partition 2024-03-10 --timeout 0s"] {
        wait(&scratch, &flags).succeeds();
        assert!(marker.exists());
        table.ask("alter table $t drop partition (partitiondate='2024-03-10')");
        let day = day_in_status(&scratch, &flags);
        assert_eq!(json!([day["complete"], day["dropped"]]), json!([false, true]));
        scratch.run(&format!("{notices} {flags}"));
        assert!(!marker.exists(), "{notices}");
        scratch.paste(&wait(&scratch, &flags).exits(75).says("was dropped")).succeeds();
    }
    scratch.run(&format!("expire --partition 2024-03-10 {flags}")).succeeds();
    assert!(!marker.exists());
    scratch.paste(&wait(&scratch, &flags).exits(75).says("was expired")).succeeds();
    assert!(marker.exists());
    wait(&scratch, &flags).succeeds();

    fs::remove_file(&files_in(marker.with_file_name(""))[0]).unwrap();
    wait(&scratch, &flags).exits(75).says("has lost files");
}

#[test]
fn after_a_reset_no_period_is_complete() {
    for is_damaged in [false, true] {
        let scratch = Scratch::new();
        let marker = scratch.table("t").join(DAY).join("_SUCCESS");
        load(&scratch, "--table t", &[(0, 10), (1, 12)]);
        assert!(marker.exists());
        if is_damaged {
            fs::write(scratch.table("t").join(".beekeep/log/00000000000000000002.entry"), "").unwrap();
        }
        scratch.run("reset --table t").succeeds();
        assert!(!marker.exists());
        wait(&scratch, "--table t").exits(75);
        load(&scratch, "--table t --start earliest", &[(2, 14)]);
        scratch.paste(&wait(&scratch, "--table t").exits(75).says("from before the reset")).succeeds();
        wait(&scratch, "--table t").succeeds();
    }
}

fn with_odd_times(dated: i64, odd: i64) -> String {
    let odd = (dated..dated + odd).map(|id| format!("{}\n", json!({ "id": id, "EventDate": "Tag:10:03:2024" })));
    lines(&Vec::from_iter((0..dated).map(|id| (id, 10)))) + &String::from_iter(odd)
}

#[test]
fn a_day_is_not_complete_while_many_rows_that_may_be_its_own_have_no_time() {
    let scratch = Scratch::new();
    let (marker, metrics) = (scratch.table("t").join(DAY).join("_SUCCESS"), "--table t --metrics-file t.prom");
    let gauge = || {
        let text = fs::read_to_string(scratch.path("t.prom")).unwrap();
        text.lines()
            .find(|line| line.starts_with("beekeep_undated_rows"))
            .unwrap()
            .rsplit(' ')
            .next()
            .unwrap()
            .to_owned()
    };
    load(&scratch, "--table t", &[(2000, 8), (2001, 12)]);
    let add = |dated, odd| scratch.command(&format!("load --file - {metrics}")).stdin(with_odd_times(dated, odd)).run();
    add(400, 1).succeeds();
    assert!(wait(&scratch, "--table t").succeeds().stdout.contains("complete, but for up to 1 row with no readable"));
    assert!(marker.exists());

    add(400, 299).succeeds();
    let refused = wait(&scratch, "--table t").exits(75).says("up to 300 rows with no readable time");
    assert_eq!(reported(scratch.command("wait --table t --partition 2024-03-10 --allow-undated"))["undated_rows"], 300);
    let day = day_in_status(&scratch, "--table t");
    assert_eq!((json!([day["complete"], day["undated_rows"]]), marker.exists()), (json!([false, 300]), false));
    assert!(scratch.run("status --table t").succeeds().stdout.contains("may lack 300 undated rows"));
    assert_eq!(gauge(), "300");
    scratch.run("wait --table t --partition 2024-03-08 --timeout 0s").succeeds();

    follow(&scratch, &refused.stderr.replace("PATTERN", "Tag:%d:%m:%Y")).succeeds();
    load(&scratch, metrics, &[]);
    assert_eq!(wait(&scratch, "--table t").succeeds().stdout, "default.t: 2024-03-10 is complete\n");
    assert_eq!((gauge(), marker.exists()), ("0".into(), true));
}
