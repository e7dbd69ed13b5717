//! Listings of keys.
//!
//! object_store's own fail on a key with `//` or a control character, cannot have keys escaped that XML would spoil,
//! and take a truncated page without a token for the last.

use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::client::S3Client;
use super::request::Request;
use crate::error::Result;
use crate::model::Millis;

const PAGE_KEYS: usize = 1000;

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

impl S3Client {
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
