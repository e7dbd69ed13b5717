//! Whole objects, and listings of their keys.

use http::Method;
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::bucket::Bucket;
use super::request::{NO_KEY, Request, UNMET_CONDITION};
use super::transport::Content;
use crate::ambient::random_id;
use crate::error::{ErrorKind, Result};
use crate::model::Millis;

/// Metadata that says which write made an object, for a writer whose reply was lost.
pub const WRITE_ID: &str = "x-amz-meta-beekeep-write";
const PAGE_KEYS: usize = 1000;

pub struct Head {
    pub size: u64,
    pub write_id: Option<String>,
}

/// What follows a listing's prefix in a key, up to and with the next slash.
pub struct Listed {
    pub rest: String,
    pub size: u64,
    pub modified: Millis,
    pub tag: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Page {
    contents: Vec<PageObject>,
    common_prefixes: Vec<PagePrefix>,
    encoding_type: String,
    is_truncated: bool,
    next_continuation_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct PageObject {
    key: String,
    size: u64,
    last_modified: String,
    #[serde(default)]
    e_tag: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct PagePrefix {
    prefix: String,
}

impl Page {
    fn listed(&self, prefix: &str) -> Option<Vec<Listed>> {
        let rest = |key: &str| match self.encoding_type.as_str() {
            "url" => Some(percent_decode_str(&key.replace('+', " ")).decode_utf8_lossy().strip_prefix(prefix)?.into()),
            _ => key.strip_prefix(prefix).map(String::from),
        };
        let objects = self.contents.iter().map(|object| {
            let modified = chrono::DateTime::parse_from_rfc3339(&object.last_modified).ok()?.timestamp_millis();
            Some(Listed { rest: rest(&object.key)?, size: object.size, modified, tag: object.e_tag.clone() })
        });
        let folders = self.common_prefixes.iter();
        let folders = folders.map(|it| Some(Listed { rest: rest(&it.prefix)?, size: 0, modified: 0, tag: "".into() }));
        objects.chain(folders).collect()
    }
}

/// A key's folder, with its slash, and its name.
pub fn split_key(key: &str) -> (&str, &str) {
    key.split_at(key.rfind('/').map_or(0, |slash| slash + 1))
}

impl Bucket {
    pub fn head(&self, key: &str) -> Result<Option<Head>> {
        let request = |method| Request::new(method, "look at", key).headers(&self.settings.encryption.reading);
        let reply = self.send(request(Method::HEAD).answers(&[NO_KEY])).map_err(|error| match error.kind() {
            ErrorKind::Unavailable => error,
            // The reply to HEAD has no body, and so no cause.
            _ => self.send(request(Method::GET).header("range", "bytes=0-0")).err().unwrap_or(error),
        })?;
        if reply.code().is_some() {
            return Ok(None);
        }
        let size = reply.header("content-length").and_then(|length| length.parse().ok());
        let size = size.ok_or_else(|| self.garbled("look at", key))?;
        Ok(Some(Head { size, write_id: reply.header(WRITE_ID).map(String::from) }))
    }

    pub fn is_made_by(&self, key: &str, write_id: &str) -> Result<bool> {
        Ok(self.head(key)?.is_some_and(|head| head.write_id.as_deref() == Some(write_id)))
    }

    pub fn put_request<'a>(&self, key: &'a str, content: Content) -> Request<'a> {
        Request::new(Method::PUT, "write", key).headers(&self.settings.encryption.writing).content(content)
    }

    /// Whether this call made the object.
    pub fn put_new(&self, key: &str, content: Content) -> Result<bool> {
        let write_id = random_id();
        let request = self.put_request(key, content).header("if-none-match", "*").header(WRITE_ID, &write_id);
        let reply = self.send(request.answers(&[UNMET_CONDITION]))?;
        Ok(reply.code().is_none() || (reply.is_repeat && self.is_made_by(key, &write_id)?))
    }

    pub fn delete(&self, key: &str) -> Result<()> {
        self.send(Request::new(Method::DELETE, "delete", key).answers(&[NO_KEY])).map(drop)
    }

    /// All that begins with `prefix`, or `enough` of it. A page may be short, even empty, and yet not the last.
    pub fn list(&self, prefix: &str, enough: usize) -> Result<Vec<Listed>> {
        let (mut listed, mut token) = (Vec::new(), None::<String>);
        loop {
            let request = Request::listing("list", prefix).query("list-type", 2).query("delimiter", "/");
            let request = request.query("encoding-type", "url").query("max-keys", enough.min(PAGE_KEYS));
            let request = token.iter().fold(request, |request, token| request.query("continuation-token", token));
            let garbled = || self.garbled("list", prefix);
            let page: Page = self.send(request.result("ListBucketResult"))?.read().ok_or_else(garbled)?;
            listed.extend(page.listed(prefix).ok_or_else(garbled)?);
            if !page.is_truncated || listed.len() >= enough {
                return Ok(listed);
            }
            let next = page.next_continuation_token.filter(|next| !next.is_empty() && Some(next) != token.as_ref());
            token = Some(next.ok_or_else(garbled)?);
        }
    }
}
