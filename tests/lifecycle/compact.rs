//! `compact` and `load --compact`.

use std::fs;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc::channel;

use rustix::process::Signal;
use serde_json::json;

use super::{files_in, ids};
use crate::support::fixture::{self, HiveTable, Scratch, event, reported};
use crate::support::gate::gate;
use crate::support::scene::{DAY, Scene, await_line, event_at, events, ids_in, terminate};
use crate::support::{HdfsFolder, data_files, eventually};

const IN_HIVE: &str = "partitiondate='2014-01-10'";
const REWRITTEN: &str = ".beekeep/data";

/// Loads each event as a file of its own.
fn load_singly(scene: &Scene, ids: Range<i64>) {
    scene.topic.produce(events(ids.clone()));
    ids.for_each(|_| _ = scene.load("--limit 1").run().succeeds());
}

#[test]
#[ignore = "needs servers"]
fn small_files_become_one_with_true_statistics_and_can_still_be_rebuilt() {
    let scene = Scene::with_metastore();
    load_singly(&scene, 0..5);
    scene.topic.produce([event_at(5, "2014-01-11")]);
    scene.load("").run().succeeds();
    let (table, before) = (HiveTable::of(&scene), files_in(scene.path("")));

    assert_eq!(reported(scene.command("compact --dry-run"))["compacted"][0]["merged"], 5);
    assert!(!scene.path(REWRITTEN).exists());

    let compacted = &reported(scene.command("compact"))["compacted"];
    assert_eq!(json!([compacted[0]["partition"], compacted[0]["files"], compacted[1]]), json!([DAY, 1, null]));
    assert_eq!(files_in(scene.path("")), before, "a query may still read them");
    assert_eq!(ids(&table), Vec::from_iter(0..6));
    let (parameters, merged) = (table.parameters(IN_HIVE), files_in(scene.path(REWRITTEN)).remove(0));
    assert_eq!([&parameters["numRows"], &parameters["numFiles"]], ["5", "1"]);
    assert_eq!(parameters["totalSize"], merged.metadata().unwrap().len().to_string());
    assert_eq!(table.column(IN_HIVE, "id")["distinct_count"], "5");
    assert!(scene.command("compact").run().succeeds().stdout.contains("nothing to merge"));
    scene.assert_verifies();

    fs::remove_file(merged).unwrap();
    scene.command(&format!("repair --rebuild {DAY} --grace 0s")).run().succeeds();
    assert_eq!(ids(&table), Vec::from_iter(0..6));
    scene.assert_verifies();
}

#[test]
fn files_grow_to_the_size_asked_for_and_large_ones_stay_as_they_are() {
    let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(1));
    let mut load = |ids: Range<i64>| {
        let noise = |id| json!({ "id": id, "noise": String::from_iter((0..1000).map(|_| random.alphanumeric())) });
        let lines = String::from_iter(ids.map(noise).map(|row| format!("{row}\n")));
        scratch.command("load --file - --table t --partition-by none").stdin(lines).run().succeeds();
    };
    load(0..800);
    let large = data_files(scratch.table("t")).remove(0);
    (8..40).for_each(|hundreds| load(hundreds * 100..hundreds * 100 + 100));

    scratch.run("compact --table t").exits(2).says("add --in-place");
    scratch.run("compact --table t --in-place --file-size 1MiB").succeeds();
    let files = data_files(scratch.table("t"));
    assert!(files.contains(&large) && (4..=6).contains(&files.len()), "{files:#?}");
    assert!(files.iter().all(|file| file.bytes.len() < 3 << 19), "{files:#?}");
    assert_eq!(scratch.ids("t")[""], json!(Vec::from_iter(0..4000)));
    scratch.run("verify --table t --deep").succeeds();
}

#[test]
#[ignore = "needs servers"]
fn hive_reads_the_same_values_afterwards_in_every_format() {
    for format in ["parquet", "json", "avro", "orc", "text"] {
        let (scratch, table) = (Scratch::new(), HiveTable::named(4, "compacted"));
        let load = || scratch.command(&format!("load --file - --format {format} {}", table.new_flags()));
        for row in [json!({ "name": "Åsa ☃", "price": -1.25 }), json!({ "name": "" }), json!({ "late": true })] {
            let mut row = row;
            row["EventDate"] = json!("2024-03-10T08:00:00.123Z");
            load().stdin(row.to_string()).run().succeeds();
        }
        let before = table.ask("select * from $t");
        assert_eq!(before.len(), 3);
        scratch.run(&format!("compact --grace 0s {}", table.flags())).succeeds();
        assert_eq!(files_in(scratch.table(&table.name)).len(), 1, "{format}");
        assert_eq!(table.ask("select * from $t"), before, "{format}");
        scratch.run(&format!("verify --deep {}", table.flags())).succeeds();
    }
}

#[test]
#[ignore = "needs servers"]
fn the_files_of_others_are_merged_only_when_asked() {
    let scratch = Scratch::new();
    let shape =
        "(id bigint, seen timestamp, tags array<string>) partitioned by (partitiondate string) stored as parquet";
    let table = HiveTable::create(4, &scratch, shape);
    for id in 0..2 {
        let row = format!("{id}, timestamp '2024-03-10 08:00:00.5', array('a', 'b')");
        table.ask(&format!("insert into $t partition (partitiondate='2024-03-10') select {row}"));
    }
    let (before, compact) = (table.ask("select * from $t"), format!("compact --grace 0s {}", table.flags()));
    scratch.run(&compact).exits(2).says("--foreign");

    assert_eq!(reported(scratch.command(&format!("{compact} --foreign --dry-run")))["adopted"], 2);
    assert!(!scratch.table(&table.name).join(".beekeep").exists());
    assert_eq!(reported(scratch.command(&format!("{compact} --foreign")))["compacted"][0]["merged"], 2);
    assert_eq!(table.ask("select * from $t"), before);
    assert_eq!(files_in(scratch.table(&table.name)).len(), 1, "the originals go");
    let parameters = table.parameters("partitiondate='2024-03-10'");
    assert_eq!([&parameters["numRows"], &parameters["numFiles"]], ["2", "1"]);

    table.ask("insert into $t partition (partitiondate='2024-03-10') select 2, null, array('c')");
    assert!(scratch.run(&compact).succeeds().stdout.contains("nothing to merge"));
    scratch.run(&format!("{compact} --foreign")).succeeds();
    assert_eq!(ids(&table), [0, 1, 2]);
    scratch.run(&format!("verify --deep {}", table.flags())).succeeds();
}

#[test]
#[ignore = "needs servers"]
fn a_file_with_fields_that_the_table_lacks_is_left() {
    let json = "row format serde 'org.apache.hadoop.hive.serde2.JsonSerDe'";
    for (storage, cause) in [("stored as parquet", "`extra`"), (json, "`extra`"), ("stored as textfile", "more fields")]
    {
        let scratch = Scratch::new();
        let shape = |columns| format!("({columns}) partitioned by (dt string) {storage}");
        let wide = HiveTable::create(4, &scratch, &shape("id int, extra string"));
        wide.ask("insert into $t partition (dt='1') select 0, 'kept'");
        let folder = scratch.table(&wide.name).join("dt=1");
        fs::copy(&files_in(&folder)[0], folder.join("000001_0")).unwrap();
        let narrow = HiveTable::create(4, &scratch, &shape("id int"));
        narrow.ask(&format!("alter table $t add partition (dt='1') location 'file:{}'", folder.display()));

        let outcome = scratch.run(&format!("compact --foreign --grace 0s {}", narrow.flags())).exits(1);
        assert!(outcome.stdout.contains(cause), "{outcome}");
        assert_eq!(wide.ask("select extra from $t"), ["kept", "kept"], "{storage}");
    }
}

#[test]
#[ignore = "needs servers"]
fn a_partition_that_shares_its_folder_keeps_its_rows() {
    let scene = Scene::with_metastore().loaded(0..1).loaded(1..2);
    let (table, folder) = (HiveTable::of(&scene), scene.path(DAY));
    table.ask(&format!("alter table $t add partition (partitiondate='latest') location 'file:{}'", folder.display()));
    let spared = &reported(scene.command("expire --older-than 1d"))["spared"];
    assert!(spared[0]["reason"].as_str().unwrap().contains("same folder"), "{spared}");
    assert_eq!(reported(scene.command("compact --grace 0s"))["compacted"][0]["merged"], 2);
    assert_eq!(ids(&table), [0, 0, 1, 1]);
}

#[test]
#[ignore = "needs servers"]
fn merged_rows_of_others_are_not_placed_anew() {
    let scene = Scene::with_metastore().loaded(0..1);
    for name in ["000000_0", "000001_0"] {
        fs::copy(files_in(scene.path(DAY)).last().unwrap(), scene.path(DAY).join(name)).unwrap();
    }
    scene.command("compact --foreign --grace 0s").run().succeeds();
    scene.command("repair --repartition --timezone Asia/Tokyo").run().exits(1).says("merged rows of others");
}

#[test]
fn a_damaged_file_is_named_and_never_merged() {
    let scratch = Scratch::new();
    (0..4).for_each(|id| _ = scratch.command("load --file - --table t").stdin(event(id)).run().succeeds());
    let damaged = files_in(scratch.table("t").join(fixture::DAY)).remove(1);
    let whole = fs::read(&damaged).unwrap();
    fs::write(&damaged, Vec::from_iter(whole.iter().map(|byte| byte ^ 1))).unwrap();

    let outcome = scratch.run("compact --table t --in-place").exits(1);
    assert!(outcome.stdout.contains("has changed since it was committed"), "{outcome}");
    fs::write(&damaged, whole).unwrap();
    assert_eq!(scratch.ids("t")[fixture::DAY], json!([0, 1, 2, 3]));
    scratch.run("compact --table t --in-place").succeeds();
    assert_eq!((files_in(scratch.table("t")).len(), &scratch.ids("t")[fixture::DAY]), (1, &json!([0, 1, 2, 3])));
}

#[test]
#[ignore = "needs servers"]
fn beside_a_running_load_every_query_sees_each_row_once() {
    let hdfs = HdfsFolder::create();
    let scene = Scene { warehouse: hdfs.uri.clone(), ..Scene::with_metastore() }.loaded(0..5).loaded(5..10);
    let (table, is_done, sent) = (HiveTable::of(&scene), AtomicBool::new(false), AtomicUsize::new(10));
    let follower = scene.follow("");
    std::thread::scope(|scope| {
        let queries = scope.spawn(|| {
            let mut least = 10;
            while !is_done.load(Relaxed) {
                let next = sent.fetch_add(3, Relaxed) as i64;
                scene.topic.produce(events(next..next + 3));
                let seen = ids(&table);
                assert!(seen.len() >= least && seen == Vec::from_iter(0..seen.len() as i64), "{seen:?}");
                least = seen.len();
            }
        });
        let (mut merges, mut failure) = (0, None);
        while merges < 4 && failure.is_none() && !queries.is_finished() {
            let outcome = scene.command("compact").run();
            merges += usize::from(outcome.stdout.contains(" into 1"));
            failure = Some(outcome).filter(|outcome| outcome.status != Some(0));
        }
        is_done.store(true, Relaxed);
        assert!(failure.is_none(), "{failure:?}");
    });
    let all = Vec::from_iter(0..sent.into_inner() as i64);
    eventually("all rows", || ids(&table) == all);
    terminate(follower);
    assert_eq!(table.parameters(IN_HIVE)["numRows"], all.len().to_string());
    scene.assert_verifies();
}

#[test]
#[ignore = "needs servers"]
fn a_load_compacts_each_partition_as_it_completes() {
    let scene = Scene::with_metastore();
    let now = chrono::Utc::now().to_rfc3339();
    load_singly(&scene, 0..3);
    let (table, mut follower) = (HiveTable::of(&scene), scene.follow("--compact --lateness 2d --grace 0s"));
    for id in 3..6 {
        scene.topic.produce([event_at(id, &now)]);
        // With no grace, a query could lose its files to the compaction.
        let today = scene.path(&DAY.replace("2014-01-10", &now[..10]));
        eventually("the row", || today.exists() && ids_in(&today).contains(&id));
    }
    await_line(&mut follower, &format!("compacted {DAY}"));
    terminate(follower);

    assert_eq!(ids(&table), Vec::from_iter(0..6));
    assert_eq!(table.parameters(IN_HIVE)["numFiles"], "1");
    assert_eq!(files_in(scene.path("")).len(), 1 + 3, "today is not complete");
    assert!(scene.path(DAY).join("_SUCCESS").exists());

    scene.topic.produce(events(6..7));
    assert_eq!(reported(scene.load("--compact"))["compacted"], json!([DAY]));
    assert_eq!(ids(&table), Vec::from_iter(0..7));
    scene.assert_verifies();
}

/// The simulation also kills it at each step on storage.
#[test]
#[ignore = "needs servers"]
fn killed_at_each_call_while_a_load_adds_a_file_it_leaves_each_row_once() {
    let scene = Scene::with_metastore();
    load_singly(&scene, 0..20);
    let (table, listing, mut rows) = (HiveTable::of(&scene), data_files(scene.path(DAY)), 20);
    for answered in 0.. {
        let (calls, (reached, at_call)) = (AtomicUsize::new(0), channel());
        let uri = gate(move |_| {
            if calls.fetch_add(1, Relaxed) == answered {
                reached.send(()).unwrap();
                loop {
                    std::thread::park();
                }
            }
            true
        });
        let mut compaction = scene.command_through(Some(&format!("{uri}?timeout=2m")), "compact").spawn();
        eventually("the call", || at_call.try_recv().is_ok() || compaction.has_ended());
        assert_eq!(ids(&table), Vec::from_iter(0..rows), "at call {answered}");
        load_singly(&scene, rows..rows + 1);
        rows += 1;
        compaction.signal(Signal::KILL);
        let has_finished = compaction.wait().status == Some(0);

        let there = data_files(scene.path(DAY));
        assert!(listing.iter().all(|file| there.contains(file)), "a reader may hold the old listing");
        scene.assert_verifies();
        if has_finished {
            assert!(answered > 4);
            break;
        }
    }
    scene.command("compact --grace 0s").run().succeeds();
    assert_eq!(ids(&table), Vec::from_iter(0..rows));
    let parameters = table.parameters(IN_HIVE);
    assert_eq!([&parameters["numRows"], &parameters["numFiles"]], [&rows.to_string(), "1"]);
}
