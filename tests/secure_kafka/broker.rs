//! The secured broker, its ACLs, and a topic on it.

use std::ffi::CString;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use rdkafka::ClientConfig;
use rdkafka::bindings as sys;
use rdkafka::consumer::{BaseConsumer, Consumer};

use crate::support::fixture::Scratch;
use crate::support::scene::{events, ids_in};
use crate::support::secure::fact;
use crate::support::{Beekeep, Topic, unique_name};

/// The flags that lead to one of the broker's ports, and trust its certificate.
pub fn port(name: &str, protocol: &str) -> String {
    let (brokers, ca) = (fact(&format!("/kafka/{name}")), fact("/tls/ca"));
    format!("--brokers {brokers} -X security.protocol={protocol} -X ssl.ca.location={ca}")
}

/// The flags of the user `beekeep`, but for the password.
pub fn with_password(mechanism: &str) -> String {
    format!("{} -X sasl.mechanism={mechanism} -X sasl.username=beekeep", port("sasl_ssl", "sasl_ssl"))
}

/// A topic of three events, and a folder to load it in.
pub struct Secured {
    pub scratch: Scratch,
    pub topic: Topic,
}

impl Secured {
    pub fn new() -> Self {
        let topic = Topic::create_at(fact("/kafka/plaintext").into(), &unique_name("secured"), 1, &[]);
        topic.produce(events(0..3));
        let scratch = Scratch::new();
        scratch.write("password", format!("{}\n", fact("/kafka/passwords/beekeep")));
        Self { scratch, topic }
    }

    /// With a ticket cache of its own, which starts empty.
    pub fn command(&self, words: &str) -> Beekeep {
        let command = self.scratch.command(words).env("KRB5_CONFIG", fact("/KRB5_CONFIG"));
        command.env("KRB5CCNAME", self.scratch.path("tickets")).env("SSL_CERT_FILE", "").env("SSL_CERT_DIR", "")
    }

    /// A command about the topic.
    pub fn on_topic(&self, words: &str) -> Beekeep {
        self.command(words).flag("--topic", &self.topic.name)
    }

    #[track_caller]
    pub fn assert_holds(&self, table: &str, ids: Range<i64>) {
        assert_eq!(ids_in(self.scratch.table(table)), Vec::from_iter(ids), "{table}");
    }
}

/// Every file and folder below `root`, hidden or not.
pub fn everything_in(root: &Path) -> Vec<PathBuf> {
    let below = |path: PathBuf| [vec![path.clone()], everything_in(&path)].concat();
    crate::support::scene::paths_in(root).into_iter().flat_map(below).collect()
}

pub fn superuser() -> BaseConsumer {
    ClientConfig::new().set("bootstrap.servers", fact("/kafka/plaintext")).create().unwrap()
}

pub use sys::rd_kafka_AclOperation_t::{
    RD_KAFKA_ACL_OPERATION_CREATE as CREATE, RD_KAFKA_ACL_OPERATION_DESCRIBE as DESCRIBE,
    RD_KAFKA_ACL_OPERATION_DESCRIBE_CONFIGS as DESCRIBE_CONFIGS, RD_KAFKA_ACL_OPERATION_READ as READ,
    RD_KAFKA_ACL_OPERATION_WRITE as WRITE,
};
pub use sys::rd_kafka_ResourceType_t::{
    RD_KAFKA_RESOURCE_BROKER as CLUSTER, RD_KAFKA_RESOURCE_GROUP as GROUP, RD_KAFKA_RESOURCE_TOPIC as TOPIC,
};

/// Allows `user` an operation. From a resource's first ACL on, all else on it is denied to all but the superuser.
pub fn allow(user: &str, operation: sys::rd_kafka_AclOperation_t, kind: sys::rd_kafka_ResourceType_t, name: &str) {
    let (admin, [name, user]) =
        (superuser(), [name.into(), format!("User:{user}")].map(|it| CString::new(it).unwrap()));
    let literal = sys::rd_kafka_ResourcePatternType_t::RD_KAFKA_RESOURCE_PATTERN_LITERAL;
    let allowed = sys::rd_kafka_AclPermissionType_t::RD_KAFKA_ACL_PERMISSION_TYPE_ALLOW;
    // SAFETY: the texts and the client outlive the calls, and each object is destroyed once, after its last use.
    unsafe {
        let (client, host) = (admin.client().native_ptr(), c"*".as_ptr());
        let mut acl = sys::rd_kafka_AclBinding_new(
            kind,
            name.as_ptr(),
            literal,
            user.as_ptr(),
            host,
            operation,
            allowed,
            null_mut(),
            0,
        );
        let queue = sys::rd_kafka_queue_new(client);
        sys::rd_kafka_CreateAcls(client, &mut acl, 1, null_mut(), queue);
        let answer = sys::rd_kafka_queue_poll(queue, -1);
        assert_eq!(sys::rd_kafka_event_error(answer), sys::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR);
        sys::rd_kafka_event_destroy(answer);
        sys::rd_kafka_queue_destroy(queue);
        sys::rd_kafka_AclBinding_destroy(acl);
    }
    // The controller answers before the broker knows. A topic that is made later is known later.
    drop(Topic::create_at(fact("/kafka/plaintext").into(), &unique_name("after_acl"), 1, &[]));
}
