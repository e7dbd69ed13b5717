//! The three levels of SASL, as they show on the wire.

use std::sync::{Arc, Mutex};

use memchr::memmem::find;

use super::edge::{EdgeNode, share_the_cluster, tokens};
use crate::support::Beekeep;
use crate::support::scene::events;
use crate::support::secure::assert_refused;

pub const LEVELS: [&str; 3] = ["authentication", "integrity", "privacy"];
const CALL: &[u8] = b"get_table_req";

/// Leads the machine's clients through a relay, and gives the requests that have passed.
fn tap(node: &EdgeNode, on_reply: fn(&mut [u8])) -> Arc<Mutex<Vec<u8>>> {
    let requests = Arc::<Mutex<Vec<u8>>>::default();
    let noted = requests.clone();
    let note = move |request: &mut [u8]| {
        noted.lock().unwrap().extend(&*request);
        true
    };
    node.lead_through("secure-hms", note, move |reply| {
        on_reply(reply);
        true
    });
    requests
}

fn by_ticket_and_by_token(command: impl Fn() -> Beekeep) -> [(Beekeep, &'static [u8]); 2] {
    [(command(), b"GSSAPI"), (command().env("HADOOP_TOKEN_FILE_LOCATION", tokens()), b"DIGEST-MD5")]
}

#[test]
#[ignore = "needs servers"]
fn the_metastore_is_spoken_to_at_the_level_of_core_site() {
    let (_cluster, node) = (share_the_cluster(), EdgeNode::new().logged_in("beekeep"));
    let (requests, mut end) = (tap(&node, |_| ()), 3);
    for level in LEVELS {
        node.configure("hadoop/core-site.xml", "hadoop.rpc.protection", level);
        for (load, mechanism) in by_ticket_and_by_token(|| node.load("")) {
            node.topic.produce(events(end..end + 1));
            end += 1;
            load.run().succeeds();
            let sent = std::mem::take(&mut *requests.lock().unwrap());
            assert!(find(&sent, mechanism).is_some());
            assert_eq!(find(&sent, CALL).is_none(), level == "privacy", "{level}");
        }
    }
    node.assert_holds(0..end);

    tap(&node, |reply| find(reply, b"/warehouse").into_iter().for_each(|at| reply[at + 1] = b'W'));
    node.configure("hadoop/core-site.xml", "hadoop.rpc.protection", "integrity");
    for (load, _) in by_ticket_and_by_token(|| node.load("")) {
        assert_refused(load.run(), 1, &["does not pass the check of SASL"]);
    }
}

#[test]
#[ignore = "needs servers"]
fn messages_may_be_longer_than_javas_buffer_for_sasl() {
    let (_cluster, node) = (share_the_cluster(), EdgeNode::new().logged_in("beekeep"));
    let fields = String::from_iter((0..500).map(|number| format!(r#","column_{number:0120}":1"#)));
    node.configure("hadoop/core-site.xml", "hadoop.rpc.protection", "privacy");
    for (id, (load, _)) in (3..).zip(by_ticket_and_by_token(|| node.load("--statistics-columns 1"))) {
        node.topic.produce([format!(r#"{{"id":{id},"EventDate":"2014-01-10"{fields}}}"#)]);
        load.run().succeeds();
    }
    node.assert_holds(0..5);
}
