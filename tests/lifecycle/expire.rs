//! `expire` and `restore`.

use std::fs;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::json;

use super::{files_in, follow, hidden_files, ids, load};
use crate::support::HdfsFolder;
use crate::support::fixture::{self, HiveTable, Scratch, event, reported};
use crate::support::gate::gate;
use crate::support::scene::{DAY, Scene, event_at, events};

const FALLBACK: &str = "partitiondate=1970-01-01";

#[test]
#[ignore = "needs servers"]
fn old_partitions_go_from_the_log_the_metastore_and_storage() {
    let hdfs = HdfsFolder::create();
    let scene = Scene { warehouse: hdfs.uri.clone(), ..Scene::with_metastore() }.loaded(0..1).loaded(1..2);
    let now = chrono::Utc::now().to_rfc3339();
    scene.topic.produce([event_at(2, "2014-01-11"), event_at(3, &now), r#"{"id":4}"#.into()]);
    scene.load("").run().succeeds();
    scene.command("compact").run().succeeds();
    let table = HiveTable::of(&scene);

    scene.command("expire").run().exits(2).says("--older-than");
    let plan = scene.command("expire --older-than 30d --dry-run").run().succeeds();
    assert!(plan.stdout.contains(&format!("would delete {DAY}: 1 file")), "{plan}");
    assert_eq!(ids(&table), [0, 1, 2, 3, 4]);

    let outcome = scene.command("expire --older-than 30d --grace 0s").run().succeeds().says(&format!("expiring {DAY}"));
    assert!(outcome.stdout.contains(&format!("spared {FALLBACK}")), "{outcome}");
    assert_eq!((ids(&table), table.ask("show partitions $t").len()), (vec![3, 4], 2));
    let left = hdfs.client.list_status(&hdfs.path, true).unwrap();
    assert!(!left.iter().any(|file| file.path.contains("=2014-")), "{left:#?}");
    assert_eq!(reported(scene.command("status"))["rows"], 2);
    assert_eq!(reported(scene.command("repair"))["added"], json!([]));
    assert_eq!(reported(scene.load(""))["rows"], 0, "their offsets stay loaded");
    scene.assert_verifies();

    scene.command("expire --older-than 30d --fallback").run().succeeds();
    let scene = scene.loaded(5..6);
    assert_eq!(ids(&table), [3], "a late row does not bring its partition back");
    scene.command("rejects --replay --allow-expired").run().succeeds();
    assert_eq!(ids(&table), [3, 5]);
    assert_eq!(table.parameters("partitiondate='2014-01-10'")["numRows"], "1");
    scene.assert_verifies();
}

#[test]
#[ignore = "needs servers"]
fn the_files_of_others_stay_unless_told() {
    let scene = Scene::with_metastore().loaded(0..2);
    let (table, foreign) = (HiveTable::of(&scene), scene.path(DAY).join("000000_0"));
    fs::copy(&files_in(scene.path(DAY))[0], &foreign).unwrap();
    let scene = scene.loaded(2..3);

    assert_eq!(reported(scene.command("expire --older-than 1d"))["spared"][0]["partition"], DAY);
    assert_eq!((ids(&table), files_in(scene.path(""))), (vec![0, 1], vec![foreign]));
    assert_eq!(table.ask("select count(*) from $t"), ["2"]);

    scene.command("restore").run().succeeds();
    assert_eq!(ids(&table), [0, 0, 1, 1, 2]);
    scene.command("expire --older-than 1d --foreign --grace 0s").run().succeeds();
    assert!(table.ask("show partitions $t").is_empty() && !scene.path(DAY).exists());
    scene.assert_verifies();
}

#[test]
#[ignore = "needs servers"]
fn one_that_dies_at_any_call_is_finished_by_the_next_load() {
    let scene = Scene::with_metastore();
    let table = HiveTable::of(&scene);
    for answered in 0.. {
        scene.topic.produce(events(answered..answered + 1));
        scene.load("").run().succeeds();
        scene.assert_verifies();
        assert_eq!(ids(&table), scene.ids(), "after {answered} calls");

        let calls = AtomicUsize::new(0);
        let is_step = |request: &str| request.contains("partition");
        let uri = gate(move |request| calls.fetch_add(is_step(request).into(), Relaxed) < answered as usize);
        if scene.command_through(Some(&uri), "expire --older-than 1d --grace 0s").run().status == Some(0) {
            assert!(answered > 1);
            break;
        }
    }
    assert!(table.ask("show partitions $t").is_empty() && !scene.path(DAY).exists());
}

#[test]
fn partitions_that_have_no_time_are_named_instead() {
    let scratch = Scratch::with([event(1), event(2)]);
    scratch.load("--file t.jsonl --partition-by number=field(id)");
    scratch.run("expire --table t --older-than 1d").exits(2).says("--partition");
    scratch.run("expire --table t --partition number=..").exits(2).says("may not be meant");
    scratch.run("expire --table t --partition number=1").succeeds();
    assert_eq!(scratch.ids("t"), json!({ "number=2": [2] }));
}

#[test]
#[ignore = "needs servers"]
fn files_stay_where_they_lie_for_the_grace_and_one_command_brings_them_back() {
    let (scratch, table) = (Scratch::new(), HiveTable::named(4, "restored"));
    let (flags, folder) = (table.new_flags(), scratch.table(&table.name));
    (0..2).for_each(|id| load(&scratch, &flags, &[(id, 10)]));
    load(&scratch, &flags, &[(2, 11), (3, 12)]);
    scratch.run(&format!("compact {flags}")).succeeds();
    let files = (files_in(&folder), hidden_files(&folder));

    let expired = scratch.run(&format!("expire --older-than 1d {flags}")).succeeds();
    assert_eq!(scratch.repair(&table, "")["added"], json!([]));
    table.ask("msck repair table $t");
    load(&scratch, &flags, &[]);
    assert_eq!((table.ask("show partitions $t"), (files_in(&folder), hidden_files(&folder))), (vec![], files));
    scratch.run(&format!("verify {flags}")).succeeds();

    assert_eq!(reported(scratch.command(&format!("restore --dry-run {flags}")))["restored"][0]["rows"], 2);
    scratch.run(&format!("restore --partition 2024-03-11 {flags}")).succeeds();
    assert_eq!(ids(&table), [2]);
    follow(&scratch, &expired.stdout).succeeds();
    let day = "partitiondate='2024-03-10'";
    assert_eq!(ids(&table), [0, 1, 2, 3]);
    assert_eq!([&table.parameters(day)["numRows"], &table.column(day, "id")["max"]], ["2", "1"]);
    scratch.run(&format!("verify --deep {flags}")).succeeds();

    scratch.run(&format!("expire --partition 2024-03-10 --grace 1ms {flags}")).succeeds();
    load(&scratch, &flags, &[]);
    assert_eq!((folder.join(fixture::DAY).exists(), hidden_files(&folder)), (false, vec![]));
    scratch.run(&format!("restore {flags}")).exits(1).says("the grace is over");
}

#[test]
fn with_no_metastore_files_are_set_aside() {
    let scratch = Scratch::new();
    load(&scratch, "--table t", &[(0, 10), (1, 11)]);
    scratch.run("expire --table t --older-than 1d").succeeds();
    assert_eq!((scratch.ids("t"), hidden_files(scratch.table("t")).len()), (json!({}), 2));
    scratch.run("expire --table t --partition 2024-03-11 --grace 0s").succeeds();
    assert_eq!(reported(scratch.command("status --table t"))["restorable"], json!([fixture::DAY]));

    scratch.run("restore --table t").succeeds();
    assert_eq!((scratch.ids("t"), hidden_files(scratch.table("t"))), (json!({ fixture::DAY: [0] }), vec![]));
    scratch.run("verify --deep --table t").succeeds();
}

#[test]
#[ignore = "needs servers"]
fn files_that_the_table_would_now_misread_are_not_restored() {
    let (scratch, table) = (Scratch::new(), HiveTable::named(4, "retyped"));
    load(&scratch, &table.new_flags(), &[(0, 10)]);
    scratch.run(&format!("expire --older-than 1d {}", table.flags())).succeeds();
    table.ask("alter table $t change id id string");
    let outcome = scratch.run(&format!("restore {}", table.flags())).exits(1);
    assert!(outcome.stdout.contains("its column id is bigint"), "{outcome}");
    assert_eq!((ids(&table), files_in(scratch.table(&table.name)).len()), (vec![], 1));
}
