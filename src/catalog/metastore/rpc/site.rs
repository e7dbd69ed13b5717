//! What `hive-site.xml` says about the metastore.

use super::address::Options;
use crate::auth::Protection;
use crate::error::{Error, Result};
use crate::hadoop::SiteFiles;

/// Since Hive 3 each key has two spellings, of which the one without `hive.` wins.
fn setting<'a>(site: &'a SiteFiles, key: &str) -> Option<&'a str> {
    site.get(&[&format!("metastore.{key}"), &format!("hive.metastore.{key}")])
}

pub fn listed_uris(site: &SiteFiles) -> impl Iterator<Item = &str> {
    let list = site.get(&["metastore.thrift.uris", "hive.metastore.uris"]).unwrap_or_default();
    list.split(',').map(str::trim).filter(|uri| !uri.is_empty())
}

/// The metastore that Hive's own clients use on this machine, as `--metastore` would name it.
pub fn site_uris(site: &SiteFiles) -> Result<Vec<String>> {
    if setting(site, "service.discovery.mode").is_some() {
        return Err(Error::usage(
            "hive-site.xml leaves it to ZooKeeper to name the metastore, which beekeep cannot ask",
        )
        .next("add --metastore thrift://HOST:PORT, or --metastore none"));
    }
    let catalog = setting(site, "catalog.default").filter(|name| !name.eq_ignore_ascii_case("hive"));
    let options = catalog.map(|name| format!("?catalog={name}")).unwrap_or_default();
    Ok(listed_uris(site).map(|uri| format!("{uri}{options}")).collect())
}

pub fn site_options(site: &SiteFiles) -> Result<Options> {
    let is = |key, value| setting(site, key).is_some_and(|stated| stated.eq_ignore_ascii_case(value));
    let mut options = Options::default();
    options.encoding.framed = is("thrift.framed.transport.enabled", "true");
    options.encoding.compact = is("thrift.compact.protocol.enabled", "true");
    options.layers.tls = is("use.SSL", "true");
    options.layers.sasl = is("sasl.enabled", "true");
    options.layers.http = is("client.thrift.transport.mode", "http");
    // Hive's client reads the server's key for the path, though it has one of its own.
    let path = setting(site, "server.thrift.http.path");
    options.path = path.map_or(options.path, |path| path.trim_matches('/').into());
    options.principal = setting(site, "kerberos.principal").map_or(options.principal, String::from);
    options.protection = Protection::of_site(site)?;
    options.token_service = setting(site, "token.signature").unwrap_or_default().into();
    options.java_trust_store = setting(site, "truststore.path").map(String::from);
    Ok(options)
}
