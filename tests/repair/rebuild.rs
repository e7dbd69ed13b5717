//! `repair --rebuild`.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Barrier};

use serde_json::json;

use super::any_table::parquet;
use super::remedy;
use crate::support::fixture::{HiveTable, reported};
use crate::support::gate::gate;
use crate::support::scene::{DAY, Scene, event_at, events, paths_in, terminate};
use crate::support::{HdfsFolder, Record, data_files, eventually};

const IN_HIVE: &str = "partitiondate='2014-01-10'";

pub fn ids(table: &HiveTable) -> Vec<i64> {
    let mut ids: Vec<_> = table.ask("select id from $t").iter().map(|id| id.parse().unwrap()).collect();
    ids.sort_unstable();
    ids
}

fn files_in(scene: &Scene, folder: &str) -> Vec<PathBuf> {
    data_files(scene.path(folder))
        .iter()
        .map(|file| scene.path(folder).join(&file.partition).join(&file.name))
        .collect()
}

fn rebuild(scene: &Scene, flags: &str) -> super::Beekeep {
    scene.command(&format!("repair --rebuild {DAY} {flags}"))
}

#[test]
#[ignore = "needs servers"]
fn a_lost_file_comes_back_and_the_old_ones_go_after_their_grace() {
    let scene = Scene::with_metastore().loaded(0..3);
    scene.topic.produce([event_at(3, "2014-01-11"), Record::tombstone(), "broken".into()]);
    let (scene, other_day) = (scene.loaded(4..6), "partitiondate=2014-01-11");
    let (table, untouched) = (HiveTable::of(&scene), files_in(&scene, other_day));
    fs::remove_file(&files_in(&scene, DAY)[0]).unwrap();

    assert_eq!(reported(rebuild(&scene, "--dry-run"))["rebuilt"][0]["rows"], 5);
    assert!(!scene.path(".beekeep/data").exists());
    remedy(scene.command("verify"), "missing_file").succeeds();
    assert_eq!(ids(&table), [0, 1, 2, 3, 4, 5]);
    assert_eq!([&table.parameters(IN_HIVE)["numRows"], &table.column(IN_HIVE, "id")["distinct_count"]], ["5", "5"]);
    assert_eq!((files_in(&scene, DAY).len(), files_in(&scene, other_day)), (1, untouched), "a query may still read it");
    scene.assert_verifies();
    assert_eq!(reported(scene.command("repair"))["added"], json!([]));

    let scene = scene.loaded(6..8);
    assert_eq!(files_in(&scene, ".beekeep/data").len(), 2);
    rebuild(&scene, "--grace 0s").run().succeeds();
    assert_eq!((paths_in(scene.path(".beekeep/data")).len(), files_in(&scene, DAY).len()), (0, 1));
    table.ask("msck repair table $t sync partitions");
    assert_eq!(ids(&table), Vec::from_iter(0..8));
    assert_eq!(scene.command("rejects").run().json_lines().len(), 1);
    assert!(scene.path(DAY).join("_SUCCESS").exists());
    scene.assert_verifies();

    table.ask("drop table $t");
    scene.command("repair").run().succeeds();
    assert_eq!(ids(&table), Vec::from_iter(0..8), "the log knows the new folder");
}

#[test]
#[ignore = "needs servers"]
fn a_fixed_column_is_written_anew_and_rejects_stay_rejects_until_replayed() {
    let scene = Scene::with_metastore();
    let (table, record) =
        (HiveTable::of(&scene), |id, code| json!({ "id": id, "code": code, "note": "n", "EventDate": "2014-01-10" }));
    scene.topic.produce([record(0, "007"), record(1, "n/a"), record(2, "8")].map(|it| it.to_string()));
    scene.load("").flag("--columns", "id int, code int").run().succeeds();
    table.ask("alter table $t change code code string");
    table.ask("alter table $t add columns (note string)");

    rebuild(&scene, "--grace 0s").run().succeeds();
    assert_eq!(table.ask("select id, code, note from $t"), ["0|007|n", "2|8|n"]);
    scene.command("rejects --replay").run().succeeds();
    files_in(&scene, DAY).iter().for_each(|file| fs::remove_file(file).unwrap());
    rebuild(&scene, "").run().succeeds();
    assert_eq!(table.ask("select id, code from $t"), ["0|007", "1|n/a", "2|8"]);
    scene.assert_verifies();
}

#[test]
#[ignore = "needs servers"]
fn is_refused_when_the_same_rows_cannot_come_of_it() {
    let scene = Scene::with_metastore().loaded(0..200);
    let (table, before) = (HiveTable::of(&scene), files_in(&scene, DAY));
    table.ask("alter table $t change id id varchar(2)");
    let narrowed = rebuild(&scene, "").run().exits(1);
    narrowed.says("100 rows come of the records that once gave 200").says("does not fit varchar(2)");

    scene.topic.delete_records_before(0, 2);
    rebuild(&scene, "").run().exits(1).says("Kafka no longer has").says("offsets 0-1");
    scene.topic.recreate(1);
    rebuild(&scene, "").run().exits(1).says("that was loaded");
    scene.command("repair --rebuild 1999-01-01").run().exits(2).says("no such partition");
    assert_eq!((files_in(&scene, DAY), scene.ids().len()), (before, 200));
    assert_eq!(scene.staged(), [] as [PathBuf; 0]);
}

#[test]
#[ignore = "needs servers"]
fn files_that_are_not_from_kafka_go_along_and_those_of_others_are_never_deleted() {
    let scene = Scene::with_metastore().loaded(0..2);
    let (table, foreign) = (HiveTable::of(&scene), scene.path(DAY).join("000000_0"));
    scene.command("load --file -").stdin(r#"{"id":2,"EventDate":"2014-01-10"}"#).run().succeeds();
    fs::write(&foreign, parquet(3..5)).unwrap();
    assert_eq!(reported(rebuild(&scene, "--grace 0s"))["carried"], 2);
    assert_eq!((ids(&table), files_in(&scene, DAY).len(), foreign.exists()), (vec![0, 1, 2, 3, 4], 3, true));
    assert_eq!([&table.parameters(IN_HIVE)["numRows"], &table.column(IN_HIVE, "id")["max"]], ["5", "4"]);
    remedy(scene.command("verify"), "extra_file").succeeds();
    scene.assert_verifies();

    rebuild(&scene, "").run().succeeds();
    fs::write(scene.path(DAY).join("stray"), parquet(5..6)).unwrap();
    assert!(scene.command("verify").run().exits(3).stdout.contains("readers do not see it"));
}

#[test]
#[ignore = "needs servers"]
fn beside_a_running_load_every_query_sees_each_row_once() {
    let hdfs = HdfsFolder::create();
    let scene = Scene { warehouse: hdfs.uri.clone(), ..Scene::with_metastore() }.loaded(0..10);
    let (table, is_done, sent) = (HiveTable::of(&scene), AtomicBool::new(false), AtomicUsize::new(10));
    let follower = scene.load("--follow --flush-interval 500ms").spawn();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) {
                let next = sent.fetch_add(3, Relaxed) as i64;
                scene.topic.produce(events(next..next + 3));
                let seen = ids(&table);
                assert!(seen.len() >= 10 && seen == Vec::from_iter(0..seen.len() as i64), "{seen:?}");
            }
        });
        let outcomes = [(); 3].map(|()| rebuild(&scene, "").run());
        is_done.store(true, Relaxed);
        outcomes.into_iter().for_each(|outcome| _ = outcome.succeeds());
    });
    let all = Vec::from_iter(0..sent.into_inner() as i64);
    eventually("all rows", || ids(&table) == all);
    terminate(follower);
    assert_eq!(
        [&table.parameters(IN_HIVE)["numRows"], &table.column(IN_HIVE, "id")["distinct_count"]],
        [&all.len().to_string(); 2]
    );
    scene.assert_verifies();
}

#[test]
#[ignore = "needs servers"]
fn one_that_dies_at_any_call_to_the_metastore_is_finished_by_the_next_load() {
    let mut scene = Scene::with_metastore().loaded(0..2);
    let (table, mut rows) = (HiveTable::of(&scene), 2);
    for answered in 0.. {
        let calls = AtomicUsize::new(0);
        let is_change = |request: &str| request.contains("_partitions_") || request.contains("stats_for");
        let uri = gate(move |request| calls.fetch_add(is_change(request).into(), Relaxed) < answered);
        let outcome = scene.command_through(Some(&uri), &format!("repair --rebuild {DAY} --grace 0s")).run();
        assert_eq!(ids(&table), Vec::from_iter(0..rows), "after {answered} calls");
        (scene, rows) = (scene.loaded(rows..rows + 1), rows + 1);
        scene.assert_verifies();
        if outcome.status == Some(0) {
            assert!(answered > 4);
            break;
        }
    }
    assert_eq!(ids(&table), Vec::from_iter(0..rows));
    assert_eq!((files_in(&scene, DAY).len(), files_in(&scene, ".beekeep/data").len()), (2, 0));
}

#[test]
#[ignore = "needs servers"]
fn a_paused_load_that_puts_the_old_folder_back_is_mended() {
    let scene = Scene::with_metastore().loaded(0..2);
    let (table, pause) = (HiveTable::of(&scene), Arc::new(Barrier::new(2)));
    let (paused, is_first) = (pause.clone(), AtomicBool::new(true));
    let uri = gate(move |request| {
        if request.contains("alter_partitions") && is_first.swap(false, Relaxed) {
            paused.wait();
            paused.wait();
        }
        true
    });
    scene.topic.produce(events(2..4));
    let load = scene.load_through(Some(&format!("{uri}?timeout=2m")), "").spawn();
    pause.wait();
    rebuild(&scene, "--grace 0s").run().succeeds();
    pause.wait();
    load.wait().succeeds();
    assert_eq!(ids(&table), [0, 1, 2, 3]);
    scene.assert_verifies();
}

#[test]
#[ignore = "needs servers"]
fn without_a_metastore_it_works_in_place() {
    let scene = Scene::new(2).loaded(0..4).loaded(4..6);
    rebuild(&scene, "").run().exits(2).says("add --in-place");
    let file = &files_in(&scene, DAY)[0];
    fs::write(file, vec![0; fs::metadata(file).unwrap().len() as usize]).unwrap();
    remedy(scene.command("verify --deep"), "absent_records").succeeds();
    scene.assert_holds(0..6);
    assert_eq!(files_in(&scene, "").len(), 1);
    scene.assert_verifies();
}

#[test]
#[ignore = "needs servers"]
fn a_partition_that_a_person_moves_back_stays_there() {
    let scene = Scene::with_metastore().loaded(0..2);
    let table = HiveTable::of(&scene);
    rebuild(&scene, "").run().succeeds();
    files_in(&scene, DAY).iter().for_each(|file| fs::remove_file(file).unwrap());
    for file in files_in(&scene, ".beekeep/data") {
        fs::rename(&file, scene.path(DAY).join(file.file_name().unwrap())).unwrap();
    }
    table.ask(&format!("alter table $t partition ({IN_HIVE}) set location 'file:{}'", scene.path(DAY).display()));
    let scene = scene.loaded(2..4);
    assert_eq!((ids(&table), scene.ids()), (vec![0, 1, 2, 3], vec![0, 1, 2, 3]));
    scene.assert_verifies();
}

#[test]
#[ignore = "needs servers"]
fn repair_finds_a_rebuilt_partition_that_the_log_has_forgotten() {
    let scene = Scene::with_metastore().loaded(0..2);
    let table = HiveTable::of(&scene);
    rebuild(&scene, "").run().succeeds();
    files_in(&scene, DAY).iter().for_each(|file| fs::remove_file(file).unwrap());
    // With its log damaged, a reset cannot bring the partition home first.
    fs::write(paths_in(scene.path(".beekeep/log")).pop().unwrap(), "").unwrap();
    scene.command("reset").run().succeeds();
    table.ask(&format!("alter table $t drop partition ({IN_HIVE})"));
    assert_eq!(reported(scene.command("repair"))["added"], json!([DAY]));
    assert_eq!(ids(&table), [0, 1]);
    scene.load("--start latest --grace 0s").run().succeeds();
    assert_eq!((ids(&table), scene.ids(), files_in(&scene, ".beekeep/data")), (vec![0, 1], vec![0, 1], vec![]));
}

#[test]
#[ignore = "needs servers"]
fn a_reset_leaves_each_row_once_where_a_new_table_finds_it() {
    let scene = Scene::with_metastore().loaded(0..2);
    let table = HiveTable::of(&scene);
    rebuild(&scene, "").run().succeeds();
    table.ask("drop table $t");
    scene.command("reset").run().succeeds();
    scene.assert_holds(0..2);
    scene.load("").run().exits(2).says("--start");
    scene.topic.produce(events(2..3));
    scene.load("--start 0:2").run().succeeds();
    assert_eq!(ids(&table), [0, 1, 2]);
}

#[test]
#[ignore = "needs servers"]
fn rows_that_a_person_overwrote_or_dropped_do_not_come_back() {
    let scene = Scene::with_metastore().loaded(0..3);
    let table = HiveTable::of(&scene);
    scene.topic.produce([event_at(3, "2014-01-11"), event_at(4, "2014-01-12")]);
    scene.load("").run().succeeds();
    fs::remove_file(&files_in(&scene, DAY)[0]).unwrap();
    fs::write(scene.path(DAY).join("000000_0"), parquet(0..2)).unwrap();
    rebuild(&scene, "").run().exits(1).says("may hold the same rows");
    remedy(scene.command("verify"), "missing_file").succeeds();

    table.ask("alter table $t drop partition (partitiondate='2014-01-11')");
    fs::remove_dir_all(scene.path("partitiondate=2014-01-11")).unwrap();
    scene.command("repair --rebuild all").run().succeeds().says("was dropped, and stays so");
    scene.command("repair --repartition --timezone Asia/Tokyo").run().exits(1).says("was dropped");
    scene.command("repair --forget-lost").run().succeeds();
    scene.command("repair --repartition --timezone Asia/Tokyo").run().succeeds();
    assert_eq!(ids(&table), [0, 1, 4]);
}
