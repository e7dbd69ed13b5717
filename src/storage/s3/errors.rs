//! What S3's errors mean.

use super::identity::SET_KEYS;
use super::request::Reply;
use super::settings::S3Settings;
use crate::error::{Error, ErrorCode};
use crate::net::{HttpFault, TlsFault};

const CHECK_ENDPOINT: &str = "check fs.s3a.endpoint or AWS_ENDPOINT_URL, and that the server is up";
const CHECK_SCHEME: &str = "check the endpoint, and whether it should begin with http:// or https://";
const LONGEST_QUOTE: usize = 400;

pub fn spool_failure(error: std::io::Error) -> Error {
    Error::failed(format!("cannot keep a part for S3 in {}", std::env::temp_dir().display()))
        .because(error)
        .next("set TMPDIR to a writable folder with more room")
}

/// A request that has failed for good.
pub struct FailedRequest<'a> {
    /// "cannot ACTION LOCATION".
    pub what: String,
    pub url: String,
    pub region: &'a str,
    pub settings: &'a S3Settings,
    /// What the server's words must not bring into a message.
    pub secrets: Vec<&'a str>,
}

impl FailedRequest<'_> {
    pub fn of_fault(&self, fault: HttpFault) -> Error {
        let Self { what, url, .. } = self;
        let away = || Error::unavailable(format!("{what}: S3 at {url} is away")).next(CHECK_ENDPOINT);
        let error = match fault {
            HttpFault::Silent(_) => away().with_code(ErrorCode::NoAnswer),
            HttpFault::Unreachable(_) | HttpFault::Broken(_) => away(),
            HttpFault::TooLong { .. } => Error::failed(format!("{what} at {url}")).next(CHECK_ENDPOINT),
            HttpFault::NotHttp | HttpFault::Unsendable(_) => {
                Error::usage(format!("{what} at {url}")).next(CHECK_SCHEME)
            }
            HttpFault::Tls(TlsFault::Protocol(_)) => {
                Error::usage(format!("{what}: {url} does not speak TLS as expected"))
                    .next("for a server without TLS, begin the endpoint with http://")
            }
            HttpFault::Tls(ref flaw) => Error::usage(format!("{what}: {url} is not trusted")).next(match flaw {
                TlsFault::WrongHost(_) => "use a host name that the certificate has in the endpoint",
                TlsFault::OutOfDate(_) => "renew that certificate, or set this machine's clock",
                _ => "name its root authority's PEM file in AWS_CA_BUNDLE",
            }),
        };
        error.because(fault)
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
