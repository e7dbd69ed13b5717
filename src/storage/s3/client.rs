//! Signs requests to one bucket, and sends them until they are answered.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::Method;
use md5::{Digest, Md5};
use object_store::aws::{AwsAuthorizer, AwsCredential, AwsCredentialProvider};
use object_store::client::HttpRequestBody;

use super::crypto::Crypto;
use super::errors::{FailedRequest, spool_failure};
use super::identity::SET_KEYS;
use super::request::{Reply, Request};
use super::roles::key_provider;
use super::settings::{DEFAULT_REGION, S3Settings};
use crate::error::{Error, Result};
use crate::net::{Body, HttpClient, HttpFault, Proxy, Timeout, Trust, wait_for};

/// A page of a listing has up to 1,000 keys of 1,024 bytes, each of which may be escaped as three.
const LARGEST_REPLY: usize = 8 << 20;
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_KEY: usize = 1024;

pub struct S3Client {
    pub settings: S3Settings,
    http: HttpClient,
    pub credentials: AwsCredentialProvider,
    has_had_keys: AtomicBool,
    /// As the server names it, or as the settings do for a stated endpoint.
    region: OnceLock<String>,
}

impl S3Client {
    pub fn new(settings: S3Settings) -> Result<Self> {
        let trust = settings.authorities.as_ref().map(|file| Trust::only(file.as_ref(), "AWS_CA_BUNDLE"));
        let trust = trust.transpose()?.unwrap_or_default();
        Ok(Self {
            http: HttpClient::new(&trust, Proxy::FromEnvironment, LARGEST_REPLY)?,
            credentials: key_provider(&settings, &trust)?,
            has_had_keys: false.into(),
            region: settings.region.clone().filter(|_| !settings.is_amazon()).map(OnceLock::from).unwrap_or_default(),
            settings,
        })
    }

    /// "cannot ACTION LOCATION", for a message.
    pub fn cannot(&self, action: &str, key: &str) -> String {
        format!("cannot {action} s3a://{}/{key}", self.settings.bucket)
    }

    pub fn put_request<'a>(&self, key: &'a str, content: Body) -> Request<'a> {
        Request::new(Method::PUT, "write", key).headers(&self.settings.encryption.writing).content(content)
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
            let outcome =
                self.http.send(self.signed(&request, &keys, region)?, Timeout::Idle(self.settings.idle_timeout));
            let outcome = outcome.map(|http| Reply::to(&request, http, is_repeat));
            let may_pass = match outcome {
                Ok(reply) if reply.code().is_none_or(|code| request.answers.contains(&code)) => return Ok(reply),
                Ok(ref reply) => reply.may_pass() || self.learn_region(reply, region),
                Err(ref fault) => matches!(fault, HttpFault::Unreachable(_) | HttpFault::Broken(_)),
            };
            if !may_pass || (is_repeat && began.elapsed() > self.settings.retry_timeout) {
                let failure = self.failure(&request, &keys, region);
                return Err(outcome.map_or_else(|fault| failure.of_fault(fault), |reply| failure.of_reply(&reply)));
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
        let S3Settings { bucket, identity, .. } = &self.settings;
        let credentials = self.credentials.clone();
        let keys = wait_for(async move { credentials.get_credential().await })?.map_err(|error| {
            let message = format!("there are no keys for the bucket {bucket}, and no role gives any");
            match self.has_had_keys.load(Ordering::Relaxed) {
                true => Error::unavailable(message).because(error).next("run again later"),
                false => Error::usage(message).because(error).next(format!("set {SET_KEYS}")),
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

    fn signed(&self, request: &Request, keys: &AwsCredential, region: &str) -> Result<http::Request<Body>> {
        let sign = || -> Result<_, Box<dyn std::error::Error + Send + Sync>> {
            let url = url::Url::parse(&(self.settings.url(region) + &request.target()))?;
            let builder = http::Request::builder().method(&request.method).uri(url.as_str());
            let builder = request.headers.iter().fold(builder, |builder, (name, value)| builder.header(name, value));
            let mut http = builder.body(HttpRequestBody::empty())?;
            AwsAuthorizer::new(keys, "s3", region)
                .with_crypto(&Crypto)
                // Content is covered by its signed Content-MD5.
                .with_sign_payload(request.content.length() == 0)
                .with_request_payer(self.settings.requester_pays)
                .try_authorize(&mut http, None)?;
            Ok(http.map(|_| request.content.clone()))
        };
        sign().map_err(|error| {
            Error::usage(self.cannot(request.action, request.key)).because(error).next("check the S3 settings")
        })
    }

    /// Whether the next try goes to another region than `tried`.
    fn learn_region(&self, reply: &Reply, tried: &str) -> bool {
        reply.region().is_some_and(|named| named != tried && self.region.get_or_init(|| named.into()) != tried)
    }

    fn failure<'a>(&'a self, request: &Request, keys: &'a AwsCredential, region: &'a str) -> FailedRequest<'a> {
        let own_key = self.settings.encryption.reading.iter().filter(|(name, _)| name.ends_with("-key"));
        let secrets = keys.token.iter().chain([&keys.secret_key]).chain(own_key.map(|(_, key)| key));
        FailedRequest {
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
