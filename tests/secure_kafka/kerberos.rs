//! Kerberos, with tickets of a real KDC.

use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant};

use super::broker::{Secured, port};
use crate::support::eventually;
use crate::support::scene::{events, ids_in, terminate};
use crate::support::secure::{BLINK, assert_refused, fact, kinit};

#[test]
#[ignore = "needs servers"]
fn a_ticket_or_a_keytab_is_enough_and_no_program_is_run() {
    let (it, plain) = (Secured::new(), port("sasl_plaintext", "sasl_plaintext"));
    it.scratch.write("bin/kinit", "#!/bin/sh\n: > ran\n");
    std::fs::set_permissions(it.scratch.path("bin/kinit"), PermissionsExt::from_mode(0o755)).unwrap();
    let run = |words: &str| it.on_topic(words).env("PATH", it.scratch.path("bin")).run();

    assert_refused(run(&format!("load {plain} --follow")), 1, &["no ticket", "kinit"]);
    let keytab = "$(>ran)`>ran`.keytab";
    std::fs::copy(fact("/keytabs/beekeep"), it.scratch.path(keytab)).unwrap();
    assert_refused(run(&format!("load {plain} --keytab {keytab} --principal a;>ran")), 1, &["keytab"]);
    assert_refused(run(&format!("load {plain} -X sasl.kerberos.keytab={keytab}")), 2, &["--keytab"]);
    assert_refused(run(&format!("load {plain} -X sasl.kerberos.kinit.cmd=>ran")), 2, &["never runs"]);
    let unknown = format!("load {plain} --keytab {keytab} -X sasl.kerberos.service.name=other");
    assert_refused(run(&unknown), 2, &["does not know the broker"]);

    run(&format!("load {} --keytab {keytab} --table by_keytab", port("sasl_ssl", "sasl_ssl"))).succeeds();
    it.assert_holds("by_keytab", 0..3);
    assert!(!it.scratch.path("tickets").exists());
    kinit(&it.scratch.path("tickets"), "beekeep");
    run(&format!("load {plain} --table by_ticket -X sasl.kerberos.principal=;>ran")).succeeds();
    it.assert_holds("by_ticket", 0..3);
    run(&format!("produce {plain} --generate 2")).succeeds();
    assert_eq!(it.topic.offsets(0), 0..5);
    assert!(!it.scratch.path("ran").exists());
}

#[test]
#[ignore = "needs servers"]
fn a_follower_outlives_its_ticket_if_a_new_one_can_be_had() {
    let (it, plain) = (Secured::new(), port("sasl_plaintext", "sasl_plaintext"));
    // Connections outlive tickets, so those that rest are closed.
    let follow = |table: &str, flags: &str| {
        let words = format!("load {plain} --follow --flush-interval 200ms -X connections.max.idle.ms=1000 {flags}");
        it.on_topic(&words).flag("--table", table).env("KRB5CCNAME", it.scratch.path(table)).spawn()
    };
    let await_rows = |table, count| eventually(table, || ids_in(it.scratch.table(table)).len() >= count);
    ["renewed", "expired"].iter().for_each(|cache| kinit(&it.scratch.path(cache), "blink"));
    let keytab = format!("--keytab {} --principal blink --group {}", fact("/keytabs/blink"), it.topic.name);
    let (by_keytab, renewed, expired) = (follow("by_keytab", &keytab), follow("renewed", ""), follow("expired", ""));
    ["by_keytab", "renewed", "expired"].into_iter().for_each(|table| await_rows(table, 3));
    let began = Instant::now();
    while began.elapsed() < BLINK {
        kinit(&it.scratch.path("next"), "blink");
        std::fs::rename(it.scratch.path("next"), it.scratch.path("renewed")).unwrap();
        std::thread::sleep(Duration::from_secs(2));
    }
    kinit(&it.scratch.path("next"), "blink");
    std::fs::rename(it.scratch.path("next"), it.scratch.path("renewed")).unwrap();
    // A new source partition makes each follower open all of its connections anew.
    it.topic.grow_to(2);
    it.topic.produce(events(3..5).map(|record| record.partition(1)));
    await_rows("renewed", 5);
    terminate(renewed);
    await_rows("by_keytab", 5);
    terminate(by_keytab);
    expired.wait().exits(1).says("expired").says("kinit");
    assert!(began.elapsed() < BLINK + Duration::from_secs(30));

    kinit(&it.scratch.path("tickets"), "beekeep");
    it.on_topic(&format!("load {plain} --table expired")).run().succeeds();
    ["by_keytab", "renewed", "expired"].into_iter().for_each(|table| it.assert_holds(table, 0..5));
}
