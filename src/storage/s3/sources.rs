//! Hadoop's files, the `AWS_*` variables and the AWS profile, as one bucket sees them.

use super::profile::{Profile, Variables};
use crate::error::{Error, Result};

pub const SITE_KEYS: [&str; 3] = ["access.key", "secret.key", "session.token"];

/// The places in which a bucket's settings are looked up.
pub struct ConfigSources<'a> {
    pub bucket: &'a str,
    pub site: Variables<'a>,
    pub variables: Variables<'a>,
    pub profile: Profile,
}

impl ConfigSources<'_> {
    /// `keys` are a setting's present name and its former ones.
    pub fn s3a(&self, keys: &[&str]) -> Option<String> {
        let under = |prefix: &str| keys.iter().find_map(|key| (self.site)(&format!("{prefix}.{key}")));
        // Hadoop also reads a bucket's keys and encryption under their whole names.
        let own = format!("fs.s3a.bucket.{}", self.bucket);
        let is_secret = keys.iter().any(|key| key.starts_with("encryption.") || SITE_KEYS.contains(key));
        under(&format!("{own}.fs.s3a")).filter(|_| is_secret).or_else(|| under(&own)).or_else(|| under("fs.s3a"))
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        let wrong = |_| Error::usage(format!("fs.s3a.{key} is neither true nor false")).next("correct core-site.xml");
        self.s3a(&[key]).map(|value| value.to_lowercase().parse().map_err(wrong)).transpose()
    }

    pub fn aws(&self, variables: &[&str], key: &str) -> Option<String> {
        variables.iter().find_map(|name| (self.variables)(name)).or_else(|| self.profile.get(key))
    }
}
