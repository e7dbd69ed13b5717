//! The Kerberos identity of this process. As in Hadoop's own clients, a process has one.

use std::path::PathBuf;
use std::sync::OnceLock;

use crate::error::{Error, Result};

/// Tickets from a keytab stay in memory, and leave the user's own cache alone.
const PRIVATE_CACHE: &str = "MEMORY:beekeep";

static ADOPTED: OnceLock<KerberosIdentity> = OnceLock::new();

/// With neither part, it is whoever ran `kinit`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KerberosIdentity {
    pub keytab: Option<PathBuf>,
    /// None for the keytab's first, or the ticket cache's.
    pub principal: Option<String>,
}

impl KerberosIdentity {
    pub fn current() -> &'static Self {
        static UNSTATED: KerberosIdentity = KerberosIdentity { keytab: None, principal: None };
        ADOPTED.get().unwrap_or(&UNSTATED)
    }

    pub fn is_stated(&self) -> bool {
        *self != Self::default()
    }

    /// The keytab and the cache for its tickets, as GSSAPI names them.
    pub fn keytab_and_cache(&self) -> Option<(String, &'static str)> {
        self.keytab.as_ref().map(|keytab| (format!("FILE:{}", keytab.display()), PRIVATE_CACHE))
    }

    /// Makes it that of the process, if it is stated.
    pub fn adopt(&self) -> Result<()> {
        if self.is_stated() && ADOPTED.get_or_init(|| self.clone()) != self {
            return Err(Error::usage("a process has one Kerberos identity, but the keytabs or principals differ")
                .next("give --keytab and --principal once, or use a process for each"));
        }
        Ok(())
    }
}

/// The name that a cluster without Kerberos takes on trust.
pub fn unproven_user() -> String {
    let stated = std::env::var("HADOOP_USER_NAME").ok().filter(|name| !name.is_empty());
    stated.or_else(|| whoami::username().ok()).unwrap_or_else(|| "unknown".into())
}
