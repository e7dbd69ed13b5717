//! Finds out what a port speaks, to explain a failed connection. Nothing is ever retried with less protection.

use std::io::{Read, Write};
use std::time::{Duration, Instant};

use thrift::protocol::{TMessageIdentifier, TMessageType};

use super::address::{Address, Layers};
use super::{sasl, socket};
use crate::catalog::metastore::wire::Encoding;
use crate::error::Error;
use crate::net::Trust;

const TIME_LIMIT: Duration = Duration::from_secs(3);
const TLS_ALERT: u8 = 0x15;
const UNKNOWN_LOGIN: &[u8] = b"\x01\0\0\0\x04NONE";
const THRIFT_VERSION: u8 = 0x80;

/// None if the server is as `tried`, or does not show what it is.
pub fn mismatch(address: &Address, tried: Layers, trust: &Trust, deadline: Instant) -> Option<Error> {
    let deadline = deadline.min(Instant::now() + TIME_LIMIT);
    let first = first_byte(address, None, deadline)?;
    let tls = first == TLS_ALERT;
    let (sasl, http) = match if tls { first_byte(address, Some(trust), deadline) } else { Some(first) } {
        Some(sasl::BAD | sasl::ERROR) => (true, false),
        Some(b'H') => (false, true),
        Some(THRIFT_VERSION) => (false, false),
        _ if tls => (tried.sasl, tried.http),
        _ => return None,
    };
    let differences = [
        (tls, tried.tls, "TLS", "tls=true", "tls=false"),
        (http, tried.http, "HTTP", "transport=http", "transport=buffered"),
        (sasl, tried.sasl, "Kerberos (SASL)", "principal=hive/_HOST@REALM", "sasl=false"),
    ];
    let (causes, options): (Vec<_>, Vec<_>) = differences
        .into_iter()
        .filter(|(found, tried, ..)| found != tried)
        .map(|(found, _, name, on, off)| match found {
            true => (format!("expects {name}"), on),
            false => (format!("does not use {name}"), off),
        })
        .unzip();
    (!causes.is_empty()).then(|| {
        Error::usage(format!("it {}", causes.join(" and "))).next(format!(
            "if this is the metastore's port, give --metastore '{address}?{}', or point HIVE_CONF_DIR at its hive-site.xml",
            options.join("&")
        ))
    })
}

/// That of the answer to a call which holds nothing and changes nothing. A server with SASL hangs up on it, and
/// answers only the start of a login.
fn first_byte(address: &Address, trust: Option<&Trust>, deadline: Instant) -> Option<u8> {
    let call = Encoding::default().encode(&TMessageIdentifier::new("getVersion", TMessageType::Call, 0), &Vec::new());
    [&call.ok()?, UNKNOWN_LOGIN].into_iter().find_map(|request| {
        let (mut socket, mut first) = (socket::open(address, trust, deadline).ok()?, [0]);
        socket.write_all(request).and_then(|()| socket.read_exact(&mut first)).ok().map(|()| first[0])
    })
}
