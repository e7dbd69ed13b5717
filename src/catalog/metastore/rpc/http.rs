//! Hive 4's HTTP transport: one POST a call.

use std::io;
use std::time::Instant;

use bytes::Bytes;
use http::Request;
use http::header::{AUTHORIZATION, CONTENT_TYPE};

use super::address::{Address, Options};
use super::fault::Fault;
use super::socket::time_left;
use crate::auth::unproven_user;
use crate::catalog::metastore::wire::MAX_MESSAGE_BYTES;
use crate::error::{Error, Result};
use crate::net::{Body, HttpClient, HttpFault, Proxy, Timeout, Trust};

/// Where Hive's own client finds its bearer token.
const JWT_VARIABLE: &str = "HMS_JWT";

pub struct Http {
    client: HttpClient,
    url: String,
}

impl Http {
    pub fn new(address: &Address, options: &Options, trust: &Trust) -> Result<Self> {
        let scheme = if options.layers.tls { "https" } else { "http" };
        let url = format!("{scheme}://{}/{}", address.authority(), options.path);
        Ok(Self { client: HttpClient::new(trust, Proxy::None, MAX_MESSAGE_BYTES)?, url })
    }

    pub fn exchange(&self, request: Vec<u8>, deadline: Instant) -> Result<Bytes, Fault> {
        let mut post = Request::post(&self.url).header(CONTENT_TYPE, "application/x-thrift");
        if let Ok(token) = std::env::var(JWT_VARIABLE) {
            post = post.header(AUTHORIZATION, format!("Bearer {}", token.trim()));
        }
        let post = post.header("x-actor-username", unproven_user()).body(Body::Memory(request.into()));
        let post = post.map_err(|error| {
            Error::usage("no request can be made of it")
                .because(error)
                .next(format!("check its path, {JWT_VARIABLE} and HADOOP_USER_NAME"))
        })?;
        let response = self.client.send(post, Timeout::Total(time_left(deadline)?))?;
        let answer = format!("{} answers {}", self.url, response.status());
        match response.status().as_u16() {
            200 => Ok(response.into_body()),
            401 | 403 => Err(Error::failed(answer).next(format!("put a valid token in {JWT_VARIABLE}")).into()),
            404 | 405 => Err(Error::usage(answer).next("give the right path, as ?path=metastore").into()),
            408 | 429 | 502..=504 => Err(Fault::Unreachable(io::Error::other(answer))),
            _ => Err(Fault::Garbled(answer)),
        }
    }
}

impl From<HttpFault> for Fault {
    fn from(fault: HttpFault) -> Self {
        match fault {
            HttpFault::Silent(_) => Self::Silent,
            HttpFault::Tls(fault) => Self::Tls(fault),
            HttpFault::Unreachable(_) | HttpFault::Unsendable(_) => Self::Unreachable(io::Error::other(fault)),
            HttpFault::Broken(_) => Self::HungUp,
            HttpFault::TooLong { .. } | HttpFault::NotHttp => Self::Garbled(fault.to_string()),
        }
    }
}
