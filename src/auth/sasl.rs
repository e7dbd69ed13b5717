//! What the SASL mechanisms have in common.

use crate::error::{Error, Result};
use crate::hadoop::SiteFiles;
use crate::quoting::excerpt;

const SETTING: &str = "hadoop.rpc.protection";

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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Protection {
    #[default]
    Authentication,
    Integrity,
    Privacy,
}

impl Protection {
    /// What is taken where nothing is stated.
    pub const STRONGEST_FIRST: [Self; 3] = [Self::Privacy, Self::Integrity, Self::Authentication];

    /// The levels that this machine takes, with the preferred one first.
    pub fn of_site(site: &SiteFiles) -> Result<Vec<Self>> {
        let Some(list) = site.get(&[SETTING]) else { return Ok(Self::STRONGEST_FIRST.into()) };
        Self::list(list).ok_or_else(|| {
            Error::usage(format!("{SETTING} is `{}`", excerpt(list)))
                .next("make it authentication, integrity or privacy in core-site.xml")
        })
    }

    pub fn list(names: &str) -> Option<Vec<Self>> {
        let levels: Option<Vec<_>> = names.split_terminator(',').map(|name| name.trim().parse().ok()).collect();
        levels.filter(|levels| !levels.is_empty())
    }

    /// As in Java, the client's order decides.
    pub fn choose(wanted: &[Self], is_offered: impl Fn(Self) -> bool) -> Result<Self> {
        wanted.iter().copied().find(|level| is_offered(*level)).ok_or_else(|| {
            let names =
                |levels: &mut dyn Iterator<Item = Self>| Vec::from_iter(levels.map(|it| it.to_string())).join(",");
            let offered = names(&mut Self::STRONGEST_FIRST.into_iter().filter(|level| is_offered(*level)));
            let wanted = names(&mut wanted.iter().copied());
            Error::usage(format!("it offers the protection `{offered}`, and not `{wanted}`"))
                .next(format!("give the server and this machine the same {SETTING}"))
        })
    }
}

pub(super) fn forged(what: &str) -> Error {
    Error::failed(format!("its {what} does not pass the check of SASL"))
        .next("check the address, and what stands between this machine and the server")
}
