//! The settings as text, with flags laid over the file.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::setting::Setting;

/// The names of settings, and their values.
pub type Pairs = Vec<(&'static str, String)>;

#[derive(Default)]
pub struct ConfigFile {
    pub defaults: Pairs,
    pub sections: Vec<Section>,
    /// The keys of another loader's file that have no effect here.
    pub unused: Vec<String>,
    /// Where new files lie beside that loader's: the time fields that it looks for.
    pub usual_time_fields: Option<&'static [&'static str]>,
}

pub struct Section {
    /// With none, it only has settings for its topic, should that be loaded.
    pub table: Option<String>,
    pub pairs: Pairs,
}

#[derive(Clone, Default)]
pub struct Given {
    pub flags: Pairs,
    pub file: Arc<ConfigFile>,
    /// That of the file's sections which lies between its defaults and the flags.
    pub section: Option<usize>,
    pub problems: Vec<String>,
    /// By their paths. Settings are read once for each table, and a pipe can be read only once.
    pub password_files: Arc<Mutex<BTreeMap<String, Result<String, String>>>>,
}

impl Given {
    pub fn is_flag(&self, name: &str) -> bool {
        self.flags.iter().any(|(setting, _)| *setting == name)
    }

    /// As for one part of the work, which `topic` names unless the section does.
    pub fn narrowed(&self, section: Option<usize>, topic: Option<&str>) -> Self {
        let mut flags = self.flags.clone();
        flags.retain(|(setting, _)| *setting != "topic");
        flags.extend(topic.map(|topic| ("topic", topic.into())));
        Self { flags, section, ..self.clone() }
    }

    /// Every value of a setting that can be read. The others are noted in `problems`.
    pub fn all<T>(&mut self, setting: &Setting, parse: impl Fn(&str) -> Result<T, String>) -> Vec<T> {
        self.layered(setting.name, parse).into_iter().map(|(_, value)| value).collect()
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
        let mut given = Vec::new();
        for (layer, pairs) in layers.into_iter().enumerate() {
            given.extend(pairs.into_iter().flatten().filter(|it| it.0 == name).map(|(_, text)| (layer, text)));
        }
        let (top, mut values) = (given.last().map(|(layer, _)| *layer), Vec::new());
        for (layer, text) in given.into_iter().filter(|(layer, _)| name == "kafka-property" || Some(*layer) == top) {
            let origin = || match (layer, table) {
                (2, _) => format!("--{name}"),
                (1, Some(table)) => format!("`{name}` of `{table}` in the configuration file"),
                _ => format!("`{name}` in the configuration file"),
            };
            match parse(text) {
                Ok(value) => values.push((layer, value)),
                Err(problem) => self.problems.push(format!("{}: {problem}", origin())),
            }
        }
        values
    }

    pub fn optional<T>(&mut self, setting: &Setting, parse: impl Fn(&str) -> Result<T, String>) -> Option<T> {
        self.all(setting, parse).pop()
    }

    /// The items of all its values, of which `none` has none. None if the setting is absent.
    pub fn list<T>(&mut self, setting: &Setting, item: impl Fn(&str) -> Result<T, String>) -> Option<Vec<T>> {
        let lists = self.all(setting, |items| {
            items.split(',').filter(|_| items != "none").map(|it| item(it.trim())).collect::<Result<Vec<_>, _>>()
        });
        (!lists.is_empty()).then(|| lists.into_iter().flatten().collect())
    }

    /// For a setting that has a default.
    pub fn value<T: Default>(&mut self, setting: &Setting, parse: impl Fn(&str) -> Result<T, String>) -> T {
        let default = || parse(setting.default?).ok();
        self.optional(setting, &parse).or_else(default).unwrap_or_default()
    }
}
