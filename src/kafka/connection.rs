//! Where the brokers are, and the settings of a client.

use std::cmp::Reverse;
use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::error::KafkaError;
use rdkafka::types::RDKafkaConfRes;

use super::{logging, security};
use crate::error::{Error, Result};
use crate::events::Outage;

/// What reading and writing each record once depends on. `-X` may repeat these values but not change them.
const FIXED: [(&str, &str); 7] = [
    ("allow.auto.create.topics", "false"),
    ("auto.offset.reset", "error"),
    ("delivery.report.only.error", "false"),
    ("enable.auto.commit", "false"),
    ("enable.idempotence", "true"),
    ("enable.partition.eof", "true"),
    ("isolation.level", "read_committed"),
];

/// Second names of settings. Under both names at once, either value might win.
const ALIASES: [(&str, &str); 10] = [
    ("acks", "request.required.acks"),
    ("auto.commit.enable", "enable.auto.commit"),
    ("compression.type", "compression.codec"),
    ("delivery.timeout.ms", "message.timeout.ms"),
    ("fetch.message.max.bytes", "max.partition.fetch.bytes"),
    ("max.in.flight", "max.in.flight.requests.per.connection"),
    ("metadata.broker.list", "bootstrap.servers"),
    ("queue.buffering.max.ms", "linger.ms"),
    ("retries", "message.send.max.retries"),
    ("sasl.mechanisms", "sasl.mechanism"),
];

/// Each size, and by how much it must exceed the one before it.
const NESTED_SIZES: [(&str, u64); 3] =
    [("message.max.bytes", 0), ("fetch.max.bytes", 0), ("receive.message.max.bytes", 512)];

#[derive(Clone, Copy)]
pub struct Timeouts {
    /// After this, silent brokers count as unreachable.
    pub silence: Duration,
    /// A request's first try is cut short, to see whether a lost connection holds it up.
    pub first_try: Duration,
    /// How long other brokers may answer while a leader does not. One that crashed is replaced when its session ends:
    /// by default after 9 seconds, or 18 with ZooKeeper.
    pub election: Duration,
    /// For the mirror and for hints in errors, which must not hold up a load.
    pub optional: Duration,
    /// A silent topic is looked up this often, and a look-up may take this long.
    pub topic_check: Duration,
    /// How long a read that has an end may go without getting further.
    pub stall: Duration,
}

impl Timeouts {
    pub const DEFAULT: Self = Self {
        silence: Duration::from_secs(10),
        first_try: Duration::from_millis(1500),
        election: Duration::from_secs(25),
        optional: Duration::from_secs(4),
        topic_check: Duration::from_secs(2),
        stall: Duration::from_secs(20),
    };
}

/// Has no `Debug`, since properties hold passwords.
#[derive(Clone)]
pub struct Connection {
    pub brokers: String,
    /// The `-X` pairs. The last of one key wins.
    pub properties: Vec<(String, String)>,
    /// Is told while the brokers are away, which librdkafka would ride out in silence.
    pub outage: Outage,
    /// Whether only a table's log names these brokers. Others can write that log, so no login goes to them.
    pub is_remembered: bool,
    pub timeouts: Timeouts,
}

impl Connection {
    pub fn new(brokers: impl Into<String>, properties: Vec<(String, String)>) -> Self {
        let (brokers, outage) = (brokers.into(), Outage::default());
        Self { brokers, properties, outage, is_remembered: false, timeouts: Timeouts::DEFAULT }
    }

    /// The settings of one client: `defaults`, and over them the user's.
    pub fn settings(&self, defaults: &[(&str, String)]) -> Result<ClientConfig> {
        let mut settings = ClientConfig::new();
        settings.set("bootstrap.servers", &self.brokers).set("client.id", "beekeep");
        // The default of ten seconds would sleep through a broker's return.
        settings.set("reconnect.backoff.max.ms", "1000");
        // Each new client waits half of this before it connects to a second broker.
        settings.set("reconnect.backoff.ms", "20");
        security::set_defaults(&mut settings);
        for (key, value) in defaults.iter().map(|(key, value)| (*key, value.as_str())).chain(FIXED) {
            settings.set(key, value);
        }
        for (key, value) in &self.properties {
            settings.set(checked_name(key, value)?, value);
        }
        // Without it librdkafka may fetch in a version that knows no transactions, and so read aborted ones.
        settings.set("api.version.request", "true");
        logging::configure(&mut settings);
        self.make_room(&mut settings);
        if self.is_remembered && security::logs_in(&settings) {
            return Err(Error::usage(format!(
                "a login goes only to brokers that --brokers names, and `{}` comes from the table's log",
                self.brokers.escape_debug()
            ))
            .next("add --brokers HOST:PORT, or `brokers` in the configuration file"));
        }
        security::prepare(&mut settings)?;
        Ok(settings)
    }

    /// Raises those of our own sizes that the user's would not fit in, which librdkafka would refuse.
    fn make_room(&self, settings: &mut ClientConfig) {
        let mut least = 0;
        for (key, margin) in NESTED_SIZES {
            let Some(size) = settings.get(key).and_then(|size| size.parse::<u64>().ok()) else { continue };
            least = size.max(least + margin);
            if self.property(key).is_none() {
                settings.set(key, least.to_string());
            }
        }
    }

    /// The user's value.
    pub(super) fn property(&self, key: &str) -> Option<&str> {
        self.properties.iter().rfind(|(other, _)| other == key).map(|(_, value)| value.as_str())
    }

    /// Why no client could be made, without the user's values.
    pub fn refused(&self, error: &KafkaError) -> Error {
        let mut cause = match error {
            KafkaError::ClientCreation(cause) => cause.clone(),
            KafkaError::ClientConfig(_, _, key, _) => format!("`{key}` is not valid"),
            other => other.to_string(),
        };
        let step = security::step_for_settings(&cause).unwrap_or("correct the -X settings");
        // These are words of the message too, as `ssl` is.
        let is_plain = |key: &str| key == "security.protocol" || key.ends_with(".location") || key.ends_with(".ms");
        let hidden = self.properties.iter().filter(|(key, value)| !is_plain(key) && !value.is_empty());
        let mut values = Vec::from_iter(hidden.map(|(_, value)| value));
        // Hiding a short value first would break up a longer one that holds it.
        values.sort_by_key(|value| Reverse(value.len()));
        for value in values {
            cause = cause.replace(value, "***");
        }
        Error::usage(format!("the Kafka client refuses its settings: {cause}")).next(step)
    }
}

/// The one name under which we set `key`, if the user may set it to `value`.
fn checked_name<'a>(key: &'a str, value: &str) -> Result<&'a str> {
    // librdkafka also takes a topic's settings with this prefix.
    let bare = key.strip_prefix("topic.").unwrap_or(key);
    let alias = ALIASES.iter().find(|(alias, _)| *alias == bare).map(|(_, name)| *name);
    let name = alias.unwrap_or(bare);
    let refuse = |why: &str| Error::usage(format!("-X {key} cannot be set: {why}")).next(format!("drop -X {key}"));
    match (name, FIXED.iter().find(|(fixed, _)| *fixed == name)) {
        (_, Some((name, fixed))) if value == *fixed => return Ok(name),
        (_, Some((_, fixed))) => Err(refuse(&format!("handling each record exactly once needs it to be `{fixed}`"))),
        ("bootstrap.servers", _) => Err(refuse("--brokers names the brokers")),
        ("group.id", _) => Err(refuse("--group names the group, and positions are kept in the table's log")),
        _ => security::replacement_for(name, value).map_or(Ok(()), |(why, step)| Err(refuse(why).next(step))),
    }?;
    let cause = match ClientConfig::new().set(key, value).create_native_config() {
        Ok(_) if ClientConfig::new().set(name, value).create_native_config().is_ok() => return Ok(name),
        // The prefix is part of the name of such as `topic.metadata.refresh.interval.ms`.
        Ok(_) => return Ok(key),
        Err(KafkaError::ClientConfig(RDKafkaConfRes::RD_KAFKA_CONF_UNKNOWN, ..)) => "librdkafka has no such setting",
        Err(KafkaError::ClientConfig(_, cause, ..)) if cause.contains("build") => "this build of beekeep lacks it",
        Err(_) => "librdkafka does not accept its value",
    };
    Err(Error::usage(format!("-X {key}: {cause}")).next("see CONFIGURATION.md of librdkafka for names and values"))
}
