//! Safe handles on the calls of librdkafka that the rdkafka crate leaves out. All of beekeep's `unsafe` for Kafka is
//! in this folder.

mod admin;
mod fetch;
mod send;
mod watch;

use std::ffi::{CStr, CString, c_char};
use std::ptr::NonNull;
use std::time::Duration;

pub use admin::Positions;
pub use fetch::{Fetcher, Message};
use parking_lot::Mutex;
use rdkafka::bindings as sys;
use rdkafka::client::{Client, DefaultClientContext};
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::metadata::Metadata;
use rdkafka::types::{RDKafkaErrorCode, RDKafkaRespErr, RDKafkaType};
pub use send::{Outgoing, Outlet};
pub use watch::AFTER_GREETING;

use self::watch::Watch;
use super::Connection;
use crate::error::Result;

/// What librdkafka or a broker said went wrong.
#[derive(Clone, Debug)]
pub struct Failure {
    pub code: RDKafkaErrorCode,
    pub cause: String,
}

impl From<RDKafkaErrorCode> for Failure {
    fn from(code: RDKafkaErrorCode) -> Self {
        let is_timeout = code == RDKafkaErrorCode::OperationTimedOut;
        Self { code, cause: if is_timeout { "no broker answered in time".into() } else { code.to_string() } }
    }
}

type Answer<T> = std::result::Result<T, Failure>;

fn check(code: RDKafkaRespErr) -> Answer<()> {
    match code.into() {
        RDKafkaErrorCode::NoError => Ok(()),
        code => Err(Failure::from(code)),
    }
}

fn c_string(text: &str) -> Answer<CString> {
    CString::new(text).map_err(|_| RDKafkaErrorCode::InvalidArgument.into())
}

/// # Safety
/// `pointer` is null, or a C string that lives through the call.
unsafe fn text(pointer: *const c_char) -> String {
    // SAFETY: the caller's promise.
    if pointer.is_null() { String::new() } else { unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned() }
}

/// # Safety
/// `first` is null, or points at `count` items that live for `'a`.
unsafe fn items<'a, T>(first: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    if first.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(first, count) } }
}

/// An object of librdkafka, destroyed on drop.
struct Owned<T>(NonNull<T>, unsafe extern "C" fn(*mut T));

impl<T> Owned<T> {
    /// # Safety
    /// `pointer` is null or the caller's to destroy with `destroy`, and its client outlives the result.
    unsafe fn new(pointer: *mut T, destroy: unsafe extern "C" fn(*mut T)) -> Answer<Self> {
        NonNull::new(pointer).map(|pointer| Self(pointer, destroy)).ok_or_else(|| RDKafkaErrorCode::Fail.into())
    }

    fn pointer(&self) -> *mut T {
        self.0.as_ptr()
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the promise made to `new`.
        unsafe { (self.1)(self.pointer()) }
    }
}

/// # Safety
/// `client` is live, and outlives the result.
unsafe fn open_topic(client: *mut sys::rd_kafka_t, name: &str) -> Answer<Owned<sys::rd_kafka_topic_t>> {
    let name = c_string(name)?;
    // SAFETY: the caller's promise; the name is copied, and the topic is ours.
    unsafe {
        Owned::new(sys::rd_kafka_topic_new(client, name.as_ptr(), std::ptr::null_mut()), sys::rd_kafka_topic_destroy)
    }
}

/// A consumer in no group, which is quick to make and to drop. Its log goes to a queue, not to standard error.
pub struct Handle {
    client: Client,
    watch: Mutex<Watch>,
}

impl Handle {
    pub fn new(connection: &Connection, defaults: &[(&str, String)]) -> Result<Self> {
        let mut settings = connection.settings(defaults)?;
        // A broker's hanging up is only logged, at this level.
        settings.set_log_level(RDKafkaLogLevel::Info);
        let native = settings.create_native_config().map_err(|error| connection.refused(&error))?;
        let events = sys::RD_KAFKA_EVENT_ERROR | sys::RD_KAFKA_EVENT_LOG | sys::RD_KAFKA_EVENT_STATS;
        // SAFETY: the configuration is live and not yet shared.
        unsafe {
            sys::rd_kafka_conf_set_events(native.ptr(), events);
            sys::rd_kafka_conf_set_ssl_cert_verify_cb(native.ptr(), Some(watch::name_certificate_fault));
        }
        let client = Client::new(&settings, native, RDKafkaType::RD_KAFKA_CONSUMER, DefaultClientContext)
            .map_err(|error| connection.refused(&error))?;
        Ok(Self { client, watch: Mutex::default() })
    }

    /// Of all topics, if none is named.
    pub fn metadata(&self, topic: Option<&str>, timeout: Duration) -> Answer<Metadata> {
        let fetched = self.client.fetch_metadata(topic, timeout);
        fetched.map_err(|error| Failure::from(error.rdkafka_error_code().unwrap_or(RDKafkaErrorCode::Fail)))
    }

    /// The rdkafka crate's own call never frees the text, which adds up while a topic is followed.
    pub fn cluster_id(&self, timeout: Duration) -> Option<String> {
        // SAFETY: the client is live, and the text is null or ours to free.
        unsafe {
            let pointer = NonNull::new(sys::rd_kafka_clusterid(self.client.native_ptr(), timeout.as_millis() as i32))?;
            let id = text(pointer.as_ptr());
            sys::rd_kafka_mem_free(self.client.native_ptr(), pointer.as_ptr().cast());
            Some(id)
        }
    }

    /// To be dropped before this handle.
    fn new_queue(&self) -> Answer<Owned<sys::rd_kafka_queue_t>> {
        // SAFETY: the client is live, and a new queue is ours.
        unsafe { Owned::new(sys::rd_kafka_queue_new(self.client.native_ptr()), sys::rd_kafka_queue_destroy) }
    }
}
