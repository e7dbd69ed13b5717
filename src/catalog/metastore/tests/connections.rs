//! Servers that are down, silent, old or wrong, and connections that break.

use std::thread;
use std::time::{Duration, Instant};

use thrift::protocol::{TMessageIdentifier, TMessageType};

use super::wire::{Encoding, Fields, Value, Wire};
use super::*;
use crate::testing::listen;

fn message(request: &TMessageIdentifier, message_type: TMessageType, fields: Fields) -> Option<Vec<u8>> {
    Encoding::default().encode(&TMessageIdentifier { message_type, ..request.clone() }, &fields).ok()
}

fn meta_exception(request: &TMessageIdentifier, field: i16, text: &str) -> Option<Vec<u8>> {
    message(request, TMessageType::Reply, vec![(field, Value::Struct(vec![(1, Value::Bytes(text.into()))]))])
}

/// A server that greets as a metastore does, and then sends what `answer` gives, or hangs up on None.
fn scripted(mut answer: impl FnMut(&TMessageIdentifier) -> Option<Vec<u8>> + Send + 'static) -> String {
    let (uri, listener) = listen("thrift");
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            while let Ok((request, _)) = Encoding::default().read(&stream) {
                let reply = match &*request.name {
                    "set_ugi" => message(&request, TMessageType::Reply, vec![(0, Vec::<String>::new().into_value())]),
                    _ => answer(&request),
                };
                let Some(Ok(())) = reply.map(|bytes| stream.write_all(&bytes)) else { break };
            }
        }
    });
    uri
}

fn failure(uris: &[&str]) -> Error {
    client(uris).table(&"t".parse().unwrap()).unwrap_err()
}

#[test]
fn metastores_that_are_down_or_silent_are_unavailable_within_the_time_limit() {
    assert!(client(&["thrift://a"]).client.options.time_limit < Duration::from_secs(20));
    let ((closed, _port), (silent, _listener)) = (closed_port("thrift"), listen("thrift"));
    let (stuck, rude) = (scripted(|_| Some(Vec::new())), scripted(|_| None));
    let started = Instant::now();
    let cases = [
        (vec![&*closed], "refused"),
        (vec![&*silent], "no answer in time"),
        (vec![&*silent, &closed, &silent], &*closed),
        (vec![&*stuck], "?timeout="),
        (vec![&*rude], "closed the connection"),
    ];
    at_once(cases.len(), |case| {
        let mut catalog = client(&cases[case].0);
        catalog.client.options.time_limit = Duration::from_secs(3);
        assert_error(&catalog.table(&"t".parse().unwrap()).unwrap_err(), ErrorKind::Unavailable, cases[case].1);
    });
    assert!(started.elapsed() < Duration::from_secs(9));
}

#[test]
fn a_reply_that_is_no_table_is_explained_and_not_taken_for_a_missing_table() {
    let unknown_method = || vec![(1, Value::Bytes("Invalid method name".into())), (2, Value::I32(1))];
    let old = scripted(move |request| message(request, TMessageType::Exception, unknown_method()));
    let huge = scripted(|request| {
        let start = message(request, TMessageType::Reply, Vec::new())?;
        Some([&start[..start.len() - 1], b"\x0b\0\0\x7f\xff\xff\xff"].concat())
    });
    let throwing = |field, text| scripted(move |request| meta_exception(request, field, text));
    let cut_off = throwing(2, "java.net.ConnectException: no\n\tat a.B");
    let latin = throwing(1, "Incorrect string value: '\\xC5' for column LOCATION");
    for (server, kind, words) in [
        (&old, ErrorKind::Usage, "Hive 2.3, the oldest supported"),
        (&huge, ErrorKind::Failed, "2147483647"),
        (&cut_off, ErrorKind::Unavailable, "cannot reach HDFS or its database"),
        (&latin, ErrorKind::Usage, "cannot store one of the characters; Incorrect string value"),
        (&throwing(2, "deadlock detected"), ErrorKind::Unavailable, "keeps undoing a call: deadlock detected"),
    ] {
        assert_error(&failure(&[server]), kind, words);
    }
    assert!(failure(&[&cut_off]).message().ends_with("ConnectException: no"));
}

#[test]
fn a_server_of_another_kind_is_a_usage_error() {
    let (uri, listener) = listen("thrift");
    let server = thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").unwrap();
        stream
    });
    assert_error(&failure(&[&uri]), ErrorKind::Usage, "the metastore's port");
    server.join().unwrap();
}

#[test]
fn a_call_that_loses_a_deadlock_is_repeated() {
    for words in ["A lock could not be obtained due to a deadlock", "Deadlock found when", "ERROR: deadlock detected"] {
        let mut calls = 0;
        let contended = scripted(move |request| {
            calls += 1;
            let names = || message(request, TMessageType::Reply, vec![(0, vec!["web".to_owned()].into_value())]);
            if calls < 3 { meta_exception(request, 1, words) } else { names() }
        });
        assert_eq!(client(&[&contended]).databases().unwrap(), ["web"]);
    }
}

#[test]
#[ignore = "needs servers"]
fn a_call_that_stalls_is_repeated_if_the_metastore_is_alive() {
    let fixture = Fixture::new(3);
    fixture.create("");
    let relay = Relay::to(&fixture.uri);
    let catalog = client(&[&format!("{}?timeout=3s", relay.uri)]);
    let mut table = catalog.fetch_table(&fixture.name).unwrap();
    table.parameters.insert("owner".into(), "sales".into());
    relay.forget_connections();
    catalog.alter_table(table).unwrap();
    relay.forget_connections();
    assert_eq!(catalog.fetch_table(&fixture.name).unwrap().parameters["owner"], "sales");
}

#[test]
#[ignore = "needs servers"]
fn an_add_that_loses_a_race_is_tried_again() {
    let fixture = Fixture::new(3);
    fixture.create("day string");
    fixture.register("day=1", counted(1));
    let (table, winner) = (fixture.stored_table(), fixture.stored_partition("day=1"));
    let (log, methods) = std::sync::mpsc::channel();
    let mut adds = 0;
    let racing = scripted(move |request| {
        log.send(request.name.clone()).unwrap();
        let result = match &*request.name {
            "get_table_req" => Value::Struct(vec![(1, table.clone().into_value())]),
            "get_partitions_by_names" => Vec::from_iter((adds == 2).then(|| winner.clone())).into_value(),
            "add_partitions_req" => {
                adds += 1;
                return meta_exception(request, if adds == 1 { 3 } else { 2 }, "duplicate key");
            }
            _ => return message(request, TMessageType::Reply, Vec::new()),
        };
        message(request, TMessageType::Reply, vec![(0, result)])
    });
    assert_complete(
        client(&[&racing]).register_partitions(&fixture.name, &[fixture.registration("day=1", counted(2))]),
    );
    let changes = Vec::from_iter(methods.try_iter().filter(|method| !method.starts_with("get_")));
    assert_eq!(changes, ["add_partitions_req", "add_partitions_req", "alter_partitions_with_environment_context"]);
}

#[test]
#[ignore = "needs servers"]
fn a_call_goes_to_the_metastore_that_works() {
    let real = Stack::shared().metastore(3);
    let ((closed, _port), (silent, _listener)) = (closed_port("thrift"), listen("thrift"));
    let (rude, cut_off) = (scripted(|_| None), scripted(|request| meta_exception(request, 2, "ConnectException")));
    let [first, second] = [(); 2].map(|()| Relay::to(&real));
    let catalog = client(&[&closed, &silent, &rude, &cut_off, &first.uri, &second.uri]);
    let location = catalog.database_location("default").unwrap();
    assert!(second.take_traffic().requests.is_empty());
    first.set_open(false);
    assert_eq!(catalog.database_location("default").unwrap(), location);
    assert!(!second.take_traffic().requests.is_empty());
}

#[test]
#[ignore = "needs servers"]
fn a_stale_connection_does_not_fail_a_call() {
    let relay = Relay::to(&Stack::shared().metastore(3));
    let mut catalog = client(&[&relay.uri]);
    let location = catalog.database_location("default").unwrap();
    relay.set_open(true);
    assert_eq!(catalog.database_location("default").unwrap(), location);
    relay.forget_connections();
    catalog.client.max_idle = Duration::ZERO;
    assert_eq!(catalog.database_location("default").unwrap(), location);
    relay.set_open(false);
    assert_error(&catalog.database_location("default").unwrap_err(), ErrorKind::Unavailable, &relay.uri);
    relay.set_open(true);
    assert_eq!(catalog.database_location("default").unwrap(), location);
}
