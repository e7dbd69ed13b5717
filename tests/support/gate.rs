//! Stands between a loader and a server, to watch it or to stop it at a chosen call.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;

use crate::support::metastore;

/// The URI of a way to the metastore. `admit` sees each request first, and may block; false hangs up.
pub fn gate(admit: impl Fn(&str) -> bool + Send + Sync + 'static) -> String {
    let admit = move |request: &mut [u8]| admit(&String::from_utf8_lossy(request));
    format!("thrift://127.0.0.1:{}", relay(&metastore(4), admit, |_| true))
}

/// The port of a way to `server`. Each function sees and may change what is about to pass; false hangs up.
pub fn relay(
    server: &str,
    on_request: impl Fn(&mut [u8]) -> bool + Send + Sync + 'static,
    on_reply: impl Fn(&mut [u8]) -> bool + Send + Sync + 'static,
) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, server) = (listener.local_addr().unwrap().port(), server.trim_start_matches("thrift://").to_owned());
    let (on_request, on_reply) = (Arc::new(on_request), Arc::new(on_reply));
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            if let Ok(server) = TcpStream::connect(&server) {
                forward(&client, &server, on_request.clone());
                forward(&server, &client, on_reply.clone());
            }
        }
    });
    port
}

fn forward(from: &TcpStream, to: &TcpStream, admit: Arc<impl Fn(&mut [u8]) -> bool + Send + Sync + 'static>) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    let _ = to.set_nodelay(true);
    std::thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            if !admit(&mut buffer[..length]) || to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
    });
}
