//! One HTTP exchange, which ends when it takes too long or the reply is too large.

use std::error::Error as StdError;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::header::CONTENT_LENGTH;
use http::{Request, Response};
use reqwest::{Client, redirect};
use tokio::sync::Notify;

use super::runtime::wait_for;
use super::tls::{TlsFault, Trust};
use crate::error::{Error, Result};

const SLICE_BYTES: u64 = 64 << 10;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// S3 closes an idle connection after some 20 seconds.
const POOL_TIMEOUT: Duration = Duration::from_secs(10);

/// What a request carries. It can be sent many times.
#[derive(Clone)]
pub enum Body {
    Memory(Bytes),
    /// With its length.
    File(Arc<File>, u64),
}

impl Body {
    pub const EMPTY: Self = Self::Memory(Bytes::new());

    pub fn length(&self) -> u64 {
        match self {
            Self::Memory(bytes) => bytes.len() as u64,
            Self::File(_, length) => *length,
        }
    }

    pub fn slices(self) -> impl Iterator<Item = io::Result<Bytes>> {
        (0..self.length()).step_by(SLICE_BYTES as usize).map(move |start| {
            let end = self.length().min(start + SLICE_BYTES);
            match &self {
                Self::Memory(bytes) => Ok(bytes.slice(start as usize..end as usize)),
                Self::File(file, _) => {
                    let mut slice = vec![0; (end - start) as usize];
                    file.read_exact_at(&mut slice, start).map(|()| slice.into())
                }
            }
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Proxy {
    /// The one that `HTTPS_PROXY` and its like name.
    FromEnvironment,
    None,
}

#[derive(Clone, Copy, Debug)]
pub enum Timeout {
    Total(Duration),
    /// Begins anew with each piece that is sent or received.
    Idle(Duration),
}

/// Why a request got no whole reply. None holds the URL, which may have a token in it.
#[derive(Debug, thiserror::Error)]
pub enum HttpFault {
    #[error("no answer came in {} seconds", .0.as_secs())]
    Silent(Duration),
    #[error("the reply claims {bytes} bytes or more, and the limit is {} MiB", .limit >> 20)]
    TooLong { bytes: u64, limit: usize },
    #[error(transparent)]
    Tls(TlsFault),
    #[error("the reply is not HTTP")]
    NotHttp,
    #[error("{0}")]
    Unreachable(String),
    #[error("{0}")]
    Broken(String),
    /// The request could not be made, so trying again is of no use.
    #[error("{0}")]
    Unsendable(String),
}

impl HttpFault {
    fn of(error: reqwest::Error, host: &str) -> Self {
        let error = error.without_url();
        let (mut cause, mut is_connected): (&(dyn StdError + 'static), _) = (&error, !error.is_connect());
        while let Some(inner) = cause.downcast_ref().and_then(io::Error::get_ref).map(|it| it as _).or(cause.source()) {
            cause = inner;
            if let Some(fault) = cause.downcast_ref().and_then(|error| TlsFault::of(error, host)) {
                return Self::Tls(fault);
            }
            if cause.downcast_ref().is_some_and(hyper::Error::is_parse) {
                return Self::NotHttp;
            }
            is_connected |= cause.is::<native_tls::Error>();
        }
        match is_connected {
            _ if error.is_builder() => Self::Unsendable(cause.to_string()),
            true => Self::Broken(cause.to_string()),
            false => Self::Unreachable(cause.to_string()),
        }
    }
}

/// It follows no redirect, which would take a request's secrets to another host.
#[derive(Clone, Debug)]
pub struct HttpClient {
    client: Client,
    largest_reply: usize,
}

impl HttpClient {
    pub fn new(trust: &Trust, proxy: Proxy, largest_reply: usize) -> Result<Self> {
        let mut builder = Client::builder()
            .tls_backend_preconfigured(trust.connector()?)
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(POOL_TIMEOUT)
            .user_agent(concat!("beekeep/", env!("CARGO_PKG_VERSION")));
        if proxy == Proxy::None || cfg!(test) {
            builder = builder.no_proxy();
        }
        let client = builder.build().map_err(|error| Error::failed("cannot set up HTTP").because(error))?;
        Ok(Self { client, largest_reply })
    }

    /// [`Self::exchange`], for a caller that blocks.
    pub fn send(&self, request: Request<Body>, timeout: Timeout) -> Result<Response<Bytes>, HttpFault> {
        let client = self.clone();
        wait_for(async move { client.exchange(request, timeout).await })
            .unwrap_or_else(|error| Err(HttpFault::Unsendable(error.message().into())))
    }

    pub async fn exchange(&self, request: Request<Body>, timeout: Timeout) -> Result<Response<Bytes>, HttpFault> {
        let (method, uri) = (request.method().clone(), request.uri().clone());
        let (progress, began) = (Arc::new(Notify::new()), Instant::now());
        let silence = async {
            match timeout {
                Timeout::Total(limit) => tokio::time::sleep(limit).await,
                Timeout::Idle(limit) => while tokio::time::timeout(limit, progress.notified()).await.is_ok() {},
            }
        };
        let (Timeout::Total(limit) | Timeout::Idle(limit)) = timeout;
        let outcome = tokio::select! {
            biased;
            outcome = self.transfer(request, &progress) => outcome,
            () = silence => Err(HttpFault::Silent(limit)),
        };
        let (host, path, status) = (uri.host(), uri.path(), outcome.as_ref().map(Response::status));
        tracing::debug!(%method, host, path, ?status, elapsed = ?began.elapsed(), "HTTP request");
        outcome
    }

    async fn transfer(&self, request: Request<Body>, progress: &Arc<Notify>) -> Result<Response<Bytes>, HttpFault> {
        let (mut head, body) = request.into_parts();
        let fault = |error| HttpFault::of(error, head.uri.host().unwrap_or_default());
        let mut request = self.client.request(head.method, head.uri.to_string());
        if body.length() > 0 {
            head.headers.insert(CONTENT_LENGTH, body.length().into());
            let progress = progress.clone();
            let slices = body.slices().inspect(move |_| progress.notify_one());
            request = request.body(reqwest::Body::wrap_stream(futures::stream::iter(slices)));
        }
        let mut response = request.headers(head.headers).send().await.map_err(fault)?;
        let stated = response.content_length().unwrap_or(0);
        self.check_length(stated)?;
        let mut content = Vec::with_capacity(stated as usize);
        while let Some(chunk) = response.chunk().await.map_err(fault)? {
            self.check_length((content.len() + chunk.len()) as u64)?;
            content.extend_from_slice(&chunk);
            progress.notify_one();
        }
        Ok(Response::from(response).map(|_| content.into()))
    }

    fn check_length(&self, bytes: u64) -> Result<(), HttpFault> {
        let limit = self.largest_reply;
        if bytes > limit as u64 { Err(HttpFault::TooLong { bytes, limit }) } else { Ok(()) }
    }
}
