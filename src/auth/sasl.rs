//! What the SASL mechanisms have in common.

use std::str::FromStr;

use crate::error::{Error, Result};

/// The client's side of a login, and then the guard of the connection's messages.
pub trait Mechanism: Send {
    fn name(&self) -> &'static str;

    /// Answers a challenge. The first is empty.
    fn step(&mut self, challenge: &[u8]) -> Result<Vec<u8>>;

    /// Whether the server has proved who it is, and has no more to ask.
    fn is_complete(&self) -> bool;

    fn seal(&mut self, message: Vec<u8>) -> Result<Vec<u8>>;

    fn unseal(&mut self, message: Vec<u8>) -> Result<Vec<u8>>;
}

/// The levels of `hadoop.rpc.protection`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protection {
    #[default]
    Authentication,
    Integrity,
    Privacy,
}

impl Protection {
    const ALL: [Self; 3] = [Self::Authentication, Self::Integrity, Self::Privacy];

    fn name(self) -> &'static str {
        ["authentication", "integrity", "privacy"][self as usize]
    }

    /// The strongest level that the server offers, which must be at least this one.
    pub(super) fn or_better(self, is_offered: impl Fn(Self) -> bool) -> Result<Self> {
        Self::ALL.into_iter().rfind(|level| *level >= self && is_offered(*level)).ok_or_else(|| {
            Error::usage(format!("it does not offer the protection `{}`", self.name()))
                .next("give the server and this machine the same hadoop.rpc.protection")
        })
    }
}

impl FromStr for Protection {
    type Err = ();

    fn from_str(name: &str) -> Result<Self, ()> {
        Self::ALL.into_iter().find(|level| level.name().eq_ignore_ascii_case(name.trim())).ok_or(())
    }
}

pub(super) fn forged(what: &str) -> Error {
    Error::failed(format!("its {what} does not pass the check of SASL"))
        .next("check the address, and what stands between this machine and the server")
}
