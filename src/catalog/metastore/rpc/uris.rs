//! Metastore URIs: `thrift://HOST[:PORT][?OPTION=VALUE&...]`, or `http[s]://HOST[:PORT][/PATH]` with the same options.

use std::collections::BTreeMap;

use super::address::{Address, DEFAULT_PORT, Options};
use super::site::{listed_uris, site_options};
use crate::auth::Protection;
use crate::error::{Error, Result};
use crate::hadoop::SiteFiles;

const OPTIONS: &str = "the options are transport=buffered|framed|http, path=PATH, protocol=binary|compact, \
                       tls=true|false, sasl=true|false, principal=NAME, protection=authentication|integrity|privacy, \
                       catalog=NAME and timeout=DURATION (at most a day), joined by &";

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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::super::address::Layers;
    use super::*;
    use crate::ErrorKind;
    use crate::catalog::metastore::wire::Encoding;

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
