//! What is asked of S3, and what it answers.

use bytes::Bytes;
use http::{Method, Response};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use quick_xml::events::Event;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::settings::Headers;
use crate::net::Body;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub const NO_KEY: &str = "NoSuchKey";
pub const NO_UPLOAD: &str = "NoSuchUpload";
pub const UNMET_CONDITION: &str = "PreconditionFailed";
pub const CONFLICT: &str = "ConditionalRequestConflict";
pub const BAD_RANGE: &str = "InvalidRange";

pub struct Request<'a> {
    pub method: Method,
    /// With `key`, completes "cannot ...".
    pub action: &'static str,
    pub key: &'a str,
    /// Whether it is about the keys that begin with `key`.
    pub is_listing: bool,
    query: Vec<String>,
    pub headers: Headers,
    pub content: Body,
    /// The root element that the reply must have. S3 may send `200 OK` first, and an error after it.
    pub result: Option<&'static str>,
    /// The codes of errors that are answers.
    pub answers: &'static [&'static str],
}

impl<'a> Request<'a> {
    pub fn new(method: Method, action: &'static str, key: &'a str) -> Self {
        let (query, headers, content) = (Vec::new(), Vec::new(), Body::EMPTY);
        Self { method, action, key, is_listing: false, query, headers, content, result: None, answers: &[] }
    }

    pub fn listing(action: &'static str, prefix: &'a str) -> Self {
        Self { is_listing: true, ..Self::new(Method::GET, action, prefix) }.query("prefix", prefix)
    }

    pub fn query(mut self, name: &str, value: impl ToString) -> Self {
        self.query.push(format!("{name}={}", utf8_percent_encode(&value.to_string(), ESCAPED)));
        self
    }

    pub fn header(self, name: &str, value: impl ToString) -> Self {
        self.headers(&[(name.into(), value.to_string())])
    }

    pub fn headers(mut self, headers: &[(String, String)]) -> Self {
        self.headers.extend_from_slice(headers);
        self
    }

    pub fn content(self, content: Body) -> Self {
        Self { content, ..self }
    }

    pub fn result(self, root: &'static str) -> Self {
        Self { result: Some(root), ..self }
    }

    pub fn answers(self, answers: &'static [&'static str]) -> Self {
        Self { answers, ..self }
    }

    /// What follows the bucket's address.
    pub fn target(&self) -> String {
        let path = if self.is_listing { String::new() } else { escaped(self.key) };
        format!("/{path}{}{}", if self.query.is_empty() { "" } else { "?" }, self.query.join("&"))
    }
}

/// A key as a URL has it.
pub fn escaped(key: &str) -> String {
    Vec::from_iter(key.split('/').map(|name| utf8_percent_encode(name, ESCAPED).to_string())).join("/")
}

/// An error as S3 states it. Its other fields are left unread, since they repeat the request with its secrets.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Refusal {
    pub code: String,
    pub message: String,
    pub region: Option<String>,
}

pub struct Reply {
    pub http: Response<Bytes>,
    pub refusal: Option<Refusal>,
    /// Whether the request was sent before, so that it may have been carried out more than once.
    pub is_repeat: bool,
}

impl Reply {
    pub fn to(request: &Request, http: Response<Bytes>, is_repeat: bool) -> Self {
        let (status, body) = (http.status(), http.body());
        let is_done = status.is_success() && request.result.is_none_or(|wanted| has_root(body, wanted));
        let refusal = (!is_done).then(|| {
            let stated = has_root(body, "Error").then(|| quick_xml::de::from_reader(&body[..]).ok());
            let mut refusal: Refusal = stated.flatten().unwrap_or_default();
            match status.as_u16() {
                304 | 412 => refusal.code = UNMET_CONDITION.into(),
                416 => refusal.code = BAD_RANGE.into(),
                404 if request.method == Method::HEAD => refusal.code = NO_KEY.into(),
                409 if matches!(&*refusal.code, "" | "OperationAborted") => refusal.code = CONFLICT.into(),
                _ => {}
            }
            refusal
        });
        Self { http, refusal, is_repeat }
    }

    /// None for a success.
    pub fn code(&self) -> Option<&str> {
        self.refusal.as_ref().map(|refusal| refusal.code.as_str())
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.http.headers().get(name)?.to_str().ok()
    }

    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        quick_xml::de::from_reader(&self.http.body()[..]).ok()
    }

    /// The bucket's region, where a refusal names it.
    pub fn region(&self) -> Option<&str> {
        let named = self.refusal.as_ref()?.region.as_deref().or_else(|| self.header("x-amz-bucket-region"));
        named.filter(|region| super::settings::is_region(region))
    }

    /// Whether the same request may fare better.
    pub fn may_pass(&self) -> bool {
        let passing = ["InternalError", "SlowDown", "ServiceUnavailable", "RequestTimeout", "BadDigest", CONFLICT];
        let is_cut_short = self.http.status().is_success() && self.code() == Some("");
        matches!(self.http.status().as_u16(), 408 | 429 | 500 | 502..=504)
            || self.code().is_some_and(|code| passing.contains(&code))
            || is_cut_short
    }
}

/// Whether it is a whole XML document with that root.
fn has_root(body: &[u8], wanted: &str) -> bool {
    let mut reader = quick_xml::Reader::from_reader(body);
    loop {
        match reader.read_event() {
            Ok(Event::Start(root)) => {
                return root.local_name().as_ref() == wanted.as_bytes() && reader.read_to_end(root.name()).is_ok();
            }
            Ok(Event::Eof) | Err(_) => return false,
            Ok(_) => {}
        }
    }
}
