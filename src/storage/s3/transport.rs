//! One HTTP exchange, which ends when nothing has moved for a while or the reply is too long.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use reqwest::{Certificate, Client, redirect};
use tokio::sync::Notify;

use crate::error::{Error, Result};

pub const TIME_LIMIT: Duration = Duration::from_secs(15);
/// A page of a listing has up to 1,000 keys of 1,024 bytes, each of which may be escaped as three.
const LARGEST_REPLY: usize = 8 << 20;
const SLICE_BYTES: u64 = 64 << 10;
const CONNECT_LIMIT: Duration = Duration::from_secs(5);
/// S3 closes an idle connection after some 20 seconds.
const IDLE_LIMIT: Duration = Duration::from_secs(10);

/// What a request carries. It can be sent many times.
#[derive(Clone)]
pub enum Content {
    Memory(Bytes),
    /// With its length.
    File(Arc<File>, u64),
}

impl Content {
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

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("no answer came in {} seconds", TIME_LIMIT.as_secs())]
    Silence,
    #[error("the reply is longer than {} MiB", LARGEST_REPLY >> 20)]
    TooLong,
    #[error("{0}")]
    Tls(String),
    #[error("the reply is not HTTP")]
    NotHttp,
    #[error("{0}")]
    Broken(String),
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        // The outer errors hold the URL, which for a role has a token in it.
        let error = error.without_url();
        let mut cause: &(dyn std::error::Error + 'static) = &error;
        while let Some(inner) = cause.downcast_ref().and_then(io::Error::get_ref).map(|it| it as _).or(cause.source()) {
            cause = inner;
        }
        match cause.to_string() {
            text if cause.is::<rustls::Error>() => Self::Tls(text),
            text if text.starts_with("invalid HTTP") => Self::NotHttp,
            text => Self::Broken(text),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Transport(Client);

impl Transport {
    /// `is_direct` passes over the proxy that the environment names.
    pub fn new(authorities: Option<&str>, is_direct: bool) -> Result<Self> {
        // Following a redirect would take the session token and the encryption key to another host.
        let mut builder = Client::builder().redirect(redirect::Policy::none()).http1_only();
        builder = builder.connect_timeout(CONNECT_LIMIT).pool_idle_timeout(IDLE_LIMIT);
        if is_direct || cfg!(test) {
            builder = builder.no_proxy();
        }
        if let Some(path) = authorities {
            let unusable = |cause: &dyn std::fmt::Display| {
                Error::usage(format!("cannot read {path}: {cause}")).next("check AWS_CA_BUNDLE")
            };
            let found = Certificate::from_pem_bundle(&std::fs::read(path).map_err(|error| unusable(&error))?);
            let found = found.ok().filter(|found| !found.is_empty());
            builder = builder.tls_certs_only(found.ok_or_else(|| unusable(&"it has no PEM certificate"))?);
        }
        builder.user_agent(concat!("beekeep/", env!("CARGO_PKG_VERSION"))).build().map(Self).map_err(|error| {
            Error::usage(format!("cannot set up TLS for S3: {}", Fault::from(error)))
                .next("install the system's certificates, or name an authority in AWS_CA_BUNDLE")
        })
    }

    pub async fn exchange(&self, head: http::request::Parts, content: Content) -> Result<http::Response<Bytes>, Fault> {
        let progress = Arc::new(Notify::new());
        let mut request = self.0.request(head.method, head.uri.to_string()).headers(head.headers);
        if content.length() > 0 {
            let progress = progress.clone();
            let slices = content.slices().inspect(move |_| progress.notify_one());
            request = request.body(reqwest::Body::wrap_stream(futures::stream::iter(slices)));
        }
        let exchange = async {
            let mut response = request.send().await?;
            let stated = response.content_length().unwrap_or(0);
            if stated > LARGEST_REPLY as u64 {
                return Err(Fault::TooLong);
            }
            let mut body = Vec::with_capacity(stated as usize);
            while let Some(chunk) = response.chunk().await? {
                if body.len() + chunk.len() > LARGEST_REPLY {
                    return Err(Fault::TooLong);
                }
                body.extend_from_slice(&chunk);
                progress.notify_one();
            }
            Ok(http::Response::from(response).map(|_| body.into()))
        };
        let silence = async { while tokio::time::timeout(TIME_LIMIT, progress.notified()).await.is_ok() {} };
        tokio::select! {
            biased;
            outcome = exchange => outcome,
            () = silence => Err(Fault::Silence),
        }
    }
}

/// So that object_store fetches a role's keys under the same limits.
impl HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait::async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let (head, body) = request.into_parts();
        let reply = self.exchange(head, Content::Memory(body.as_bytes().cloned().unwrap_or_default())).await;
        reply.map(|reply| reply.map(Into::into)).map_err(|fault| HttpError::new(HttpErrorKind::Connect, fault))
    }
}
