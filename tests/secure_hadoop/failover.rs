//! A name service whose active NameNode changes between the log entry of a commit and the moving of its files.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::edge::{EdgeNode, share_the_cluster, stack, take_the_cluster};
use crate::support::fixture::DeadPort;
use crate::support::scene::{event_at, terminate};

/// Calls to a NameNode are encrypted, but only one with two paths is longer than this.
const MOVE_BYTES: usize = 380;

/// From now on `action` is run once, when a load has logged its commit and readies a partition for new files.
fn in_the_next_commit(node: &EdgeNode, action: impl Fn() + Send + Sync + 'static) -> (String, Arc<AtomicBool>) {
    let has_run = Arc::new(AtomicBool::new(false));
    let flag = has_run.clone();
    let watch = move |request: &mut [u8]| {
        if String::from_utf8_lossy(request).contains("alter_partitions") && !flag.swap(true, SeqCst) {
            action();
        }
        true
    };
    let uri = node.lead_through("secure-hms", watch, |_| true);
    (format!("--metastore {uri}?timeout=2m"), has_run)
}

#[test]
#[ignore = "needs servers"]
fn a_failover_in_the_middle_of_a_commit_loses_and_repeats_nothing() {
    let (_cluster, node) = (take_the_cluster(), EdgeNode::new().logged_in("beekeep"));
    let produce = |ids: std::ops::Range<i64>| {
        node.topic.produce(ids.map(|id| event_at(id, &format!("2014-01-1{}T12:00:00Z", id % 3))));
    };
    node.load("").run().succeeds();

    // A planned one goes unnoticed.
    produce(3..30);
    let (flags, has_failed_over) = in_the_next_commit(&node, || stack("failover secure-nn1 secure-nn2"));
    node.load(&flags).run().succeeds();
    assert!(has_failed_over.load(SeqCst));

    // Now the active one stops after it has moved a file, and its answer never arrives.
    let [in_commit, is_moving, has_stopped] = [(); 3].map(|()| Arc::new(AtomicBool::new(false)));
    let (entered, moving, stopped) = (in_commit.clone(), is_moving.clone(), has_stopped.clone());
    let (flags, _) = in_the_next_commit(&node, move || entered.store(true, SeqCst));
    let watch = move |request: &mut [u8]| {
        moving.fetch_or(in_commit.load(SeqCst) && request.len() > MOVE_BYTES, SeqCst);
        true
    };
    let stop = move |_: &mut [u8]| {
        let is_due = is_moving.load(SeqCst) && !stopped.swap(true, SeqCst);
        if is_due {
            stack("down secure-nn2");
            stack("failover secure-nn2 secure-nn1");
        }
        !is_due
    };
    node.lead_through("secure-nn2", watch, stop);
    produce(30..60);
    let mut loader = node.follow(&flags);
    node.await_offset(&mut loader, 60);
    assert!(has_stopped.load(SeqCst));
    produce(60..90);
    node.await_offset(&mut loader, 90);
    terminate(loader);
    stack("up secure-hdfs");
    node.assert_holds(0..90);
}

#[test]
#[ignore = "needs servers"]
fn a_name_node_that_is_silent_does_not_hide_the_active_one() {
    let (_cluster, node, silent) = (share_the_cluster(), EdgeNode::new().logged_in("beekeep"), DeadPort::silent());
    node.configure("hadoop/hdfs-site.xml", "dfs.ha.namenodes.secure", "away, nn2, nn1");
    node.configure("hadoop/hdfs-site.xml", "dfs.namenode.rpc-address.secure.away", &silent.address);
    node.load("").run().succeeds();
    node.assert_holds(0..3);
    let with_port = node.on_table("status --json --metastore none --warehouse hdfs://secure:8020/warehouse");
    assert_eq!(with_port.run().succeeds().report()["tables"][0]["rows"], 3);
}
