//! A stream of bytes to a metastore, plain or through TLS, with a deadline on everything.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use native_tls::{HandshakeError, TlsStream};

use super::address::Address;
use super::fault::Fault;
use crate::net::{TlsFault, Trust};

/// Long socket time-outs fire late, so the deadline is approached in short ones.
const WAIT_STEP: Duration = Duration::from_secs(1);

pub trait Socket: Read + Write + Send {
    fn set_deadline(&mut self, deadline: Instant);
}

impl Socket for TimedStream {
    fn set_deadline(&mut self, deadline: Instant) {
        self.deadline = deadline;
    }
}

impl Socket for TlsStream<TimedStream> {
    fn set_deadline(&mut self, deadline: Instant) {
        self.get_mut().deadline = deadline;
    }
}

/// Through TLS if there is a `trust`.
pub fn open(address: &Address, trust: Option<&Trust>, deadline: Instant) -> Result<Box<dyn Socket>, Fault> {
    let stream = TimedStream { socket: connect(address, deadline).map_err(Fault::Unreachable)?, deadline };
    let Some(trust) = trust else { return Ok(Box::new(stream)) };
    let host = address.host.trim_matches(['[', ']']);
    match trust.connector()?.connect(host, stream) {
        Ok(stream) => Ok(Box::new(stream)),
        Err(HandshakeError::Failure(error)) if let Some(fault) = TlsFault::of(&error, host) => Err(Fault::Tls(fault)),
        Err(_) if time_left(deadline).is_err() => Err(Fault::Silent),
        Err(_) => Err(Fault::HungUp),
    }
}

fn connect(address: &Address, deadline: Instant) -> io::Result<TcpStream> {
    // The system's resolver takes no time limit.
    let (sender, resolved) = mpsc::channel();
    let authority = address.authority();
    std::thread::Builder::new().spawn(move || sender.send(authority.to_socket_addrs()))?;
    let no_answer = |_| io::Error::other("looking up its name took too long");
    let mut candidates = resolved.recv_timeout(time_left(deadline)?).map_err(no_answer)??;
    let mut outcome = Err(io::Error::other("its name has no address"));
    while let (Err(_), Some(candidate)) = (&outcome, candidates.next()) {
        outcome = TcpStream::connect_timeout(&candidate, time_left(deadline)? / (candidates.len() as u32 + 1));
    }
    outcome.and_then(|socket| socket.set_nodelay(true).map(|()| socket))
}

pub fn time_left(deadline: Instant) -> io::Result<Duration> {
    let left = deadline.saturating_duration_since(Instant::now());
    if left.is_zero() { Err(ErrorKind::TimedOut.into()) } else { Ok(left) }
}

struct TimedStream {
    socket: TcpStream,
    deadline: Instant,
}

impl TimedStream {
    fn until_deadline(
        &mut self,
        mut step: impl FnMut(&mut TcpStream, Duration) -> io::Result<usize>,
    ) -> io::Result<usize> {
        loop {
            match step(&mut self.socket, time_left(self.deadline)?.min(WAIT_STEP)) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                result => return result,
            }
        }
    }
}

impl Read for TimedStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.until_deadline(|socket, wait| socket.set_read_timeout(Some(wait)).and_then(|()| socket.read(buffer)))
    }
}

impl Write for TimedStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.until_deadline(|socket, wait| socket.set_write_timeout(Some(wait)).and_then(|()| socket.write(bytes)))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
