//! A machine with a cluster's configuration, and a topic to load there.

use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::support::fixture::{Scratch, from_topic};
use crate::support::gate::relay;
use crate::support::scene::{events, paths_in};
use crate::support::secure::{fact, kinit};
use crate::support::{Beekeep, Hive, Running, Stack, Topic, eventually};

/// Only the tests of this folder use the Kerberised HDFS, so a test that holds this alone may stop its servers.
static CLUSTER: RwLock<()> = RwLock::new(());

pub fn share_the_cluster() -> RwLockReadGuard<'static, ()> {
    CLUSTER.read().unwrap_or_else(PoisonError::into_inner)
}

pub fn take_the_cluster() -> RwLockWriteGuard<'static, ()> {
    CLUSTER.write().unwrap_or_else(PoisonError::into_inner)
}

/// Runs the launcher. `words` are split at spaces, and those like `STACK_NAME=VALUE` are its variables.
#[track_caller]
pub fn stack(words: &str) {
    let (variables, arguments): (Vec<_>, Vec<_>) = words.split(' ').partition(|word| word.starts_with("STACK_"));
    let variables = variables.iter().filter_map(|word| word.split_once('='));
    let output = Stack::shared().command().args(arguments).envs(variables).output().unwrap();
    assert!(output.status.success(), "stack {words}: {}", String::from_utf8_lossy(&output.stderr));
}

/// A file of delegation tokens of the user `beekeep`, as YARN hands to a task.
pub fn tokens() -> &'static Path {
    static FILE: OnceLock<std::path::PathBuf> = OnceLock::new();
    FILE.get_or_init(|| {
        let file = Stack::shared().folder().join("task.tokens");
        assert!(Stack::shared().command().arg("token").arg(&file).output().unwrap().status.success());
        file
    })
}

pub fn kerberised_hive() -> &'static Hive {
    static DRIVER: OnceLock<Hive> = OnceLock::new();
    DRIVER.get_or_init(|| Hive::through(Stack::shared(), "secure", "UTC"))
}

#[track_caller]
pub fn assert_hive_reads(hive: &Hive, table: &str, ids: Range<i64>) {
    let rows = hive.query(&format!("select id from {table}"));
    let mut found = Vec::from_iter(rows.iter().map(|row| row[0].parse::<i64>().unwrap()));
    found.sort_unstable();
    assert_eq!(found, Vec::from_iter(ids));
}

pub struct EdgeNode {
    pub scratch: Scratch,
    pub topic: Topic,
}

impl EdgeNode {
    /// With the files of the Kerberised cluster in `hadoop/` and `hive/`, no ticket, and three events.
    pub fn new() -> Self {
        let node = Self::bare();
        node.take_cluster_configuration();
        node
    }

    pub fn take_cluster_configuration(&self) {
        self.copy_configuration(fact("/HADOOP_CONF_DIR"), "hadoop");
        self.copy_configuration(fact("/HIVE_CONF_DIR"), "hive");
    }

    /// With no configuration.
    pub fn bare() -> Self {
        let topic = Topic::create("edge", 1);
        topic.produce(events(0..3));
        Self { scratch: Scratch::new(), topic }
    }

    pub fn logged_in(self, user: &str) -> Self {
        kinit(&self.scratch.path("tickets"), user);
        self
    }

    pub fn copy_configuration(&self, from: &str, to: &str) {
        for file in paths_in(from) {
            self.scratch.write(&format!("{to}/{}", file.file_name().unwrap().display()), std::fs::read(&file).unwrap());
        }
    }

    /// Gives a key another value in a file such as `hive/hive-site.xml`.
    pub fn configure(&self, file: &str, key: &str, value: &str) {
        let before =
            std::fs::read_to_string(self.scratch.path(file)).unwrap_or("<configuration></configuration>".into());
        let property = format!("<property><name>{key}</name><value>{value}</value></property></configuration>");
        self.scratch.write(file, before.replace("</configuration>", &property));
    }

    /// Leads the machine's clients through a relay to `secure-hms`, `secure-nn1` or `secure-nn2`.
    pub fn lead_through(
        &self,
        server: &str,
        on_request: impl Fn(&mut [u8]) -> bool + Send + Sync + 'static,
        on_reply: impl Fn(&mut [u8]) -> bool + Send + Sync + 'static,
    ) -> String {
        let through = |real: &str| format!("localhost:{}", relay(fact(real), on_request, on_reply));
        if server == "secure-hms" {
            let uri = format!("thrift://{}", through("/metastores/secure-hms/uri"));
            self.configure("hive/hive-site.xml", "hive.metastore.uris", &uri);
            return uri;
        }
        let (key, address) =
            (server.replace("secure-", "dfs.namenode.rpc-address.secure."), through(&format!("/namenodes/{server}")));
        self.configure("hadoop/hdfs-site.xml", &key, &address);
        address
    }

    /// Connections outlive tickets. The result cuts the next one in use to each server, which takes a new login.
    pub fn connection_cutter(&self) -> impl Fn() + use<> {
        let due = ["secure-hms", "secure-nn1", "secure-nn2"].map(|server| {
            let is_due = Arc::new(AtomicBool::new(false));
            let flag = is_due.clone();
            self.lead_through(server, move |_| !flag.swap(false, SeqCst), |_| true);
            is_due
        });
        move || due.iter().for_each(|is_due| is_due.store(true, SeqCst))
    }

    pub fn name(&self) -> &str {
        &self.topic.name
    }

    pub fn command(&self, words: &str) -> Beekeep {
        let folders = [("HADOOP_CONF_DIR", "hadoop"), ("HIVE_CONF_DIR", "hive"), ("KRB5CCNAME", "tickets")];
        let command = self.scratch.command(words).env("KRB5_CONFIG", fact("/KRB5_CONFIG"));
        folders.iter().fold(command, |command, (variable, name)| command.env(variable, self.scratch.path(name)))
    }

    pub fn on_table(&self, words: &str) -> Beekeep {
        self.command(words).flag("--table", self.name())
    }

    pub fn load(&self, flags: &str) -> Beekeep {
        self.command(&format!("load {} {flags}", from_topic(&self.topic)))
    }

    pub fn follow(&self, flags: &str) -> Running {
        self.load(&format!("--follow --flush-interval 200ms {flags}")).spawn()
    }

    /// Waits until the loader has committed up to `offset`, and told Kafka so.
    #[track_caller]
    pub fn await_offset(&self, loader: &mut Running, offset: i64) {
        let group = format!("beekeep.default.{}", self.name());
        eventually("a commit", || loader.has_ended() || self.topic.group_offsets(&group).get(&0) == Some(&offset));
        assert!(!loader.has_ended(), "{}", loader.stderr());
    }

    #[track_caller]
    pub fn assert_holds(&self, ids: Range<i64>) {
        assert_hive_reads(kerberised_hive(), self.name(), ids);
        self.on_table("verify --deep").flag("--keytab", fact("/keytabs/hdfs")).run().succeeds();
    }
}

/// A file that the system's loader finds first and cannot load, as on a machine without Kerberos.
pub fn without_kerberos_library(node: &EdgeNode, command: Beekeep) -> Beekeep {
    for name in ["libgssapi_krb5.so.2", "libkrb5.so.3"] {
        node.scratch.write(&format!("lib/{name}"), "");
    }
    command.env("LD_LIBRARY_PATH", node.scratch.path("lib"))
}

pub fn keytab(user: &str) -> String {
    format!("--keytab {}", fact(&format!("/keytabs/{user}")))
}
