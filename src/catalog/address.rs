//! Metastore URIs: `thrift://HOST[:PORT][?OPTION=VALUE&...]`.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::net::SocketAddr;
use std::time::Duration;

use super::wire::Encoding;
use crate::error::{Error, Result};
use crate::model::is_valid_name;

const DEFAULT_PORT: u16 = 9083;
const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(18);
const MAX_TIME_LIMIT: Duration = Duration::from_secs(24 * 3600);
const OPTIONS: &str = "the options are transport=buffered|framed, protocol=binary|compact, catalog=NAME and \
                       timeout=DURATION (at most a day), joined by &";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    host: String,
    port: u16,
}

/// They hold for all of the addresses, which serve one and the same metastore.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    pub encoding: Encoding,
    /// None for the server's default.
    pub catalog: Option<String>,
    /// For one call, with all of its connecting and repeating.
    pub time_limit: Duration,
}

pub fn parse(uris: &[String]) -> Result<(Vec<Address>, Options)> {
    if uris.is_empty() {
        return Err(Error::usage("no metastore address was given").next("add --metastore thrift://HOST:PORT"));
    }
    let mut options = Options { encoding: Encoding::default(), catalog: None, time_limit: DEFAULT_TIME_LIMIT };
    let (mut addresses, mut given) = (Vec::new(), BTreeMap::new());
    for uri in uris {
        let (server, query) = uri.trim().split_once('?').unwrap_or((uri.trim(), ""));
        addresses.push(Address::parse(server).ok_or_else(|| not_an_address(uri))?);
        for option in query.split('&').filter(|option| !option.is_empty()) {
            let (key, value) = option.split_once('=').unwrap_or((option, ""));
            // The value is not shown, since it may be a password.
            options.set(key, value).ok_or_else(|| {
                Error::usage(format!("the option `{key}` of {server} is unknown or has a wrong value")).next(OPTIONS)
            })?;
            if let Some(other) = given.insert(key, value).filter(|other| *other != value) {
                return Err(Error::usage(format!("the metastore's `{key}` is given as both `{other}` and `{value}`"))
                    .next("give it once: it holds for all of the addresses"));
            }
        }
    }
    Ok((addresses, options))
}

fn not_an_address(uri: &str) -> Error {
    let shown = uri.rsplit_once('@').map_or(uri.into(), |(_, rest)| format!("...@{rest}"));
    Error::usage(format!("`{}` is not a metastore's address", shown.split(['?', ';']).next().unwrap_or_default()))
        .next(format!("write it as thrift://HOST:PORT, such as thrift://localhost:{DEFAULT_PORT}"))
}

impl Options {
    fn set(&mut self, key: &str, value: &str) -> Option<()> {
        match (key, value) {
            ("transport", "buffered" | "framed") => self.encoding.framed = value == "framed",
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
    fn parse(server: &str) -> Option<Self> {
        let authority = server.strip_prefix("thrift://")?.trim_end_matches('/');
        let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok()?),
            None => (authority, DEFAULT_PORT),
        };
        let address = Self { host: host.into(), port };
        let is_name = !host.is_empty() && host.chars().all(|c| c.is_alphanumeric() || "-._".contains(c));
        (is_name || address.authority().parse::<SocketAddr>().is_ok()).then_some(address)
    }

    pub fn authority(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }
}

impl Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "thrift://{}", self.authority())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    fn parse_list(list: &str) -> Result<(Vec<Address>, Options)> {
        parse(&list.split(',').map(String::from).collect::<Vec<_>>())
    }

    #[test]
    fn options_on_one_address_hold_for_all() {
        let list =
            "thrift://a, thrift://[::1]/,thrift://b:1?transport=framed&protocol=compact&catalog=Spark&timeout=2m";
        let (addresses, options) = parse_list(list).unwrap();
        assert_eq!(addresses.iter().map(Address::authority).collect::<Vec<_>>(), ["a:9083", "[::1]:9083", "b:1"]);
        let (encoding, time_limit) = (Encoding { framed: true, compact: true }, Duration::from_secs(120));
        assert_eq!(options, Options { encoding, catalog: Some("spark".into()), time_limit });
    }

    #[test]
    fn a_wrong_address_is_named_without_its_password() {
        for (list, named) in [
            ("a:9083", "`a:9083` is not"),
            ("thrift://a:99999", "is not"),
            ("thrift://a/db", "is not"),
            ("thrift://me:secret@a", "`...@a` is not"),
            ("thrift://me:secret?@a", "`...@a` is not"),
            ("jdbc:hive2://a/;password=secret", "is not"),
            ("thrift://a?password=secret", "`password`"),
            ("thrift://a?transport=http", "`transport`"),
            ("thrift://a?catalog=a#b", "`catalog`"),
            ("thrift://a?timeout=0s", "`timeout`"),
            ("thrift://a?timeout=500000000000years", "`timeout`"),
            ("thrift://a?catalog=x,thrift://b?catalog=y", "both `x` and `y`"),
        ] {
            let error = parse_list(list).unwrap_err();
            assert!(error.kind() == ErrorKind::Usage && error.message().contains(named), "{list}: {error}");
            assert!(!error.to_string().contains("secret"), "{error}");
        }
    }
}
