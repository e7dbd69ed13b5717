//! Stands between the runs and their servers, and holds each request that changes something until the soak has seen it.
//! So a fault can be put at an exact step, which its victim cannot have left.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};

use super::phases::Step;

/// A request that goes on to its server when this is dropped.
pub struct Held {
    pub pid: u32,
    pub step: Step,
    loss: Sender<()>,
}

impl Held {
    /// As if its sender had died just before.
    pub fn lose(self) {
        let _ = self.loss.send(());
    }
}

#[derive(Clone, Default)]
pub struct Tap {
    watcher: Arc<Mutex<Option<Sender<Held>>>>,
    /// The processes whose requests are held.
    pub pids: Arc<Mutex<Vec<u32>>>,
}

impl Tap {
    /// Requests are held for as long as the result is kept.
    pub fn watch(&self) -> Receiver<Held> {
        let (sender, receiver) = channel();
        *self.watcher.lock().unwrap() = Some(sender);
        receiver
    }

    /// The URI of a way to `server`, which is `SCHEME://HOST:PORT`.
    pub fn before(&self, server: &str) -> String {
        let (scheme, address) = server.split_once("://").unwrap();
        let (listener, address, tap) = (TcpListener::bind("127.0.0.1:0").unwrap(), address.to_owned(), self.clone());
        let uri = format!("{scheme}://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (Ok(server), Ok(peer)) = (TcpStream::connect(&address), client.peer_addr()) else { continue };
                let (tap, ports, mut pid) = (tap.clone(), (peer.port(), listener.local_addr().unwrap().port()), None);
                forward(&server, &client, |_| true);
                forward(&client, &server, move |request| {
                    let Some(step) = Step::of(&String::from_utf8_lossy(request)) else { return true };
                    pid.get_or_insert_with(|| tap.process_at(ports)).is_none_or(|pid| tap.passes(pid, step))
                });
            }
        });
        uri
    }

    fn passes(&self, pid: u32, step: Step) -> bool {
        let (loss, verdict) = channel();
        let Some(watcher) = self.watcher.lock().unwrap().clone() else { return true };
        drop(watcher.send(Held { pid, step, loss }));
        verdict.recv().is_err()
    }

    /// Which of ours has the connection from the one port to the other; see proc(5).
    fn process_at(&self, (from, to): (u16, u16)) -> Option<u32> {
        let (ends, sockets) =
            (format!(":{from:04X} 0100007F:{to:04X} "), std::fs::read_to_string("/proc/net/tcp").ok()?);
        let socket =
            format!("socket:[{}]", sockets.lines().find(|line| line.contains(&ends))?.split_whitespace().nth(9)?);
        self.pids.lock().unwrap().clone().into_iter().find(|pid| {
            let mut files = std::fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
            files.any(|file| file.path().read_link().is_ok_and(|target| target.as_os_str() == &*socket))
        })
    }
}

fn forward(from: &TcpStream, to: &TcpStream, mut passes: impl FnMut(&[u8]) -> bool + Send + 'static) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    let _ = to.set_nodelay(true);
    std::thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            if !passes(&buffer[..length]) || to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        // A server may drop a request whose connection is closed both ways, and one that was passed is to be served.
        let _ = to.shutdown(Shutdown::Write);
    });
}
