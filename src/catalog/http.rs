//! Hive 4's HTTP transport: one POST a call.

use std::io::ErrorKind;
use std::time::Instant;

use ureq::Agent;

use super::address::{Address, Options};
use super::socket::time_left;
use super::transport::Fault;
use super::wire::MAX_MESSAGE_BYTES;
use crate::auth::{Trust, unproven_user};
use crate::error::Error;

/// Where Hive's own client finds its bearer token.
const JWT_VARIABLE: &str = "HMS_JWT";

pub struct Http {
    agent: Agent,
    url: String,
}

impl Http {
    pub fn new(address: &Address, options: &Options, trust: &Trust) -> Self {
        let config = Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None);
        let scheme = if options.layers.tls { "https" } else { "http" };
        let url = format!("{scheme}://{}/{}", address.authority(), options.path);
        Self { agent: config.tls_config(trust.for_http()).build().into(), url }
    }

    pub fn exchange(&self, request: &[u8], deadline: Instant) -> Result<Vec<u8>, Fault> {
        let mut post = self.agent.post(&self.url).config().timeout_global(Some(time_left(deadline)?)).build();
        if let Ok(token) = std::env::var(JWT_VARIABLE) {
            post = post.header("Authorization", format!("Bearer {}", token.trim()));
        }
        let post = post.header("x-actor-username", unproven_user()).content_type("application/x-thrift");
        let (head, mut body) = post.send(request)?.into_parts();
        let answer = format!("{} answers {}", self.url, head.status);
        match (head.status.as_u16(), body.content_length()) {
            (200, Some(length)) if length > MAX_MESSAGE_BYTES as u64 => {
                Err(Fault::Garbled(format!("it claims {length} bytes")))
            }
            (200, _) => Ok(body.with_config().limit(MAX_MESSAGE_BYTES as u64).read_to_vec()?),
            (401 | 403, _) => Err(Error::failed(answer).next(format!("put a valid token in {JWT_VARIABLE}")).into()),
            (404 | 405, _) => Err(Error::usage(answer).next("give the right path, as ?path=metastore").into()),
            (408 | 429 | 502..=504, _) => Err(Fault::Unreachable(std::io::Error::other(answer))),
            _ => Err(Fault::Garbled(answer)),
        }
    }
}

impl From<ureq::Error> for Fault {
    fn from(error: ureq::Error) -> Self {
        match error {
            ureq::Error::Timeout(_) => Self::Silent,
            ureq::Error::Rustls(error) => Self::Tls(error),
            ureq::Error::HostNotFound | ureq::Error::ConnectionFailed => Self::Unreachable(error.into_io()),
            ureq::Error::Io(error) => match error.kind() {
                ErrorKind::UnexpectedEof
                | ErrorKind::ConnectionReset
                | ErrorKind::BrokenPipe
                | ErrorKind::InvalidData => error.into(),
                _ => Self::Unreachable(error),
            },
            other => Self::Garbled(other.to_string()),
        }
    }
}
