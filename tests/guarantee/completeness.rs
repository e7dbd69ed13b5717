//! `_SUCCESS` and `wait`.

use crate::support::hive;
use crate::support::scene::{DAY, Scene, event_at, events, terminate};

#[track_caller]
fn assert_complete(scene: &Scene, partition: &str, is_complete: bool) {
    let wait = scene.command(&format!("wait --partition {partition} --timeout 0s")).run();
    wait.exits(if is_complete { 0 } else { 75 });
    assert_eq!(scene.path(partition).join("_SUCCESS").exists(), is_complete);
}

#[test]
#[ignore = "needs servers"]
fn a_day_is_complete_once_every_kafka_partition_has_passed_its_lateness() {
    let scene = Scene::new(2);
    for partition in [0, 1] {
        let times = ["2014-01-10T12:00:00Z", "2014-01-11T00:30:00Z", "2014-01-11T01:30:00Z", "2014-01-11T02:00:00Z"];
        scene.topic.produce(times.map(|time| event_at(0, time).partition(partition)));
    }
    for (until, is_complete) in [("0:3,1:0", false), ("0:3,1:2", false), ("0:3,1:3", true)] {
        scene.load(&format!("--until {until}")).run().succeeds();
        assert_complete(&scene, DAY, is_complete);
    }
    assert_complete(&scene, "partitiondate=2014-01-11", false);
}

#[test]
#[ignore = "needs servers"]
fn wait_returns_when_a_follower_has_caught_up_even_for_a_day_without_rows() {
    let scene = Scene::new(2);
    let waits = [DAY, "partitiondate=2014-01-12"]
        .map(|partition| scene.command(&format!("wait --partition {partition} --timeout 2m")).spawn());
    scene.topic.produce(events(0..10));
    let follower = scene.follow("");
    for wait in waits {
        wait.wait().succeeds();
        scene.assert_holds(0..10);
    }
    terminate(follower);
    assert_complete(&scene, DAY, true);
}

#[test]
#[ignore = "needs servers"]
fn a_timestamp_far_in_the_future_completes_nothing() {
    let scene = Scene::new(1);
    scene.topic.produce(events(0..1).chain([event_at(1, "2099-01-01")]).chain(events(2..4)));
    scene.load("--limit 3").run().succeeds();
    assert_complete(&scene, DAY, false);
    scene.load("").run().succeeds();
    assert_complete(&scene, DAY, true);
    assert_complete(&scene, "partitiondate=2099-01-01", false);
}

#[test]
#[ignore = "needs servers"]
fn a_day_that_was_begun_in_its_middle_is_complete_only_after_a_backfill() {
    let scene = Scene::new(1);
    scene.topic.produce(events(0..10));
    scene.load("--start 0:5").run().succeeds();
    assert_complete(&scene, DAY, false);
    scene.load("--backfill --start earliest").run().succeeds();
    assert_complete(&scene, DAY, true);
}

/// One event at noon of each day from the 10th to the 14th, of which Kafka has deleted the first.
fn with_old_days() -> Scene {
    let scene = Scene::new(1);
    scene.topic.produce((10..15).map(|day| event_at(day, &format!("2014-01-{day}T12:00:00Z"))));
    scene.topic.delete_records_before(0, 1);
    scene
}

#[test]
#[ignore = "needs servers"]
fn a_backfill_completes_the_days_after_the_oldest_record_that_kafka_has() {
    let scene = with_old_days();
    scene.load("--start 0:4").run().succeeds();
    scene.load("--backfill --start earliest --limit 1").run().succeeds();
    scene.load("--backfill --start earliest").run().succeeds();
    for (day, is_complete) in [(11, false), (12, true), (14, true)] {
        assert_complete(&scene, &format!("partitiondate=2014-01-{day}"), is_complete);
    }
}

#[test]
#[ignore = "needs servers"]
fn a_start_before_the_oldest_record_completes_no_day_that_kafka_has_cut() {
    let scene = with_old_days();
    scene.load("--start 2014-01-01").run().succeeds();
    for (day, is_complete) in [(10, false), (11, false), (12, true)] {
        assert_complete(&scene, &format!("partitiondate=2014-01-{day}"), is_complete);
    }
}

#[test]
#[ignore = "needs servers"]
fn a_late_first_record_does_not_complete_the_day_after_it() {
    let scene = Scene::new(1);
    let times = ["2014-01-10T00:20:00Z", "2014-01-09T23:50:00Z", "2014-01-10T12:00:00Z"];
    scene.topic.produce(times.map(|time| event_at(0, time)));
    scene.load("--start 0:1").run().succeeds();
    assert_complete(&scene, DAY, false);
}

#[test]
#[ignore = "needs servers"]
fn a_complete_day_stays_so_after_a_gap_and_late_rows() {
    let scene = Scene::new(1).loaded(0..5);
    scene.topic.produce([event_at(5, "2014-01-12"), event_at(6, "2014-01-12")].into_iter().chain(events(7..8)));
    scene.load("--start 0:6").run().succeeds();
    assert_complete(&scene, DAY, true);
    assert_complete(&scene, "partitiondate=2014-01-12", false);
}

#[test]
#[ignore = "needs servers"]
fn the_day_on_which_a_topic_was_recreated_is_not_complete() {
    let scene = Scene::new(1);
    scene.topic.produce(events(0..5));
    scene.load("--limit 2").run().succeeds();
    scene.topic.recreate(1);
    scene.topic.produce(events(5..8).chain([event_at(8, "2014-01-11")]));
    scene.load("--start earliest").run().succeeds();
    assert_complete(&scene, DAY, false);
    assert_complete(&scene, "partitiondate=2014-01-11", true);
}

#[test]
#[ignore = "needs servers"]
fn repair_puts_back_a_marker() {
    let scene = Scene::new(1).loaded(0..5);
    std::fs::remove_file(scene.path(DAY).join("_SUCCESS")).unwrap();
    scene.command("repair").run().succeeds();
    assert_complete(&scene, DAY, true);
}

#[test]
#[ignore = "needs servers"]
fn an_open_transaction_holds_its_day_back() {
    let scene = Scene::new(1);
    scene.topic.produce(events(0..5));
    let transaction = scene.topic.transaction(events(5..10));
    scene.load("").run().succeeds();
    assert_complete(&scene, DAY, false);
    transaction.commit();
    scene.load("").run().succeeds();
    assert_complete(&scene, DAY, true);
    scene.assert_holds(0..10);
}

#[test]
#[ignore = "needs servers"]
fn late_rows_renew_the_marker_and_the_statistics() {
    let scene = Scene::with_metastore().loaded(0..5);
    let marker = scene.path(DAY).join("_SUCCESS");
    let marked = || marker.metadata().unwrap().modified().unwrap();
    let first = marked();
    let scene = scene.loaded(5..8);
    assert!(marked() > first);
    assert_complete(&scene, DAY, true);
    let statistics = hive(4).parameters(&format!("{} partition (partitiondate='2014-01-10')", scene.name()));
    assert_eq!((&*statistics["numRows"], &*statistics["numFiles"]), ("8", "2"));
}
