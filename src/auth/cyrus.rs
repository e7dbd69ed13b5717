//! Gives Kafka's client the keytab's credentials.
//!
//! librdkafka logs in through Cyrus SASL and passes it no credentials, so Kerberos would take them from the process's
//! environment. We add a plug-in to Cyrus: its own GSSAPI mechanism, which is handed ours at each step.

use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::sync::{LazyLock, OnceLock};

use sasl2_sys::prelude::*;

use super::gss::LINKED;
use super::identity::KerberosIdentity;
use super::kerberos::{credentials, in_time};
use crate::error::{Error, Result};

type Step = unsafe extern "C" fn(
    *mut c_void,
    *mut sasl_client_params_t,
    *const c_char,
    c_uint,
    *mut *mut sasl_interact_t,
    *mut *const c_char,
    *mut c_uint,
    *mut sasl_out_params_t,
) -> c_int;

static BUILT_IN_STEP: OnceLock<Step> = OnceLock::new();

unsafe extern "C" {
    fn gssapiv2_client_plug_init(
        utilities: *const sasl_utils_t,
        newest_version: c_int,
        version: *mut c_int,
        mechanisms: *mut *mut sasl_client_plug_t,
        count: *mut c_int,
    ) -> c_int;
}

/// Logs in with the copy of Kerberos that Kafka's client has. Clients made from now on go on as this principal.
pub fn log_in_for_kafka() -> Result<String> {
    // SAFETY: it is done once. Cyrus counts its initializations, and librdkafka never ends its own.
    static ADDED: LazyLock<bool> = LazyLock::new(|| unsafe {
        sasl_client_init(std::ptr::null()) == SASL_OK
            && sasl_client_add_plugin(c"beekeep".as_ptr(), Some(plug_in)) == SASL_OK
    });
    if KerberosIdentity::current().keytab.is_some() && !*ADDED {
        return Err(Error::failed("Kafka's SASL library takes no keytab").next("run kinit, and drop --keytab"));
    }
    in_time(|| Ok(credentials(&LINKED)?.principal))
}

unsafe extern "C" fn plug_in(
    utilities: *const sasl_utils_t,
    newest_version: c_int,
    version: *mut c_int,
    mechanisms: *mut *mut sasl_client_plug_t,
    count: *mut c_int,
) -> c_int {
    // SAFETY: the arguments are Cyrus's own, and on success the first of the mechanisms is GSSAPI.
    unsafe {
        let status = gssapiv2_client_plug_init(utilities, newest_version, version, mechanisms, count);
        if status != SASL_OK {
            return status;
        }
        let built_in = **mechanisms;
        let Some(built_in_step) = built_in.mech_step else { return SASL_FAIL };
        BUILT_IN_STEP.get_or_init(|| built_in_step);
        // Of two mechanisms of one name, Cyrus takes the stronger.
        let ours = sasl_client_plug_t { mech_step: Some(step), max_ssf: built_in.max_ssf + 1, ..built_in };
        (*mechanisms, *count) = (Box::into_raw(Box::new(ours)), 1);
    }
    SASL_OK
}

unsafe extern "C" fn step(
    context: *mut c_void,
    parameters: *mut sasl_client_params_t,
    challenge: *const c_char,
    challenge_length: c_uint,
    prompts: *mut *mut sasl_interact_t,
    response: *mut *const c_char,
    response_length: *mut c_uint,
    results: *mut sasl_out_params_t,
) -> c_int {
    let Some(built_in) = BUILT_IN_STEP.get() else { return SASL_FAIL };
    match credentials(&LINKED) {
        // SAFETY: the arguments are Cyrus's own, and the credentials are live for as long as it has them.
        Ok(credentials) => unsafe {
            (*parameters).gss_creds = credentials.handle();
            let status =
                built_in(context, parameters, challenge, challenge_length, prompts, response, response_length, results);
            (*parameters).gss_creds = std::ptr::null();
            status
        },
        Err(error) => {
            let cause = CString::new(error.message()).unwrap_or_default();
            // SAFETY: the connection is live during its step, and the format takes one string.
            unsafe { sasl_seterror((*(*parameters).utils).conn, 0, c"GSSAPI Error: %s".as_ptr(), cause.as_ptr()) };
            SASL_FAIL
        }
    }
}
