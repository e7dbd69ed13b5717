//! Commands other than `load` end soon after a signal, whatever they are waiting for.

use std::net::TcpListener;

use rustix::process::Signal;

use crate::support::eventually;
use crate::support::fixture::{Scratch, event};

#[test]
fn each_command_gives_up_on_a_silent_server_with_status_75_and_the_next_step() {
    let scratch = Scratch::new();
    let commands =
        ["repair", "verify", "expire --older-than 1d", "restore", "wait --partition 1", "status", "splits", "compact"];
    let signalled =
        commands.into_iter().zip([Signal::TERM, Signal::INT].into_iter().cycle()).map(|(command, signal)| {
            let server = TcpListener::bind("127.0.0.1:0").unwrap();
            // Far longer than the test waits for it.
            let metastore = format!("thrift://{}?timeout=1h", server.local_addr().unwrap());
            let mut running = scratch.command(&format!("{command} --table t --json --metastore {metastore}")).spawn();
            let mut connection = None;
            server.set_nonblocking(true).unwrap();
            eventually("its call", || {
                connection = server.accept().ok();
                connection.is_some()
            });
            running.signal(signal);
            (running, server, connection)
        });
    for (running, _server, _connection) in Vec::from_iter(signalled) {
        let outcome = running.wait().exits(75).says("was stopped");
        assert!(outcome.report()["next"].as_str().unwrap().starts_with("run the command again"), "{outcome}");
    }
}

#[test]
fn a_wait_that_is_stopped_is_not_taken_for_complete() {
    let scratch = Scratch::with([event(1), event(2).replace("03-10", "03-12")]);
    scratch.load("--file t.jsonl");
    scratch.run("expire --table t --partition 2024-03-10").succeeds();
    let mut waiting = scratch.command("wait --table t --partition 2024-03-10").spawn();
    crate::support::scene::await_line(&mut waiting, "no load will complete");
    waiting.signal(Signal::TERM);
    waiting.wait().exits(75).says("next: ");
}
