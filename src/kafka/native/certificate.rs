//! Why a broker's certificate is refused. librdkafka words a wrong host name and an unknown authority alike, and tells
//! OpenSSL's reason only to a callback that the rdkafka crate's consumers cannot be given.

use std::ffi::{c_char, c_int, c_void};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use openssl::x509::X509VerifyResult;
use rdkafka::client::Client;
use rdkafka::types::RDKafkaType;
use rdkafka::{ClientContext, bindings as sys};

use crate::kafka::connection::Connection;

const POLL: Duration = Duration::from_millis(50);

struct Verification(OnceLock<&'static str>);

impl ClientContext for Verification {}

/// Connects to `broker` once more, with the same checks, and gives OpenSSL's words for the first that fails.
pub fn certificate_fault(connection: &Connection, broker: &str) -> Option<&'static str> {
    let mut settings = connection.settings(&[]).ok()?;
    let native = settings.set("bootstrap.servers", broker).create_native_config().ok()?;
    // SAFETY: the configuration is live and not yet shared, and the client gives the callback its context.
    unsafe { sys::rd_kafka_conf_set_ssl_cert_verify_cb(native.ptr(), Some(note_fault)) };
    let client = Client::new(&settings, native, RDKafkaType::RD_KAFKA_CONSUMER, Verification(OnceLock::new())).ok()?;
    let (fault, deadline) = (&client.context().0, Instant::now() + connection.timeouts.optional);
    // Any request makes it connect.
    while fault.get().is_none() && Instant::now() < deadline && client.fetch_metadata(None, POLL).is_err() {}
    fault.get().copied()
}

/// Keeps OpenSSL's verdict on a certificate.
///
/// # Safety
/// `fault` points at a code of OpenSSL's, and `context` is a live [`Verification`].
unsafe extern "C" fn note_fault(
    _client: *mut sys::rd_kafka_t,
    _broker_name: *const c_char,
    _broker_id: i32,
    fault: *mut c_int,
    _depth: c_int,
    _certificate: *const c_char,
    _size: usize,
    _reason: *mut c_char,
    _room: usize,
    context: *mut c_void,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        if *fault != 0 {
            (*context.cast::<Verification>()).0.get_or_init(|| X509VerifyResult::from_raw(*fault).error_string());
        }
        c_int::from(*fault == 0)
    }
}
