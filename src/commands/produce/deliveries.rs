//! What the brokers have said of the records that were sent.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use rdkafka::ClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::KafkaError;
use rdkafka::producer::{DeliveryResult, ProducerContext};
use rdkafka::types::RDKafkaErrorCode as Code;

#[derive(Default)]
pub struct Deliveries {
    pub acknowledged: AtomicU64,
    /// Of the keys and values that have been answered for, either way.
    pub answered_bytes: AtomicU64,
    /// The sender has given up waiting, and withdraws what is unanswered.
    pub has_timed_out: AtomicBool,
    failure: Mutex<Option<Failure>>,
    connection_failure: Mutex<Option<(Code, String)>>,
}

/// Records go by their tags, which rise in the order of sending.
#[derive(Clone, Copy)]
pub struct Failure {
    pub code: Code,
    /// The earliest record that failed for a reason of its own.
    pub tag: usize,
    /// The earliest that was not acknowledged, which may have been withdrawn because of the other.
    pub first_missing: usize,
}

impl Deliveries {
    pub fn failure(&self) -> Option<Failure> {
        *self.failure.lock()
    }

    pub fn connection_failure(&self) -> Option<String> {
        self.connection_failure.lock().as_ref().map(|(_, cause)| cause.clone())
    }

    /// Keeps a failure that is over from being blamed for a later silence.
    pub fn forget_connection_failure(&self) {
        *self.connection_failure.lock() = None;
    }

    /// Whether the last connection failed at the login.
    pub fn is_shut_out(&self) -> bool {
        matches!(*self.connection_failure.lock(), Some((Code::Authentication, _)))
    }

    pub fn note_failure(&self, code: Code, tag: usize) {
        let (is_withdrawn, mut known) = (matches!(code, Code::PurgeQueue | Code::PurgeInflight), self.failure.lock());
        let is_late = is_withdrawn && self.has_timed_out.load(Relaxed);
        let code = if is_late { Code::MessageTimedOut } else { code };
        let failure = known.get_or_insert(Failure { code, tag, first_missing: tag });
        failure.first_missing = failure.first_missing.min(tag);
        if tag < failure.tag && (!is_withdrawn || code == failure.code) {
            (failure.code, failure.tag) = (code, tag);
        }
    }
}

impl ClientContext for Deliveries {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, line: &str) {
        crate::kafka::forward_log(level, facility, line);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        let code = code_of(&error);
        if code != Code::AllBrokersDown {
            *self.connection_failure.lock() = Some((code, reason.into()));
        }
    }
}

impl ProducerContext for Deliveries {
    type DeliveryOpaque = usize;

    fn delivery(&self, result: &DeliveryResult<'_>, tag: usize) {
        let (Ok(message) | Err((_, message))) = result;
        self.answered_bytes.fetch_add((message.key_len() + message.payload_len()) as u64, Relaxed);
        match result {
            Ok(_) => _ = self.acknowledged.fetch_add(1, Relaxed),
            Err((error, _)) => self.note_failure(code_of(error), tag),
        }
    }
}

pub fn code_of(error: &KafkaError) -> Code {
    match error {
        KafkaError::AdminOp(code) => *code,
        _ => error.rdkafka_error_code().unwrap_or(Code::Fail),
    }
}
