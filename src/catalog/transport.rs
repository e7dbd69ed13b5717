//! One connection to a metastore, with a deadline on everything.

use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use thrift::ApplicationErrorKind;
use thrift::protocol::{TMessageIdentifier, TMessageType};

use super::address::{Address, Options};
use super::wire::{self, Call, EXCEPTION_MESSAGE, Encoding, Fields, Message, Thrown, Wire, take_field};

const READ_BUFFER_BYTES: usize = 64 << 10;
/// The field of Thrift's own exception that holds its kind.
const EXCEPTION_KIND: i16 = 2;

/// Why a call got neither a result nor a refusal.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("{0}")]
    Unreachable(io::Error),
    #[error("it gave no answer in time")]
    Silent,
    #[error("it closed the connection")]
    HungUp,
    #[error("its answer cannot be read as a metastore's ({0})")]
    Garbled(String),
    #[error("it has no `{0}` call")]
    UnknownMethod(&'static str),
    #[error("it has no catalog `{name}`: {reason}")]
    NoCatalog { name: String, reason: String },
}

pub struct Connection {
    stream: BufReader<TimedStream>,
    encoding: Encoding,
    sequence_number: i32,
}

impl Connection {
    /// Connects, and says which user the metastore is to touch files as.
    pub fn open(address: &Address, options: &Options, user: &str, deadline: Instant) -> Result<Self, Fault> {
        let socket = connect(address, deadline).map_err(Fault::Unreachable)?;
        let stream = BufReader::with_capacity(READ_BUFFER_BYTES, TimedStream { socket, deadline });
        let mut connection = Self { stream, encoding: options.encoding, sequence_number: 0 };
        // A server that refuses this acts as itself, and says so later if that is not enough.
        let _groups = connection.send(&wire::set_ugi(user.into(), Vec::new()), deadline)?;
        if let Some(catalog) = &options.catalog {
            connection.require_catalog(catalog, deadline)?;
        }
        Ok(connection)
    }

    pub fn send<T: Wire>(&mut self, call: &Call<T>, deadline: Instant) -> Result<Result<T, Thrown>, Fault> {
        self.stream.get_mut().deadline = deadline;
        self.sequence_number = self.sequence_number.wrapping_add(1);
        let request = TMessageIdentifier::new(call.method, TMessageType::Call, self.sequence_number);
        let (header, mut reply) = self.exchange(&request, &call.arguments).map_err(|error| match error {
            thrift::Error::Transport(_) if time_left(deadline).is_err() => Fault::Silent,
            thrift::Error::Transport(_) => Fault::HungUp,
            thrift::Error::Protocol(error) => Fault::Garbled(error.message),
            other => Fault::Garbled(other.to_string()),
        })?;
        let outcome = match header.message_type {
            _ if header.sequence_number != request.sequence_number => None,
            TMessageType::Reply => call.outcome(reply),
            TMessageType::Exception => {
                if take_field(&mut reply, EXCEPTION_KIND) == Some(Some(ApplicationErrorKind::UnknownMethod as i32)) {
                    return Err(Fault::UnknownMethod(call.method));
                }
                let message = take_field(&mut reply, EXCEPTION_MESSAGE).flatten().unwrap_or_default();
                Some(Err(Thrown { exception: None, message }))
            }
            TMessageType::Call | TMessageType::OneWay => None,
        };
        outcome.ok_or_else(|| Fault::Garbled(format!("it does not fit the call `{}`", call.method)))
    }

    fn exchange(&mut self, header: &TMessageIdentifier, fields: &Fields) -> thrift::Result<Message> {
        self.stream.get_mut().write_all(&self.encoding.encode(header, fields)?)?;
        self.encoding.read(&mut self.stream)
    }

    /// Hive 2.3 ignores a catalog's name in a request, and would answer about the default catalog's tables.
    fn require_catalog(&mut self, name: &str, deadline: Instant) -> Result<(), Fault> {
        let reason = match self.send(&wire::get_catalogs(), deadline) {
            Ok(Ok(catalogs)) if !catalogs.names.iter().any(|known| known == name) => {
                format!("it has only {}", catalogs.names.join(", "))
            }
            Err(Fault::UnknownMethod(_)) => "catalogs came with Hive 3".into(),
            // A server that refuses to list them does know of catalogs.
            outcome => return outcome.map(drop),
        };
        Err(Fault::NoCatalog { name: name.into(), reason })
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

fn time_left(deadline: Instant) -> io::Result<Duration> {
    let left = deadline.saturating_duration_since(Instant::now());
    if left.is_zero() { Err(ErrorKind::TimedOut.into()) } else { Ok(left) }
}

struct TimedStream {
    socket: TcpStream,
    deadline: Instant,
}

/// Long socket time-outs fire late, so the deadline is approached in short ones.
const WAIT_STEP: Duration = Duration::from_secs(1);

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
