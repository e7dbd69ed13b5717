//! librdkafka's codes, texts, arrays and objects as Rust values.

use std::ffi::{CStr, CString, c_char};
use std::ptr::NonNull;

use rdkafka::bindings as sys;
use rdkafka::types::{RDKafkaErrorCode, RDKafkaRespErr};

use crate::kafka::errors::{Answer, Failure};

pub fn check(code: RDKafkaRespErr) -> Answer<()> {
    match code.into() {
        RDKafkaErrorCode::NoError => Ok(()),
        code => Err(Failure::from(code)),
    }
}

pub fn c_string(text: &str) -> Answer<CString> {
    CString::new(text).map_err(|_| RDKafkaErrorCode::InvalidArgument.into())
}

/// # Safety
/// `pointer` is null, or a C string that lives through the call.
pub unsafe fn text(pointer: *const c_char) -> String {
    // SAFETY: the caller's promise.
    if pointer.is_null() { String::new() } else { unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned() }
}

/// # Safety
/// `first` is null, or points at `count` items that live for `'a`.
pub unsafe fn items<'a, T>(first: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    if first.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(first, count) } }
}

/// An object of librdkafka, destroyed on drop.
pub struct Owned<T>(NonNull<T>, unsafe extern "C" fn(*mut T));

impl<T> Owned<T> {
    /// # Safety
    /// `pointer` is null or the caller's to destroy with `destroy`, and its client outlives the result.
    pub unsafe fn new(pointer: *mut T, destroy: unsafe extern "C" fn(*mut T)) -> Answer<Self> {
        NonNull::new(pointer).map(|pointer| Self(pointer, destroy)).ok_or_else(|| RDKafkaErrorCode::Fail.into())
    }

    pub fn pointer(&self) -> *mut T {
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
pub unsafe fn open_topic(client: *mut sys::rd_kafka_t, name: &str) -> Answer<Owned<sys::rd_kafka_topic_t>> {
    let name = c_string(name)?;
    // SAFETY: the caller's promise; the name is copied, and the topic is ours.
    unsafe {
        Owned::new(sys::rd_kafka_topic_new(client, name.as_ptr(), std::ptr::null_mut()), sys::rd_kafka_topic_destroy)
    }
}

/// # Safety
/// `client` is live, and outlives the result.
pub unsafe fn new_queue(client: *mut sys::rd_kafka_t) -> Answer<Owned<sys::rd_kafka_queue_t>> {
    // SAFETY: the caller's promise; a new queue is ours.
    unsafe { Owned::new(sys::rd_kafka_queue_new(client), sys::rd_kafka_queue_destroy) }
}
