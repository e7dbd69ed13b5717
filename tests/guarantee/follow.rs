//! `load --follow`.

use std::io::Write;
use std::time::Duration;

use crate::support::scene::{SMALL_FILES, Scene, event_at, events, padded_events, terminate};
use crate::support::{data_files, eventually};

#[test]
#[ignore = "needs servers"]
fn a_topic_that_falls_silent_is_flushed_by_age_into_one_file_a_date() {
    let scene = Scene::new(1);
    scene.topic.produce((0..1000).map(|id| event_at(id, ["2014-01-10", "2014-01-11"][id as usize % 2])));
    let mut follower = scene.load("--follow --flush-interval 5s").spawn();
    scene.await_rows(&mut follower, 0..1000);
    assert_eq!(data_files(scene.path("")).len(), 2);
    terminate(follower).says("rows=1000 rejected=0 files=2");
}

#[test]
#[ignore = "needs servers"]
fn a_full_file_is_committed_before_its_time() {
    let scene = Scene::new(1);
    scene.topic.produce(events(0..60_000));
    let follower = scene.load("--follow --flush-interval 1h --format json --file-size 16KiB").spawn();
    eventually("a commit", || follower.stderr().contains("committed"));
    terminate(follower);
    scene.load("").run().succeeds();
    scene.assert_holds(0..60_000);
}

#[test]
#[ignore = "needs servers"]
fn a_topic_that_is_empty_at_first_is_loaded_once_it_has_records() {
    let scene = Scene::new(2);
    let mut follower = scene.follow("");
    std::thread::sleep(Duration::from_secs(2));
    scene.topic.produce(events(0..10));
    scene.await_rows(&mut follower, 0..10);
    assert!(!terminate(follower).stderr.contains("warning"));
}

#[test]
#[ignore = "needs servers"]
fn a_quiet_topic_adds_nothing_to_the_log() {
    let scene = Scene::new(1).loaded(0..5);
    let mut follower = scene.follow("");
    scene.topic.produce(events(5..10));
    scene.await_rows(&mut follower, 0..10);
    eventually("the commit's end", || follower.stderr().contains("committed"));
    let entries = crate::support::scene::paths_in(scene.path(".beekeep/log"));
    std::thread::sleep(Duration::from_secs(2));
    assert_eq!(crate::support::scene::paths_in(scene.path(".beekeep/log")), entries);
}

#[test]
#[ignore = "needs servers"]
fn new_kafka_partitions_are_read_from_their_beginning() {
    let scene = Scene::new(1);
    scene.topic.produce(events(0..5));
    let mut follower = scene.follow("--start 0:2");
    scene.await_rows(&mut follower, 2..5);
    scene.topic.grow_to(3);
    scene.topic.produce(events(5..15).zip([1, 2].into_iter().cycle()).map(|(event, id)| event.partition(id)));
    scene.await_rows(&mut follower, 2..15);
    terminate(follower);
    scene.assert_verifies();
}

#[test]
#[ignore = "needs servers"]
fn sigterm_commits_the_open_batch_and_frees_the_table() {
    let scene = Scene::new(1);
    scene.topic.produce(padded_events(0..3000));
    let follower = scene.load(&format!("--follow --flush-interval 1h --json {SMALL_FILES}")).spawn();
    eventually("an open file", || !scene.staged().is_empty());
    scene.assert_holds([]);
    let rows = terminate(follower).report()["tables"][0]["rows"].as_i64().unwrap();
    assert!(rows > 0);
    scene.assert_holds(0..rows);
    assert_eq!(scene.command("status --json").run().report()["tables"][0]["loaders"], serde_json::json!([]));
}

#[test]
#[ignore = "needs servers"]
fn a_followed_folder_gives_its_new_and_grown_files_once() {
    let scene = Scene::new(1);
    let inbox = scene.folder.path().join("inbox");
    std::fs::create_dir(&inbox).unwrap();
    let append = |name: &str, text: &str| {
        let mut file = std::fs::File::options().create(true).append(true).open(inbox.join(name)).unwrap();
        file.write_all(text.as_bytes()).unwrap();
    };
    let line = |id| format!("{{\"id\":{id},\"EventDate\":\"2014-01-10\"}}\n");
    let mut follower = scene.command("load --follow --flush-interval 200ms").flag("--file", &inbox).spawn();
    append("a.jsonl", &line(0));
    scene.await_rows(&mut follower, 0..1);
    let third = line(2);
    append("a.jsonl", &(line(1) + &third[..9]));
    scene.await_rows(&mut follower, 0..2);
    append("a.jsonl", &third[9..]);
    append("b.jsonl", &line(3));
    scene.await_rows(&mut follower, 0..4);
    terminate(follower);
    scene.assert_holds(0..4);
}

#[test]
#[ignore = "needs servers"]
fn a_follower_loads_around_a_gzip_file_until_it_is_whole() {
    let scene = Scene::new(1);
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    packer.write_all(br#"{"id":0,"EventDate":"2014-01-10"}"#).unwrap();
    let inbox = tempfile::tempdir().unwrap();
    let (packed, file) = (packer.finish().unwrap(), inbox.path().join("a.jsonl.gz"));
    std::fs::write(inbox.path().join("b.jsonl"), r#"{"id":1,"EventDate":"2014-01-10"}"#).unwrap();
    std::fs::write(inbox.path().join("empty.gz"), "").unwrap();
    std::fs::write(&file, &packed[..packed.len() - 4]).unwrap();
    let mut follower = scene.command("load --follow --flush-interval 200ms").flag("--file", inbox.path()).spawn();
    scene.await_rows(&mut follower, 1..2);
    std::fs::write(&file, &packed).unwrap();
    scene.await_rows(&mut follower, 0..2);
    terminate(follower);
}
