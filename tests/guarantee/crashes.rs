//! What a killed run or a full disk leaves behind.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::support::scene::{SMALL_FILES, Scene, advised, events, padded_events, paths_in, terminate};
use crate::support::{HdfsFolder, Record, Running, eventually};

/// Starts a follower, and waits until it has a file open.
fn holding_a_file(scene: &Scene, has_staged: impl FnMut() -> bool) -> Running {
    scene.topic.produce(padded_events(0..3000));
    let follower = scene.load(&format!("--follow --flush-interval 1h {SMALL_FILES}")).spawn();
    eventually("an open file", has_staged);
    follower
}

fn on_hdfs() -> (HdfsFolder, Scene) {
    let hdfs = HdfsFolder::create();
    let scene = Scene { warehouse: hdfs.uri.clone(), ..Scene::new(1) };
    (hdfs, scene)
}

fn has_staged(hdfs: &HdfsFolder, scene: &Scene) -> bool {
    let files = hdfs.client.list_status(&format!("{}/{}/.beekeep/staging", hdfs.path, scene.name()), true);
    files.unwrap_or_default().iter().any(|file| !file.isdir && !file.path.contains("alive"))
}

fn a_file_on_hdfs_closes_whole_after(rest: Duration) {
    let (hdfs, scene) = on_hdfs();
    let follower = holding_a_file(&scene, || has_staged(&hdfs, &scene));
    std::thread::sleep(rest);
    let outcome = terminate(follower);
    assert!(!outcome.stderr.contains("warning"), "{outcome}");
    // With no rest, it may be stopped before it has read everything.
    let rows = if rest.is_zero() { scene.ids().len().max(1) as i64 } else { 3000 };
    scene.assert_holds(0..rows);
    scene.load("").run().succeeds();
    scene.assert_holds(0..3000);
    scene.assert_verifies();
}

#[test]
#[ignore = "needs servers"]
fn a_follower_that_is_stopped_closes_its_file_on_hdfs_whole() {
    a_file_on_hdfs_closes_whole_after(Duration::ZERO);
}

mod slow {
    /// No clock can be passed in: the lease of a minute is a constant of HDFS, and its renewal one of the client library.
    #[test]
    #[ignore = "takes 90 seconds: tests/soak-secure runs it"]
    fn a_file_left_idle_past_its_hdfs_lease_closes_whole() {
        super::a_file_on_hdfs_closes_whole_after(std::time::Duration::from_secs(90));
    }
}

#[test]
#[ignore = "needs servers"]
fn a_file_left_open_on_hdfs_does_not_hold_up_the_next_run() {
    let (hdfs, scene) = on_hdfs();
    drop(holding_a_file(&scene, || has_staged(&hdfs, &scene)));
    scene.load("").run().succeeds();
    scene.assert_holds(0..3000);
    assert!(!has_staged(&hdfs, &scene));
}

#[test]
#[ignore = "needs servers"]
fn half_a_gzip_file_is_never_shown_and_is_cleaned_away() {
    let scene = Scene::new(1);
    drop(holding_a_file(&scene, || !scene.staged().is_empty()));
    scene.assert_holds([]);
    scene.load("").run().succeeds();
    scene.assert_holds(0..3000);
    assert!(paths_in(scene.path(".beekeep/staging")).is_empty());
}

#[test]
#[ignore = "needs servers"]
fn an_empty_and_a_half_written_entry_are_passed_over() {
    let scene = Scene::new(1).loaded(0..5);
    let entries = paths_in(scene.path(".beekeep/log"));
    let bytes = std::fs::read(entries.last().unwrap()).unwrap();
    for length in [0, bytes.len() / 2] {
        // An entry is written under such a name, and gets its own only once it is whole.
        let name = format!(".beekeep/log/.{:020}.entry.{length:016x}.tmp", entries.len() + 1);
        std::fs::write(scene.path(&name), &bytes[..length]).unwrap();
    }
    let scene = scene.loaded(5..10);
    scene.assert_holds(0..10);
    scene.assert_verifies();
}

#[test]
#[ignore = "needs servers"]
fn a_damaged_entry_stops_the_load() {
    let scene = Scene::new(1).loaded(0..5);
    let entry = paths_in(scene.path(".beekeep/log")).pop().unwrap();
    std::fs::write(&entry, &std::fs::read(&entry).unwrap()[..30]).unwrap();
    scene.topic.produce(events(5..10));
    let stopped = scene.load("").run().exits(1).says(entry.to_str().unwrap());
    scene.assert_holds(0..5);
    advised(&stopped).run().succeeds();
    scene.load("--start 0:5").run().succeeds();
    scene.assert_holds(0..10);
}

/// A small file system over a folder, where mounting is allowed.
struct SmallDisk<'a>(&'a Path);

impl<'a> SmallDisk<'a> {
    fn mount(folder: &'a Path) -> Option<Self> {
        Self::run(folder, &["-t", "tmpfs", "-o", "size=128k", "tmpfs"]).then(|| Self(folder))
    }

    fn run(folder: &Path, arguments: &[&str]) -> bool {
        Command::new("mount").args(arguments).arg(folder).output().is_ok_and(|output| output.status.success())
    }
}

impl Drop for SmallDisk<'_> {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg(self.0).status();
    }
}

#[test]
#[ignore = "needs servers"]
fn a_full_disk_shows_no_partial_file_and_loses_nothing() {
    let scene = Scene::new(1);
    let disk = SmallDisk::mount(scene.folder.path());
    let mut random = fastrand::Rng::with_seed(1);
    scene.topic.produce((0..1000).map(|id| {
        let noise: String = (0..1000).map(|_| random.alphanumeric()).collect();
        Record::from(format!(r#"{{"id":{id},"EventDate":"2014-01-10","noise":"{noise}"}}"#))
    }));
    scene.load("--format json --limit 10").run().succeeds();
    if let Some(disk) = &disk {
        scene.load("").run().exits(1).says("No space left");
        assert!(SmallDisk::run(disk.0, &["-o", "remount,size=8m"]));
    } else {
        assert_ne!(scene.load("").file_size_limit(128 << 10).run().status, Some(0));
    }
    scene.assert_holds(0..10);
    scene.load("").run().succeeds();
    scene.assert_holds(0..1000);
    assert!(scene.staged().is_empty());
}
