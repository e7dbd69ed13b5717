//! What is too slow for every run of the tests. `tests/soak-secure` runs it.

use std::time::{Duration, Instant};

use super::edge::{EdgeNode, assert_hive_reads, kerberised_hive, keytab, share_the_cluster, stack, take_the_cluster};
use super::protection::LEVELS;
use super::tls::{load_both_ways, uri};
use crate::support::scene::{events, terminate};
use crate::support::secure::{assert_refused, fact};
use crate::support::{Hive, Stack, Topic, unique_name};

const TICKET: Duration = Duration::from_secs(120);
const EXPIRIES: u32 = 5;
const ROUND: Duration = Duration::from_secs(10);

/// Its tickets last two minutes, and Kafka, HDFS and the metastore are all Kerberised.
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

#[test]
#[ignore = "restarts the servers for each level: tests/soak-secure runs it"]
fn servers_that_offer_one_level_get_that_one() {
    let _cluster = take_the_cluster();
    for level in LEVELS {
        stack(&format!("STACK_PROTECTION={level} restart secure-hdfs secure-hms"));
        let node = EdgeNode::new().logged_in("beekeep");
        node.load("").run().succeeds();
        node.topic.produce(events(3..5));
        let file = node.scratch.path("tokens");
        stack(&format!("token {}", file.display()));
        node.load("").env("HADOOP_TOKEN_FILE_LOCATION", file).run().succeeds();
        assert_hive_reads(&Hive::through(Stack::shared(), "secure", "UTC"), node.name(), 0..5);

        let other = if level == "privacy" { "integrity" } else { "privacy" };
        node.configure("hadoop/core-site.xml", "hadoop.rpc.protection", other);
        for flags in ["", "--metastore none --warehouse hdfs:///tmp"] {
            assert_refused(node.load(flags).run(), 2, &[&format!("`{level}`, and not `{other}`")]);
        }
    }
    stack("restart secure-hdfs secure-hms");
}

#[test]
#[ignore = "needs one more server: tests/soak-secure runs it"]
fn hive_reads_what_was_registered_over_http() {
    let node = EdgeNode::bare();
    assert_refused(node.load(&format!("--metastore {}", uri("http"))).run(), 2, &["expects HTTP", "transport=http"]);
    load_both_ways("http", &format!("--metastore {}?transport=http", uri("http")));
}
