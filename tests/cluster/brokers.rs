//! Three brokers, whose partitions change leaders under a load.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use super::deal;
use crate::support::scene::{Scene, terminate};
use crate::support::{PrivateStack, Topic, beekeep, eventually, hive, metastore, unique_name};

#[test]
#[ignore = "needs servers"]
fn each_record_is_loaded_once_while_leaders_change_and_a_broker_dies() {
    let stack = PrivateStack::start(13, &["kafka-cluster"]);
    let topic = Topic::create_at(stack.cluster(), &unique_name("replicated"), 3, &[]);
    let scene = Scene { metastore: Some(metastore(4)), ..Scene::of(topic) };
    let (topic, scheduled, sent) = (&scene.topic, format!("{}_scheduled", scene.name()), AtomicI64::new(0));
    let load = format!(
        "load --brokers {} --topic {} --table {scheduled} --metastore {}",
        topic.brokers,
        topic.name,
        metastore(4)
    );
    // On a busy machine an election can outlast the 25 seconds that a load gives it, and a scheduler then tries again.
    let attempt = || {
        let began = Instant::now();
        let outcome = beekeep(load.split(' ')).flag("--warehouse", &scene.warehouse).run();
        (outcome.status != Some(75) || began.elapsed() < Duration::from_secs(25)).then(|| outcome.succeeds())
    };
    let load = || (0..3).find_map(|_| attempt()).expect("no leader in three tries");
    let leads = |broker| topic.leaders().iter().any(|(leader, _)| *leader == broker);
    let mut follower = scene.follow("");
    std::thread::scope(|scope| {
        let (_until_dropped, stop) = channel::<()>();
        let sent = &sent;
        scope.spawn(move || {
            while stop.recv_timeout(Duration::from_millis(300)) == Err(RecvTimeoutError::Timeout) {
                let first = sent.load(Ordering::Relaxed);
                deal(topic, first..first + 30, 3);
                sent.store(first + 30, Ordering::Relaxed);
            }
        });
        let mut await_later_rows = || {
            let wanted = usize::try_from(sent.load(Ordering::Relaxed)).unwrap() + 60;
            eventually("later rows", || follower.has_ended() || scene.ids().len() >= wanted);
            assert!(!follower.has_ended(), "{}", follower.stderr());
        };
        await_later_rows();
        load();

        // It hands its partitions over as it stops, and gets them back by an election.
        assert!(leads(1));
        stack.down(&["kafka1"]);
        await_later_rows();
        assert!(!leads(1));
        stack.up(&["kafka1"]);
        eventually("three copies", || topic.leaders().iter().all(|(_, copies)| *copies == 3));
        let election = ["--bootstrap-server", &topic.brokers, "--election-type=preferred", "--all-topic-partitions"];
        stack.run("kafka", &[&["org.apache.kafka.tools.LeaderElectionCommand"], &election[..]].concat());
        eventually("each broker to lead", || (1..=3).all(leads));
        await_later_rows();

        // This load begins while a partition's leader is dead, and has no successor yet.
        stack.kill(&["kafka2"]);
        load();
        await_later_rows();
        assert!(!leads(2));
    });
    let sent = sent.into_inner();
    scene.await_rows(&mut follower, 0..sent);
    terminate(follower);
    load();
    for table in [scene.name(), &scheduled] {
        let rows = hive(4).query(&format!("select id from {table}"));
        let mut ids = Vec::from_iter(rows.iter().map(|row| row[0].parse::<i64>().unwrap()));
        ids.sort_unstable();
        assert_eq!(ids, Vec::from_iter(0..sent), "{table}");
    }
    scene.assert_verifies();
}
