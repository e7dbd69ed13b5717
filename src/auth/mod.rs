//! Who this process is to Kerberos and to Hadoop.

mod cyrus;
mod digest;
mod gss;
mod identity;
mod kerberos;
mod keytab;
mod sasl;
mod token;

pub use cyrus::log_in_for_kafka;
pub use digest::Digest;
pub use identity::{KerberosIdentity, unproven_user};
pub use kerberos::{Kerberos, log_in, service_failure};
pub use sasl::{Mechanism, Protection};
pub use token::Token;
