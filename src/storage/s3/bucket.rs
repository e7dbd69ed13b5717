//! Signs requests to one bucket, and sends them until they are answered.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::Method;
use md5::{Digest, Md5};
use object_store::RetryConfig;
use object_store::aws::{AmazonS3Builder, AwsAuthorizer, AwsCredential, AwsCredentialProvider};
use object_store::client::HttpRequestBody;
use parking_lot::Mutex;

use super::errors::Failure;
use super::identity::SET_KEYS;
use super::request::{Reply, Request};
use super::settings::Settings;
use super::transport::{Fault, Transport};
use super::upload::spool_failure;
use crate::error::{Error, Result};
use crate::storage::runtime::runtime;

/// No try but the second starts later than this after the first, which can take minutes for a large file.
const PATIENCE: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
const DEFAULT_REGION: &str = "us-east-1";
const LONGEST_KEY: usize = 1024;

pub struct Bucket {
    pub settings: Settings,
    transport: Transport,
    credentials: AwsCredentialProvider,
    has_had_keys: AtomicBool,
    /// As the server names it, or as the settings do for a stated endpoint.
    region: OnceLock<String>,
    /// That of the probe.
    pub verdict: Mutex<Option<Result<()>>>,
}

impl Bucket {
    pub fn new(settings: Settings) -> Result<Self> {
        let transport = Transport::new(settings.authorities.as_deref(), false)?;
        // A container's agent and the machine's own are local, and speak plain HTTP.
        let for_roles = match settings.identity.is_web_identity() {
            true => transport.clone(),
            false => Transport::new(settings.authorities.as_deref(), true)?,
        };
        let builder = AmazonS3Builder::new()
            .with_bucket_name(&settings.bucket)
            .with_region(settings.region.as_deref().unwrap_or(DEFAULT_REGION))
            .with_retry(RetryConfig { max_retries: 3, retry_timeout: PATIENCE / 2, ..RetryConfig::default() })
            .with_http_connector(for_roles);
        let builder = settings.identity.options.iter().fold(builder, |it, (key, value)| it.with_config(*key, value));
        let store = builder.build().map_err(|error| Error::usage(error).next(format!("set {SET_KEYS}")))?;
        Ok(Self {
            credentials: store.credentials().clone(),
            has_had_keys: false.into(),
            region: settings.region.clone().filter(|_| !settings.is_amazon()).map(OnceLock::from).unwrap_or_default(),
            verdict: Mutex::default(),
            settings,
            transport,
        })
    }

    /// "cannot ACTION LOCATION", for a message.
    pub fn cannot(&self, action: &str, key: &str) -> String {
        format!("cannot {action} s3a://{}/{key}", self.settings.bucket)
    }

    pub fn garbled(&self, action: &str, key: &str) -> Error {
        Error::failed(format!("{}: the server's reply is not as S3's would be", self.cannot(action, key)))
            .next("check the endpoint, and any proxy on the way to it")
    }

    /// Gives a success or one of the request's answers. Each request must bear being carried out twice.
    pub fn send(&self, request: Request) -> Result<Reply> {
        self.check_key(&request)?;
        let request = with_digest(request)?;
        let (began, mut pause, mut is_repeat) = (Instant::now(), FIRST_PAUSE, false);
        loop {
            let region = self.region.get().or(self.settings.region.as_ref()).map_or(DEFAULT_REGION, String::as_str);
            let keys = self.keys()?;
            let exchange = self.transport.exchange(self.signed(&request, &keys, region)?, request.content.clone());
            let outcome = runtime()?.block_on(exchange).map(|http| Reply::to(&request, http, is_repeat));
            let may_pass = match outcome {
                Ok(reply) if reply.code().is_none_or(|code| request.answers.contains(&code)) => return Ok(reply),
                Ok(ref reply) => reply.may_pass() || self.learn_region(reply, region),
                Err(ref fault) => matches!(fault, Fault::Broken(_)),
            };
            if !may_pass || (is_repeat && began.elapsed() > PATIENCE) {
                let failure = self.failure(&request, &keys, region);
                return Err(outcome.map_or_else(|fault| failure.of_fault(&fault), |reply| failure.of_reply(&reply)));
            }
            std::thread::sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0));
            (pause, is_repeat) = (LONGEST_PAUSE.min(pause * 2), true);
        }
    }

    /// A URL would resolve `..`, and so lead to another key.
    fn check_key(&self, Request { key, action, is_listing, .. }: &Request) -> Result<()> {
        let cause = match key.len() {
            0 if !is_listing => "it is a bucket",
            length if length > LONGEST_KEY => "its key is longer than S3's 1,024 bytes",
            _ if !is_listing && key.split('/').any(|name| matches!(name, "." | "..")) => {
                "its key has `.` or `..` in it"
            }
            _ => return Ok(()),
        };
        Err(Error::failed(format!("{}: {cause}", self.cannot(action, key))).next("use other names or partition values"))
    }

    fn keys(&self) -> Result<Arc<AwsCredential>> {
        let Settings { bucket, identity, .. } = &self.settings;
        let keys = runtime()?.block_on(self.credentials.get_credential()).map_err(|error| {
            let message = format!("there are no keys for the bucket {bucket}, and no role gives any: {error}");
            match self.has_had_keys.load(Ordering::Relaxed) {
                true => Error::unavailable(message).next("run again later"),
                false => Error::usage(message).next(format!("set {SET_KEYS}")),
            }
        })?;
        // The signer panics on what a header cannot hold.
        if !keys.token.iter().chain([&keys.key_id]).all(|text| text.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(Error::usage(format!("the keys of {} hold a space or an odd character", identity.origin))
                .next("copy them again, each on one line"));
        }
        self.has_had_keys.store(true, Ordering::Relaxed);
        Ok(keys)
    }

    fn signed(&self, request: &Request, keys: &AwsCredential, region: &str) -> Result<http::request::Parts> {
        let unsendable = |cause: &dyn std::fmt::Display| {
            Error::usage(format!("{}: {cause}", self.cannot(request.action, request.key))).next("check the S3 settings")
        };
        let url = url::Url::parse(&(self.settings.url(region) + &request.target()));
        let builder = http::Request::builder().method(&request.method);
        let builder = builder.uri(url.map_err(|error| unsendable(&error))?.as_str());
        let builder = request.headers.iter().fold(builder, |builder, (name, value)| builder.header(name, value));
        let mut http = builder.body(HttpRequestBody::empty()).map_err(|error| unsendable(&error))?;
        // Content is covered by its signed Content-MD5.
        let signer = AwsAuthorizer::new(keys, "s3", region).with_sign_payload(request.content.length() == 0);
        let signer = signer.with_request_payer(self.settings.requester_pays);
        signer.try_authorize(&mut http, None).map_err(|error| unsendable(&error))?;
        Ok(http.into_parts().0)
    }

    /// Whether the next try goes to another region than `tried`.
    fn learn_region(&self, reply: &Reply, tried: &str) -> bool {
        reply.region().is_some_and(|named| named != tried && self.region.get_or_init(|| named.into()) != tried)
    }

    fn failure<'a>(&'a self, request: &Request, keys: &'a AwsCredential, region: &'a str) -> Failure<'a> {
        let own_key = self.settings.encryption.reading.iter().filter(|(name, _)| name.ends_with("-key"));
        let secrets = keys.token.iter().chain([&keys.secret_key]).chain(own_key.map(|(_, key)| key));
        Failure {
            what: self.cannot(request.action, request.key),
            url: self.settings.url(region),
            region,
            settings: &self.settings,
            secrets: secrets.map(String::as_str).collect(),
        }
    }
}

/// With it the server refuses content that was damaged on the way. A bucket with Object Lock insists on it.
fn with_digest(request: Request) -> Result<Request> {
    let length = request.content.length();
    let request = match request.method {
        Method::PUT | Method::POST => request.header("content-length", length),
        _ => return Ok(request),
    };
    if length == 0 && request.result.is_some() {
        return Ok(request);
    }
    let mut digest = Md5::new();
    for slice in request.content.clone().slices() {
        digest.update(slice.map_err(spool_failure)?);
    }
    Ok(request.header("content-md5", BASE64_STANDARD.encode(digest.finalize())))
}
