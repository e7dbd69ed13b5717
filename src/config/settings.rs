//! Reads and validates all settings at once.

use std::collections::BTreeSet;

use super::conflicts::conflicts;
use super::file;
use super::given::Given;
use super::list::Values;
use super::parse::{LogFormat, place, table_folder};
use super::secrets::{kafka_properties, password};
use super::setting::Setting;
use crate::auth::Identity;
use crate::error::{Error, Result};
use crate::events::Events;
use crate::model::program::Program;
use crate::model::{Location, TableName};
use crate::options::parse::text;

/// Stands in `--table` and `--location` for each topic's name.
const TOPIC_MARK: &str = "{topic}";

/// What a command is to do. It has no `Debug`, since it may hold passwords.
#[derive(Clone)]
pub struct Settings {
    pub(crate) values: Values,
    pub(super) table: Option<TableName>,
    pub(super) is_named_after_topic: bool,
    pub(super) location: Option<Location>,
    pub(super) kafka_properties: Vec<(String, String)>,
    pub(super) registry_password: Option<String>,
    pub(super) program: Program,
    /// False where the configuration file has more tables to load.
    pub(super) is_one_job: bool,
    pub(super) given: Given,
}

impl Settings {
    /// Takes the flags of `beekeep load`, without their dashes, with values as the command line has them and `true` for
    /// a switch. The file that `config` names gives the settings that are not among them. The error lists every problem.
    ///
    /// `keytab` and `principal` hold for the whole process.
    pub fn new(pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Result<Self> {
        let settings = Self::read(given(pairs.into_iter().map(|(name, value)| (name.into(), value.into()))));
        let sections = settings.sections();
        let settings = settings.in_own_section(&sections);
        let mut problems = Vec::new();
        for problem in sections.iter().chain([&settings]).flat_map(|each| &each.given.problems) {
            problems.extend((!problems.contains(problem)).then(|| problem.clone()));
        }
        if problems.is_empty() {
            let is_narrowed = settings.values.task.is_some() || settings.given.is_flag("topic");
            let is_loaded = |section: &&Self| settings.is_many() && (!is_narrowed || section.values.file.is_empty());
            let loaded = sections.iter().filter(is_loaded).chain([&settings]);
            problems.extend(
                BTreeSet::from_iter(loaded.flat_map(|it| conflicts(&it.values, &it.given, it.is_many())))
                    .into_iter()
                    .map(String::from),
            );
        }
        let message = match problems.as_slice() {
            [] => {
                for it in sections.iter().chain([&settings]) {
                    Identity { keytab: it.values.keytab.clone(), principal: it.values.principal.clone() }.adopt()?;
                }
                return Ok(settings);
            }
            [problem] => problem.clone(),
            _ => format!("{} settings are wrong:\n  {}", problems.len(), problems.join("\n  ")),
        };
        Err(Error::usage(message).next("see the command's --help"))
    }

    /// Whether a load with these settings goes on until it is stopped.
    #[doc(hidden)]
    pub fn follows(&self) -> bool {
        self.values.follow && !self.values.dry_run
    }

    #[doc(hidden)]
    pub fn logs_json(&self) -> bool {
        self.values.log_format == LogFormat::Json
    }

    fn read(mut given: Given) -> Self {
        let mut values = Values::read(&mut given);
        values.start = values.start.or_else(|| place(&values.offsets_in.as_ref()?.as_start()).ok());
        let topic = values.topic.single().map(String::as_str);
        let table = given.layered("table", |name| table_for(name, topic)).pop().map(|(_, table)| table);
        let is_named_after_topic = table.as_ref().is_none_or(|(_, is_after_topic)| *is_after_topic);
        let table = table.map_or_else(|| topic.map(TableName::for_source), |(name, _)| name);
        // Folders have `_` for a topic's dots. A name with a slash is refused later, and must lead nowhere.
        let folder = topic.map(|topic| topic.replace(['.', '/'], "_")).or_else(|| Some(table.as_ref()?.table.clone()));
        let filled =
            |path: &str| table_folder(&text(path)?.replace(TOPIC_MARK, folder.as_deref().unwrap_or(TOPIC_MARK)));
        Self {
            values,
            table,
            is_named_after_topic,
            location: given.layered("location", filled).pop().map(|(_, location)| location),
            kafka_properties: kafka_properties(&mut given),
            registry_password: password(&mut given, "registry-password").map(|(_, password)| password),
            program: Program::default(),
            is_one_job: true,
            given,
        }
    }

    /// Whether the command line or a variable gives it, and not just the configuration file.
    pub(crate) fn is_flag(&self, name: &str) -> bool {
        self.given.is_flag(name)
    }

    /// Names the keys of another loader's file which have no effect, if there are any.
    pub(crate) fn tell_unused_keys(&self, events: &Events) {
        let unused = &self.given.file.unused;
        if !unused.is_empty() {
            events.notice(format!("these keys of the configuration file have no effect: {}", unused.join(", ")));
        }
    }

    /// Set where just one is named.
    pub(super) fn topic(&self) -> Option<&str> {
        self.values.topic.single().map(String::as_str)
    }

    /// Whether a load has several tables, or may have, each of which then succeeds or fails alone.
    pub(crate) fn is_many(&self) -> bool {
        let is_excluded = self.topic().is_some_and(|topic| self.values.exclude_topic.has(topic));
        self.values.topic.is_many() || !self.is_one_job || is_excluded
    }

    /// Each section's, as if no flag named a topic.
    pub(super) fn sections(&self) -> Vec<Self> {
        let sections = (0..self.given.file.sections.len()).filter(|_| self.given.section.is_none());
        sections.map(|index| self.derived(Some(index), None)).collect()
    }

    pub(super) fn derived(&self, section: Option<usize>, topic: Option<&str>) -> Self {
        Self { program: self.program.clone(), ..Self::read(self.given.narrowed(section, topic)) }
    }

    pub(super) fn is_named_section(&self) -> bool {
        self.given.section.is_some_and(|index| self.given.file.sections[index].table.is_some())
    }

    /// Takes in the section that the flags pick, so that any command can be about that table.
    fn in_own_section(mut self, sections: &[Self]) -> Self {
        let is_flag = |name| self.given.is_flag(name);
        let named = Vec::from_iter(sections.iter().filter(|section| section.is_named_section()));
        let has_own_source = !self.values.topic.is_empty() || !self.values.file.is_empty();
        let for_topic = |is_open: fn(&Self) -> bool| {
            let has_topic = |section: &&Self| self.topic().is_some_and(|it| section.values.topic.has(it));
            Vec::from_iter(sections.iter().filter(|section| is_open(section)).filter(has_topic))
        };
        let picked = if is_flag("table") {
            let own_table = |section: &Self| {
                let name = self.given.file.sections[section.given.section?].table.as_ref()?;
                table_for(name, self.topic()).ok()?.0
            };
            let same = named.iter().find(|section| self.table.is_some() && own_table(section) == self.table);
            same.map_or_else(|| for_topic(|section| !section.is_named_section()), |section| vec![*section])
        } else if is_flag("topic") || is_flag("file") || named.is_empty() {
            for_topic(|_| true)
        } else if !has_own_source && named.len() == 1 {
            named
        } else {
            self.is_one_job = false;
            return self;
        };
        match picked.as_slice() {
            [] => self,
            [section] => {
                self.given.section = section.given.section;
                Self::read(self.given)
            }
            _ => Self { is_one_job: false, ..self },
        }
    }
}

fn given(pairs: impl Iterator<Item = (String, String)>) -> Given {
    let (mut flags, mut problems) = (Vec::new(), Vec::new());
    for (name, value) in pairs {
        match Setting::named(&name) {
            Some(setting) => flags.push((setting.name, value)),
            None => problems.push(format!("there is no setting `{name}`")),
        }
    }
    let is_flag = |name: &str| flags.iter().any(|(setting, _)| *setting == name);
    let path = flags.iter().rfind(|(setting, _)| *setting == "config");
    let file = path.map(|(_, path)| file::read(path, &is_flag, &mut problems)).unwrap_or_default().into();
    Given { flags, file, problems, ..Given::default() }
}

/// The table that `name` means, if that is known yet, and whether it is named after its topic.
fn table_for(name: &str, topic: Option<&str>) -> Result<(Option<TableName>, bool), String> {
    let filled = |topic: &str| name.replace(TOPIC_MARK, &TableName::for_source(topic).table).parse::<TableName>();
    let (table, has_mark) = (filled(topic.unwrap_or("topic"))?, name.contains(TOPIC_MARK));
    Ok(((!has_mark || topic.is_some()).then_some(table), has_mark))
}
