//! Logins by ticket, keytab and delegation token.

use super::edge::{EdgeNode, kerberised_hive, keytab, share_the_cluster, tokens, without_kerberos_library};
use crate::support::fixture::{DeadPort, from_topic};
use crate::support::scene::{events, terminate};
use crate::support::secure::{BLINK, assert_refused, fact};
use crate::support::{Stack, metastore};

const TOKEN_FILE: &str = "HADOOP_TOKEN_FILE_LOCATION";

#[test]
#[ignore = "needs servers"]
fn brokers_and_a_topic_are_enough_with_a_keytab_a_token_or_a_ticket() {
    let (_cluster, node) = (share_the_cluster(), EdgeNode::new());
    let as_task = |words| without_kerberos_library(&node, node.load(words)).env(TOKEN_FILE, tokens());
    let first = as_task("--json").env("HADOOP_USER_NAME", "hdfs").run().succeeds().report();
    assert_eq!(first["tables"][0]["location"], format!("hdfs://secure/warehouse/{}", node.name()));

    node.topic.produce(events(3..5));
    node.load(&keytab("beekeep")).run().succeeds();
    assert!(!node.scratch.path("tickets").exists());

    node.topic.produce(events(5..6));
    let other = node.load(&keytab("other")).env(TOKEN_FILE, tokens()).run();
    assert_refused(other, 1, &["Permission denied: user=other"]);
    let node = node.logged_in("beekeep");
    node.load("").run().succeeds();
    node.on_table("compact").run().succeeds();
    node.assert_holds(0..6);
    let described = kerberised_hive().query(&format!("describe formatted {}", node.name()));
    assert!(described.iter().any(|row| row[0].trim() == "Owner:" && row[1].trim() == "beekeep"), "{described:?}");
    assert!(!node.scratch.path("warehouse").exists());
}

#[test]
#[ignore = "needs servers"]
fn check_tries_the_servers_that_the_machines_files_name() {
    let (_cluster, node) = (share_the_cluster(), EdgeNode::new());
    let check = |flags: &str| node.command(&format!("check {} {flags}", from_topic(&node.topic))).run();
    let without_ticket = check("").exits(1).stdout;
    assert!(without_ticket.contains("FAILED  metastore") && without_ticket.contains("kinit"), "{without_ticket}");
    let lines = check(&keytab("beekeep")).succeeds().stdout;
    let folder = format!("ok      storage hdfs://secure/warehouse/{}: move", node.name());
    assert!(lines.contains("ok      metastore") && lines.contains(&folder), "{lines}");
}

#[test]
#[ignore = "needs servers"]
fn each_failed_login_is_named_by_both_servers_clients() {
    let (_cluster, node) = (share_the_cluster(), EdgeNode::new());
    let mut outdated = std::fs::read(fact("/keytabs/beekeep")).unwrap();
    // Each entry follows its length, and ends in its key and a version of four bytes.
    let mut end = 2;
    while let Some(length) = outdated.get(end..end + 4) {
        end += 4 + u32::from_be_bytes(length.try_into().unwrap()) as usize;
        outdated[end - 5] ^= 1;
    }
    node.scratch.write("outdated", outdated);
    let (kdc, realms) = (DeadPort::refusing(), std::fs::read_to_string(fact("/KRB5_CONFIG")).unwrap());
    let own_kdc = realms.lines().find_map(|line| line.trim().strip_prefix("kdc = ")).unwrap();
    node.scratch.write("no-kdc.conf", realms.replace(own_kdc, &kdc.address));
    let mut forged = std::fs::read(tokens()).unwrap();
    for kind in ["HDFS_DELEGATION_TOKEN", "HIVE_DELEGATION_TOKEN"] {
        // The password stands before the kind and its length.
        let kind_at = memchr::memmem::find(&forged, kind.as_bytes()).unwrap();
        forged[kind_at - 2] ^= 1;
    }
    node.scratch.write("forged", forged);
    node.scratch.write("short", "HDTS");

    for (place, server) in [("", "metastore"), ("--metastore none --warehouse hdfs:///tmp", "hdfs://secure")] {
        let load = |flags: &str| node.load(&format!("{place} {flags}"));
        let good = keytab("beekeep");
        assert_refused(load("").run(), 1, &[server, "no ticket", "kinit"]);
        assert_refused(load("--keytab absent").run(), 2, &["cannot read the keytab"]);
        assert_refused(load("--keytab short").run(), 2, &["it is no keytab"]);
        assert_refused(load("--keytab outdated").run(), 1, &["key is wrong or out of date"]);
        assert_refused(load(&format!("{good} --principal other")).run(), 1, &["no key for that principal"]);
        assert_refused(load(&good).env("KRB5_CONFIG", "no-kdc.conf").run(), 75, &["KDC"]);
        assert_refused(without_kerberos_library(&node, load("")).run(), 1, &["libgssapi_krb5.so.2", "install"]);
        assert_refused(load("").env(TOKEN_FILE, "forged").run(), 1, &[server, "delegation token"]);
        assert_refused(load("").env(TOKEN_FILE, "short").run(), 2, &["cut short"]);
        assert_refused(load("").env(TOKEN_FILE, "short,forged").run(), 2, &["several files"]);
    }
}

#[test]
#[ignore = "needs servers"]
fn a_client_and_a_server_that_differ_about_kerberos_say_so() {
    let (_cluster, plain, secured) = (share_the_cluster(), EdgeNode::bare(), EdgeNode::new().logged_in("beekeep"));
    let uri = fact("/metastores/secure-hms/uri");
    assert_refused(plain.load(&format!("--metastore {uri}")).run(), 2, &["expects Kerberos", "HIVE_CONF_DIR"]);
    let warehouse = format!("--warehouse hdfs://{}/tmp", fact("/namenodes/secure-nn1"));
    assert_refused(plain.load(&warehouse).run(), 2, &["expects Kerberos", "HADOOP_CONF_DIR"]);

    let at = |uri: &str, principal| secured.load(&format!("--metastore {uri}?principal={principal}")).run();
    assert_refused(at(uri, "nobody/_HOST"), 2, &["nobody/localhost", "not found"]);
    assert_refused(at(uri, "kafka/_HOST"), 1, &["refuses the login", "principal"]);
    assert_refused(at(&metastore(4), "hive/localhost"), 2, &["does not use Kerberos"]);
    let warehouse = format!("--metastore none --warehouse {}/tmp", Stack::shared().hdfs());
    assert_refused(secured.load(&warehouse).run(), 2, &["does not use Kerberos"]);
    secured.configure("hadoop/core-site.xml", "ipc.client.fallback-to-simple-auth-allowed", "true");
    secured.load(&warehouse).run().succeeds();
}

#[test]
#[ignore = "needs servers"]
fn a_keytab_outlives_its_tickets_and_an_expired_ticket_loses_nothing() {
    let (_cluster, lasting, expiring) = (share_the_cluster(), EdgeNode::new(), EdgeNode::new().logged_in("blink"));
    let cutters = [&lasting, &expiring].map(EdgeNode::connection_cutter);
    let (mut with_keytab, mut with_ticket) = (lasting.follow(&keytab("blink")), expiring.follow(""));
    lasting.await_offset(&mut with_keytab, 3);
    expiring.await_offset(&mut with_ticket, 3);
    std::thread::sleep(BLINK);
    cutters.iter().for_each(|cut| cut());
    [&lasting, &expiring].iter().for_each(|node| node.topic.produce(events(3..5)));
    lasting.await_offset(&mut with_keytab, 5);
    terminate(with_keytab);
    with_ticket.wait().exits(1).says("the ticket has expired").says("kinit");
    expiring.take_cluster_configuration();
    for flags in ["", "--metastore none --warehouse hdfs:///tmp"] {
        assert_refused(expiring.load(flags).run(), 1, &["the ticket has expired", "kinit"]);
    }

    expiring.load(&keytab("blink")).run().succeeds();
    [lasting, expiring].iter().for_each(|node| node.assert_holds(0..5));
}
