//! The servers of `tests/stack/stack`.

use std::process::Command;
use std::sync::OnceLock;

const LAUNCHER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stack/stack");

/// The address of the shared Kafka broker, for `--brokers`.
pub fn brokers() -> String {
    Stack::shared().brokers()
}

/// The URI of the shared metastore of Hive 2, 3 or 4, for `--metastore`.
pub fn metastore(version: u8) -> String {
    Stack::shared().metastore(version)
}

/// One instance of the servers.
#[derive(Clone, Debug, Default)]
pub struct Stack {
    instance: String,
    /// The output of `stack status`.
    running: String,
    /// The value of `STACK_METASTORE_SETTINGS`.
    metastore_settings: String,
}

impl Stack {
    /// The servers that `tests/run` starts. All tests use them at once, so none may stop them.
    pub fn shared() -> &'static Stack {
        static SHARED: OnceLock<Stack> = OnceLock::new();
        SHARED.get_or_init(|| Stack::inspect(std::env::var("STACK_INSTANCE").unwrap_or_default()))
    }

    /// The value for `--brokers`.
    pub fn brokers(&self) -> String {
        self.address("kafka")
    }

    /// The value for `--metastore`.
    pub fn metastore(&self, version: u8) -> String {
        format!("thrift://{}", self.address(&format!("hms{version}")))
    }

    /// The value for `--metastore` of the one on `mariadb` or `postgres`.
    pub fn metastore_on(&self, database: &str) -> String {
        format!("thrift://{}", self.address(&format!("{database}-hms")))
    }

    /// The value for `--brokers` of the three that make a cluster.
    pub fn cluster(&self) -> String {
        ["kafka1", "kafka2", "kafka3"].map(|broker| self.address(broker)).join(",")
    }

    /// The value for `--schema-registry`.
    pub fn registry(&self) -> String {
        format!("http://{}/apis/ccompat/v6", self.address("registry"))
    }

    /// The URI of HDFS, without a path.
    pub fn hdfs(&self) -> String {
        self.address("datanode");
        format!("hdfs://{}", self.address("namenode"))
    }

    /// The value for `AWS_ENDPOINT_URL`.
    pub fn s3(&self) -> String {
        format!("http://{}", self.address("s3"))
    }

    /// The folder of the programs `prometheus` and `promtool`.
    pub fn prometheus(&self) -> std::path::PathBuf {
        self.run("prometheus", &[]).trim_end().into()
    }

    /// The launcher, set to this instance.
    pub fn command(&self) -> Command {
        let mut command = Command::new(LAUNCHER);
        command.env("STACK_INSTANCE", &self.instance).env("STACK_METASTORE_SETTINGS", &self.metastore_settings);
        command
    }

    /// Where the servers keep their data and logs.
    pub fn folder(&self) -> std::path::PathBuf {
        let default = || std::env::temp_dir().join(format!("beekeep-servers-{}", rustix::process::getuid().as_raw()));
        let root = std::env::var_os("STACK_RUN").filter(|root| !root.is_empty()).map_or_else(default, Into::into);
        root.join(format!("instance-{}", self.instance.parse().unwrap_or(0)))
    }

    fn inspect(instance: String) -> Stack {
        let mut stack = Stack { instance, ..Stack::default() };
        stack.running = stack.run("status", &[]);
        stack
    }

    fn address(&self, server: &str) -> String {
        let port =
            self.running.lines().find_map(|line| line.strip_prefix(server)?.strip_prefix(' ')?.split(' ').next());
        let port = port.unwrap_or_else(|| panic!("{server} is not running: run the tests with tests/run"));
        format!("127.0.0.1:{port}")
    }

    /// The output of a command of the launcher, which must succeed.
    pub fn run(&self, verb: &str, arguments: &[&str]) -> String {
        let output = self.command().arg(verb).args(arguments).output().expect("tests/stack/stack needs python3");
        assert!(output.status.success(), "stack {verb} failed: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}

/// Servers that one test may stop and restart. They are wiped when this is dropped.
pub struct PrivateStack(Stack);

impl PrivateStack {
    /// Starts `services` afresh. Each test needs an `instance` of its own, from 1 to 99.
    pub fn start(instance: u8, services: &[&str]) -> PrivateStack {
        PrivateStack::with_metastore_settings(instance, services, "")
    }

    /// Like `start`, with `NAME=VALUE` settings for the metastores, separated by spaces.
    pub fn with_metastore_settings(instance: u8, services: &[&str], settings: &str) -> PrivateStack {
        let shared = Stack::shared().instance.parse().unwrap_or(0);
        assert_ne!(instance, shared, "instance {instance} holds the shared servers");
        let (instance, metastore_settings) = (instance.to_string(), settings.to_owned());
        let mut private = PrivateStack(Stack { instance, metastore_settings, running: String::new() });
        private.0.run("wipe", &[]);
        private.up(services);
        private.0.running = private.0.run("status", &[]);
        private
    }

    /// Starts again what `down` stopped, and waits until it is ready.
    pub fn up(&self, services: &[&str]) {
        self.0.run("up", services);
    }

    /// Stops `services`; their data stays.
    pub fn down(&self, services: &[&str]) {
        self.0.run("down", services);
    }

    /// Ends `services` as a crash would.
    pub fn kill(&self, services: &[&str]) {
        self.0.run("kill", services);
    }

    /// `down`, then `up`.
    #[allow(dead_code, reason = "only the unit tests call it")]
    pub fn restart(&self, services: &[&str]) {
        self.0.run("restart", services);
    }
}

impl std::ops::Deref for PrivateStack {
    type Target = Stack;

    fn deref(&self) -> &Stack {
        &self.0
    }
}

impl Drop for PrivateStack {
    fn drop(&mut self) {
        // A second panic would abort the whole test binary.
        let _ = self.0.command().arg("wipe").status();
    }
}
