//! Why a client's connections fail and how far it has fetched, which librdkafka tells only in its events and its log.

use std::collections::BTreeMap;
use std::ffi::{c_char, c_int, c_long, c_void};
use std::ptr;

use rdkafka::bindings as sys;
use rdkafka::types::RDKafkaErrorCode as Code;
use serde::Deserialize;

use super::{Failure, Handle, Owned, text};

/// The level of syslog below those at which librdkafka also sends an error event.
const WARNING: c_int = 4;

/// Ends the cause when a broker hung up on a connection that it had begun to serve.
pub const AFTER_GREETING: &str = ", after it had answered the greeting";

unsafe extern "C" {
    /// OpenSSL's, which librdkafka is linked with. The text is static.
    fn X509_verify_cert_error_string(code: c_long) -> *const c_char;
}

#[derive(Default)]
pub struct Watch {
    last: Option<Failure>,
    /// What was wrong with a certificate, until the failure that follows from it.
    certificate_fault: Option<String>,
    has_answered: bool,
    /// The latest that librdkafka gave, as JSON. They are parsed only when no message comes.
    statistics: Option<String>,
}

#[derive(Deserialize)]
struct Statistics {
    topics: BTreeMap<String, TopicStatistics>,
}

#[derive(Deserialize)]
struct TopicStatistics {
    partitions: BTreeMap<i32, PartitionStatistics>,
}

#[derive(Deserialize)]
struct PartitionStatistics {
    next_offset: i64,
}

impl Watch {
    fn note(&mut self, code: Code, mut cause: String) {
        let was_greeted = cause.contains("Disconnected") && cause.contains("in state UP");
        // What follows is the state of librdkafka's own machinery, or its guess at a certificate's fault.
        for start in [" (after ", ": broker certificate could not be verified"] {
            cause.truncate(cause.rfind(start).unwrap_or(cause.len()));
        }
        if let Some(fault) = self.certificate_fault.as_ref().filter(|_| cause.ends_with("certificate verify failed")) {
            cause = format!("{cause}: {fault}");
        }
        if was_greeted {
            cause += AFTER_GREETING;
        }
        self.last = Some(Failure { code, cause });
    }

    fn read_log(&mut self, level: c_int, facility: &str, line: &str) {
        let line = line.strip_prefix("[thrd:").and_then(|rest| rest.split_once("]: ")).map_or(line, |(_, rest)| rest);
        match facility {
            "FAIL" if level >= WARNING => self.note(Code::BrokerTransportFailure, line.into()),
            "SSLCERTVRFY" => self.certificate_fault = line.rsplit_once("failed: ").map(|(_, fault)| fault.into()),
            _ => {}
        }
    }
}

impl Handle {
    /// Why a connection last failed. Also empties the queue of log lines, which would otherwise grow.
    pub fn connection_failure(&self) -> Option<Failure> {
        let mut watch = self.watch.lock();
        let (mut facility, mut line, mut level) = (ptr::null(), ptr::null(), 0);
        // SAFETY: the queue reference and each event are ours, and are dropped here while the client lives. An event
        // owns its texts.
        unsafe {
            let queue = sys::rd_kafka_queue_get_main(self.client.native_ptr());
            let queue = Owned::new(queue, sys::rd_kafka_queue_destroy).ok()?;
            while let Ok(event) = Owned::new(sys::rd_kafka_queue_poll(queue.pointer(), 0), sys::rd_kafka_event_destroy)
            {
                let code = sys::rd_kafka_event_error(event.pointer()).into();
                if sys::rd_kafka_event_log(event.pointer(), &mut facility, &mut line, &mut level) == 0 {
                    watch.read_log(level, &text(facility), &text(line));
                } else if sys::rd_kafka_event_type(event.pointer()) == sys::RD_KAFKA_EVENT_STATS {
                    watch.statistics = Some(text(sys::rd_kafka_event_stats(event.pointer())));
                } else if !matches!(code, Code::NoError | Code::AllBrokersDown) {
                    watch.note(code, text(sys::rd_kafka_event_error_string(event.pointer())));
                }
            }
        }
        watch.last.clone()
    }

    /// The offset that each partition will be fetched from next, if [`Self::connection_failure`] has met new
    /// statistics. Nothing else shows that aborted records are being passed over.
    pub fn take_fetch_offsets(&self) -> Option<BTreeMap<i32, i64>> {
        let statistics: Statistics = serde_json::from_str(&self.watch.lock().statistics.take()?).ok()?;
        let partitions = statistics.topics.into_values().flat_map(|topic| topic.partitions);
        Some(partitions.map(|(id, partition)| (id, partition.next_offset)).collect())
    }

    /// Keeps a failure that is over from being blamed for a later delay.
    pub fn note_answer(&self) {
        *self.watch.lock() = Watch { has_answered: true, ..Watch::default() };
    }

    pub fn has_answered(&self) -> bool {
        self.watch.lock().has_answered
    }
}

/// Keeps OpenSSL's verdict on a certificate, and has its reason logged. Without it, a wrong host name and an unknown
/// authority read alike.
///
/// # Safety
/// `fault` is live, and `reason` has room for `room` bytes, which are at least one.
pub unsafe extern "C" fn name_certificate_fault(
    _client: *mut sys::rd_kafka_t,
    _broker_name: *const c_char,
    _broker_id: i32,
    fault: *mut c_int,
    _depth: c_int,
    _certificate: *const c_char,
    _size: usize,
    reason: *mut c_char,
    room: usize,
    _context: *mut c_void,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        let words = text(X509_verify_cert_error_string((*fault).into()));
        let length = words.len().min(room - 1);
        ptr::copy_nonoverlapping(words.as_ptr().cast(), reason, length);
        *reason.add(length) = 0;
        c_int::from(*fault == 0)
    }
}
