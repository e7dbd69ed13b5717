//! Who this process is to Kerberos and to Hadoop, and whom it trusts over TLS.

mod digest;
mod gss;
mod identity;
mod kerberos;
mod keytab;
mod sasl;
mod tls;
mod token;

pub use digest::Digest;
pub use identity::{Identity, unproven_user};
pub use kerberos::{Kerberos, log_in, log_in_for_kafka, service_failure};
pub use sasl::{Mechanism, Protection};
pub use tls::Trust;
pub use token::{TOKEN_FILE, Token};
