//! Where loads start and end.

use crate::support::scene::{DAY, Scene, advised, events, terminate};
use crate::support::{data_files, eventually};

/// Events 0 to 9, whose Kafka timestamps are the hours 0 to 9 of 2020-01-01.
fn hourly() -> Scene {
    let scene = Scene::new(1);
    scene
        .topic
        .produce(events(0..10).zip(0..).map(|(event, hour)| event.timestamp(1_577_836_800_000 + hour * 3_600_000)));
    scene
}

#[test]
#[ignore = "needs servers"]
fn each_form_of_start_applies_once() {
    for (start, first) in [("earliest", 0), ("latest", 10), ("0:3", 3), ("2020-01-01T03:30:00Z", 4), ("group:old", 7)] {
        let scene = hourly();
        scene.topic.commit_group_offset("old", 0, 7);
        scene.load(&format!("--start {start}")).run().succeeds();
        scene.assert_holds(first..10);
        scene.topic.produce(events(10..12));
        scene.load(&format!("--start {start}")).run().succeeds().says("an earlier run had this --start");
        scene.assert_holds(first..12);
    }
}

#[test]
#[ignore = "needs servers"]
fn a_start_in_a_schedule_is_not_applied_again_after_another_one() {
    let scene = hourly();
    scene.load("--start latest").run().succeeds();
    for _ in 0..2 {
        scene.load("--start 0:8 --allow-duplicates").run().succeeds();
    }
    scene.topic.produce(events(10..12));
    scene.load("--start latest").run().succeeds();
    scene.topic.produce(events(12..14));
    scene.load("--start latest --allow-duplicates").run().succeeds();
    scene.assert_holds(8..14);
}

#[test]
#[ignore = "needs servers"]
fn among_files_of_others_a_start_must_name_every_kafka_partition() {
    let scene = Scene::new(2);
    scene.topic.produce(events(0..4).zip([0, 0, 1, 1]).map(|(event, partition)| event.partition(partition)));
    scene.load("").run().succeeds();
    scene.command("reset").run().succeeds();
    scene.load("--start 0:2").run().exits(2).says("no offset for partition 1");
    scene.load("--start 0:2,1:2").run().succeeds();
    scene.assert_holds(0..4);
}

#[test]
#[ignore = "needs servers"]
fn until_and_limit_leave_the_rest_for_the_next_run() {
    let scene = hourly();
    for (flags, end) in [("--until 0:2", 2), ("--until 2020-01-01T05:00:00Z", 5), ("--limit 2", 7), ("", 10)] {
        scene.load(flags).run().succeeds();
        scene.assert_holds(0..end);
    }
}

#[test]
#[ignore = "needs servers"]
fn a_start_that_cannot_be_meant_loads_nothing() {
    let scene = hourly();
    for (start, words) in [("0:11", "ends at 10"), ("4:0", "no partition 4"), ("group:nobody", "has no offsets")] {
        scene.load(&format!("--start {start}")).run().exits(2).says(words);
    }
    scene.assert_holds([]);
}

#[test]
#[ignore = "needs servers"]
fn going_back_repeats_rows_only_when_allowed() {
    let scene = Scene::new(1).loaded(0..4);
    scene.load("--start 0:2").run().exits(2).says("offsets 2-3");
    scene.command("seek --start 0:2").run().exits(2).says("--allow-duplicates");
    scene.load("--start 0:2 --allow-duplicates").run().succeeds().says("will be loaded again");
    scene.assert_holds([0, 1, 2, 2, 3, 3]);
}

#[test]
#[ignore = "needs servers"]
fn a_backfill_loads_only_what_its_span_lacks() {
    let scene = hourly();
    scene.load("--start 0:6 --until 0:8").run().succeeds();
    for _ in 0..2 {
        scene.load("--backfill --start 0:2 --until 0:7").run().succeeds();
        scene.assert_holds(2..8);
    }
    scene.load("--backfill --start 0:9").run().succeeds();
    scene.load("").run().succeeds();
    scene.assert_holds(2..10);
    scene.assert_verifies();
}

#[test]
#[ignore = "needs servers"]
fn a_backfill_runs_beside_a_follower_even_into_what_that_is_reading() {
    let scene = hourly();
    let mut follower = scene.load("--follow --start 0:5 --flush-interval 3s").spawn();
    scene.await_rows(&mut follower, 5..10);
    scene.topic.produce(events(10..20));
    scene.load("--backfill --start earliest").run().succeeds();
    scene.topic.produce(events(20..30));
    scene.await_rows(&mut follower, 0..30);
    let outcome = terminate(follower);
    assert!(!outcome.stderr.contains("warning"), "{outcome}");
    scene.assert_verifies();
}

#[test]
#[ignore = "needs servers"]
fn seek_moves_the_next_load_unless_it_is_a_dry_run() {
    let scene = hourly();
    scene.load("--limit 2").run().succeeds();
    scene.command("seek --start 0:9 --dry-run").run().succeeds().says("offsets 2-8");
    scene.command("seek --start 0:6").run().succeeds().says("offsets 2-5");
    scene.load("").run().succeeds();
    scene.assert_holds([0, 1, 6, 7, 8, 9]);
}

#[test]
#[ignore = "needs servers"]
fn after_a_reset_the_files_stay_and_a_load_needs_a_start() {
    let scene = Scene::with_metastore().loaded(0..5);
    scene.command("reset --dry-run").run().succeeds();
    let scene = scene.loaded(5..8);
    scene.command("reset").run().succeeds();
    scene.topic.produce(events(8..10));
    scene.load("").run().exits(2).says("add --start");
    scene.load("--start 0:8").run().succeeds();
    scene.assert_holds(0..10);
    scene.assert_verifies();
}

#[test]
#[ignore = "needs servers"]
fn after_a_reset_a_load_must_suit_the_files_that_stay() {
    let scene = hourly();
    scene.load("--limit 5 --format json --partition-by dt=date").run().succeeds();
    scene.command("reset").run().succeeds();
    scene.command("status").run().exits(2).says("was reset");
    scene.load("--start 0:5").run().exits(2).says("add --format json");
    scene.load("--start 0:5 --format json").run().exits(2).says("add --partition-by 'dt=EXPR'");
    scene.load("--start 0:5 --format json --partition-by dt=date").run().succeeds();
    scene.assert_holds(0..10);
}

#[test]
#[ignore = "needs servers"]
fn a_table_whose_log_is_gone_names_the_reset() {
    let scene = Scene::with_metastore().loaded(0..5);
    std::fs::remove_dir_all(scene.path(".beekeep")).unwrap();
    advised(&scene.load("").run().exits(1).says("its log is gone")).run().succeeds();
    scene.topic.produce(events(5..8));
    scene.load(&format!("--start group:beekeep.default.{}", scene.name())).run().succeeds();
    scene.assert_holds(0..8);
}

#[test]
#[ignore = "needs servers"]
fn the_mirror_group_follows_the_log_and_never_leads_it() {
    let scene = Scene::new(2).loaded(0..5);
    let group = format!("beekeep.default.{}", scene.name());
    assert_eq!(scene.topic.group_offsets(&group), [(0, 5), (1, 0)].into());
    scene.topic.commit_group_offset(&group, 0, 1);
    let follower = scene.follow("");
    scene.topic.produce(events(5..8).map(|event| event.partition(1)));
    eventually("the mirror", || scene.topic.group_offsets(&group) == [(0, 5), (1, 3)].into());
    terminate(follower);
    scene.assert_holds(0..8);
}

#[test]
#[ignore = "needs servers"]
fn progress_does_not_depend_on_the_data_files() {
    let scene = Scene::new(1).loaded(0..100);
    let file = &data_files(scene.path(""))[0];
    std::fs::rename(scene.path(DAY).join(&file.name), scene.path(DAY).join("compacted.parquet")).unwrap();
    let scene = scene.loaded(100..110);
    scene.assert_holds(0..110);
    std::fs::remove_dir_all(scene.path(DAY)).unwrap();
    scene.loaded(110..120).assert_holds(110..120);
}

#[test]
#[ignore = "needs servers"]
fn kafka_columns_say_where_each_row_came_from() {
    let scene = Scene::new(2);
    let envelope = |event: crate::support::Record| event.partition(1).timestamp(1_577_836_800_123);
    scene.topic.produce(events(0..1).map(envelope));
    scene.topic.produce(events(1..2).map(|event| envelope(event).key([0xff]).header("trace", "7")));
    scene.load("--kafka-columns").run().succeeds();
    let mut rows = crate::support::table_rows(scene.path(""));
    rows.sort_by_key(|row| row["id"].as_i64());
    assert!(rows[0]["kafka_key"].is_null());
    let columns = ["topic", "partition", "offset", "timestamp", "key", "headers"];
    assert_eq!(
        serde_json::json!(columns.map(|name| &rows[1][format!("kafka_{name}")])),
        serde_json::json!([scene.name(), 1, 1, "2020-01-01 00:00:00.123", "base64:/w==", [{"key": "trace", "value": "7"}]])
    );
    scene.assert_verifies();
}
