//! Each kind of damage, and none.

use std::path::PathBuf;

use crate::support::scene::{DAY, Scene, event_at, events, terminate};
use crate::support::{Record, data_files, hive};

/// The kinds of differences that `command` finds.
#[track_caller]
fn found(scene: &Scene, command: &str) -> Vec<String> {
    let outcome = scene.command(&format!("{command} --json")).run();
    let findings = outcome.report()["tables"][0]["findings"].as_array().cloned();
    let findings = findings.unwrap_or_else(|| panic!("{outcome}"));
    outcome.exits(if findings.is_empty() { 0 } else { 3 });
    findings.iter().map(|finding| finding["kind"].as_str().unwrap().into()).collect()
}

fn only_file(scene: &Scene) -> PathBuf {
    scene.path(DAY).join(&data_files(scene.path(""))[0].name)
}

#[test]
#[ignore = "needs servers"]
fn rejects_tombstones_and_transactions_are_no_differences() {
    let scene = Scene::with_metastore();
    scene.topic.produce(events(0..5).chain([Record::tombstone(), "{".into()]));
    scene.topic.transaction(events(100..105)).abort();
    scene.topic.transaction(events(5..10)).commit();
    scene.load("").run().succeeds();
    scene.assert_holds(0..10);
    assert!(found(&scene, "verify").is_empty() && found(&scene, "verify --deep").is_empty());
}

#[test]
#[ignore = "needs servers"]
fn a_missing_file_is_found_with_the_records_that_it_held() {
    let scene = Scene::new(1).loaded(0..10);
    std::fs::remove_file(only_file(&scene)).unwrap();
    assert_eq!(found(&scene, "verify"), ["missing_file"]);
    assert_eq!(found(&scene, "verify --deep"), ["missing_file", "absent_records"]);
}

#[test]
#[ignore = "needs servers"]
fn a_copied_file_is_extra_and_doubles_records() {
    let scene = Scene::new(1).loaded(0..10);
    std::fs::copy(only_file(&scene), scene.path(DAY).join("copy.parquet")).unwrap();
    assert_eq!(found(&scene, "verify"), ["extra_file"]);
    assert_eq!(found(&scene, "verify --deep"), ["extra_file", "doubled_records"]);
}

#[test]
#[ignore = "needs servers"]
fn a_changed_file_is_found_by_its_size_or_else_by_reading_it() {
    let scene = Scene::new(1).loaded(0..10);
    let file = only_file(&scene);
    let mut bytes = std::fs::read(&file).unwrap();
    bytes[40] ^= 1;
    std::fs::write(&file, &bytes).unwrap();
    assert!(found(&scene, "verify").is_empty());
    assert_eq!(found(&scene, "verify --deep")[0], "changed_file");
    std::fs::write(&file, &bytes[..50]).unwrap();
    assert_eq!(found(&scene, "verify"), ["changed_file"]);
    assert_eq!(found(&scene, "verify --deep"), ["changed_file", "absent_records"]);
}

#[test]
#[ignore = "needs servers"]
fn kafka_columns_let_it_name_the_absent_and_the_doubled_offset() {
    let scene = Scene::new(1);
    scene.topic.produce(events(0..10));
    scene.load("--kafka-columns --format json").run().succeeds();
    let text = data_files(scene.path(""))[0].text();
    let mut lines: Vec<_> = text.split_inclusive('\n').collect();
    lines[7] = lines[3];
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    std::io::Write::write_all(&mut packer, lines.concat().as_bytes()).unwrap();
    std::fs::write(only_file(&scene), packer.finish().unwrap()).unwrap();
    let report = scene.command("verify --deep").run().exits(3).stdout;
    assert!(
        report.contains("twice partition 0, offsets 3\n") && report.contains("at partition 0, offsets 7\n"),
        "{report}"
    );
}

#[test]
#[ignore = "needs servers"]
fn offsets_that_were_loaded_again_are_doubled() {
    let scene = Scene::new(1).loaded(0..10);
    scene.load("--start 0:8 --allow-duplicates").run().succeeds();
    assert_eq!(found(&scene, "verify --deep"), ["doubled_records"]);
}

#[test]
#[ignore = "needs servers"]
fn repair_mends_a_false_statistic_and_an_unregistered_partition() {
    let scene = Scene::with_metastore().loaded(0..10);
    let (table, day) = (scene.name(), "partition (partitiondate='2014-01-10')");
    let damages = [
        (format!("alter table {table} {day} update statistics set ('numRows'='7')"), "false_statistics"),
        (format!("alter table {table} drop {day}"), "unregistered"),
    ];
    for (statement, kind) in damages {
        hive(4).query(&statement);
        assert_eq!(found(&scene, "verify"), [kind]);
        scene.command("repair").run().succeeds();
        scene.assert_verifies();
    }
}

#[test]
#[ignore = "needs servers"]
fn a_running_load_causes_no_false_alarm() {
    let scene = Scene::with_metastore().loaded(0..1);
    let mut follower = scene.follow("");
    std::thread::scope(|scope| {
        let producer = scope.spawn(|| {
            scene.topic.produce((1..600).map(|id| {
                std::thread::sleep(std::time::Duration::from_millis(10));
                event_at(id, &format!("2014-01-{}", 10 + id / 50))
            }));
        });
        while !producer.is_finished() {
            scene.assert_verifies();
        }
    });
    scene.await_rows(&mut follower, 0..600);
    terminate(follower);
}
