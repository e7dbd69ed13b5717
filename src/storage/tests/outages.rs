//! NameNodes that are down, silent or wrong, and connections that break.

use std::time::{Duration, Instant};

use super::*;
use crate::testing::PrivateStack;

#[test]
fn a_name_node_that_is_down_silent_or_no_name_node_is_unavailable() {
    assert!(hdfs::TIME_LIMIT <= Duration::from_secs(15));
    let (closed, _port) = closed_port("hdfs");
    let [(silent, _listener), (rude, rude_listener), (web, web_listener)] = ["hdfs"; 3].map(listen);
    thread::spawn(move || rude_listener.incoming().for_each(drop));
    thread::spawn(move || {
        for mut stream in web_listener.incoming().flatten() {
            let _ = stream.read(&mut [0; 4096]).and_then(|_| stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n"));
        }
    });
    let (time_limit, started) = (Duration::from_secs(5), Instant::now());
    at_once(4, |caller| {
        let table: Location = format!("{}/t", [&closed, &silent, &rude, &web][caller]).parse().unwrap();
        let storage = router::Router::new(Some(&table), vec![Box::new(hdfs::Hdfs::new(time_limit))]);
        let error = storage.put_if_absent(&table.join("f"), b"").unwrap_err();
        assert_error(&error, ErrorKind::Unavailable, table.file_system());
    });
    assert!(started.elapsed() < time_limit + Duration::from_secs(5));
}

#[test]
#[ignore = "needs servers"]
fn a_client_works_again_after_losing_its_name_node() {
    let relay = Relay::to(&Stack::shared().hdfs());
    let place = Fixture::hdfs_through(&relay.uri);
    let file = place.file("f", b"before");
    relay.set_open(true);
    assert_eq!(place.storage.read(&file).unwrap().unwrap(), b"before");
    relay.set_open(false);
    assert_eq!(place.storage.read(&file).unwrap_err().kind(), ErrorKind::Unavailable);
    relay.set_open(true);
    assert!(place.storage.put_if_absent(&place.table.join("g"), b"after").unwrap());
    relay.forget_connections();
    assert_eq!(place.storage.read(&file).unwrap_err().code(), Some(&crate::error::ErrorCode::NoAnswer));
    assert_eq!(place.storage.read(&file).unwrap().unwrap(), b"before");
}

#[test]
#[ignore = "needs servers"]
fn a_client_outlives_a_restart_of_hdfs() {
    let stack = PrivateStack::start(64, &["hdfs"]);
    let table: Location = format!("{}/t", stack.hdfs()).parse().unwrap();
    let (storage, [before, after]) = (for_table(&table).unwrap(), ["before", "after"].map(|name| table.join(name)));
    assert!(storage.put_if_absent(&before, b"rows").unwrap());
    assert_eq!(storage.read(&before).unwrap().unwrap(), b"rows");
    stack.restart(&["hdfs"]);
    assert_eq!(storage.read(&before).unwrap().unwrap(), b"rows");
    assert!(storage.put_if_absent(&after, b"more").unwrap());

    stack.down(&["datanode"]);
    let unread = storage.read(&after).unwrap_err();
    assert!(unread.kind() == ErrorKind::Unavailable && unread.message().ends_with("All DataNodes failed"), "{unread}");
    assert_eq!(storage.put_if_absent(&table.join("never"), b"rows").unwrap_err().kind(), ErrorKind::Unavailable);
    assert_eq!(storage.read(&table.join("never")).unwrap(), None);
}
