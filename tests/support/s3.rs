//! The S3 server's bucket as other programs see it, without any of beekeep's code.

use object_store::aws::{AwsAuthorizer, AwsCredential};
use object_store::client::HttpRequestBody;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::stack::Stack;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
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
    agent: ureq::Agent,
}

impl S3Folder {
    pub fn create() -> Self {
        Self::create_on(Stack::shared())
    }

    pub fn create_on(stack: &Stack) -> Self {
        let name = format!("tests-{:016x}", getrandom::u64().unwrap());
        let agent = ureq::Agent::config_builder().http_status_as_error(false).build().into();
        Self { uri: format!("s3a://{BUCKET}/{name}"), endpoint: stack.s3(), prefix: name + "/", agent }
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
        let page = roxmltree::Document::parse(&text).unwrap();
        let found = page.descendants().filter(|node| tags.split(' ').any(|tag| node.tag_name().name() == tag));
        Some(found.filter_map(|node| node.text()?.strip_prefix(&prefix).map(String::from)).collect())
    }

    fn path(&self, key: &str) -> String {
        format!("/{}", escaped(&format!("{}{key}", self.prefix)).replace("%2F", "/"))
    }

    fn ask(&self, method: &str, target: &str, content: &[u8]) -> Option<Vec<u8>> {
        let request = http::Request::builder().method(method).uri(format!("{}/{BUCKET}{target}", self.endpoint));
        let mut request = request.body(HttpRequestBody::from(content.to_vec())).unwrap();
        let keys = AwsCredential { key_id: ACCESS_KEY.into(), secret_key: SECRET_KEY.into(), token: None };
        AwsAuthorizer::new(&keys, "s3", "us-east-1").try_authorize(&mut request, None).unwrap();
        let mut reply = self.agent.run(request.map(|_| content)).ok().filter(|it| it.status().is_success())?;
        reply.body_mut().with_config().read_to_vec().ok()
    }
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
