//! Loopback ports that stand for a server, or in front of one.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use tokio::net::TcpSocket;

/// A URI, and the port at which its clients wait.
pub fn listen(scheme: &str) -> (String, TcpListener) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    (format!("{scheme}://{}", listener.local_addr().unwrap()), listener)
}

/// A URI that is ours, and refuses connections for as long as the socket is kept.
pub fn closed_port(scheme: &str) -> (String, TcpSocket) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    (format!("{scheme}://{}", socket.local_addr().unwrap()), socket)
}

/// With it tests watch and cut the connections to a real server, without stopping that server.
pub struct Relay {
    /// The server's URI, with the relay's address in it.
    pub uri: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    is_closed: bool,
    clients: Vec<TcpStream>,
    /// The connections that came before this one pass nothing on.
    first_heard: usize,
    traffic: Traffic,
}

#[derive(Default)]
pub struct Traffic {
    pub requests: Vec<u8>,
    pub replies: Vec<u8>,
}

impl Relay {
    /// `uri` is `SCHEME://HOST:PORT`.
    pub fn to(uri: &str) -> Self {
        let (scheme, server) = uri.split_once("://").unwrap();
        let (uri, listener) = listen(scheme);
        let relay = Self { uri, state: Arc::default() };
        let (shared, server) = (relay.state.clone(), server.to_owned());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let mut state = shared.lock().unwrap();
                if !state.is_closed {
                    let (server, number) = (TcpStream::connect(&server).unwrap(), state.clients.len());
                    forward(&client, &server, &shared, number, |traffic| &mut traffic.requests);
                    forward(&server, &client, &shared, number, |traffic| &mut traffic.replies);
                    state.clients.push(client);
                }
            }
        });
        relay
    }

    /// Cuts the connections that there are, and says whether new ones get through.
    pub fn set_open(&self, open: bool) {
        let mut state = self.state.lock().unwrap();
        state.is_closed = !open;
        for client in &state.clients {
            let _ = client.shutdown(Shutdown::Both);
        }
    }

    /// Makes the connections that there are fall silent, as a firewall does with idle ones.
    pub fn forget_connections(&self) {
        let mut state = self.state.lock().unwrap();
        state.first_heard = state.clients.len();
    }

    /// What has passed since this was last asked.
    pub fn take_traffic(&self) -> Traffic {
        std::mem::take(&mut self.state.lock().unwrap().traffic)
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.set_open(false);
    }
}

type Direction = fn(&mut Traffic) -> &mut Vec<u8>;

fn forward(from: &TcpStream, to: &TcpStream, state: &Arc<Mutex<State>>, number: usize, direction: Direction) {
    let (mut from, mut to, state) = (from.try_clone().unwrap(), to.try_clone().unwrap(), state.clone());
    thread::spawn(move || {
        let mut buffer = [0; 8192];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let mut state = state.lock().unwrap();
            if number >= state.first_heard {
                direction(&mut state.traffic).extend(&buffer[..length]);
                drop(state);
                let _ = to.write_all(&buffer[..length]);
            }
        }
        let _ = to.shutdown(Shutdown::Both);
    });
}
