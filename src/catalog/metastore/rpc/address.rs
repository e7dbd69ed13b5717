//! Where a metastore is, and what it speaks.

use std::net::SocketAddr;
use std::time::Duration;

use crate::auth::Protection;
use crate::catalog::metastore::wire::Encoding;
use crate::model::is_valid_name;

pub const DEFAULT_PORT: u16 = 9083;
const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(18);
const MAX_TIME_LIMIT: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
#[display("thrift://{host}:{port}")]
pub struct Address {
    pub host: String,
    port: u16,
}

/// What lies between TCP and Thrift.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Layers {
    pub tls: bool,
    pub sasl: bool,
    pub http: bool,
}

/// They hold for all of the addresses, which serve one and the same metastore.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    pub encoding: Encoding,
    pub layers: Layers,
    /// For HTTP.
    pub path: String,
    /// The server's, in which `_HOST` stands for each address's host.
    pub principal: String,
    /// What SASL may agree on, with the preferred level first.
    pub protection: Vec<Protection>,
    /// Picks one of several delegation tokens.
    pub token_service: String,
    pub java_trust_store: Option<String>,
    /// None for the server's default.
    pub catalog: Option<String>,
    /// For one call, with all of its connecting and repeating, unless the server shows that it is only busy.
    pub time_limit: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            encoding: Encoding::default(),
            layers: Layers::default(),
            path: "metastore".into(),
            principal: "hive/_HOST".into(),
            protection: Protection::STRONGEST_FIRST.into(),
            token_service: String::new(),
            java_trust_store: None,
            catalog: None,
            time_limit: DEFAULT_TIME_LIMIT,
        }
    }
}

impl Options {
    pub fn principal_at(&self, address: &Address) -> String {
        self.principal.replace("/_HOST", &format!("/{}", address.host))
    }

    pub fn set(&mut self, key: &str, value: &str) -> Option<()> {
        match (key, value) {
            ("transport", "buffered" | "framed" | "http") => {
                (self.encoding.framed, self.layers.http) = (value == "framed", value == "http");
            }
            ("path", _) => self.path = value.trim_matches('/').into(),
            ("tls", _) => self.layers.tls = value.parse().ok()?,
            ("sasl", _) => self.layers.sasl = value.parse().ok()?,
            ("principal", _) if !value.is_empty() => self.principal = value.into(),
            ("protection", _) => self.protection = Protection::list(value)?,
            ("protocol", "binary" | "compact") => self.encoding.compact = value == "compact",
            ("catalog", _) => self.catalog = Some(Some(value.to_lowercase()).filter(|name| is_valid_name(name))?),
            ("timeout", _) => {
                let is_usable = |limit: &Duration| !limit.is_zero() && *limit <= MAX_TIME_LIMIT;
                self.time_limit = humantime::parse_duration(value).ok().filter(is_usable)?;
            }
            _ => return None,
        }
        Some(())
    }
}

impl Address {
    /// Also gives the options that its scheme and path stand for.
    pub fn parse(server: &str) -> Option<(Self, Vec<(&str, &str)>)> {
        let (scheme, rest) = server.trim_end_matches('/').split_once("://")?;
        let (authority, path) = rest.split_once('/').map_or((rest, None), |(authority, path)| (authority, Some(path)));
        let mut implied = match (scheme, path) {
            ("thrift", None) => Vec::new(),
            ("http", _) => vec![("transport", "http"), ("tls", "false")],
            ("https", _) => vec![("transport", "http"), ("tls", "true")],
            _ => return None,
        };
        implied.extend(path.map(|path| ("path", path)));
        let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok()?),
            None => (authority, DEFAULT_PORT),
        };
        let address = Self { host: host.to_lowercase(), port };
        let is_name = !host.is_empty() && host.chars().all(|c| c.is_alphanumeric() || "-._".contains(c));
        (is_name || address.authority().parse::<SocketAddr>().is_ok()).then_some((address, implied))
    }

    pub fn authority(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }
}
