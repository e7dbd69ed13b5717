//! The metastore over TLS and over HTTP.

use super::edge::{EdgeNode, assert_hive_reads};
use crate::support::scene::events;
use crate::support::secure::{assert_refused, fact};
use crate::support::{Hive, Stack, metastore};

pub fn uri(server: &str) -> &'static str {
    fact(&format!("/metastores/{server}-hms/uri"))
}

/// Once by the server's `hive-site.xml`, and once by flags alone.
pub fn load_both_ways(server: &str, flags: &str) {
    let node = EdgeNode::bare();
    node.load(flags).run().succeeds();
    node.topic.produce(events(3..4).chain([r#"{"id":4,"EventDate":"2014-01-11","more":true}"#.into()]));
    node.copy_configuration(fact(&format!("/metastores/{server}-hms/HIVE_CONF_DIR")), "hive");
    node.load("").run().succeeds();
    node.on_table("verify --deep").run().succeeds();
    assert_hive_reads(&Hive::through(Stack::shared(), server, "UTC"), node.name(), 0..5);
}

#[test]
#[ignore = "needs servers"]
fn hive_reads_what_was_registered_over_tls() {
    load_both_ways("tls", &format!("--metastore {}?tls=true --metastore-ca {}", uri("tls"), fact("/tls/ca")));
}

#[test]
#[ignore = "needs servers"]
fn hive_reads_what_was_registered_over_https() {
    let address = uri("https").replace("thrift", "https");
    load_both_ways("https", &format!("--metastore {address}/metastore --metastore-ca {}", fact("/tls/ca")));
}

#[test]
#[ignore = "needs servers"]
fn certificates_and_host_names_are_checked() {
    let node = EdgeNode::bare();
    for address in [format!("{}?tls=true", uri("tls")), uri("https").replace("thrift", "https")] {
        let load = |address: &str, flags: &str| node.load(&format!("--metastore {address} {flags}")).run();
        let [right, wrong] = ["/tls/ca", "/tls/unrelated_ca"].map(|file| format!("--metastore-ca {}", fact(file)));
        assert_refused(load(&address, ""), 2, &["not from a trusted authority", "--metastore-ca"]);
        assert_refused(load(&address, &wrong), 2, &["not from a trusted authority"]);
        let by_number = address.replace("localhost", "127.0.0.1");
        assert_refused(load(&by_number, &right), 2, &["not for the host name 127.0.0.1"]);
        assert_refused(load(&address, &format!("--metastore-ca {}", fact("/tls/truststore"))), 2, &["no PEM"]);
    }
    node.copy_configuration(fact("/metastores/tls-hms/HIVE_CONF_DIR"), "hive");
    node.configure("hive/hive-site.xml", "hive.metastore.truststore.path", "store.p12");
    assert_refused(node.load("").run(), 2, &["not from a trusted authority", "keytool -list -rfc -keystore store.p12"]);
    assert!(!node.scratch.path("warehouse").exists());
}

#[test]
#[ignore = "needs servers"]
fn a_client_of_another_transport_is_told_the_right_one() {
    let node = EdgeNode::bare();
    for (address, cause) in [
        (uri("tls").into(), "expects TLS"),
        (uri("https").into(), "expects TLS and expects HTTP"),
        (format!("{}?tls=true", uri("https")), "expects HTTP"),
        (uri("tls").replace("thrift", "https"), "does not use HTTP"),
        (uri("https").replace("thrift", "https") + "/other", "the right path"),
        (format!("{}?tls=true", metastore(4)), "does not use TLS"),
        (metastore(4).replace("thrift", "http"), "does not use HTTP"),
    ] {
        assert_refused(
            node.load(&format!("--metastore {address}")).flag("--metastore-ca", fact("/tls/ca")).run(),
            2,
            &[cause],
        );
    }
}
