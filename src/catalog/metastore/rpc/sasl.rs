//! Thrift's SASL transport: a login, and then each message in a frame that the mechanism guards.

use std::io::{Read, Write};

use super::address::{Address, Options};
use super::fault::Fault;
use super::socket::Socket;
use crate::auth::{self, Digest, Kerberos, Mechanism, Token};
use crate::catalog::metastore::wire::MAX_MESSAGE_BYTES;
use crate::error::{Error, Result};
use crate::quoting::excerpt;

const START: u8 = 1;
const OK: u8 = 2;
pub const BAD: u8 = 3;
pub const ERROR: u8 = 4;
const COMPLETE: u8 = 5;
const MAX_LOGIN_BYTES: usize = 1 << 20;
const TOKEN_KIND: &str = "HIVE_DELEGATION_TOKEN";

pub struct Sasl {
    socket: Box<dyn Socket>,
    mechanism: Box<dyn Mechanism>,
}

impl Sasl {
    pub fn log_in(socket: Box<dyn Socket>, address: &Address, options: &Options) -> Result<Self, Fault> {
        let (mechanism, next_step): (Box<dyn Mechanism>, _) = match token(options)? {
            Some(token) => (
                Box::new(Digest::new(&token, &options.protection)?),
                "the delegation token may have expired or been cancelled: start the job anew",
            ),
            None => (
                Box::new(Kerberos::start(options.principal_at(address), options.protection.clone())?),
                "check the metastore's principal, in hive-site.xml or as ?principal=NAME in its address, and see its log",
            ),
        };
        let mut sasl = Self { socket, mechanism };
        sasl.send(Some(START), sasl.mechanism.name().as_bytes())?;
        let (mut status, mut challenge) = ([OK], Vec::new());
        loop {
            let was_complete = sasl.mechanism.is_complete();
            let response = if was_complete { Vec::new() } else { sasl.mechanism.step(&challenge)? };
            match (status, was_complete, sasl.mechanism.is_complete()) {
                ([COMPLETE], _, true) => return Ok(sasl),
                ([OK], false, is_last) => sasl.send(Some(if is_last { COMPLETE } else { OK }), &response)?,
                _ => return Err(Fault::Garbled("it does not keep to the steps of the login".into())),
            }
            sasl.socket.read_exact(&mut status)?;
            if !matches!(status, [OK..=COMPLETE]) {
                return Err(Fault::Garbled("it is not SASL".into()));
            }
            challenge = sasl.receive(MAX_LOGIN_BYTES)?;
            if matches!(status, [BAD | ERROR]) {
                let reason = excerpt(&String::from_utf8_lossy(&challenge));
                return Err(Error::failed(format!("it refuses the login: {reason}")).next(next_step).into());
            }
        }
    }

    pub fn exchange(&mut self, request: Vec<u8>, deadline: std::time::Instant) -> Result<Vec<u8>, Fault> {
        self.socket.set_deadline(deadline);
        let sealed = self.mechanism.seal(request)?;
        self.send(None, &sealed)?;
        let reply = self.receive(MAX_MESSAGE_BYTES)?;
        Ok(self.mechanism.unseal(reply)?)
    }

    fn send(&mut self, status: Option<u8>, content: &[u8]) -> Result<(), Fault> {
        Ok(self.socket.write_all(&[status.as_slice(), &(content.len() as u32).to_be_bytes(), content].concat())?)
    }

    /// Memory is allocated as the bytes arrive, never on the word of the length.
    fn receive(&mut self, limit: usize) -> Result<Vec<u8>, Fault> {
        let (mut length, mut content) = ([0; 4], Vec::new());
        self.socket.read_exact(&mut length)?;
        let length = u32::from_be_bytes(length) as usize;
        if length > limit {
            return Err(Fault::Garbled(format!("a frame claims {length} bytes")));
        }
        (&mut self.socket).take(length as u64).read_to_end(&mut content)?;
        if content.len() == length { Ok(content) } else { Err(Fault::HungUp) }
    }
}

/// Read anew for each login, since a long task may be handed a fresh one.
fn token(options: &Options) -> Result<Option<Token>> {
    Ok(Token::of_task(TOKEN_KIND)?.into_iter().min_by_key(|token| token.service != options.token_service))
}

/// The short name under which the metastore knows whoever logs in.
pub fn user(options: &Options) -> Result<String> {
    let principal = token(options)?.and_then(|token| token.owner()).map_or_else(auth::log_in, Ok)?;
    Ok(principal.split(['/', '@']).next().unwrap_or_default().into())
}
