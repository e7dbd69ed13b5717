//! A follower with tickets of two minutes, against Kafka, HDFS and the metastore, all Kerberised.

use std::time::{Duration, Instant};

use crate::edge::{EdgeNode, keytab, stack, take_the_cluster};
use crate::support::scene::{events, terminate};
use crate::support::secure::fact;
use crate::support::{Topic, unique_name};

const TICKET: Duration = Duration::from_secs(120);
const EXPIRIES: u32 = 5;
const ROUND: Duration = Duration::from_secs(10);

#[test]
#[ignore = "takes twelve minutes: tests/soak-secure runs it"]
fn a_follower_runs_through_five_expiries() {
    let _cluster = take_the_cluster();
    let topic = Topic::create_at(fact("/kafka/plaintext").into(), &unique_name("soak"), 1, &[]);
    let node = EdgeNode { topic, ..EdgeNode::new() };
    let source = format!("--brokers {} --topic {}", fact("/kafka/sasl_plaintext"), node.name());
    // Connections outlive tickets. Kafka's are closed when they rest, as the metastore's always are.
    let kafka = "-X security.protocol=sasl_plaintext -X connections.max.idle.ms=3000";
    let words = format!("load {source} {kafka} {} --principal brief --follow --flush-interval 1s", keytab("brief"));
    node.topic.produce(events(0..10));
    let (mut loader, mut end) = (node.command(&words).spawn(), 10);
    node.await_offset(&mut loader, end);
    let began = Instant::now();
    for expiry in 1..=EXPIRIES {
        while began.elapsed() < TICKET * expiry + ROUND {
            std::thread::sleep(ROUND);
            node.topic.produce(events(end..end + 10));
            end += 10;
            node.await_offset(&mut loader, end);
        }
        // Only a new connection to a NameNode needs a ticket.
        stack("restart secure-nn1 secure-nn2");
        println!("{end} rows after {expiry} expiries, {} s", began.elapsed().as_secs());
    }
    node.topic.produce(events(end..end + 10));
    node.await_offset(&mut loader, end + 10);
    println!("{}", terminate(loader).stderr);
    node.assert_holds(0..end + 10);
}
