//! The metastore learns of each commit, whatever happens between the two.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use crate::support::gate::gate;
use crate::support::scene::{DAY, Scene, events, ids_in, paths_in, terminate};
use crate::support::{Topic, data_files, eventually, hive};

fn day_of(scene: &Scene) -> String {
    format!("{} partition (partitiondate='2014-01-10')", scene.name())
}

fn statistics(scene: &Scene) -> BTreeMap<String, String> {
    hive(4).parameters(&day_of(scene))
}

/// Kills a load at its first call to the metastore once `is_time` holds. That call never arrives.
fn kill_at_a_call(scene: &Scene, is_time: impl Fn() -> bool + Send + Sync + 'static) {
    let (arrive, arrived) = mpsc::channel();
    let uri = gate(move |_| {
        if !is_time() {
            return true;
        }
        let (hold, held) = mpsc::channel::<()>();
        let _ = arrive.send(hold);
        held.recv().is_ok()
    });
    let load = scene.load_through(Some(&uri), "").spawn();
    let hold = arrived.recv_timeout(Duration::from_secs(120));
    assert!(hold.is_ok(), "{}", load.stderr());
    drop(load);
}

fn kill_once_published(scene: &Scene, rows: usize) {
    let table = scene.path("");
    kill_at_a_call(scene, move || ids_in(&table).len() == rows);
}

#[test]
#[ignore = "needs servers"]
fn a_run_killed_before_it_adds_a_partition_is_finished_by_an_idle_one() {
    let scene = Scene::with_metastore();
    scene.topic.produce(events(0..5));
    kill_once_published(&scene, 5);
    assert!(hive(4).query(&format!("show partitions {}", scene.name())).is_empty());
    assert!(scene.command("verify").run().exits(3).stdout.contains("is unfinished"));
    scene.load("").run().succeeds();
    assert_eq!(statistics(&scene)["numRows"], "5");
    scene.assert_verifies();
}

#[test]
#[ignore = "needs servers"]
fn a_commit_that_is_finished_again_is_counted_once() {
    let scene = Scene::with_metastore().loaded(0..2);
    scene.topic.produce(events(2..5));
    kill_once_published(&scene, 5);
    assert!(!statistics(&scene).get("COLUMN_STATS_ACCURATE").is_some_and(|flags| flags.contains("true")));
    scene.load("").run().succeeds();
    let statistics = statistics(&scene);
    let accurate = r#"{"BASIC_STATS":"true","COLUMN_STATS":{"eventdate":"true","id":"true"}}"#;
    assert_eq!((&*statistics["numRows"], &*statistics["COLUMN_STATS_ACCURATE"]), ("5", accurate));
}

#[test]
#[ignore = "needs servers"]
fn a_partition_with_uncounted_files_of_others_has_no_row_count() {
    let scene = Scene::with_metastore().loaded(0..2);
    std::fs::write(scene.path(DAY).join("000000_0"), &data_files(scene.path(""))[0].bytes).unwrap();
    let statistics = statistics(&scene.loaded(2..5));
    assert_eq!((statistics.get("numRows"), &*statistics["numFiles"]), (None, "3"));
    assert!(!statistics.get("COLUMN_STATS_ACCURATE").is_some_and(|flags| flags.contains("true")));
}

#[test]
#[ignore = "needs servers"]
fn a_dropped_partition_stays_dropped_and_the_load_goes_on() {
    let scene = Scene::with_metastore().loaded(0..100);
    hive(4).query(&format!("alter table {} drop partition (partitiondate='2014-01-10')", scene.name()));
    std::fs::remove_dir_all(scene.path(DAY)).unwrap();
    scene.load("").run().succeeds();
    assert!(!scene.path(DAY).exists());
    let scene = scene.loaded(100..103);
    scene.assert_holds(100..103);
    assert_eq!(statistics(&scene)["numRows"], "3");
}

#[test]
#[ignore = "needs servers"]
fn two_loads_that_add_one_partition_at_once_both_succeed() {
    let (scene, other) = (Scene::with_metastore(), Topic::create("other", 1));
    scene.topic.produce([crate::support::scene::event_at(0, "2014-01-09")].into_iter().chain(events(1..5)));
    other.produce(events(5..10));
    scene.load("--limit 1").run().succeeds();
    let adding = AtomicUsize::new(0);
    let uri = gate(move |request| {
        if request.contains("add_partition") {
            adding.fetch_add(1, Ordering::SeqCst);
            eventually("both to add the partition", || adding.load(Ordering::SeqCst) >= 2);
        }
        true
    });
    let second = format!("load --brokers {} --topic {}", other.brokers, other.name);
    for load in [scene.load_through(Some(&uri), "").spawn(), scene.command_through(Some(&uri), &second).spawn()] {
        load.wait().succeeds();
    }
    scene.assert_holds(0..10);
    assert_eq!(statistics(&scene)["numRows"], "9");
    scene.assert_verifies();
}

#[test]
#[ignore = "needs servers"]
fn adding_a_partition_is_tried_until_it_works() {
    let scene = Scene::with_metastore();
    scene.topic.produce(events(0..5));
    let tries = Arc::new(AtomicUsize::new(0));
    let counter = tries.clone();
    let uri = gate(move |request| !request.contains("add_partition") || counter.fetch_add(1, Ordering::SeqCst) >= 5);
    let mut follower = scene.load_through(Some(&uri), "--follow --flush-interval 200ms").spawn();
    crate::support::scene::await_line(&mut follower, "again, after");
    let told = terminate(follower).stderr;
    assert_eq!((told.matches("warning").count(), told.matches("rows=5 ").count()), (1, 1), "{told}");
    assert!(tries.load(Ordering::SeqCst) > 5);
    scene.assert_verifies();
}

#[test]
#[ignore = "needs servers"]
fn repair_zeroes_the_statistics_of_a_partition_whose_folder_is_gone() {
    let scene = Scene::with_metastore().loaded(0..5);
    std::fs::remove_dir_all(scene.path(DAY)).unwrap();
    scene.command("repair").run().succeeds();
    assert_eq!((&*statistics(&scene)["numRows"], &*statistics(&scene)["numFiles"]), ("0", "0"));
}

#[test]
#[ignore = "needs servers"]
fn a_column_added_in_hive_during_a_batch_decides_the_type() {
    let scene = Scene::with_metastore().loaded(0..1);
    scene.topic.produce([r#"{"id":1,"EventDate":"2014-01-10","seen":"2014-01-11T08:00:00Z"}"#]);
    let (table, name, altered) = (scene.path(""), scene.name().to_owned(), std::sync::Once::new());
    let uri = gate(move |_| {
        if paths_in(table.join(".beekeep/staging")).iter().flat_map(paths_in).any(|file| !file.ends_with("alive")) {
            altered.call_once(|| drop(hive(4).query(&format!("alter table {name} add columns (seen timestamp)"))));
        }
        true
    });
    scene.load_through(Some(&format!("{uri}?timeout=2m")), "").run().succeeds();
    assert_eq!(hive(4).value(&format!("select seen from {} where id = 1", scene.name())), "2014-01-11 08:00:00");
}

#[test]
#[ignore = "needs servers"]
fn a_reset_publishes_what_is_committed_even_if_the_table_was_dropped() {
    let scene = Scene::with_metastore().loaded(0..2);
    scene.topic.produce(events(2..5));
    let log = scene.path(".beekeep/log");
    kill_at_a_call(&scene, move || {
        let entries = paths_in(&log).into_iter().flat_map(std::fs::read_to_string);
        entries.filter(|entry| entry.contains(r#"{"append":"#)).count() == 2
    });
    scene.assert_holds(0..2);
    hive(4).query(&format!("drop table {}", scene.name()));
    scene.command("reset").run().succeeds();
    scene.assert_holds(0..5);
}
