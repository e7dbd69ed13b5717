//! What can go wrong on a connection.

use std::io;

use crate::error::Error;
use crate::net::TlsFault;

/// Why a call got neither a result nor a refusal.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("{0}")]
    Unreachable(io::Error),
    #[error("it gave no answer in time")]
    Silent,
    #[error("it takes new connections, but gave no answer in time")]
    Stalled,
    #[error("it closed the connection")]
    HungUp,
    #[error("its answer cannot be read as a metastore's ({0})")]
    Garbled(String),
    #[error("it has no `{0}` call")]
    UnknownMethod(&'static str),
    #[error("it has no catalog `{name}`: {reason}")]
    NoCatalog { name: String, reason: String },
    #[error(transparent)]
    Tls(TlsFault),
    /// One whose cause and remedy are known, such as a failed login.
    #[error("{}", .0.message())]
    Explained(#[from] Error),
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::TimedOut { Self::Silent } else { Self::HungUp }
    }
}
