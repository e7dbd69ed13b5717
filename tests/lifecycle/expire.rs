//! `expire`.

use std::fs;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::json;

use crate::support::HdfsFolder;
use crate::support::fixture::{HiveTable, Scratch, event, reported};
use crate::support::gate::gate;
use crate::support::scene::{DAY, Scene, event_at, events};
use crate::{files_in, ids};

const FALLBACK: &str = "partitiondate=1970-01-01";

#[test]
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

    let outcome = scene.command("expire --older-than 30d").run().succeeds().says(&format!("deleting {DAY}"));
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
    assert_eq!(ids(&table), [3, 5], "a late row starts its partition anew");
    assert_eq!(table.parameters("partitiondate='2014-01-10'")["numRows"], "1");
    scene.assert_verifies();
}

#[test]
fn the_files_of_others_stay_unless_told() {
    let scene = Scene::with_metastore().loaded(0..2);
    let (table, foreign) = (HiveTable::of(&scene), scene.path(DAY).join("000000_0"));
    fs::copy(&files_in(scene.path(DAY))[0], &foreign).unwrap();
    let scene = scene.loaded(2..3);

    assert_eq!(reported(scene.command("expire --older-than 1d"))["spared"][0]["partition"], DAY);
    assert_eq!((ids(&table), files_in(scene.path(""))), (vec![0, 1], vec![foreign]));
    assert_eq!(table.ask("select count(*) from $t"), ["2"]);

    scene.command("expire --older-than 1d --foreign").run().succeeds();
    assert!(table.ask("show partitions $t").is_empty() && !scene.path(DAY).exists());
    scene.assert_verifies();
}

#[test]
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
        if scene.command_through(Some(&uri), "expire --older-than 1d").run().status == Some(0) {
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
