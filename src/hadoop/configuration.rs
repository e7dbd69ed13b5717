//! Hadoop's XML format for properties, with its includes, entities, final values and variables.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use roxmltree::{Document, Node, ParsingOptions};

use super::expanded;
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
        let entities = entity_files(&text, file);
        let resolver = |_: Option<&str>, name: &str| Ok(entities.get(name).map(String::as_str));
        let options = ParsingOptions { allow_dtd: true, entity_resolver: Some(&resolver), ..Default::default() };
        // The parser's own words quote the text, which may be a secret key.
        let malformed = |error| match error {
            roxmltree::Error::NoRootNode
            | roxmltree::Error::UnclosedRootNode
            | roxmltree::Error::UnexpectedEndOfStream => unreadable(file, error),
            _ => unreadable(file, format!("its XML is malformed at {}", error.pos())),
        };
        let site = Document::parse_with_options(text.trim_start(), options).map_err(malformed)?;
        self.add_below(site.root(), file).map(|()| true)
    }

    fn add_below(&mut self, parent: Node, file: &Path) -> Result<()> {
        for node in parent.children() {
            match node.tag_name().name() {
                "configuration" => self.add_below(node, file)?,
                "property" => self.set(node),
                "include" => {
                    let included = beside(file, node.attribute("href").unwrap_or_default());
                    if !self.add(&included)? {
                        let missing =
                            || unreadable(file, format!("it includes {}, which is missing", included.display()));
                        self.add_below(child(node, "fallback").ok_or_else(missing)?, file)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn set(&mut self, property: Node) {
        let part = |name| {
            let texts =
                |part: Node| String::from_iter(part.children().filter(Node::is_text).filter_map(|it| it.text()));
            let text = child(property, name).map(texts).or_else(|| property.attribute(name).map(String::from));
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

fn unreadable(file: &Path, cause: impl Display) -> Error {
    Error::usage(format!("cannot read {}: {cause}", file.display()))
        .next("mend that file, or point HADOOP_CONF_DIR and HIVE_CONF_DIR at others")
}

/// Comments are often in another encoding.
fn text_of(file: &Path) -> io::Result<String> {
    std::fs::read(file).map(|bytes| String::from_utf8_lossy(&bytes).into())
}

fn beside(file: &Path, name: &str) -> PathBuf {
    file.parent().unwrap_or(file).join(name.strip_prefix("file:").unwrap_or(name))
}

fn child<'a, 'text>(parent: Node<'a, 'text>, name: &str) -> Option<Node<'a, 'text>> {
    parent.children().find(|child| child.tag_name().name() == name)
}

/// The content of each file that `text` declares, as in `<!ENTITY name SYSTEM "file">`.
fn entity_files<'a>(text: &'a str, file: &Path) -> BTreeMap<&'a str, String> {
    let declarations = text.split("<!ENTITY").skip(1).filter_map(|rest| rest.split('>').next()?.split_once("SYSTEM"));
    let names = declarations.map(|(_, name)| name.trim().trim_matches(['"', '\'']));
    names.filter_map(|name| Some((name, text_of(&beside(file, name)).ok()?))).collect()
}
