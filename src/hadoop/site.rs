//! The XML files that configure a machine's Hadoop and Hive clients.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

/// The properties of `core-site.xml`, `hdfs-site.xml` and `hive-site.xml`. It has no `Debug`, since some are secret.
#[derive(Clone, Default)]
pub struct SiteFiles {
    properties: BTreeMap<String, String>,
}

impl SiteFiles {
    /// Those of this machine. A file that is absent sets nothing.
    pub fn read() -> Result<Self> {
        let folder = |variable, home, below| {
            let in_home = || Some(PathBuf::from(std::env::var_os(home)?).join(below));
            std::env::var_os(variable).map(PathBuf::from).or_else(in_home)
        };
        let hadoop = folder("HADOOP_CONF_DIR", "HADOOP_HOME", "etc/hadoop");
        let hive = folder("HIVE_CONF_DIR", "HIVE_HOME", "conf");
        let mut files = Self::default();
        for (folder, name) in [(&hadoop, "core-site.xml"), (&hadoop, "hdfs-site.xml"), (&hive, "hive-site.xml")] {
            folder.iter().try_for_each(|folder| files.add(&folder.join(name)))?;
        }
        Ok(files)
    }

    fn add(&mut self, file: &Path) -> Result<()> {
        let unreadable =
            |cause: &dyn std::fmt::Display| Error::usage(format!("cannot read {}: {cause}", file.display()));
        let text = match std::fs::read_to_string(file) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(()),
            text => text.map_err(|error| unreadable(&error))?,
        };
        let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
        let site = roxmltree::Document::parse_with_options(&text, options).map_err(|error| unreadable(&error))?;
        self.properties.extend(site.root_element().children().filter_map(|property| {
            let part = |name| Some(property.children().find(|part| part.has_tag_name(name))?.text()?.trim().to_owned());
            part("name").zip(part("value"))
        }));
        Ok(())
    }

    /// The value of the first of `keys` that has one.
    pub fn get(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| self.properties.get(*key).filter(|value| !value.is_empty())).map(String::as_str)
    }

    pub fn default_file_system(&self) -> Option<&str> {
        self.get(&["fs.defaultFS", "fs.default.name"])
    }
}
