//! Why a client's connections fail and how far it has fetched, which librdkafka tells only in its events and its log.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use rdkafka::config::RDKafkaLogLevel::{self, Info, Notice, Warning};
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::KafkaError;
use rdkafka::types::RDKafkaErrorCode as Code;
use rdkafka::{ClientContext, Statistics};

use super::errors::Failure;
use super::logging::forward_log;

/// Ends the cause when a broker hung up on a connection that it had begun to serve.
pub const AFTER_GREETING: &str = ", after it had answered the greeting";

#[derive(Default)]
pub struct Monitor {
    /// How many events it has been given.
    pub events: AtomicU64,
    pub last_failure: Mutex<Option<Failure>>,
    /// The latest that librdkafka gave, as JSON. They are parsed only when no message comes.
    statistics: Mutex<Option<Vec<u8>>>,
}

impl Monitor {
    pub fn take_statistics(&self) -> Option<Statistics> {
        serde_json::from_slice(&self.statistics.lock().take()?).ok()
    }

    fn note_failure(&self, code: Code, mut cause: &str) {
        let was_greeted = cause.contains("Disconnected") && cause.contains("in state UP");
        // What follows is the state of librdkafka's own machinery, or its guess at a certificate's fault.
        for start in [" (after ", ": broker certificate could not be verified"] {
            cause = cause.rsplit_once(start).map_or(cause, |(before, _)| before);
        }
        let cause = [cause, if was_greeted { AFTER_GREETING } else { "" }].concat();
        *self.last_failure.lock() = Some(Failure { code, cause });
    }
}

impl ClientContext for Monitor {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, line: &str) {
        self.events.fetch_add(1, Relaxed);
        forward_log(level, facility, line);
        // A graver failure also comes as an error. Debug lines must not change what a client does.
        if facility == "FAIL" && matches!(level, Warning | Notice | Info) {
            let after_thread = line.strip_prefix("[thrd:").and_then(|rest| rest.split_once("]: "));
            self.note_failure(Code::BrokerTransportFailure, after_thread.map_or(line, |(_, rest)| rest));
        }
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.events.fetch_add(1, Relaxed);
        if let Some(code) = error.rdkafka_error_code().filter(|code| *code != Code::AllBrokersDown) {
            self.note_failure(code, reason);
        }
    }

    fn stats_raw(&self, statistics: &[u8]) {
        self.events.fetch_add(1, Relaxed);
        *self.statistics.lock() = Some(statistics.into());
    }
}

impl ConsumerContext for Monitor {}
