//! Replies that claim to be longer than any may be.

use std::io::{Read, Write};
use std::net::TcpListener;

use crate::support::Topic;
use crate::support::fixture::{Scratch, event, from_topic};
use crate::support::scene::await_line;
use crate::support::schemas::framed;
use crate::support::secure::assert_refused;

/// The address of a server that answers anything with `reply`, and then waits.
fn answering(reply: &'static [u8]) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            std::thread::spawn(move || {
                while matches!(client.read(&mut [0; 4096]), Ok(1..)) && client.write_all(reply).is_ok() {}
            });
        }
    });
    address
}

#[test]
#[ignore = "needs servers"]
fn a_huge_length_from_a_broker_or_a_registry_is_refused() {
    let scratch = Scratch::new();
    let limited = |words: String| {
        scratch.command(&words).through(&["sh", "-c", r#"ulimit -d 1500000 && exec "$0" "$@""#]).spawn()
    };
    let brokers = [b"\x7F\xFF\xFF\xFF\0\0\0\x01", b"\xFF\xFF\xFF\xFF\0\0\0\x01"].map(|reply| answering(reply));
    for running in brokers.map(|broker| limited(format!("load --brokers {broker} --topic t --follow"))) {
        assert_refused(running.wait(), 2, &["claims a length that is refused"]);
    }
    let topic = Topic::create("huge", 1);
    topic.produce([framed(1, "x")]);
    let registry = answering(b"HTTP/1.1 200 OK\r\nContent-Length: 99000000000\r\n\r\n{");
    let load = format!("load {} --schema-registry http://{registry} --follow", from_topic(&topic));
    assert_refused(limited(load).wait(), 2, &["larger than"]);
}

#[test]
#[ignore = "needs servers"]
fn a_follower_does_not_take_a_batch_over_the_limit_for_a_quiet_topic() {
    let (scratch, topic) = (Scratch::new(), Topic::create("oversized", 1));
    topic.produce([event(1)]);
    let load = format!("load {} --table t", from_topic(&topic));
    let limits = "-X message.max.bytes=20000 -X fetch.max.bytes=20000 -X receive.message.max.bytes=30000";
    let mut follower = scratch.command(&format!("{load} {limits} --follow --flush-interval 200ms")).spawn();
    await_line(&mut follower, "committed");
    topic.produce([event(2) + &" ".repeat(100_000)]);
    assert_refused(follower.wait(), 1, &["longer than the limit"]);
    // Sizes from a producer's settings, which are above those that a load picks.
    scratch.run(&format!("{load} -X message.max.bytes=200000000")).succeeds();
    assert_eq!(scratch.rows("t").len(), 2);
}
