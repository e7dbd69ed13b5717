//! TLS, mutual TLS and passwords.

use super::broker::{Secured, port, with_password};
use crate::support::eventually;
use crate::support::scene::{events, ids_in, terminate};
use crate::support::secure::{assert_refused, fact};

fn client_certificate(key: &str) -> String {
    let (certificate, key) = (fact("/tls/client_certificate"), fact(key));
    format!("{} -X ssl.certificate.location={certificate} -X ssl.key.location={key}", port("mutual_ssl", "ssl"))
}

#[test]
#[ignore = "needs servers"]
fn every_mechanism_loads() {
    let it = Secured::new();
    it.scratch.write("windows", format!("\u{FEFF}{}\r\n", fact("/kafka/passwords/beekeep")));
    it.scratch.write("key-password", fact("/tls/client_key_password"));
    let by_system = format!("--brokers {} -X security.protocol=SSL", fact("/kafka/ssl"));
    let encrypted = client_certificate("/tls/client_encrypted_key");
    let ways = [
        (port("ssl", "ssl"), None),
        (by_system, Some(("SSL_CERT_FILE", fact("/tls/ca")))),
        (client_certificate("/tls/client_key"), None),
        (encrypted.clone() + " --kafka-key-password-file key-password", None),
        (encrypted, Some(("BEEKEEP_KAFKA_KEY_PASSWORD", fact("/tls/client_key_password")))),
        (with_password("PLAIN"), Some(("BEEKEEP_KAFKA_PASSWORD", fact("/kafka/passwords/beekeep")))),
        (with_password("SCRAM-SHA-256") + " --kafka-password-file password", Some(("BEEKEEP_KAFKA_PASSWORD", "old"))),
        (with_password("SCRAM-SHA-512") + " --kafka-password-file windows", None),
    ];
    for (number, (flags, variable)) in ways.into_iter().enumerate() {
        let (name, value) = variable.unwrap_or(("BEEKEEP_KAFKA_PASSWORD", ""));
        it.on_topic(&format!("load {flags} --table t{number}")).env(name, value).run().succeeds();
        it.assert_holds(&format!("t{number}"), 0..3);
    }
}

#[test]
#[ignore = "needs servers"]
fn every_command_logs_in() {
    let (it, login) = (Secured::new(), with_password("SCRAM-SHA-512") + " --kafka-password-file password");
    let (name, run) = (&it.topic.name, |words: &str| it.command(&format!("{words} {login}")).run().succeeds());
    it.topic.delete();
    it.scratch.write_lines("t.jsonl", (0..3).map(crate::support::fixture::event));
    run(&format!("produce --file t.jsonl --topic {name}")).says("created topic");
    run(&format!("load --topic ^{name}"));
    assert_eq!(it.topic.group_offsets(&format!("beekeep.default.{name}")), [(0, 3)].into());
    it.topic.produce(events(3..5));
    assert_eq!(run(&format!("status --table {name} --json")).report()["tables"][0]["lag"], 2);
    let task = run(&format!("plan --topic {name} --tasks 1")).stdout;
    assert_eq!(it.command(&format!("cat {login}")).flag("--task", task.trim()).run().succeeds().json_lines().len(), 2);
    let member = it.on_topic(&format!("load {login} --follow --flush-interval 200ms --group {name}")).spawn();
    eventually("the group's member to load", || ids_in(it.scratch.table(name)).len() == 5);
    terminate(member);
    run(&format!("repair --table {name} --rebuild all --in-place"));
    run(&format!("verify --deep --table {name}"));
    it.assert_holds(name, 0..5);
    run(&format!("load --topic {name} --table later --start group:beekeep.default.{name}"));
    it.assert_holds("later", 0..0);
}

#[test]
#[ignore = "needs servers"]
fn a_client_that_is_not_let_in_is_told_why() {
    let it = Secured::new();
    it.scratch.write("wrong", "wrong");
    let bare = |name: &str| format!("--brokers {}", fact(&format!("/kafka/{name}")));
    let right = " --kafka-password-file password";
    let cases = [
        (with_password("PLAIN") + " --kafka-password-file wrong", "password is wrong"),
        (with_password("SCRAM-SHA-512") + " --kafka-password-file wrong", "password is wrong"),
        (with_password("PLAIN"), "BEEKEEP_KAFKA_PASSWORD"),
        (port("sasl_ssl", "sasl_ssl") + right, "no mechanism"),
        (with_password("PLAIN") + right + " " + &port("sasl_plaintext", "sasl_plaintext"), "does not offer"),
        (with_password("PLAIN") + right + " " + &bare("ssl"), "takes no SASL login"),
        (bare("ssl") + " -X security.protocol=ssl", "certificate is not trusted"),
        (port("ssl", "ssl") + " -X ssl.ca.location=" + fact("/tls/unrelated_ca"), "certificate is not trusted"),
        (port("ssl", "ssl") + " -X ssl.ca.location=absent.pem", "ssl.ca.location failed"),
        (port("ssl", "ssl").replace("localhost:", "127.0.0.1:"), "for another host name"),
        (port("mutual_ssl", "ssl"), "wants a client certificate"),
        (client_certificate("/tls/client_encrypted_key") + " --kafka-key-password-file wrong", "its password"),
        (bare("ssl"), "that port speaks TLS"),
        (bare("sasl_ssl"), "that port speaks TLS"),
        (bare("sasl_plaintext"), "wants a SASL login"),
        (port("sasl_ssl", "ssl"), "wants a SASL login"),
        (port("plaintext", "ssl"), "that port does not"),
    ];
    it.on_topic(&format!("load {} --table t --limit 1", port("ssl", "ssl"))).run().succeeds();
    let many = format!("--topic {}", Vec::from_iter((0..60).map(|number| format!("t{number}"))).join(","));
    for some in cases.chunks(6) {
        let start = |(flags, _): &(String, _)| it.on_topic(&format!("load {flags} --table t --follow")).spawn();
        for (running, (_, cause)) in Vec::from_iter(some.iter().map(start)).into_iter().zip(some) {
            assert_refused(running.wait(), 2, &[cause]);
        }
    }
    let (flags, cause) = &cases[0];
    let others = [
        ("load --topic u --follow --group g".into(), 2),
        ("load --topic u.* --follow".into(), 2),
        (format!("load {many}"), 1),
        (format!("load {many} --follow"), 1),
        ("produce --topic u --generate 1".into(), 2),
        ("status --table t".into(), 2),
    ];
    for (running, status) in others.map(|(words, status)| (it.command(&format!("{words} {flags}")).spawn(), status)) {
        assert_refused(running.wait(), status, &[cause]);
    }
    it.on_topic(&format!("load {} --table t", port("ssl", "ssl"))).run().succeeds();
    it.assert_holds("t", 0..3);
}
