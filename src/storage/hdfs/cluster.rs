//! Makes a client from the machine's configuration, the process's identity and the task's tokens.

use std::collections::{BTreeMap, BTreeSet};
use std::net::ToSocketAddrs;

use hdfs_native::{Client, ClientBuilder};
use parking_lot::Mutex;
use tokio::runtime::Runtime;

use super::greeting::{greet, may_fall_back};
use crate::auth::{self, KerberosIdentity, Token};
use crate::error::{Error, Result};
use crate::hadoop::SiteFiles;
use crate::model::Location;

const DEFAULT_PORT: u16 = 8020;
const ATTEMPTS: &str = "dfs.client.failover.max.attempts";
const TOKEN_KIND: &str = "HDFS_DELEGATION_TOKEN";
/// With pauses that double from 0.1 s up to 1 s, these rounds of all NameNodes take about ten seconds. That outlasts
/// most failovers, and ends within our time limit, so that the error has the real cause.
const FAILOVER_ROUNDS: usize = 14;
/// About three seconds, for a NameNode that nothing will stand in for.
const LONE_ATTEMPTS: &str = "5";

/// The clusters that the operator or the metastore has named.
static NAMED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// A server that is shown a Kerberos ticket can pass it on, so a table's log alone does not lead to one.
fn check_named(location: &Location, site: &SiteFiles) -> Result<()> {
    let (mut named, authority) = (NAMED.lock(), location.hdfs_authority().unwrap_or_default());
    if !location.is_remembered() {
        named.insert(authority.into());
    }
    if !site.has_kerberos() || named.contains(authority) || site.hdfs_names().has(authority) {
        return Ok(());
    }
    Err(Error::usage(format!("cannot use {location}: no login goes to a cluster that only the table's log names"))
        .next(
            "if that cluster is yours, give the flag that named it again, or make it a name service in hdfs-site.xml",
        ))
}

pub fn connect(location: &Location, runtime: &Runtime) -> Result<Client> {
    let unusable = || {
        Error::usage(format!("cannot use {location}"))
            .next("write it as hdfs://HOST:PORT/PATH, or point HADOOP_CONF_DIR at the cluster's configuration")
    };
    let site = SiteFiles::read()?;
    check_named(location, &site)?;
    let qualified = site.qualified(location.clone());
    let mut name = qualified.file_system().trim_start_matches("hdfs://").to_owned();
    if name.is_empty() {
        return Err(unusable().because("it names no host, and fs.defaultFS names no HDFS"));
    }
    // Hadoop allows the default port after a name service.
    let is_service = |it: &&str| site.get(&[&format!("dfs.ha.namenodes.{it}")]).is_some();
    name = name.strip_suffix(&format!(":{DEFAULT_PORT}")).filter(is_service).unwrap_or(&name).to_owned();
    let has_kerberos = site.has_kerberos();
    let tokens = if has_kerberos { Token::of_task(TOKEN_KIND)? } else { Vec::new() };
    let mut settings = settings(&site, &name);
    let refused = |error: Error| error.context(format!("cannot use {location}"));
    let key = format!("dfs.ha.namenodes.{name}");
    if let Some(ids) = site.get(&[&key]) {
        let ids = runtime.block_on(answering_first(ids, &name, &site)).map_err(refused)?;
        settings.insert(ATTEMPTS.into(), (ids.len() * FAILOVER_ROUNDS).saturating_sub(1).to_string());
        settings.insert(key, ids.join(","));
    } else {
        // As in Hadoop, a name that is no configured name service is a host.
        if !name.contains(':') || name.ends_with(']') {
            name = format!("{name}:{DEFAULT_PORT}");
        }
        runtime.block_on(greet(&name, &site)).map_err(refused)?;
        // Hadoop files a token under the NameNode's IP address, and the library looks for it under the name given.
        let resolved =
            |token: &&Token| name.to_socket_addrs().is_ok_and(|mut all| all.any(|it| it.to_string() == token.service));
        name = tokens.iter().find(resolved).map_or(name.clone(), |token| token.service.clone());
    }
    // The library's own reading of the files knows no includes, variables or final values.
    let builder = ClientBuilder::new().with_config_dir("/dev/null").with_config(settings);
    let builder = match KerberosIdentity::current().keytab_and_cache().filter(|_| has_kerberos) {
        Some((keytab, cache)) => builder.with_kerberos_keytab(keytab).with_kerberos_cache(cache),
        None => builder,
    };
    let builder = match has_kerberos {
        false => builder.with_user(auth::unproven_user()),
        true if KerberosIdentity::current().is_stated() => {
            builder.with_kerberos_principal(auth::log_in().map_err(refused)?)
        }
        // The library would take some failed logins for outages, and report the last NameNode that it tried.
        true if tokens.is_empty() && !may_fall_back(&site) => auth::log_in().map(|_| builder).map_err(refused)?,
        true => builder,
    };
    builder
        .with_url(format!("hdfs://{name}"))
        .with_io_runtime(runtime.handle().clone())
        .build()
        .map_err(|error| unusable().because(error))
}

/// A name service's NameNodes, in an order in which a silent one does not hide the others.
async fn answering_first<'a>(ids: &'a str, service: &str, site: &SiteFiles) -> Result<Vec<&'a str>> {
    let greetings = ids.split(',').map(str::trim).filter_map(|id| {
        let address = site.get(&[&format!("dfs.namenode.rpc-address.{service}.{id}")])?;
        Some(async move { greet(address, site).await.map(|answers| (id, answers)) })
    });
    let mut greeted = futures::future::try_join_all(greetings).await?;
    greeted.sort_by_key(|(_, answers)| !answers);
    Ok(greeted.into_iter().map(|(id, _)| id).collect())
}

fn settings(site: &SiteFiles, name: &str) -> BTreeMap<String, String> {
    let mut settings = BTreeMap::from_iter(site.all().map(|(key, value)| (key.to_owned(), value.to_owned())));
    // An observer NameNode may be behind, and the log must be read as it is now.
    settings.remove(&format!("dfs.client.failover.proxy.provider.{name}"));
    settings.remove(&format!("dfs.client.failover.random.order.{name}"));
    let own = [
        ("hadoop.security.authentication", if site.has_kerberos() { "kerberos" } else { "simple" }),
        (ATTEMPTS, LONE_ATTEMPTS),
        // A silent DataNode must leave time for another replica, within the limit on a call.
        ("dfs.client.socket-timeout", "6000"),
        ("dfs.client.failover.sleep.base.millis", "50"),
        ("dfs.client.failover.sleep.max.millis", "1000"),
    ];
    settings.extend(own.map(|(key, value)| (key.into(), value.into())));
    settings
}
