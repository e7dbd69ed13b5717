//! The XML files that configure a machine's Hadoop and Hive clients.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use roxmltree::{Document, Node, ParsingOptions};

use crate::error::{Error, Result};
use crate::model::{Location, excerpt};

const HADOOP_FILES: [&str; 2] = ["core-site.xml", "hdfs-site.xml"];
const HIVE_FILES: [&str; 3] = ["hive-site.xml", "hivemetastore-site.xml", "metastore-site.xml"];
const UMASK: &str = "fs.permissions.umask-mode";
/// As in Hadoop.
const MAX_SUBSTITUTIONS: usize = 20;
const MAX_FILES: usize = 100;

/// The properties of `core-site.xml`, `hdfs-site.xml` and `hive-site.xml`. It has no `Debug`, since some are secret.
#[derive(Clone, Default)]
pub struct SiteFiles {
    properties: BTreeMap<String, String>,
    /// The keys that no later file may change.
    finals: BTreeSet<String>,
    files_read: usize,
    /// Hive's files are often closed to other users, and that must not keep those from HDFS.
    hive_problem: Option<Error>,
}

impl SiteFiles {
    /// Those of this machine. A file that is absent sets nothing.
    pub fn read() -> Result<Self> {
        let folder = |variable, home, below| {
            let path = |name| std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
            path(variable).or_else(|| Some(path(home)?.join(below)))
        };
        let hadoop = folder("HADOOP_CONF_DIR", "HADOOP_HOME", "etc/hadoop");
        Self::in_folders(hadoop.as_deref(), folder("HIVE_CONF_DIR", "HIVE_HOME", "conf").as_deref())
    }

    pub fn in_folders(hadoop: Option<&Path>, hive: Option<&Path>) -> Result<Self> {
        let mut files = Self::default();
        for file in HADOOP_FILES.iter().filter_map(|name| Some(hadoop?.join(name))) {
            files.add(&file)?;
        }
        // Hive takes the first that is on its class path, which has both folders.
        for name in HIVE_FILES {
            for folder in [hive, hadoop].into_iter().flatten() {
                match files.add(&folder.join(name)) {
                    Ok(false) => continue,
                    Ok(true) => {}
                    Err(problem) => files.hive_problem = Some(problem),
                }
                break;
            }
        }
        let properties = files.properties.iter().map(|(key, value)| (key.clone(), files.expanded(value))).collect();
        Ok(Self { properties, ..files })
    }

    /// Fails if one of Hive's files could not be read.
    pub fn with_hives(self) -> Result<Self> {
        self.hive_problem.clone().map_or(Ok(self), Err)
    }

    /// False if there is no such file.
    fn add(&mut self, file: &Path) -> Result<bool> {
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
        self.properties.extend(part("value").map(|value| (key, value)));
    }

    /// With each `${NAME}` replaced, from the inside out, up to the first that has no value.
    fn expanded(&self, value: &str) -> String {
        let mut value = value.to_owned();
        for _ in 0..MAX_SUBSTITUTIONS {
            let end = value.find("${").and_then(|first| Some(first + value[first..].find('}')?));
            let Some((start, end)) = end.and_then(|end| Some((value[..end].rfind("${")?, end))) else { break };
            let Some(replacement) = self.variable(&value[start + 2..end]) else { break };
            value.replace_range(start..=end, &replacement);
        }
        value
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
            None => self.properties.get(name).cloned(),
        }
    }

    /// The value of the first of `keys` that has one.
    pub fn get(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|key| self.properties.get(*key).filter(|value| !value.is_empty())).map(String::as_str)
    }

    /// Every key that has a value.
    pub fn all(&self) -> impl Iterator<Item = (&str, &str)> {
        self.properties.iter().filter(|(_, value)| !value.is_empty()).map(|(key, value)| (&**key, &**value))
    }

    pub fn has_kerberos(&self) -> bool {
        self.get(&["hadoop.security.authentication"]).is_some_and(|method| !method.eq_ignore_ascii_case("simple"))
    }

    /// What Hadoop's umask leaves to a new folder. It is octal, or says what is allowed, as in `u=rwx,g=rx,o=`.
    pub fn folder_mode(&self) -> Result<u32> {
        let umask = self.get(&[UMASK]).unwrap_or("022");
        let allowed = |clause: &str| {
            let (whom, what) = clause.trim().split_once('=')?;
            let bits = |text: &str, names: &str, of: &[u32]| {
                text.chars().try_fold(0, |bits, name| Some(bits | of[names.find(name)?]))
            };
            Some(bits(whom, "ugoa", &[0o700, 0o70, 0o7, 0o777])? & bits(what, "rwx", &[0o444, 0o222, 0o111])?)
        };
        let symbolic = || umask.split(',').try_fold(0, |mode, clause| Some(mode | allowed(clause)?));
        u32::from_str_radix(umask, 8).ok().map(|mask| !mask & 0o777).or_else(symbolic).ok_or_else(|| {
            Error::usage(format!("{UMASK} is `{}`", excerpt(umask))).next("write it as a number, such as 027")
        })
    }

    pub fn default_file_system(&self) -> Option<&str> {
        self.get(&["fs.defaultFS", "fs.default.name"])
    }

    /// With the default file system's name, where it is `hdfs:///PATH` and that is an HDFS.
    pub fn qualified(&self, location: Location) -> Location {
        let home = self.default_file_system().and_then(|home| home.parse::<Location>().ok());
        let home = home.filter(|home| home.scheme() == "hdfs" && location.file_system() == "hdfs://");
        home.and_then(|home| format!("{}{}", home.file_system(), location.path()).parse().ok()).unwrap_or(location)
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

#[cfg(test)]
mod tests {
    use super::*;

    fn read(files: &[(&str, &str)]) -> Result<SiteFiles> {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        SiteFiles::in_folders(Some(folder.path()), None)
    }

    #[test]
    fn files_are_read_as_hadoop_reads_them() {
        let core = "\u{feff}<?xml version='1.0'?><!DOCTYPE configuration [<!ENTITY more SYSTEM 'entity.xml'>]>
            <configuration xmlns:xi='http://www.w3.org/2001/XInclude'>&more;
              <property><name> fixed </name><value>\r\n  a<!-- or -->b </value><final>true</final></property>
              <property name='fs.defaultFS' value='hdfs://${name.${which}}/'/>
              <xi:include href='part.xml'/>
              <xi:include href='absent.xml'><xi:fallback><property name='which' value='1'/></xi:fallback></xi:include>
              <property name='odd' value='${env.NO_SUCH_VARIABLE:-d}${env.CARGO_PKG_NAME}${unknown}${which}'/>
              <property name='circle' value='${circle}${circle}'/>
            </configuration>";
        let site = read(&[
            ("core-site.xml", core),
            ("entity.xml", "<property name='entity' value='e'/>"),
            ("part.xml", "<configuration><property name='name.1' value='early'/></configuration>"),
            ("hive-site.xml", "<configuration><property name='fixed' value='x'/></configuration>"),
            ("hdfs-site.xml", "\n<configuration><property name='name.1' value='late'/></configuration>"),
        ])
        .unwrap();
        let values = ["fixed", "entity", "odd"].map(|key| site.get(&[key]).unwrap());
        assert_eq!(values, ["ab", "e", "dbeekeep${unknown}${which}"]);
        assert!(site.get(&["circle"]).unwrap().len() < 1000);
        let qualified = ["hdfs:///t", "hdfs://nn/t", "/t"].map(|it| site.qualified(it.parse().unwrap()).to_string());
        assert_eq!(qualified, ["hdfs://late/t", "hdfs://nn/t", "file:/t"]);
    }

    #[test]
    fn the_umask_is_octal_or_symbolic() {
        let mode = |umask| {
            let core = format!("<configuration><property name='{UMASK}' value='{umask}'/></configuration>");
            read(&[("core-site.xml", &core)]).unwrap().folder_mode().ok()
        };
        assert_eq!(["", "077", "u=rwx,g=rx,o=", "u=é"].map(mode), [Some(0o755), Some(0o700), Some(0o750), None]);
    }

    #[test]
    fn a_broken_file_is_named_and_hives_only_to_those_who_need_it() {
        for (text, cause) in [
            ("<configuration>", "never closed"),
            ("<configuration><include href='absent.xml'/></configuration>", "absent.xml, which is missing"),
            ("<configuration><include href='hive-site.xml'/></configuration>", "includes itself"),
        ] {
            let error = read(&[("hive-site.xml", text)]).unwrap().with_hives().err().unwrap();
            assert!(error.message().contains("hive-site.xml") && error.message().contains(cause), "{error}");
        }
        assert!(read(&[("core-site.xml", "<configuration>")]).is_err());
    }
}
