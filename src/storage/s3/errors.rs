//! What S3's errors mean.

use super::identity::SET_KEYS;
use super::request::Reply;
use super::settings::Settings;
use super::transport::Fault;
use crate::error::Error;

const CHECK_ENDPOINT: &str = "check fs.s3a.endpoint or AWS_ENDPOINT_URL, and that the server is up";
const CHECK_SCHEME: &str = "check the endpoint, and whether it should begin with http:// or https://";
const LONGEST_QUOTE: usize = 400;

/// Whether the error came from waiting out the time limit.
pub fn is_silence(error: &Error) -> bool {
    error.message().ends_with(&Fault::Silence.to_string())
}

/// A request that has failed for good.
pub struct Failure<'a> {
    /// "cannot ACTION LOCATION".
    pub what: String,
    pub url: String,
    pub region: &'a str,
    pub settings: &'a Settings,
    /// What the server's words must not bring into a message.
    pub secrets: Vec<&'a str>,
}

impl Failure<'_> {
    pub fn of_fault(&self, fault: &Fault) -> Error {
        let Self { what, url, .. } = self;
        match fault {
            Fault::Silence | Fault::Broken(_) => {
                Error::unavailable(format!("{what}: S3 at {url} is away: {fault}")).next(CHECK_ENDPOINT)
            }
            Fault::TooLong => Error::failed(format!("{what} at {url}: {fault}")).next(CHECK_ENDPOINT),
            Fault::NotHttp => Error::usage(format!("{what} at {url}: {fault}")).next(CHECK_SCHEME),
            Fault::Tls(cause) if cause.contains("certificate") => {
                Error::usage(format!("{what}: the certificate of {url} is not trusted: {cause}"))
                    .next("name its authority in AWS_CA_BUNDLE, and use a host name that the certificate has")
            }
            Fault::Tls(cause) => Error::usage(format!("{what}: {url} does not speak TLS as expected: {cause}"))
                .next("for a server without TLS, begin the endpoint with http://"),
        }
    }

    pub fn of_reply(&self, reply: &Reply) -> Error {
        let Self { what, url, region, settings, .. } = self;
        let (status, code) = (reply.http.status(), reply.code().unwrap_or_default());
        let said = match &reply.refusal {
            Some(refusal) if !code.is_empty() => self.quoted(&format!("{code}: {}", refusal.message)),
            _ => self.quoted(&format!("{status} {}", String::from_utf8_lossy(reply.http.body()).trim())),
        };
        let (bucket, origin) = (&settings.bucket, &settings.identity.origin);
        let wrong = |cause: String| Error::usage(format!("{what}: {cause} ({said})"));
        let failed = |cause: &str| Error::failed(format!("{what}: {cause} ({said})"));
        if let Some(right) = reply.region().filter(|right| right != region && matches!(status.as_u16(), 301..=400)) {
            return wrong(format!("the bucket is in the region {right}, not {region}"))
                .next(format!("set AWS_REGION or fs.s3a.bucket.{bucket}.endpoint.region to {right}"));
        }
        match (code, status.as_u16()) {
            ("InvalidAccessKeyId" | "SignatureDoesNotMatch" | "InvalidToken", _) => {
                wrong(format!("{url} does not accept the keys of {origin}")).next(format!("check {SET_KEYS}"))
            }
            ("ExpiredToken" | "TokenRefreshRequired", _) => {
                wrong(format!("the session token of {origin} has expired")).next("get new keys, then run again")
            }
            ("NoSuchBucket", _) => {
                wrong(format!("there is no bucket {bucket} at {url}")).next("check its name, or create it")
            }
            ("AuthorizationHeaderMalformed" | "IllegalLocationConstraintException" | "InvalidRegion", _)
            | (_, 301..=399) => wrong(format!("the region {region} or the endpoint {url} is wrong for this bucket"))
                .next("check AWS_REGION and AWS_ENDPOINT_URL, or fs.s3a.endpoint.region and fs.s3a.endpoint"),
            ("RequestTimeTooSkewed", _) => failed("this machine's clock is wrong").next("set the clock"),
            ("SlowDown", _) | (_, 429) => Error::unavailable(format!("{what}: S3 goes on throttling ({said})"))
                .next("run again later, or with fewer loads at once"),
            _ if code.contains("Quota") || code.contains("StorageFull") || status == 507 => {
                failed("the store is full").next("free some space or raise the quota, then run again")
            }
            _ if reply.may_pass() => Error::unavailable(format!("{what}: S3 at {url} goes on failing ({said})"))
                .next("run again later; on a store of your own, see whether its disks or the bucket's quota are full"),
            ("NotImplemented", _) | (_, 501) => failed("this store lacks a part of S3 that beekeep needs")
                .next("use one that has conditional writes (If-None-Match) and UploadPartCopy"),
            ("InvalidObjectState", _) => failed("it is archived").next("restore it, then run again"),
            ("AccessDenied", _) | (_, 401 | 403) => failed(&format!("access is denied to the keys of {origin}"))
                .next("grant the permissions that docs/security.md lists, and check fs.s3a.encryption.algorithm"),
            ("", _) => wrong(format!("{url} does not answer as S3 does")).next(CHECK_SCHEME),
            _ => failed("S3 refuses").next("check that path and the bucket's settings"),
        }
    }

    fn quoted(&self, text: &str) -> String {
        let secrets = self.secrets.iter().filter(|secret| !secret.is_empty());
        let text = secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "***"));
        let shown = text.trim().chars().take(LONGEST_QUOTE);
        shown.map(|character| if character.is_control() { ' ' } else { character }).collect()
    }
}
