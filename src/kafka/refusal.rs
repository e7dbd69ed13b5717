//! Tells a broker that will not let this client in from one that is away. librdkafka tries both again for ever, and
//! its codes do not tell them apart: a broker that stops during a login counts as an authentication failure.

use std::io::{Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use rdkafka::types::RDKafkaErrorCode as Code;

use super::connection::Connection;
use super::errors::Failure;
use super::monitor::AFTER_GREETING;
use super::native::certificate_fault;
use super::security;
use crate::error::{Error, ErrorCode};

const PROBE_TIMEOUT: Duration = Duration::from_secs(1);
/// ApiVersions in version 0, with correlation id 1 and no client id. Every broker answers it before a login.
const GREETING: [u8; 14] = [0, 0, 0, 10, 0, 18, 0, 0, 0, 0, 0, 1, 0xFF, 0xFF];

/// Is followed by the mechanisms that the port does offer.
const NO_SUCH_MECHANISM: &str = "Unsupported SASL mechanism";
const USE_TLS: (&str, &str) =
    ("that port speaks TLS, and this client does not", "add -X security.protocol=ssl or sasl_ssl");
const DROP_TLS: (&str, &str) = (
    "this client speaks TLS, and that port does not",
    "name the brokers' TLS port, or give -X security.protocol=plaintext or sasl_plaintext",
);

impl Failure {
    fn says(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.cause.contains(word))
    }

    /// The broker that the cause begins with, as in `ssl://host:9093/bootstrap: ...`.
    fn broker(&self) -> Option<&str> {
        self.cause.split(": ").next()?.rsplit("://").next()?.split('/').next()
    }

    /// Whether a reply's length was over the limit, so that it was not read.
    pub fn is_oversized(&self) -> bool {
        self.says(&["Invalid response size"])
    }
}

/// The error for a connection's `failure`, if trying again would fail in the same way.
/// `subject` is what cannot be done.
pub fn refusal(connection: &Connection, mut failure: Failure, has_answered: bool, subject: &str) -> Option<Error> {
    let is_login = failure.code == Code::Authentication;
    if is_login
        && failure.says(&["GSSAPI"])
        && !failure.says(&[NO_SUCH_MECHANISM])
        && let Err(error) = security::log_in()
    {
        return Some(error);
    }
    if failure.cause.ends_with("certificate verify failed")
        && let Some(fault) = failure.broker().and_then(|broker| certificate_fault(connection, broker))
    {
        failure.cause = format!("{failure}: {fault}");
    }
    let (cause, step) = if is_login { of_login(&failure) } else { of_tls(&failure) }
        .or_else(|| of_protocol(connection, &failure).filter(|_| !has_answered))?;
    Some(Error::usage(format!("{subject}: {cause}")).because(failure).next(step).with_code(ErrorCode::NotLetIn))
}

fn of_login(failure: &Failure) -> Option<(&'static str, &'static str)> {
    Some(if failure.says(&[NO_SUCH_MECHANISM]) {
        ("that port does not offer this SASL mechanism", "give -X sasl.mechanism one of those that it names")
    } else if failure.says(&["not valid in current SASL state"]) {
        ("that port takes no SASL login", "name the brokers' SASL port, or drop `sasl_` from -X security.protocol")
    } else if failure.says(&["Local: ", "Disconnected", "Cannot contact any KDC"]) {
        return None;
    } else if failure.says(&["not found in Kerberos database"]) {
        (
            "Kerberos does not know the broker",
            "name the brokers as their principals do, and check -X sasl.kerberos.service.name",
        )
    } else if failure.says(&["GSSAPI"]) {
        ("the Kerberos login failed", "check the ticket with klist, or --keytab and --principal, and this host's clock")
    } else {
        (
            "the user name or password is wrong",
            "check -X sasl.username, -X sasl.mechanism, and --kafka-password-file or BEEKEEP_KAFKA_PASSWORD",
        )
    })
}

fn of_tls(failure: &Failure) -> Option<(&'static str, &'static str)> {
    Some(if failure.says(&["hostname mismatch", "IP address mismatch"]) {
        (
            "the broker's certificate is for another host name",
            "name the brokers as their certificates do, in --brokers and in their advertised.listeners",
        )
    } else if failure.says(&["certificate has expired", "certificate is not yet valid"]) {
        ("the broker's certificate is out of date", "have it renewed, and check this host's clock")
    } else if failure.says(&["certificate verify failed"]) {
        ("the broker's certificate is not trusted", "name its authority with -X ssl.ca.location=FILE")
    } else if failure.says(&["alert certificate", "alert bad certificate", "alert unknown ca"]) {
        (
            "the broker wants a client certificate from an authority that it trusts",
            "give one with -X ssl.certificate.location=FILE -X ssl.key.location=FILE",
        )
    } else if failure.says(&["alert handshake failure", "alert protocol version"]) {
        (
            "the broker refuses the TLS handshake",
            "see whether its log asks for a client certificate, or for another cipher or version",
        )
    } else {
        return None;
    })
}

/// A broker hangs up on a client of the wrong kind, but so does a proxy whose broker is away.
fn of_protocol(connection: &Connection, failure: &Failure) -> Option<(&'static str, &'static str)> {
    let protocol = connection.property("security.protocol").unwrap_or_default().to_lowercase();
    let uses_tls = protocol.ends_with("ssl");
    // Only the greeting is served before a login. librdkafka 2.16 has a hint for this, but never gives it.
    if failure.says(&[AFTER_GREETING]) && !protocol.starts_with("sasl_") {
        let step = match uses_tls {
            true => "give -X security.protocol=sasl_ssl, and a password or a Kerberos ticket",
            false => "give -X security.protocol=sasl_plaintext, and a password or a Kerberos ticket",
        };
        return Some(("that port wants a SASL login", step));
    }
    if !failure.is_oversized() && !failure.says(&["Disconnected", "SSL handshake failed"]) {
        return None;
    }
    match failure.broker().and_then(first_bytes).as_deref() {
        // A TLS alert.
        Some([0x15, 0x03, ..]) if !uses_tls => Some(USE_TLS),
        Some([0, 0, _, _, 0, 0, 0, 1]) if uses_tls => Some(DROP_TLS),
        _ if failure.is_oversized() => {
            Some(("a reply claims a length that is refused", "check that --brokers names Kafka's port"))
        }
        _ => None,
    }
}

/// How `broker` answers a greeting in the clear.
fn first_bytes(broker: &str) -> Option<Vec<u8>> {
    let mut addresses = broker.to_socket_addrs().ok()?.take(2);
    let mut stream = addresses.find_map(|address| TcpStream::connect_timeout(&address, PROBE_TIMEOUT).ok())?;
    stream.set_read_timeout(Some(PROBE_TIMEOUT)).and_then(|()| stream.write_all(&GREETING)).ok()?;
    let mut bytes = [0; 8];
    stream.read(&mut bytes).ok().map(|length| bytes[..length].to_vec())
}
