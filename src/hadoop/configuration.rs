//! Hadoop's XML format for properties, with its includes, entities, final values and variables.

mod xml;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use self::xml::Element;
use super::variables::expanded;
use crate::error::{Error, Result};

const MAX_FILES: usize = 100;

/// What the files read so far say. It has no `Debug`, since some values are secret.
#[derive(Default)]
pub struct Configuration {
    values: BTreeMap<String, String>,
    /// The keys that no later file may change.
    finals: BTreeSet<String>,
    files_read: usize,
}

impl Configuration {
    /// False if there is no such file.
    pub fn add(&mut self, file: &Path) -> Result<bool> {
        let text = match text_of(file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
            text => text.map_err(|error| unreadable(file, error))?,
        };
        self.files_read += 1;
        if self.files_read > MAX_FILES {
            return Err(unreadable(file, "it includes itself, or too many others"));
        }
        let site = xml::parse(&text, |name| text_of(&beside(file, name)).ok());
        self.add_below(&site.map_err(|cause| unreadable(file, cause))?, file).map(|()| true)
    }

    fn add_below(&mut self, parent: &Element, file: &Path) -> Result<()> {
        for node in &parent.children {
            match node.name.as_str() {
                "configuration" => self.add_below(node, file)?,
                "property" => self.set(node),
                "include" => {
                    let included = beside(file, node.attributes.get("href").map_or("", String::as_str));
                    if !self.add(&included)? {
                        let missing =
                            || unreadable(file, format!("it includes {}, which is missing", included.display()));
                        self.add_below(node.child("fallback").ok_or_else(missing)?, file)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn set(&mut self, property: &Element) {
        let part = |name: &str| {
            let text = property.child(name).map(|part| &part.text).or_else(|| property.attributes.get(name));
            text.filter(|text| !text.is_empty()).map(|text| text.trim().to_owned())
        };
        let Some(key) = part("name").filter(|key| !self.finals.contains(key)) else { return };
        self.finals.extend((part("final").as_deref() == Some("true")).then(|| key.clone()));
        self.values.extend(part("value").map(|value| (key, value)));
    }

    /// Every property, with the variables in its value replaced.
    pub fn all_expanded(&self) -> BTreeMap<String, String> {
        self.values.iter().map(|(key, value)| (key.clone(), expanded(value, |name| self.variable(name)))).collect()
    }

    fn variable(&self, name: &str) -> Option<String> {
        let environment = |name| std::env::var(name).ok();
        match name.strip_prefix("env.") {
            Some(name) => match (name.split_once(":-"), name.split_once('-')) {
                (Some((name, default)), _) => environment(name).filter(|it| !it.is_empty()).or(Some(default.into())),
                (_, Some((name, default))) => environment(name).or(Some(default.into())),
                _ => environment(name),
            },
            None if name == "user.name" => whoami::username().ok(),
            None if name == "user.home" => environment("HOME"),
            None => self.values.get(name).cloned(),
        }
    }
}

fn unreadable(file: &Path, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    Error::usage(format!("cannot read {}", file.display()))
        .because(cause)
        .next("fix that file, or point HADOOP_CONF_DIR and HIVE_CONF_DIR at others")
}

/// Comments are often in another encoding.
fn text_of(file: &Path) -> io::Result<String> {
    std::fs::read(file).map(|bytes| String::from_utf8_lossy(&bytes).into())
}

fn beside(file: &Path, name: &str) -> PathBuf {
    file.parent().unwrap_or(file).join(name.strip_prefix("file:").unwrap_or(name))
}
