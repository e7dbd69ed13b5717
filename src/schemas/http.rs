//! Gets an answer from one of several registries, or says in time why none gave one.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, LOCATION};
use http::{Method, Request, Response, StatusCode};
use url::Url;

use crate::error::{Error, ErrorKind, Result};
use crate::net::{Body, HttpClient, HttpFault, Proxy, Timeout, Trust};
use crate::quoting::excerpt;

const RETRY_TIMEOUT: Duration = Duration::from_secs(15);
const REQUEST_TIMEOUT: Timeout = Timeout::Total(Duration::from_secs(8));
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LARGEST_REPLY: usize = 16 << 20;
const MOST_REDIRECTS: usize = 10;
const CHECK_REGISTRY: &str = "check --schema-registry";

/// It has no `Debug`, since it holds a password.
#[derive(Clone, Default)]
pub struct RegistryAuth {
    /// `USER:PASSWORD`.
    pub credentials: Option<String>,
    /// A PEM file of the authorities to trust, in place of the system's.
    pub authorities: Option<String>,
}

pub struct Http {
    access: RegistryAuth,
    /// The URLs that this run was given. Any other comes from a table's log, and is sent no credentials.
    given: Vec<String>,
    client: OnceLock<Result<HttpClient>>,
}

pub struct Reply {
    pub url: String,
    pub is_found: bool,
    pub body: String,
}

impl Http {
    pub fn new(access: RegistryAuth, given: Vec<String>) -> Self {
        Self { access, given, client: OnceLock::new() }
    }

    fn client(&self) -> Result<HttpClient> {
        let trust = self.access.authorities.as_ref().map(|file| Trust::only(file.as_ref(), "--registry-ca"));
        HttpClient::new(&trust.transpose()?.unwrap_or_default(), Proxy::FromEnvironment, LARGEST_REPLY)
    }

    /// `path` must be escaped already.
    pub fn get(&self, urls: &[String], path: &str, accept: &str) -> Result<Reply> {
        self.ask(urls, path, accept, None)
    }

    /// With a `body`, which has the type that is accepted first, it is a POST that does no harm if it is repeated.
    pub fn ask(&self, urls: &[String], path: &str, accept: &str, body: Option<&str>) -> Result<Reply> {
        let (began, mut pause) = (Instant::now(), FIRST_PAUSE);
        let mut failure = Error::unavailable("no schema registry is named");
        for (tries, base) in urls.iter().cycle().enumerate() {
            match self.ask_once(base, path, accept, body) {
                Err(error) if error.kind() == ErrorKind::Unavailable => failure = error,
                outcome => return outcome,
            }
            if began.elapsed() + pause > RETRY_TIMEOUT {
                break;
            }
            if (tries + 1) % urls.len() == 0 {
                std::thread::sleep(pause);
                pause *= 2;
            }
        }
        Err(failure.next("check --schema-registry, or run this again when it is back; no record was rejected for it"))
    }

    fn ask_once(&self, base: &str, path: &str, accept: &str, body: Option<&str>) -> Result<Reply> {
        let (url, is_given) =
            (format!("{}/{path}", base.trim_end_matches('/')), self.given.iter().any(|it| it == base));
        let client = self.client.get_or_init(|| self.client()).as_ref().map_err(Error::clone)?;
        let credentials = self.access.credentials.as_deref().filter(|_| is_given);
        let away = || Error::unavailable(format!("the schema registry at {base} does not answer"));
        let unusable = || Error::usage(format!("cannot get {url}")).next(CHECK_REGISTRY);
        let response = follow_redirects(client, &url, credentials, accept, body).map_err(|fault| match fault {
            HttpFault::Silent(_) | HttpFault::Unreachable(_) | HttpFault::Broken(_) => away().because(fault),
            HttpFault::Tls(fault) => Error::usage(format!("no safe connection to {url} can be made"))
                .because(fault)
                .next("check that it speaks TLS under this host name, and name its root authority with --registry-ca"),
            HttpFault::TooLong { limit, .. } => {
                unusable().because(format!("the reply is larger than {} MiB", limit >> 20))
            }
            HttpFault::NotHttp | HttpFault::Unsendable(_) => unusable().because(fault),
        })?;
        let (status, body) = (response.status(), String::from_utf8_lossy(response.body()).into_owned());
        let refused = || Error::usage(format!("the schema registry refuses {url}: {status}"));
        match status.as_u16() {
            200 | 404 => Ok(Reply { url, is_found: status.is_success(), body }),
            408 | 429 | 500.. => Err(away().because(format!("it says {status}"))),
            401 | 403 if !is_given => Err(refused()
                .noting(
                    "a password goes only to a registry that --schema-registry names, and this one comes from the \
                     table's log",
                )
                .next("give --schema-registry URL, with --registry-user and its password")),
            401 | 403 => {
                Err(refused().next("check --registry-user, and --registry-password-file or BEEKEEP_REGISTRY_PASSWORD"))
            }
            _ => Err(Error::failed(format!("the schema registry answers {url} with {status}: {}", excerpt(&body)))
                .next(CHECK_REGISTRY)),
        }
    }
}

/// Only the first request has the credentials.
fn follow_redirects(
    client: &HttpClient,
    url: &str,
    mut credentials: Option<&str>,
    accept: &str,
    mut body: Option<&str>,
) -> Result<Response<Bytes>, HttpFault> {
    let unsendable = |cause: &dyn std::fmt::Display| HttpFault::Unsendable(cause.to_string());
    let mut url = Url::parse(url).map_err(|error| unsendable(&error))?;
    for _ in 0..=MOST_REDIRECTS {
        let mut request = Request::get(url.as_str()).header(ACCEPT, accept);
        if let Some(credentials) = credentials.take() {
            request = request.header(AUTHORIZATION, format!("Basic {}", BASE64_STANDARD.encode(credentials)));
        }
        if body.is_some() {
            request = request.method(Method::POST).header(CONTENT_TYPE, accept.split(',').next().unwrap_or(accept));
        }
        let request = request.body(Body::Memory(body.unwrap_or_default().to_owned().into()));
        let response = client.send(request.map_err(|error| unsendable(&error))?, REQUEST_TIMEOUT)?;
        let target = response.headers().get(LOCATION).and_then(|target| url.join(target.to_str().ok()?).ok());
        let Some(target) = target.filter(|_| response.status().is_redirection()) else { return Ok(response) };
        let keeps_method =
            [StatusCode::TEMPORARY_REDIRECT, StatusCode::PERMANENT_REDIRECT].contains(&response.status());
        (url, body) = (target, body.filter(|_| keeps_method));
    }
    Err(unsendable(&"there are too many redirects"))
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;
    use crate::testing::s3_relay::{answer, s3_relay};

    #[test]
    fn a_redirect_is_followed_without_the_password() {
        let (log, passwords) = mpsc::channel();
        let urls = [s3_relay("", move |call| {
            log.send(call.header("authorization").is_some()).unwrap();
            if call.is("GET", "/new") { answer("200 OK", "found") } else { answer("302 Found\r\nlocation: /new", "") }
        })];
        let http = Http::new(RegistryAuth { credentials: Some("ann:secret".into()), authorities: None }, urls.to_vec());
        assert_eq!(http.get(&urls, "old", "text/plain").unwrap().body, "found");
        assert_eq!(Vec::from_iter(passwords.try_iter()), [true, false]);
    }
}
