//! Servers that claim a huge length, and then say no more.

use std::io::{Read, Write};
use std::net::TcpListener;

use super::edge::{EdgeNode, keytab};
use crate::support::secure::assert_refused;

/// The address of a server that gives this answer to anything, and keeps its connections open.
fn answering(answer: &'static [u8]) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("localhost:{}", listener.local_addr().unwrap().port());
    std::thread::spawn(move || {
        let answered = listener.incoming().flatten().map(|mut stream| {
            let _ = stream.read(&mut [0; 4096]).and_then(|_| stream.write_all(answer));
            stream
        });
        Vec::from_iter(answered)
    });
    address
}

#[test]
#[ignore = "needs servers"]
fn a_huge_length_is_refused_and_not_awaited() {
    let node = EdgeNode::new();
    let (frame, login) = (answering(b"\x7f\xff\xff\xff"), answering(b"\x02\x7f\xff\xff\xff"));
    let web = answering(b"HTTP/1.1 200 OK\r\nContent-Length: 2147483647\r\n\r\n");
    node.configure("hadoop/hdfs-site.xml", "dfs.ha.namenodes.Other", "nn");
    node.configure("hadoop/hdfs-site.xml", "dfs.namenode.rpc-address.Other.nn", &frame);
    for (flags, status) in [
        (format!("--metastore thrift://{frame}?transport=framed"), 2),
        (format!("--metastore thrift://{login}?sasl=true"), 2),
        (format!("--metastore http://{web}"), 2),
        (format!("--metastore none --warehouse hdfs://{frame}/t"), 75),
        ("--metastore none --warehouse hdfs://Other/t".into(), 75),
    ] {
        assert_refused(
            node.load(&format!("{flags} {}", keytab("beekeep"))).run(),
            status,
            &["claims 2147483647 bytes"],
        );
    }
}
