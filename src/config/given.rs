//! The settings as text, with flags laid over the file.

use super::{Setting, file};
use crate::model::shell_word;

#[derive(Clone)]
pub struct Given {
    flags: Vec<(&'static Setting, String)>,
    from_file: Vec<(&'static Setting, String)>,
    pub problems: Vec<String>,
}

impl Given {
    pub fn new(pairs: impl Iterator<Item = (String, String)>) -> Self {
        let mut given = Self { flags: Vec::new(), from_file: Vec::new(), problems: Vec::new() };
        for (name, value) in pairs {
            match Setting::named(&name) {
                Some(setting) => given.flags.push((setting, value)),
                None => given.problems.push(format!("there is no setting `{name}`")),
            }
        }
        let is_flag = |name: &str| given.flags.iter().any(|(setting, _)| setting.name == name);
        if let Some((_, path)) = given.flags.iter().rfind(|(setting, _)| setting.name == "config") {
            let mut from_file = file::read(path, &mut given.problems);
            from_file.retain(|(setting, _)| setting.name == "kafka-property" || !is_flag(setting.name));
            given.from_file = from_file;
        }
        given
    }

    /// Every value of a setting that can be read. The others are noted in `problems`.
    pub fn all<T>(&mut self, name: &str, parse: impl Fn(&str) -> Result<T, String>) -> Vec<T> {
        let mut values = Vec::new();
        let from_file = self.from_file.iter().map(|pair| (pair, format!("`{name}` in the configuration file")));
        for ((setting, text), origin) in from_file.chain(self.flags.iter().map(|pair| (pair, format!("--{name}")))) {
            if setting.name == name {
                values.extend(parse(text).map_err(|problem| self.problems.push(format!("{origin}: {problem}"))));
            }
        }
        values
    }

    pub fn optional<T>(&mut self, name: &str, parse: impl Fn(&str) -> Result<T, String>) -> Option<T> {
        self.all(name, parse).pop()
    }

    /// For a setting that has a default.
    pub fn value<T: Default>(&mut self, name: &str, parse: impl Fn(&str) -> Result<T, String>) -> T {
        let default = || parse(Setting::named(name)?.default?).ok();
        self.optional(name, &parse).or_else(default).unwrap_or_default()
    }

    /// The flags that `keep` picks, as a shell takes them. Kafka properties that may be secret lose their values.
    pub fn flags(&self, keep: impl Fn(&str) -> bool) -> Vec<String> {
        let written = |(setting, value): &(&Setting, String)| match setting.name {
            "kafka-property" => match value.split_once('=').unwrap_or_default() {
                (key, _) if may_be_secret(key.trim()) => format!("-X {}=...", shell_word(key)),
                _ => format!("-X {}", shell_word(value)),
            },
            "registry-password" => "--registry-password ...".into(),
            "schema-registry" if value.contains('@') => "--schema-registry ...".into(),
            name if setting.value.is_some() => format!("--{name} {}", shell_word(value)),
            name if value == "true" => format!("--{name}"),
            name => format!("--{name}={}", shell_word(value)),
        };
        self.flags.iter().filter(|(setting, _)| keep(setting.name)).map(written).collect()
    }
}

fn may_be_secret(property: &str) -> bool {
    let is_public =
        ["protocol", "location", "mechanism", "mechanisms", "username"].iter().any(|end| property.ends_with(end));
    let is_tuning = ["client.", "fetch.", "max.", "queued.", "socket."].iter().any(|start| property.starts_with(start));
    !(is_public || is_tuning || property.ends_with(".ms") || property.ends_with(".bytes"))
}
