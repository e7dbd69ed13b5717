//! One connection to a metastore, over any of its transports.

use std::io::{BufReader, Write};
use std::time::Instant;

use thrift::ApplicationErrorKind;
use thrift::protocol::{TMessageIdentifier, TMessageType};

use super::address::{Address, Options};
use super::failures::bad_certificate;
use super::fault::Fault;
use super::http::Http;
use super::probe;
use super::sasl::Sasl;
use super::socket::{self, Socket, time_left};
use crate::auth::unproven_user;
use crate::catalog::metastore::wire::{
    self, Call, EXCEPTION_MESSAGE, Encoding, Fields, Message, Reply, ServerException, Wire, take_field,
};
use crate::net::{TlsFault, Trust};

const READ_BUFFER_BYTES: usize = 64 << 10;
/// The field of Thrift's own exception that holds its kind.
const EXCEPTION_KIND: i16 = 2;

enum Channel {
    Bare(BufReader<Box<dyn Socket>>),
    Sasl(Sasl),
    Http(Http),
}

pub struct Connection {
    channel: Channel,
    encoding: Encoding,
    sequence_number: i32,
}

impl Connection {
    pub fn open(address: &Address, options: &Options, trust: &Trust, deadline: Instant) -> Result<Self, Fault> {
        Self::greet(address, options, trust, deadline).map_err(|fault| match fault {
            Fault::Tls(TlsFault::Protocol(_)) | Fault::HungUp | Fault::Garbled(_) => {
                probe::mismatch(address, options.layers, trust, deadline).map_or(fault, Fault::Explained)
            }
            Fault::Tls(flaw) => bad_certificate(flaw, options).into(),
            other => other,
        })
    }

    /// Connects, and proves or says which user the metastore is to touch files as.
    fn greet(address: &Address, options: &Options, trust: &Trust, deadline: Instant) -> Result<Self, Fault> {
        let socket = || socket::open(address, options.layers.tls.then_some(trust), deadline);
        let channel = match (options.layers.http, options.layers.sasl) {
            (true, _) => Channel::Http(Http::new(address, options, trust)?),
            (_, true) => Channel::Sasl(Sasl::log_in(socket()?, address, options)?),
            _ => Channel::Bare(BufReader::with_capacity(READ_BUFFER_BYTES, socket()?)),
        };
        let mut connection = Self { channel, encoding: options.encoding, sequence_number: 0 };
        if !options.layers.sasl {
            // A server that refuses this acts as itself, and says so later if that is not enough.
            let _groups = connection.send(&wire::set_ugi(unproven_user(), Vec::new()), deadline)?;
        }
        if let Some(catalog) = &options.catalog {
            connection.require_catalog(catalog, deadline)?;
        }
        Ok(connection)
    }

    pub fn send<T: Wire>(&mut self, call: &Call<T>, deadline: Instant) -> Result<Reply<T>, Fault> {
        self.sequence_number = self.sequence_number.wrapping_add(1);
        let request = TMessageIdentifier::new(call.method, TMessageType::Call, self.sequence_number);
        let (header, mut reply) = self.exchange(&request, &call.arguments, deadline)?;
        let outcome = match header.message_type {
            _ if header.sequence_number != request.sequence_number => None,
            TMessageType::Reply => call.reply(reply),
            TMessageType::Exception => {
                if take_field(&mut reply, EXCEPTION_KIND) == Some(Some(ApplicationErrorKind::UnknownMethod as i32)) {
                    return Err(Fault::UnknownMethod(call.method));
                }
                let message = take_field(&mut reply, EXCEPTION_MESSAGE).flatten().unwrap_or_default();
                Some(Reply::Threw(ServerException { exception: None, message }))
            }
            TMessageType::Call | TMessageType::OneWay => None,
        };
        outcome.ok_or_else(|| Fault::Garbled(format!("it does not fit the call `{}`", call.method)))
    }

    fn exchange(&mut self, header: &TMessageIdentifier, fields: &Fields, deadline: Instant) -> Result<Message, Fault> {
        let fault = |error| match error {
            thrift::Error::Transport(_) if time_left(deadline).is_err() => Fault::Silent,
            thrift::Error::Transport(_) => Fault::HungUp,
            thrift::Error::Protocol(error) => Fault::Garbled(error.message),
            other => Fault::Garbled(other.to_string()),
        };
        let request = self.encoding.encode(header, fields).map_err(fault)?;
        let reply = match &mut self.channel {
            Channel::Bare(stream) => {
                stream.get_mut().set_deadline(deadline);
                stream.get_mut().write_all(&request)?;
                self.encoding.read(stream)
            }
            Channel::Sasl(sasl) => self.encoding.read(&*sasl.exchange(request, deadline)?),
            Channel::Http(http) => self.encoding.read(&*http.exchange(request, deadline)?),
        };
        reply.map_err(fault)
    }

    /// Hive 2.3 ignores a catalog's name in a request, and would answer about the default catalog's tables.
    fn require_catalog(&mut self, name: &str, deadline: Instant) -> Result<(), Fault> {
        let reason = match self.send(&wire::get_catalogs(), deadline) {
            Ok(Reply::Returned(catalogs)) if !catalogs.names.iter().any(|known| known == name) => {
                format!("it has only {}", catalogs.names.join(", "))
            }
            Err(Fault::UnknownMethod(_)) => "catalogs came with Hive 3".into(),
            // A server that refuses to list them does know of catalogs.
            outcome => return outcome.map(drop),
        };
        Err(Fault::NoCatalog { name: name.into(), reason })
    }
}
