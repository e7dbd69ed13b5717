//! The settings as text, with flags laid over the file.

use std::sync::Arc;

use super::Setting;
use super::file::{self, ConfigFile, Pairs, Section};
use super::secrets::PasswordFiles;
use crate::model::shell_word;

#[derive(Clone)]
pub struct Given {
    flags: Pairs,
    pub file: Arc<ConfigFile>,
    /// That of the file's sections which lies between its defaults and the flags.
    pub section: Option<usize>,
    pub problems: Vec<String>,
    pub password_files: PasswordFiles,
}

impl Given {
    pub fn new(pairs: impl Iterator<Item = (String, String)>) -> Self {
        let mut given = Self {
            flags: Vec::new(),
            file: Arc::default(),
            section: None,
            problems: Vec::new(),
            password_files: PasswordFiles::default(),
        };
        for (name, value) in pairs {
            match Setting::named(&name) {
                Some(setting) => given.flags.push((setting, value)),
                None => given.problems.push(format!("there is no setting `{name}`")),
            }
        }
        if let Some((_, path)) = given.flags.iter().rfind(|(setting, _)| setting.name == "config") {
            let is_flag = |name: &str| given.flags.iter().any(|(setting, _)| setting.name == name);
            given.file = Arc::new(file::read(path, &is_flag, &mut given.problems));
        }
        given
    }

    pub fn is_flag(&self, name: &str) -> bool {
        self.flags.iter().any(|(setting, _)| setting.name == name)
    }

    /// As for one part of the work, which `topic` names unless the section does.
    pub fn narrowed(&self, section: Option<usize>, topic: Option<&str>) -> Self {
        let mut flags = self.flags.clone();
        flags.retain(|(setting, _)| setting.name != "topic");
        flags.extend(Setting::named("topic").zip(topic.map(String::from)));
        Self { flags, section, ..self.clone() }
    }

    /// Every value of a setting that can be read. The others are noted in `problems`.
    pub fn all<T>(&mut self, name: &str, parse: impl Fn(&str) -> Result<T, String>) -> Vec<T> {
        self.layered(name, parse).into_iter().map(|(_, value)| value).collect()
    }

    /// Like [`Self::all`], each with its layer. A higher one beats a lower.
    pub fn layered<T>(&mut self, name: &str, parse: impl Fn(&str) -> Result<T, String>) -> Vec<(usize, T)> {
        let section = self.section.and_then(|index| self.file.sections.get(index));
        let table = section.and_then(|section| section.table.as_ref());
        let has_own_source = table.is_some() && matches!(name, "topic" | "file");
        let layers = [
            Some(&self.file.defaults).filter(|_| !has_own_source),
            section.map(|Section { pairs, .. }| pairs),
            Some(&self.flags),
        ];
        let given = layers
            .into_iter()
            .enumerate()
            .flat_map(|(layer, pairs)| pairs.into_iter().flatten().map(move |it| (layer, it)));
        let given = Vec::from_iter(given.filter(|(_, (setting, _))| setting.name == name));
        let top = given.last().map(|(layer, _)| *layer);
        let mut values = Vec::new();
        for (layer, (_, text)) in given.into_iter().filter(|(layer, _)| name == "kafka-property" || Some(*layer) == top)
        {
            let origin = || match (layer, table) {
                (2, _) => format!("--{name}"),
                (1, Some(table)) => format!("`{name}` of `{table}` in the configuration file"),
                _ => format!("`{name}` in the configuration file"),
            };
            values.extend(
                parse(text)
                    .map(|value| (layer, value))
                    .map_err(|problem| self.problems.push(format!("{}: {problem}", origin()))),
            );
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
            name if value.contains("://") && value.contains('@') => format!("--{name} ..."),
            name if setting.value.is_some() => format!("--{name} {}", shell_word(value)),
            name if value == "true" => format!("--{name}"),
            name => format!("--{name}={}", shell_word(value)),
        };
        // A password mostly comes from a variable, which a flag in the pasted command would hide.
        self.flags
            .iter()
            .filter(|(setting, _)| keep(setting.name) && !setting.name.ends_with("-password"))
            .map(written)
            .collect()
    }
}

fn may_be_secret(property: &str) -> bool {
    let is_public =
        ["protocol", "location", "mechanism", "mechanisms", "username"].iter().any(|end| property.ends_with(end));
    let is_tuning = ["client.", "fetch.", "max.", "queued.", "socket."].iter().any(|start| property.starts_with(start));
    !(is_public || is_tuning || property.ends_with(".ms") || property.ends_with(".bytes"))
}
