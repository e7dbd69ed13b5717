//! Tells HDFS clusters apart. One cluster has many names: its name service, and each name and address of a NameNode.

use std::collections::BTreeMap;
use std::net::{IpAddr, ToSocketAddrs};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};

const DEFAULT_PORT: u16 = 8020;
/// Locations are compared once for each partition, so a host is looked up only this often.
const FRESH: Duration = Duration::from_secs(30);

static ADOPTED: RwLock<HdfsNames> = RwLock::new(HdfsNames { default: None, services: BTreeMap::new() });
static ADDRESSES: Mutex<BTreeMap<String, (Vec<IpAddr>, Instant)>> = Mutex::new(BTreeMap::new());

/// What a machine's Hadoop configuration calls its clusters.
#[derive(Clone, Debug, Default)]
pub struct HdfsNames {
    /// The authority that `hdfs:///PATH` stands for.
    pub default: Option<String>,
    /// The `HOST:PORT` of each NameNode, by its name service in lower case.
    pub services: BTreeMap<String, Vec<String>>,
}

/// Whether two authorities are of one cluster, by the names that the process has adopted.
pub fn is_same(one: &str, other: &str) -> bool {
    ADOPTED.read().is_same(one, other, addresses)
}

impl HdfsNames {
    /// Makes these the names by which all locations of the process are compared.
    pub fn adopt(self) {
        *ADOPTED.write() = self;
    }

    /// Whether the configuration names this cluster in just these words. No host is looked up.
    pub fn has(&self, authority: &str) -> bool {
        let mut known = self.services.keys().chain(&self.default);
        known.any(|known| self.is_same(known, authority, |_| Vec::new()))
    }

    fn is_same(&self, one: &str, other: &str, addresses: impl Fn(&str) -> Vec<IpAddr>) -> bool {
        let (ones, others) = (self.name_nodes(one), self.name_nodes(other));
        let pairs = || ones.iter().flat_map(|one| others.iter().map(move |other| (one, other)));
        let hosts = || pairs().filter(|(one, other)| one.1 == other.1).map(|(one, other)| (&one.0, &other.0));
        hosts().any(|(one, other)| one == other)
            || hosts().any(|(one, other)| addresses(one).iter().any(|address| addresses(other).contains(address)))
    }

    /// The host and port of each NameNode that `authority` stands for.
    fn name_nodes(&self, authority: &str) -> Vec<(String, u16)> {
        let named = host_and_port(self.default.as_deref().filter(|_| authority.is_empty()).unwrap_or(authority));
        // Hadoop allows the default port after a name service.
        match self.services.get(&named.0).filter(|_| named.1 == DEFAULT_PORT) {
            Some(addresses) => addresses.iter().map(|address| host_and_port(address)).collect(),
            None => vec![named],
        }
    }
}

fn host_and_port(authority: &str) -> (String, u16) {
    let with_port = authority.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
    let (host, port) = with_port.unwrap_or((authority, DEFAULT_PORT));
    (host.trim_matches(['[', ']']).trim_end_matches('.').to_lowercase(), port)
}

/// Empty for a host that cannot be looked up.
fn addresses(host: &str) -> Vec<IpAddr> {
    let mut known = ADDRESSES.lock();
    if let Some((addresses, _)) = known.get(host).filter(|(_, asked)| asked.elapsed() < FRESH) {
        return addresses.clone();
    }
    let found = Vec::from_iter((host, 0).to_socket_addrs().into_iter().flatten().map(|address| address.ip()));
    known.insert(host.into(), (found.clone(), Instant::now()));
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_cluster_are_the_same_and_no_others_are() {
        let services = [("prod", ["nn1:8020", "nn2.example:9000"]), ("backup", ["nn3:8020", "nn4:8020"])];
        let services = services.map(|(name, addresses)| (name.into(), addresses.map(String::from).into()));
        let names = HdfsNames { default: Some("prod".into()), services: services.into() };
        let addresses = |host: &str| match host {
            "nn1" | "nn1.example" => vec![IpAddr::from([127, 0, 0, 1])],
            literal => Vec::from_iter(literal.parse()),
        };
        let clusters = [
            &["", "prod", "PROD:8020", "nn1", "NN1.example.:8020", "127.0.0.1"][..],
            &["backup", "nn3:8020"],
            &["nn1:8021", "127.0.0.1:8021"],
            &["[::1]", "[0::1]:8020"],
            &["unknown", "unknown:8020"],
            &["another"],
        ];
        let all = || clusters.iter().enumerate().flat_map(|(at, names)| names.iter().map(move |name| (at, name)));
        for ((cluster, one), (other_cluster, other)) in all().flat_map(|one| all().map(move |other| (one, other))) {
            assert_eq!(names.is_same(one, other, addresses), cluster == other_cluster, "{one} and {other}");
        }
        assert!(names.is_same("prod", "nn2.example:9000", addresses));
        assert!(names.has("") && names.has("nn4") && !names.has("nn4:1") && !names.has("another"));
    }
}
