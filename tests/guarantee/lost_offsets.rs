//! Kafka no longer has what the table's position means. A truncated log needs a restart, and is in the soak.

use rustix::process::Signal;

use crate::support::scene::{Scene, advised, await_line, events, terminate};

fn with_10_to_29_expired() -> Scene {
    let scene = Scene::new(1).loaded(0..10);
    scene.topic.produce(events(10..50));
    scene.topic.delete_records_before(0, 30);
    scene
}

#[test]
#[ignore = "needs servers"]
fn expired_offsets_stop_the_load_until_their_loss_is_accepted() {
    let scene = with_10_to_29_expired();
    let stopped = scene.load("").run().exits(1).says("partition 0, offsets 10-29");
    scene.assert_holds(0..10);
    assert!(scene.command("verify --deep").run().exits(3).stdout.contains("offsets 10-29"));
    advised(&stopped).run().succeeds();
    scene.load("").run().succeeds();
    scene.assert_holds((0..10).chain(30..50));
    scene.assert_verifies();
}

#[test]
#[ignore = "needs servers"]
fn skip_expired_names_the_loss_and_goes_on_at_the_oldest_record() {
    let scene = with_10_to_29_expired();
    scene.load("--skip-expired").run().succeeds().says("partition 0, offsets 10-29");
    scene.assert_holds((0..10).chain(30..50));
}

#[test]
#[ignore = "needs servers"]
fn a_follower_that_retention_overtakes_does_as_a_new_load_would() {
    for flags in ["", "--skip-expired"] {
        let scene = Scene::new(1);
        scene.topic.produce(events(0..10));
        let mut follower = scene.follow(flags);
        await_line(&mut follower, "committed");
        follower.signal(Signal::STOP);
        // Lets the broker answer the fetch that is under way.
        std::thread::sleep(std::time::Duration::from_secs(1));
        scene.topic.produce(events(10..50));
        scene.topic.delete_records_before(0, 30);
        follower.signal(Signal::CONT);
        await_line(&mut follower, "partition 0, offsets 10-29");
        if flags.is_empty() {
            advised(&follower.wait().exits(1)).run().succeeds();
            follower = scene.follow("");
        }
        scene.await_rows(&mut follower, (0..10).chain(30..50));
        terminate(follower);
    }
}

#[test]
#[ignore = "needs servers"]
fn a_recreated_topic_is_noticed_whether_shorter_or_longer() {
    for end in [105, 250] {
        let scene = Scene::new(1).loaded(0..100);
        scene.topic.recreate(1);
        scene.topic.produce(events(100..end));
        let stopped = scene.load("").run().exits(1).says("deleted and created again").says("0:100");
        scene.assert_holds(0..100);
        advised(&stopped).run().succeeds();
        scene.load("").run().succeeds();
        scene.assert_holds(0..end);
        scene.assert_verifies();
    }
}

#[test]
#[ignore = "needs servers"]
fn a_follower_takes_nothing_from_a_topic_recreated_under_it() {
    let scene = Scene::new(1);
    scene.topic.produce(events(0..10));
    let mut follower = scene.follow("");
    await_line(&mut follower, "committed");
    follower.signal(Signal::STOP);
    scene.topic.recreate(1);
    scene.topic.produce(events(10..40));
    follower.signal(Signal::CONT);
    let stopped = follower.wait().exits(1).says("deleted and created again");
    scene.assert_holds(0..10);
    advised(&stopped).run().succeeds();
    scene.load("").run().succeeds();
    scene.assert_holds(0..40);
}
