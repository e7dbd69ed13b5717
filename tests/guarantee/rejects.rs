//! Replaying and purging rejects, and the limits that stop a load.

use crate::support::Record;
use crate::support::scene::{DAY, Scene, advised, events, ids_in, paths_in};

/// Events 0 to 4 are rows. Events 5 to 9 have no time and are rejects, as is one broken record.
fn with_rejects() -> Scene {
    let scene = Scene::new(1);
    scene.topic.produce(events(0..5).chain(timeless(5..10)).chain(["{".into()]));
    scene.load("--on-missing-time reject").run().succeeds();
    scene
}

fn timeless(ids: std::ops::Range<i64>) -> impl Iterator<Item = Record> {
    ids.map(|id| format!(r#"{{"id":{id}}}"#).into())
}

fn kept(scene: &Scene) -> Vec<i64> {
    let rejects = scene.command("rejects").run().succeeds().json_lines();
    rejects.iter().map(|reject| reject["offset"].as_i64().unwrap()).collect()
}

#[test]
#[ignore = "needs servers"]
fn a_replay_loads_once_what_now_fits_and_keeps_the_rest() {
    let scene = with_rejects();
    scene.command("rejects --replay").run().succeeds();
    let log = paths_in(scene.path(".beekeep/log"));
    let dry_run = scene.command("rejects --replay --on-missing-time kafka --dry-run").run().succeeds();
    assert!(dry_run.stdout.contains("would load 5 rows") && paths_in(scene.path(".beekeep/log")) == log, "{dry_run}");
    assert_eq!(kept(&scene), Vec::from_iter(5..11));
    for _ in 0..2 {
        scene.command("rejects --replay --on-missing-time kafka").run().succeeds();
        scene.assert_holds(0..10);
        assert_eq!(kept(&scene), [10]);
    }
    scene.assert_verifies();
}

#[test]
#[ignore = "needs servers"]
fn the_time_format_of_a_replay_is_for_that_replay_alone() {
    let scene = Scene::new(1);
    let epoch = |id| format!(r#"{{"id":{id},"EventDate":1389355200}}"#);
    scene.topic.produce([epoch(0), r#"{"id":1,"EventDate":"10.01.2014"}"#.into()]);
    scene.load("--on-missing-time reject").run().succeeds();
    scene.command("rejects --replay --time-format %d.%m.%Y").run().succeeds();
    scene.topic.produce([epoch(2)]);
    scene.load("").run().succeeds();
    assert_eq!(ids_in(scene.path(DAY)), [0, 1, 2]);
}

#[test]
#[ignore = "needs servers"]
fn replays_that_race_load_each_reject_once() {
    let scene = with_rejects();
    let replays = [(); 4].map(|()| scene.command("rejects --replay --on-missing-time kafka --json").spawn());
    let rows = replays.map(|replay| replay.wait().succeeds().report()["tables"][0]["rows"].as_u64().unwrap());
    assert_eq!(rows.iter().sum::<u64>(), 5);
    scene.assert_holds(0..10);
    assert_eq!(kept(&scene), [10]);
    scene.assert_verifies();
}

#[test]
#[ignore = "needs servers"]
fn a_purge_deletes_only_what_is_old_enough() {
    let scene = with_rejects();
    scene.command("rejects --purge").run().exits(2);
    for flags in ["--older-than 1h", "--older-than 0s --dry-run"] {
        scene.command(&format!("rejects --purge {flags}")).run().succeeds();
        assert_eq!(kept(&scene).len(), 6);
    }
    scene.command("rejects --purge --older-than 0s").run().succeeds();
    assert!(kept(&scene).is_empty() && paths_in(scene.path(".beekeep/rejects")).is_empty());
    scene.assert_verifies();
}

#[test]
#[ignore = "needs servers"]
fn a_purge_also_deletes_the_rejects_from_before_a_reset() {
    let scene = with_rejects();
    scene.command("reset").run().succeeds();
    scene.topic.produce(events(10..12));
    scene.load("--start 0:11").run().succeeds();
    let purge = scene.command("rejects --purge --older-than 0s").run().succeeds();
    assert!(purge.stdout.contains("1 file of rejects") && paths_in(scene.path(".beekeep/rejects")).is_empty());
}

#[test]
#[ignore = "needs servers"]
fn too_many_rejects_stop_the_load_until_they_are_accepted() {
    let scene = Scene::new(1).loaded(0..5);
    scene.topic.produce(events(5..1000).chain(vec![Record::from("{"); 101]));
    let stopped = scene.load("").run().exits(1).says("101 of 1096 records").says("--max-rejects");
    scene.assert_holds(0..5);
    assert!(scene.staged().is_empty());
    advised(&stopped).run().succeeds();
    scene.assert_holds(0..1000);
    assert_eq!(kept(&scene).len(), 101);
}

#[test]
#[ignore = "needs servers"]
fn too_many_records_without_a_time_stop_even_a_follower() {
    let scene = Scene::new(1).loaded(0..5);
    scene.topic.produce(timeless(5..106));
    scene.load("--follow --flush-interval 2s").run().exits(1).says("101 of 101 records").says("--max-defaulted");
    scene.assert_holds(0..5);
    advised(&scene.load("").run().exits(1)).run().succeeds();
    scene.assert_holds(0..106);
}
