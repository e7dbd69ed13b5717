//! Signals at random moments and restarts of each server, after which Hive must find each record once.
//! `tests/soak` runs the long form. The seed fixes the choices, though not what the processes are doing meanwhile.

mod compactor;
mod journal;
mod loaders;
mod producer;
mod restarts;
mod warehouse;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use journal::Journal;
use loaders::Loaders;
use producer::{DATES, Producer, Sent};
use restarts::Witness;
use warehouse::Warehouse;

use crate::scene::Scene;
use crate::support::{Hive, PrivateStack};

/// Each server is restarted once in so many events.
const EVENTS_A_ROUND: u64 = 500;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[test]
fn each_record_is_there_once_after_kills_pauses_and_restarts() {
    let (events, seed, began) = (setting("SOAK_EVENTS", 30), setting("SOAK_SEED", 1), Instant::now());
    let storage = std::env::var("SOAK_STORAGE").unwrap_or("hdfs".into());
    let stack = PrivateStack::start(setting("SOAK_INSTANCE", 71).try_into().unwrap(), &["kafka", &storage, "hms4"]);
    let warehouse = Warehouse::create_on(&stack, &storage);
    let (scene, servers) = (warehouse.scene(&stack, 3), ["kafka", warehouse.server(), "hms4"]);
    let mut witness = Witness::start(warehouse.scene(&stack, 1));
    let (producer, journal) = (Producer::default(), Journal::of(&warehouse, &scene));
    let restarts = events.div_ceil(EVENTS_A_ROUND) * servers.len() as u64;
    let mut loaders = Loaders::new(&scene, &journal, seed, events);
    let (sent, (killed, merged)) = std::thread::scope(|scope| {
        let sending = scope.spawn(|| producer.run(&scene.topic, seed));
        let compacting = scope.spawn(|| compactor::compact_until(&producer.is_stopped, &scene, seed));
        let stop = StopOnDrop(&producer);
        let mut done = 0;
        for (stretch, server) in (1..=restarts + 1).zip(servers.into_iter().cycle()) {
            let until = events * stretch / (restarts + 1);
            loaders.harass(until - done);
            done = until;
            if stretch <= restarts {
                loaders.await_follower();
                let _no_transaction = (server == "kafka").then(|| producer.transactions.lock().unwrap());
                witness.restart(&stack, server);
                println!("soak: {done} events, then a restart of {server}, by {:.0?}", began.elapsed());
            }
        }
        drop(stop);
        (sending.join().unwrap(), compacting.join().unwrap())
    });
    let hive = Hive::start(&stack, 4, "UTC");
    let mut summary = loaders.finish();
    witness.finish();
    scene.load(loaders::FLAGS).run().succeeds();
    let (lost, repeated, unsent) = compare(&scene, &hive, &sent);
    let (commits, fenced) = journal.commits_and_fences();
    summary += &format!(
        "restarts: {restarts}, of {} in turn\n\
         records: {} rows, {} rejects, {} tombstones, {} aborted; {} transactions\n\
         compact: {killed} runs killed, {merged} merged files\n\
         commits: {commits}\ntakeovers from a living owner: {fenced}\n\
         lost: {lost}\nrepeated: {repeated}\naborted and yet loaded: {unsent}\n",
        servers.join(", "),
        sent.rows.len(),
        sent.rejects.len(),
        sent.tombstones,
        sent.aborted,
        sent.transactions
    );
    println!("soak on {storage} with seed {seed}\n{summary}");
    assert_eq!((lost, repeated, unsent), (0, 0, 0));
    let verified = scene.command("verify --deep").timeout(Duration::from_secs(600)).run().succeeds();
    println!("statistics: true\nverify --deep: {}took {:.0?}", verified.stdout, began.elapsed());
}

/// Without it, a failed check would wait for the producer for ever.
struct StopOnDrop<'a>(&'a Producer);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.is_stopped.store(true, Ordering::Relaxed);
    }
}

/// How many rows and rejects are lost, repeated, and there though never committed. Also checks the statistics.
fn compare(scene: &Scene, hive: &Hive, sent: &Sent) -> (usize, usize, usize) {
    let (mut rows, mut counts) = (Vec::new(), BTreeMap::<_, u64>::new());
    for row in hive.query(&format!("select id, partitiondate from {}", scene.name())) {
        rows.push(row[0].parse().unwrap());
        *counts.entry(row[1].clone()).or_default() += 1;
    }
    for date in DATES {
        let statistics = hive.parameters(&format!("{} partition (partitiondate='{date}')", scene.name()));
        assert_eq!(statistics.get("numRows"), Some(&counts[date].to_string()), "{date}: {statistics:?}");
    }
    let rejects = scene.command("rejects").run().succeeds().json_lines();
    let id = |reject: &serde_json::Value| reject["value"].as_str()?.strip_prefix("broken ")?.parse().ok();
    let rejects: Vec<i64> = rejects.iter().map(|reject| id(reject).unwrap()).collect();
    let (mut lost, mut repeated, mut unsent) = (0, 0, 0);
    for (found, sent) in [(rows, &sent.rows), (rejects, &sent.rejects)] {
        let distinct = BTreeSet::from_iter(found.iter().copied());
        lost += sent.difference(&distinct).count();
        repeated += found.len() - distinct.len();
        unsent += distinct.difference(sent).count();
    }
    (lost, repeated, unsent)
}
