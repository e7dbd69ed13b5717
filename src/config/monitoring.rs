//! The settings for metrics and logs.

use std::path::PathBuf;

use super::given::Given;
use super::values::{choice, number, text};

#[derive(Clone)]
pub struct Monitoring {
    /// `HOST:PORT`.
    pub address: Option<String>,
    pub file: Option<PathBuf>,
    pub logs_json: bool,
}

impl Monitoring {
    pub(super) fn read(given: &mut Given) -> Self {
        Self {
            address: given.optional("metrics", address),
            file: given.optional("metrics-file", |path| text(path).map(PathBuf::from)),
            logs_json: given.value("log-format", |value| choice(value, &[("text", false), ("json", true)])),
        }
    }
}

fn address(value: &str) -> Result<String, String> {
    let (host, port) = value.rsplit_once(':').unwrap_or(("", value));
    let port = number(port, 0..=u16::MAX).map_err(|_| format!("`{value}` is not PORT or HOST:PORT, such as 9464"))?;
    Ok(format!("{}:{port}", if host.is_empty() { "127.0.0.1" } else { host }))
}
