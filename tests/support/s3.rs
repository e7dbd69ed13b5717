//! The S3 server's bucket as other programs see it, without any of beekeep's code.

use hmac::{Hmac, KeyInit, Mac};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use quick_xml::events::Event;
use reqwest::blocking::Client;
use sha2::{Digest, Sha256};

use super::stack::Stack;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const UNSIGNED: &str = "UNSIGNED-PAYLOAD";
pub const BUCKET: &str = "beekeep";
pub const ACCESS_KEY: &str = "test";
pub const SECRET_KEY: &str = "test-secret";

/// What leads beekeep to the S3 server at `endpoint`, and to no file or role of this machine.
pub fn s3_variables(endpoint: &str) -> Vec<(&'static str, String)> {
    let variables = [
        ("AWS_ENDPOINT_URL", endpoint),
        ("AWS_ACCESS_KEY_ID", ACCESS_KEY),
        ("AWS_SECRET_ACCESS_KEY", SECRET_KEY),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("AWS_CONFIG_FILE", "/dev/null"),
        ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
    ];
    variables.map(|(name, value)| (name, value.into())).into()
}

/// A new prefix in the bucket, whose keys are deleted when this is dropped. Its methods take and give what follows it.
pub struct S3Folder {
    /// The value for `--warehouse`.
    pub uri: String,
    pub endpoint: String,
    prefix: String,
    client: Client,
}

impl S3Folder {
    pub fn create() -> Self {
        Self::create_on(Stack::shared())
    }

    pub fn create_on(stack: &Stack) -> Self {
        let name = format!("tests-{:016x}", getrandom::u64().unwrap());
        let client = Client::builder().no_proxy().timeout(None).build().unwrap();
        Self { uri: format!("s3a://{BUCKET}/{name}"), endpoint: stack.s3(), prefix: name + "/", client }
    }

    pub fn put(&self, key: &str, content: impl AsRef<[u8]>) {
        self.ask("PUT", &self.path(key), content.as_ref()).unwrap();
    }

    pub fn read(&self, key: &str) -> Option<Vec<u8>> {
        self.ask("GET", &self.path(key), &[])
    }

    pub fn delete(&self, key: &str) {
        self.ask("DELETE", &self.path(key), &[]).unwrap();
    }

    /// The first thousand keys that begin with `start`, without it.
    pub fn keys(&self, start: &str) -> Vec<String> {
        self.listed("list-type=2", start, "Key").unwrap()
    }

    /// Each name in a folder, and whether it is a folder's. None while the server is away.
    pub fn entries(&self, folder: &str) -> Option<Vec<(String, bool)>> {
        let names = self.listed("list-type=2&delimiter=%2F", &format!("{folder}/"), "Key Prefix")?;
        let names = names.iter().filter(|name| !name.is_empty());
        Some(names.map(|name| (name.trim_end_matches('/').into(), name.ends_with('/'))).collect())
    }

    /// The keys of the multipart uploads that are neither completed nor aborted.
    pub fn uploads(&self) -> Vec<String> {
        self.listed("uploads=", "", "Key").unwrap()
    }

    fn listed(&self, query: &str, start: &str, tags: &str) -> Option<Vec<String>> {
        let prefix = format!("{}{start}", self.prefix);
        let text = String::from_utf8(self.ask("GET", &format!("?{query}&prefix={}", escaped(&prefix)), &[])?).unwrap();
        let (mut page, mut found) = (quick_xml::Reader::from_str(&text), Vec::new());
        loop {
            match page.read_event().unwrap() {
                Event::Start(start) if tags.split(' ').any(|tag| start.name().as_ref() == tag.as_bytes()) => {
                    let text = page.read_text(start.name()).unwrap().decode().unwrap();
                    found.extend(quick_xml::escape::unescape(&text).unwrap().strip_prefix(&prefix).map(String::from));
                }
                Event::Eof => return Some(found),
                _ => {}
            }
        }
    }

    fn path(&self, key: &str) -> String {
        format!("/{}", escaped(&format!("{}{key}", self.prefix)).replace("%2F", "/"))
    }

    fn ask(&self, method: &str, target: &str, content: &[u8]) -> Option<Vec<u8>> {
        let url = url::Url::parse(&format!("{}/{BUCKET}{target}", self.endpoint)).unwrap();
        let time = chrono::Utc::now().format("%Y%m%dT%H%M%SZ").to_string();
        let authorization = authorization(method, &url, &time);
        let request = self.client.request(method.parse().unwrap(), url).body(content.to_vec());
        let request = request.header("x-amz-date", time).header("x-amz-content-sha256", UNSIGNED);
        let reply = request.header("authorization", authorization).send().ok()?;
        Some(reply.error_for_status().ok()?.bytes().ok()?.into())
    }
}

/// AWS's signature, version 4.
fn authorization(method: &str, url: &url::Url, time: &str) -> String {
    let hex = |bytes: &[u8]| String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")));
    let mut query = Vec::from_iter(url.query().unwrap_or_default().split('&'));
    query.sort_unstable();
    let (path, query, names) = (url.path(), query.join("&"), "host;x-amz-content-sha256;x-amz-date");
    let headers = format!("host:{}\nx-amz-content-sha256:{UNSIGNED}\nx-amz-date:{time}\n", url.authority());
    let request = [method, path, &query, &headers, names, UNSIGNED].join("\n");
    let scope = format!("{}/us-east-1/s3/aws4_request", &time[..8]);
    let signed = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{}", hex(&Sha256::digest(request)));
    let signature = scope.split('/').chain([&*signed]).fold(format!("AWS4{SECRET_KEY}").into_bytes(), |key, text| {
        Hmac::<Sha256>::new_from_slice(&key).unwrap().chain_update(text).finalize().into_bytes().to_vec()
    });
    format!("AWS4-HMAC-SHA256 Credential={ACCESS_KEY}/{scope}, SignedHeaders={names}, Signature={}", hex(&signature))
}

impl Drop for S3Folder {
    fn drop(&mut self) {
        for key in self.listed("list-type=2", "", "Key").into_iter().flatten().rev() {
            self.ask("DELETE", &self.path(&key), &[]);
        }
    }
}

fn escaped(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}
