//! The Java properties of another loader, and the settings of ours that they come to.

use std::collections::{BTreeMap, BTreeSet};

use crate::hadoop::{SiteFiles, expanded};

/// Keys with this prefix are beekeep's own settings.
pub const OWN: &str = "beekeep.";

/// The names of settings, and their values.
pub type Pairs = Vec<(&'static str, String)>;

#[derive(Default)]
pub struct Translation {
    pub defaults: Pairs,
    /// What differs for one topic, should that be loaded.
    pub by_topic: BTreeMap<String, Pairs>,
    /// Our own settings in the file, by their keys. They replace defaults.
    pub own: Vec<(String, String)>,
    /// The keys that have no effect here.
    pub unused: Vec<String>,
    /// Where new files lie beside that loader's: the time fields that it looks for, in order.
    pub usual_time_fields: Option<&'static [&'static str]>,
}

pub struct Properties<'a> {
    values: BTreeMap<String, String>,
    used: BTreeSet<String>,
    is_flag: &'a dyn Fn(&str) -> bool,
    pub problems: &'a mut Vec<String>,
}

impl<'a> Properties<'a> {
    pub fn read(path: &str, is_flag: &'a dyn Fn(&str) -> bool, problems: &'a mut Vec<String>) -> Result<Self, String> {
        let bytes = std::fs::read(path).map_err(|error| error.to_string())?;
        let values = java_properties::read(bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&bytes))
            .map_err(|error| format!("line {} is not a Java property", error.line_number().unwrap_or(1)))?;
        let values = values.into_iter().map(|(key, value)| (key, value.trim().to_owned())).collect();
        Ok(Self { values, used: BTreeSet::new(), is_flag, problems })
    }

    pub fn has(&self, key: &str) -> bool {
        self.values.contains_key(key)
    }

    pub fn unused(mut self) -> Vec<String> {
        // A password that has slipped onto a line of its own reads as a key with no dot or no value.
        self.values.retain(|key, value| key.contains('.') && !value.is_empty());
        self.values.into_keys().filter(|key| !self.used.contains(key)).collect()
    }

    /// None if it is absent or empty. Hadoop fills in `${KEY}`.
    pub fn take(&mut self, key: &str) -> Option<String> {
        self.used.insert(key.into());
        let value = expanded(self.values.get(key).filter(|value| !value.is_empty())?, |name| {
            self.used.insert(name.into());
            self.values.get(name).cloned()
        });
        if value.contains("${") {
            self.problems.push(format!("{key} has a `${{...}}` that this file does not fill"));
        }
        Some(value)
    }

    /// For a key whose value turned out to have no equal.
    pub fn give_back(&mut self, key: &str) {
        self.used.remove(key);
    }

    /// The rest of each key that begins with `prefix`, and its value.
    pub fn under(&mut self, prefix: &str) -> Vec<(String, String)> {
        let rests = Vec::from_iter(self.values.keys().filter_map(|key| Some(key.strip_prefix(prefix)?.to_owned())));
        rests.into_iter().filter_map(|rest| self.take(&format!("{prefix}{rest}")).map(|value| (rest, value))).collect()
    }

    /// Whether one of our own settings is given, and so stands in for a key that has no equal.
    pub fn is_set(&self, setting: &str) -> bool {
        (self.is_flag)(setting) || self.values.contains_key(&format!("{OWN}{setting}"))
    }

    /// A number that is not negative, since these loaders mean "none" by that.
    pub fn limit(&mut self, key: &str) -> Option<f64> {
        let number = self.take(key)?.parse::<f64>();
        number.map_err(|_| self.problems.push(format!("{key} is not a number"))).ok().filter(|number| *number >= 0.0)
    }

    /// A path with no scheme is on Hadoop's default file system.
    pub fn path(&mut self, key: &str) -> Option<String> {
        let path = self.take(key)?;
        let keys = ["fs.defaultFS", "fs.default.name", "hadoop-conf.fs.defaultFS", "hadoop-conf.fs.default.name"];
        let stated = keys.into_iter().find_map(|key| self.take(key));
        let is_local = self.take("is.local").is_some_and(|value| value == "true");
        let home = stated
            .or_else(|| SiteFiles::read().ok()?.default_file_system().map(String::from))
            .filter(|home| !is_local && !home.starts_with("file:"));
        match (home, path.strip_prefix("hdfs://").unwrap_or(&path)) {
            (Some(home), rest) if rest.starts_with('/') => Some(format!("{}{rest}", home.trim_end_matches('/'))),
            (Some(_), _) if !path.contains(":/") => {
                self.problems.push(format!("{key} is relative to a home folder; write the whole path"));
                None
            }
            _ => Some(path),
        }
    }
}

/// Those that have a value.
pub fn pairs(values: impl IntoIterator<Item = (&'static str, Option<String>)>) -> Pairs {
    values.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}
