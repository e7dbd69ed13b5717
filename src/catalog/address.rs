//! Metastore URIs: `thrift://HOST[:PORT][?OPTION=VALUE&...]`, or `http[s]://HOST[:PORT][/PATH]` with the same options.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::net::SocketAddr;
use std::time::Duration;

use super::site::{listed_uris, site_options};
use super::wire::Encoding;
use crate::auth::Protection;
use crate::error::{Error, Result};
use crate::hadoop::SiteFiles;
use crate::model::is_valid_name;

const DEFAULT_PORT: u16 = 9083;
const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(18);
const MAX_TIME_LIMIT: Duration = Duration::from_secs(24 * 3600);
const OPTIONS: &str = "the options are transport=buffered|framed|http, path=PATH, protocol=binary|compact, \
                       tls=true|false, sasl=true|false, principal=NAME, protection=authentication|integrity|privacy, \
                       catalog=NAME and timeout=DURATION (at most a day), joined by &";

#[derive(Clone, Debug, PartialEq, Eq)]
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

pub fn parse(uris: &[String], site: &SiteFiles) -> Result<(Vec<Address>, Options)> {
    if uris.is_empty() {
        return Err(Error::usage("no metastore address was given").next("add --metastore thrift://HOST:PORT"));
    }
    let (mut addresses, mut given) = (Vec::new(), BTreeMap::new());
    for uri in uris {
        let (server, query) = uri.trim().split_once('?').unwrap_or((uri.trim(), ""));
        let (address, implied) = Address::parse(server).ok_or_else(|| not_an_address(uri))?;
        addresses.push(address);
        let stated = query.split('&').filter(|it| !it.is_empty()).map(|it| it.split_once('=').unwrap_or((it, "")));
        for (key, value) in implied.into_iter().chain(stated) {
            // The value is not shown, since it may be a password.
            Options::default().set(key, value).ok_or_else(|| {
                Error::usage(format!("the option `{key}` of {server} is unknown or has a wrong value")).next(OPTIONS)
            })?;
            if let Some(other) = given.insert(key, value).filter(|other| *other != value) {
                return Err(Error::usage(format!("the metastore's `{key}` is given as both `{other}` and `{value}`"))
                    .next("give it once: it holds for all of the addresses"));
            }
        }
    }
    let listed = Vec::from_iter(listed_uris(site).filter_map(Address::parse).map(|(address, _)| address));
    let is_site_about_it =
        listed_uris(site).next().is_none() || addresses.iter().any(|address| listed.contains(address));
    let mut options = if is_site_about_it { site_options(site)? } else { Options::default() };
    options.layers.sasl |= given.contains_key("principal") || given.contains_key("protection");
    given.iter().for_each(|(key, value)| _ = options.set(key, value));
    // Over TLS, Hive takes this level whatever `hadoop.rpc.protection` says.
    if options.layers.tls && !given.contains_key("protection") {
        options.protection.retain(|level| *level != Protection::Authentication);
        options.protection.push(Protection::Authentication);
    }
    // As in Hive's client, where these exclude each other.
    options.layers.sasl &= !options.layers.http;
    options.encoding.framed &= !options.layers.sasl && !options.layers.http;
    Ok((addresses, options))
}

fn not_an_address(uri: &str) -> Error {
    let shown = uri.rsplit_once('@').map_or(uri.into(), |(_, rest)| format!("...@{rest}"));
    Error::usage(format!("`{}` is not a metastore's address", shown.split(['?', ';']).next().unwrap_or_default()))
        .next(format!("write it as thrift://HOST:PORT, such as thrift://localhost:{DEFAULT_PORT}"))
}

impl Options {
    pub fn principal_at(&self, address: &Address) -> String {
        self.principal.replace("/_HOST", &format!("/{}", address.host))
    }

    fn set(&mut self, key: &str, value: &str) -> Option<()> {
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
    fn parse(server: &str) -> Option<(Self, Vec<(&str, &str)>)> {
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
        parse(&list.split(',').map(String::from).collect::<Vec<_>>(), &SiteFiles::default())
    }

    #[test]
    fn options_on_one_address_hold_for_all() {
        let list =
            "thrift://a, thrift://[::1]/,thrift://b:1?transport=framed&protocol=compact&catalog=Spark&timeout=2m";
        let (addresses, options) = parse_list(list).unwrap();
        assert_eq!(addresses.iter().map(Address::authority).collect::<Vec<_>>(), ["a:9083", "[::1]:9083", "b:1"]);
        let (encoding, time_limit) = (Encoding { framed: true, compact: true }, Duration::from_secs(120));
        assert_eq!(options, Options { encoding, catalog: Some("spark".into()), time_limit, ..Options::default() });
    }

    #[test]
    fn the_site_files_give_the_options_of_their_own_metastore_and_the_address_beats_them() {
        let properties = [
            ("hive.metastore.uris", "thrift://old"),
            ("metastore.thrift.uris", "thrift://a:9083, thrift://b"),
            ("hive.metastore.sasl.enabled", "TRUE"),
            ("metastore.use.SSL", "true"),
            ("hive.metastore.kerberos.principal", "h/_HOST@R"),
            ("hadoop.rpc.protection", "privacy, integrity"),
        ];
        let properties = properties.map(|(key, value)| format!("<property name='{key}' value='{value}'/>")).concat();
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("hive-site.xml"), format!("<configuration>{properties}</configuration>"))
            .unwrap();
        let site = SiteFiles::in_folders(None, Some(folder.path())).unwrap();
        let (addresses, options) = parse(&crate::catalog::site_uris(&site).unwrap(), &site).unwrap();
        assert_eq!(options.principal_at(&addresses[1]), "h/b@R");
        assert_eq!(options.protection, Protection::STRONGEST_FIRST);
        let without_tls = parse(&["thrift://b?tls=false".into()], &site).unwrap().1;
        assert_eq!(without_tls.protection, [Protection::Privacy, Protection::Integrity]);
        for (uri, tls, sasl, http) in [
            ("thrift://B", true, true, false),
            ("thrift://b?tls=false", false, true, false),
            ("thrift://old", false, false, false),
            ("thrift://old?principal=x", false, true, false),
            ("https://a/hms", true, false, true),
        ] {
            assert_eq!(parse(&[uri.into()], &site).unwrap().1.layers, Layers { tls, sasl, http }, "{uri}");
        }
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
            ("thrift://a?transport=pigeon", "`transport`"),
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
