//! Gets an answer from one of several registries, or says in time why none gave one.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ureq::Agent;
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

use crate::error::{Error, Result};
use crate::model::excerpt;

const PATIENCE: Duration = Duration::from_secs(15);
const ONE_TRY: Duration = Duration::from_secs(8);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LARGEST_REPLY: u64 = 16 << 20;

/// It has no `Debug`, since it holds a password.
#[derive(Clone, Default)]
pub struct Access {
    /// `USER:PASSWORD`.
    pub credentials: Option<String>,
    /// A PEM file of the authorities to trust, in place of the system's.
    pub authorities: Option<String>,
}

pub struct Http {
    access: Access,
    /// The URLs that this run was given. Any other comes from a table's log, and is sent no credentials.
    given: Vec<String>,
    agent: OnceLock<Result<Agent>>,
}

pub struct Reply {
    pub url: String,
    pub is_found: bool,
    pub body: String,
}

impl Http {
    pub fn new(access: Access, given: Vec<String>) -> Self {
        Self { access, given, agent: OnceLock::new() }
    }

    fn agent(&self) -> Result<Agent> {
        let roots = match &self.access.authorities {
            None => RootCerts::PlatformVerifier,
            Some(path) => {
                let unusable = |cause: &dyn std::fmt::Display| {
                    Error::usage(format!("cannot read {path}: {cause}")).next("check --registry-ca")
                };
                let pem = std::fs::read(path).map_err(|error| unusable(&error))?;
                let found = parse_pem(&pem)
                    .flatten()
                    .filter_map(|item| if let PemItem::Certificate(it) = item { Some(it) } else { None });
                Some(Vec::from_iter(found))
                    .filter(|found| !found.is_empty())
                    .ok_or_else(|| unusable(&"it has no PEM certificate"))?
                    .into()
            }
        };
        let config = Agent::config_builder().http_status_as_error(false).timeout_global(Some(ONE_TRY));
        Ok(config.tls_config(TlsConfig::builder().root_certs(roots).build()).build().into())
    }

    /// `path` must be escaped already.
    pub fn get(&self, urls: &[String], path: &str, accept: &str) -> Result<Reply> {
        self.ask(urls, path, accept, None)
    }

    /// With a `body`, which has the type that is accepted first, it is a POST that does no harm if it is repeated.
    pub fn ask(&self, urls: &[String], path: &str, accept: &str, body: Option<&str>) -> Result<Reply> {
        let (began, mut pause) = (Instant::now(), FIRST_PAUSE);
        let mut failure = String::new();
        for (tries, base) in urls.iter().cycle().enumerate() {
            match self.ask_once(base, path, accept, body)? {
                Ok(reply) => return Ok(reply),
                Err(cause) => failure = format!("the schema registry at {base} does not answer: {cause}"),
            }
            if began.elapsed() + pause > PATIENCE {
                break;
            }
            if (tries + 1) % urls.len() == 0 {
                std::thread::sleep(pause);
                pause *= 2;
            }
        }
        Err(Error::unavailable(failure)
            .next("check --schema-registry, or run this again when it is back; no record was rejected for it"))
    }

    /// The inner error may pass.
    fn ask_once(&self, base: &str, path: &str, accept: &str, body: Option<&str>) -> Result<Result<Reply, String>> {
        let (url, is_given) =
            (format!("{}/{path}", base.trim_end_matches('/')), self.given.iter().any(|it| it == base));
        let agent = self.agent.get_or_init(|| self.agent()).clone()?;
        let mut request = http::Request::get(&url).header("Accept", accept);
        if let Some(credentials) = self.access.credentials.as_ref().filter(|_| is_given) {
            request = request.header("Authorization", format!("Basic {}", BASE64_STANDARD.encode(credentials)));
        }
        let call = || match body {
            Some(body) => {
                let kind = accept.split(',').next().unwrap_or(accept);
                agent.run(request.method("POST").header("Content-Type", kind).body(body)?)
            }
            None => agent.run(request.body(())?),
        };
        let answer = call().and_then(|mut it| {
            if it.body().content_length() > Some(LARGEST_REPLY) {
                return Err(ureq::Error::BodyExceedsLimit(LARGEST_REPLY));
            }
            Ok((it.status(), it.body_mut().with_config().limit(LARGEST_REPLY).lossy_utf8(true).read_to_string()?))
        });
        let (status, body) = match answer {
            Ok(answer) => answer,
            Err(ureq::Error::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                return Err(Error::usage(format!("no safe connection to {url} can be made: {error}"))
                    .next("check that it speaks TLS under this host name, and name its authority with --registry-ca"));
            }
            Err(
                error @ (ureq::Error::Io(_)
                | ureq::Error::Timeout(_)
                | ureq::Error::HostNotFound
                | ureq::Error::ConnectionFailed),
            ) => return Ok(Err(error.to_string())),
            Err(error) => {
                return Err(Error::usage(format!("cannot get {url}: {error}")).next("check --schema-registry"));
            }
        };
        match status.as_u16() {
            200 | 404 => Ok(Ok(Reply { url, is_found: status.is_success(), body })),
            408 | 429 | 500.. => Ok(Err(format!("it says {status}"))),
            401 | 403 if !is_given => Err(Error::usage(format!(
                "the schema registry refuses {url}: {status}; a password goes only to a registry that \
                 --schema-registry names, and this one comes from the table's log"
            ))
            .next("give --schema-registry URL, with --registry-user and its password")),
            401 | 403 => Err(Error::usage(format!("the schema registry refuses {url}: {status}"))
                .next("check --registry-user, and --registry-password-file or BEEKEEP_REGISTRY_PASSWORD")),
            _ => Err(Error::failed(format!("the schema registry answers {url} with {status}: {}", excerpt(&body)))
                .next("check --schema-registry")),
        }
    }
}
