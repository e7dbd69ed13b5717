//! `-v` and `RUST_LOG`: sends what beekeep and its clients trace to the console.

use std::fmt::Debug;
use std::sync::Arc;

use serde_json::{Map, Value};
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::Context;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Layer, registry};

use super::console::Console;

/// The most that each target may show, found by reading what it logs. Any other shows nothing, so that a new crate
/// cannot print a secret unnoticed.
const CAPS: [(&str, LevelFilter); 10] = [
    ("beekeep", LevelFilter::TRACE),
    ("librdkafka", LevelFilter::TRACE),
    ("rdkafka", LevelFilter::DEBUG),
    // Its debug lines have block tokens, encryption keys and the steps of a login.
    ("hdfs_native", LevelFilter::WARN),
    ("hdfs_native::common::config", LevelFilter::DEBUG),
    ("hdfs_native::hdfs::connection", LevelFilter::DEBUG),
    ("hdfs_native::hdfs::proxy", LevelFilter::DEBUG),
    // The error in its warning may quote a URL with a delegation token.
    ("hdfs_native::security::kms", LevelFilter::OFF),
    ("hyper_util::client::legacy::connect", LevelFilter::DEBUG),
    ("object_store::aws", LevelFilter::DEBUG),
];

/// `verbosity` counts `-v`, which beats `RUST_LOG`. With neither, tracing stays off and costs nothing.
pub fn start(verbosity: u8, console: &Arc<Console>) {
    let wanted = match verbosity {
        0 => std::env::var("RUST_LOG").unwrap_or_default(),
        1 => "beekeep=debug,hdfs_native=warn".into(),
        _ => "debug".into(),
    };
    // An empty directive would mean every target.
    let directives = Vec::from_iter(wanted.split(',').map(str::trim).filter(|directive| !directive.is_empty()));
    if directives.is_empty() {
        return;
    }
    match directives.join(",").parse() {
        Ok(wanted) => drop(capped(wanted).with(Printer(console.clone())).try_init()),
        Err(error) => console.warn(&format!("RUST_LOG has no effect: {error}; write it like beekeep=debug")),
    }
}

fn capped(wanted: Targets) -> impl Subscriber + Send + Sync {
    registry().with(wanted).with(Targets::from_iter(CAPS))
}

struct Printer(Arc<Console>);

impl<S: Subscriber> Layer<S> for Printer {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut fields = Fields(Map::new());
        event.record(&mut fields);
        let Fields(mut fields) = fields;
        let mut take = |name| fields.remove(name).and_then(|value| value.as_str().map(String::from));
        // The bridge from the `log` crate gives the true target, and the place in the code, as fields.
        let target = take("log.target").unwrap_or_else(|| event.metadata().target().into());
        let message = take("message").unwrap_or_default();
        fields.retain(|name, _| !name.starts_with("log."));
        let level = match *event.metadata().level() {
            Level::WARN => "warning".into(),
            level => level.as_str().to_lowercase(),
        };
        self.0.trace(&level, &target, &message, fields);
    }
}

struct Fields(Map<String, Value>);

impl Visit for Fields {
    fn record_u64(&mut self, field: &Field, value: u64) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

#[cfg(test)]
mod tests {
    use tracing::enabled;

    use super::*;

    #[test]
    fn no_directive_reaches_a_target_that_logs_secrets() {
        let wanted = "trace,hdfs_native::security::sasl=trace,rdkafka=off".parse().unwrap();
        tracing::subscriber::with_default(capped(wanted), || {
            assert!(enabled!(target: "beekeep::table", Level::TRACE));
            assert!(enabled!(target: "hdfs_native::hdfs::proxy", Level::DEBUG));
            assert!(enabled!(target: "hdfs_native::hdfs::block_writer", Level::WARN));
            assert!(!enabled!(target: "rdkafka::client", Level::ERROR));
            assert!(!enabled!(target: "hdfs_native::security::sasl", Level::DEBUG));
            assert!(!enabled!(target: "hdfs_native::hdfs::protocol", Level::DEBUG));
            assert!(!enabled!(target: "hdfs_native::security::kms", Level::WARN));
            assert!(!enabled!(target: "reqwest::connect", Level::ERROR));
        });
    }
}
