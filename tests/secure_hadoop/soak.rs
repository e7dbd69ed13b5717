//! A follower with tickets of two minutes, against Kafka, HDFS and the metastore, all Kerberised.

use std::time::{Duration, Instant};

use crate::edge::{EdgeNode, assert_hive_reads, kerberised_hive, keytab, share_the_cluster};
use crate::support::scene::{events, terminate};
use crate::support::secure::fact;
use crate::support::{Topic, unique_name};

const TICKET: Duration = Duration::from_secs(120);
const EXPIRIES: u32 = 5;
const ROUND: Duration = Duration::from_secs(10);

#[test]
#[ignore = "takes twelve minutes: tests/soak-secure runs it"]
fn a_follower_runs_through_five_expiries() {
    let _cluster = share_the_cluster();
    let topic = Topic::create_at(fact("/kafka/plaintext").into(), &unique_name("soak"), 1, &[]);
    let node = EdgeNode { topic, ..EdgeNode::new() };
    let source = format!("--brokers {} --topic {}", fact("/kafka/sasl_plaintext"), node.name());
    // Connections outlive tickets, so Kafka's are closed when they rest, and the others are cut.
    let cut_connections = node.connection_cutter();
    let kafka = "-X security.protocol=sasl_plaintext -X connections.max.idle.ms=3000";
    let words = format!("load {source} {kafka} {} --principal brief --follow --flush-interval 1s", keytab("brief"));
    node.topic.produce(events(0..10));
    let (mut loader, mut end) = (node.command(&words).spawn(), 10);
    node.await_offset(&mut loader, end);
    let began = Instant::now();
    for expiry in 1..=EXPIRIES {
        while began.elapsed() < TICKET * expiry + ROUND {
            std::thread::sleep(ROUND);
            cut_connections();
            node.topic.produce(events(end..end + 10));
            end += 10;
            node.await_offset(&mut loader, end);
        }
        println!("{end} rows after {expiry} expiries, {} s", began.elapsed().as_secs());
    }
    println!("{}", terminate(loader).stderr);
    assert_hive_reads(kerberised_hive(), node.name(), 0..end);
}
