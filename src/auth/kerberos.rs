//! Logging in to Kerberos, and to a service by SASL's GSSAPI mechanism (RFC 4752).

use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::gss::{self, Context, Credentials, Library};
use super::identity::KerberosIdentity;
use super::keytab::first_principal;
use super::sasl::{Mechanism, Protection, forged};
use super::token::TOKEN_FILE;
use crate::error::{Error, Result};

const KDC_TIME_LIMIT: Duration = Duration::from_secs(10);
const EXPIRED: &str = "the ticket has expired";
const EXPIRED_SIGNS: [&str; 3] = [EXPIRED, "Ticket expired", "credential has expired"];
const MISSING_SIGNS: [&str; 5] = [
    "No Kerberos credentials",
    "No credentials",
    "Matching credential not found",
    "in cache collection",
    "does not match",
];
const SILENT_KDC: &str = "the KDC gave no answer in time";

/// The principal that HDFS and the metastore will see.
pub fn log_in() -> Result<String> {
    let library = system_library()?;
    in_time(|| Ok(credentials(library)?.principal))
}

fn system_library() -> Result<&'static Library> {
    gss::system().map_err(|name| {
        Error::failed(format!("Kerberos needs {name}, which this machine lacks"))
            .next("install the package libgssapi-krb5-2 or krb5-libs")
    })
}

pub(super) fn credentials(library: &'static Library) -> Result<Credentials> {
    let (identity, began) = (KerberosIdentity::current(), Instant::now());
    let first = identity.keytab.as_deref().map(first_principal).transpose()?;
    let found = library.credentials(identity.principal.as_deref().or(first.as_deref()), identity.keytab_and_cache());
    let found = found.map_err(|cause| kerberos_failure(&cause))?;
    tracing::debug!(found.principal, found.seconds_left, elapsed = ?began.elapsed(), "Kerberos credentials");
    if found.seconds_left == 0 { Err(kerberos_failure(EXPIRED)) } else { Ok(found) }
}

/// The library takes no time limit, and can wait for a KDC for ever.
pub(super) fn in_time<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let (sender, outcome) = mpsc::channel();
    let thread = std::thread::Builder::new().spawn(move || drop(sender.send(work())));
    thread.map_err(|error| Error::unavailable("cannot start a thread").because(error))?;
    outcome.recv_timeout(KDC_TIME_LIMIT).unwrap_or_else(|_| Err(kerberos_failure(SILENT_KDC)))
}

/// What it means that GSSAPI gave no ticket for a service.
pub fn service_failure(cause: &str) -> Error {
    let is_about_own_ticket = MISSING_SIGNS.iter().chain(&EXPIRED_SIGNS).any(|sign| cause.contains(sign));
    match log_in() {
        Err(error) => error,
        Ok(_) if is_about_own_ticket => {
            Error::unavailable(format!("the Kerberos ticket was replaced during a login: {cause}")).next("run again")
        }
        Ok(_) => kerberos_failure(cause),
    }
}

/// What the text of a GSSAPI failure means to the user.
fn kerberos_failure(cause: &str) -> Error {
    let KerberosIdentity { keytab, principal } = KerberosIdentity::current();
    let says = |signs: &[&str]| signs.iter().any(|sign| cause.contains(sign));
    let (lacks_ticket, is_expired) = (says(&MISSING_SIGNS), says(&EXPIRED_SIGNS));
    let who = principal.as_ref().map(|name| format!(" as {name}")).unwrap_or_default();
    let with = keytab.as_ref().map(|file| format!(" with the keytab {}", file.display())).unwrap_or_default();
    let message = |cause| format!("the Kerberos login{who}{with} failed: {cause}");
    match keytab {
        // With a keytab, a ticket runs out only while the KDC is away.
        _ if says(&["Cannot contact any KDC", SILENT_KDC]) || (is_expired && keytab.is_some()) => {
            Error::unavailable(message(cause)).next("check that the KDC which krb5.conf names is running")
        }
        _ if says(&["Cannot find KDC", "default realm", "configuration file"]) => {
            Error::usage(message(cause)).next("check the realm, in /etc/krb5.conf or the file that KRB5_CONFIG names")
        }
        _ if says(&["Clock skew", "not yet valid"]) => Error::failed(message(cause)).next("set this machine's clock"),
        _ if cause.contains("Server ") && cause.contains("not found") => {
            Error::usage(message(cause)).next("write the server's host name as it stands in the server's principal")
        }
        Some(_) => {
            let wrong_key = says(&["Password incorrect", "Preauthentication failed", "integrity check failed"]);
            let cause = match (lacks_ticket, wrong_key) {
                (true, _) => "it holds no key for that principal",
                (_, true) => "its key is wrong or out of date",
                _ => cause,
            };
            Error::failed(message(cause)).next("check --keytab and --principal; `klist -k FILE` lists a keytab")
        }
        None => {
            let error = Error::failed(match (is_expired, lacks_ticket) {
                (true, _) => message(EXPIRED),
                (_, true) => message(&format!("there is no ticket ({cause})")),
                _ => message(cause),
            });
            let error = error.next("run kinit, or give --keytab and --principal");
            match std::env::var_os(TOKEN_FILE) {
                Some(_) => error.noting(format!("{TOKEN_FILE} has no valid token for this server")),
                None => error,
            }
        }
    }
}

pub struct Kerberos {
    context: Context,
    first_token: Option<Vec<u8>>,
    wanted: Vec<Protection>,
    agreed: Option<Protection>,
}

impl Kerberos {
    /// Gets a ticket for the principal `service`.
    pub fn start(service: String, wanted: Vec<Protection>) -> Result<Self> {
        let library = system_library()?;
        in_time(move || {
            let failure = |cause: String| service_failure(&cause);
            let mut context = Context::new(credentials(library)?, &service).map_err(failure)?;
            let first_token = Some(context.step(&[]).map_err(failure)?);
            Ok(Self { context, first_token, wanted, agreed: None })
        })
    }

    fn wrap(&mut self, message: &[u8], level: Protection) -> Result<Vec<u8>> {
        self.context.wrap(message, level == Protection::Privacy).map_err(|cause| kerberos_failure(&cause))
    }
}

impl Mechanism for Kerberos {
    fn name(&self) -> &'static str {
        "GSSAPI"
    }

    fn step(&mut self, challenge: &[u8]) -> Result<Vec<u8>> {
        if let Some(token) = self.first_token.take() {
            return Ok(token);
        }
        if !self.context.is_established {
            return self.context.step(challenge).map_err(|cause| forged("answer").noting(cause));
        }
        let offer = self.context.open(challenge, false);
        let Some(&[offered, _, _, _]) = offer.as_deref() else { return Err(forged("offer of protection")) };
        let bit = |level: Protection| 1 << level as u8;
        let level = Protection::choose(&self.wanted, |level| offered & bit(level) != 0)?;
        self.agreed = Some(level);
        // The other three bytes are the longest guarded message that we take.
        let longest = if level == Protection::Authentication { 0 } else { u8::MAX };
        self.wrap(&[bit(level), longest, longest, longest], Protection::Integrity)
    }

    fn is_complete(&self) -> bool {
        self.agreed.is_some()
    }

    fn seal(&mut self, message: Vec<u8>) -> Result<Vec<u8>> {
        match self.agreed.unwrap_or_default() {
            Protection::Authentication => Ok(message),
            level => self.wrap(&message, level),
        }
    }

    fn unseal(&mut self, message: Vec<u8>) -> Result<Vec<u8>> {
        match self.agreed.unwrap_or_default() {
            Protection::Authentication => Ok(message),
            level => self.context.open(&message, level == Protection::Privacy).ok_or_else(|| forged("answer")),
        }
    }
}
