//! Runs that want the same work.

use rustix::process::Signal;

use crate::support::eventually;
use crate::support::scene::{SMALL_FILES, Scene, await_line, events, padded_events, terminate};

#[test]
#[ignore = "needs servers"]
fn a_newcomer_leaves_a_working_owner_alone() {
    let scene = Scene::new(1);
    scene.topic.produce(events(0..10));
    let mut owner = scene.load("--follow --flush-interval 200ms").spawn();
    scene.await_rows(&mut owner, 0..10);
    scene.follow("--claim-timeout 1s").wait().exits(75).says("has been loading");
    scene.command("seek --start latest --claim-timeout 1s").run().exits(75);
    scene.topic.produce(events(10..20));
    scene.await_rows(&mut owner, 0..20);
    assert!(!terminate(owner).stderr.contains("warning"));
}

#[test]
#[ignore = "needs servers"]
fn a_killed_owner_is_not_waited_for() {
    let scene = Scene::new(1);
    scene.topic.produce(events(0..10));
    let mut owner = scene.follow("--claim-timeout 1h");
    scene.await_rows(&mut owner, 0..10);
    drop(owner);
    scene.topic.produce(events(10..20));
    scene.load("").run().succeeds();
    scene.assert_holds(0..20);
}

#[test]
#[ignore = "needs servers"]
fn a_paused_owner_is_taken_over_and_its_late_commit_refused() {
    let scene = Scene::new(1);
    scene.topic.produce(padded_events(0..1500));
    let mut owner = scene.load(&format!("--follow --flush-interval 1h --claim-timeout 1s {SMALL_FILES}")).spawn();
    eventually("an open file", || !scene.staged().is_empty());
    owner.signal(Signal::STOP);
    scene.topic.produce(padded_events(1500..4000));
    scene.load("").run().succeeds().says("waiting");
    owner.signal(Signal::TERM);
    owner.signal(Signal::CONT);
    owner.wait().exits(75).says("another run has taken over");
    scene.assert_holds(0..4000);
    scene.assert_verifies();
}

#[test]
#[ignore = "needs servers"]
fn a_follower_that_was_taken_over_goes_on_when_the_table_is_free() {
    let scene = Scene::new(1);
    scene.topic.produce(events(0..15));
    let mut follower = scene.follow("--claim-timeout 1s");
    scene.await_rows(&mut follower, 0..15);
    follower.signal(Signal::STOP);
    scene.topic.produce(events(15..40));
    scene.load("").run().succeeds();
    follower.signal(Signal::CONT);
    await_line(&mut follower, "again, after");
    scene.topic.produce(events(40..50));
    scene.await_rows(&mut follower, 0..50);
    assert_eq!(terminate(follower).stderr.matches("warning").count(), 1);
}

#[test]
#[ignore = "needs servers"]
fn first_loads_that_start_together_load_each_record_once() {
    let scene = Scene::with_metastore();
    scene.topic.produce(events(0..100));
    for load in [(); 4].map(|()| scene.load("--claim-timeout 1m").spawn()) {
        load.wait().succeeds();
    }
    scene.assert_holds(0..100);
    scene.assert_verifies();
}
