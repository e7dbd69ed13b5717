//! The files that configure a machine's Hadoop and Hive clients: where they are, and what they say.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::configuration::Configuration;
use crate::error::{Error, Result};
use crate::model::{HdfsNames, Location};
use crate::quoting::excerpt;

const HADOOP_FILES: [&str; 2] = ["core-site.xml", "hdfs-site.xml"];
const HIVE_FILES: [&str; 3] = ["hive-site.xml", "hivemetastore-site.xml", "metastore-site.xml"];
const UMASK: &str = "fs.permissions.umask-mode";

/// The properties of `core-site.xml`, `hdfs-site.xml` and `hive-site.xml`. It has no `Debug`, since some are secret.
#[derive(Clone, Default)]
pub struct SiteFiles {
    properties: BTreeMap<String, String>,
    /// Hive's files are often closed to other users, and that must not keep those from HDFS.
    hive_problem: Option<Error>,
}

impl SiteFiles {
    /// Those of this machine, by which locations are compared from here on. A file that is absent sets nothing.
    pub fn read() -> Result<Self> {
        let folder = |variable, home, below| {
            let path = |name| std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
            path(variable).or_else(|| Some(path(home)?.join(below)))
        };
        let hadoop = folder("HADOOP_CONF_DIR", "HADOOP_HOME", "etc/hadoop");
        let site = Self::in_folders(hadoop.as_deref(), folder("HIVE_CONF_DIR", "HIVE_HOME", "conf").as_deref())?;
        site.hdfs_names().adopt();
        Ok(site)
    }

    pub fn in_folders(hadoop: Option<&Path>, hive: Option<&Path>) -> Result<Self> {
        let (mut configuration, mut hive_problem) = (Configuration::default(), None);
        for file in HADOOP_FILES.iter().filter_map(|name| Some(hadoop?.join(name))) {
            configuration.add(&file)?;
        }
        // Hive takes the first that is on its class path, which has both folders.
        for name in HIVE_FILES {
            for folder in [hive, hadoop].into_iter().flatten() {
                match configuration.add(&folder.join(name)) {
                    Ok(false) => continue,
                    Ok(true) => {}
                    Err(problem) => hive_problem = Some(problem),
                }
                break;
            }
        }
        Ok(Self { properties: configuration.all_expanded(), hive_problem })
    }

    /// Fails if one of Hive's files could not be read.
    pub fn with_hives(self) -> Result<Self> {
        self.hive_problem.clone().map_or(Ok(self), Err)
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

    /// How many replicas a new file is to have, if the client says so.
    pub fn replication(&self) -> Result<Option<u32>> {
        self.parsed(&["dfs.replication"], "3", |text| text.parse().ok().filter(|count| (1..=32767).contains(count)))
    }

    /// The block size of a new file, if the client says so. Hadoop's suffixes are powers of 1024.
    pub fn block_size(&self) -> Result<Option<u64>> {
        self.parsed(&["dfs.blocksize", "dfs.block.size"], "128m", |text| {
            let suffix = "kmgtpe".find(text.chars().last()?.to_ascii_lowercase());
            let number: u64 = text[..text.len() - usize::from(suffix.is_some())].parse().ok()?;
            number.checked_mul(1 << suffix.map_or(0, |place| 10 * (place + 1))).filter(|size| *size > 0)
        })
    }

    fn parsed<T>(&self, keys: &[&str], example: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
        let wrong = |text| {
            Error::usage(format!("{} is `{}`", keys[0], excerpt(text)))
                .next(format!("write it as a number, such as {example}"))
        };
        self.get(keys).map(|text| parse(text).ok_or_else(|| wrong(text))).transpose()
    }

    pub fn hdfs_names(&self) -> HdfsNames {
        let home = self.default_file_system().and_then(|home| home.parse::<Location>().ok());
        let default = home.and_then(|home| Some(home.hdfs_authority()?.to_owned()));
        let mut names = HdfsNames { default, ..HdfsNames::default() };
        for (key, address) in self.all() {
            let Some(rest) = key.strip_prefix("dfs.namenode.rpc-address.") else { continue };
            // With high availability, the NameNode's id follows the name service, which may itself hold dots.
            let is_service = |name: &&str| self.get(&[&format!("dfs.ha.namenodes.{name}")]).is_some();
            let service = rest.match_indices('.').map(|(at, _)| &rest[..at]).find(is_service).unwrap_or(rest);
            names.services.entry(service.to_lowercase()).or_default().push(address.into());
        }
        names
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
        let core = "\u{feff}<?xml version='1.0'?><!DOCTYPE configuration 
              [<!ENTITY more SYSTEM 'entity.xml'><!-- <!ENTITY e 'no'> --><!ENTITY e '&#101;'>]>
            <configuration xmlns:xi='http://www.w3.org/2001/XInclude'>&more;
              <property><name> fixed </name><value>\r\n  a<!-- or -->&amp;<![CDATA[<b]]> </value><final>true</final></property>
              <property name='fs.defaultFS' value='hdfs://${name.${which}}/'/>
              <xi:include href='part.xml'/>
              <xi:include href='absent.xml'><xi:fallback><property name='which' value='1'/></xi:fallback></xi:include>
              <property name='odd' value='${env.NO_SUCH_VARIABLE:-d}${env.PATH}${unknown}${which}'/>
              <property name='circle' value='${circle}${circle}'/>
            </configuration>";
        let site = read(&[
            ("core-site.xml", core),
            ("entity.xml", "<property name='entity' value='&e;'/>"),
            ("part.xml", "<configuration><property name='name.1' value='early'/></configuration>"),
            ("hive-site.xml", "<configuration><property name='fixed' value='x'/></configuration>"),
            ("hdfs-site.xml", "\n<configuration><property name='name.1' value='late'/></configuration>"),
        ])
        .unwrap();
        let values = ["fixed", "entity", "odd"].map(|key| site.get(&[key]).unwrap());
        let path = std::env::var("PATH").unwrap();
        assert_eq!(values, ["a&<b", "e", &format!("d{path}${{unknown}}${{which}}")]);
        assert!(site.get(&["circle"]).unwrap().len() < 1000);
        let qualified = ["hdfs:///t", "hdfs://nn/t", "/t"].map(|it| site.qualified(it.parse().unwrap()).to_string());
        assert_eq!(qualified, ["hdfs://late/t", "hdfs://nn/t", "file:/t"]);
    }

    #[test]
    fn the_umask_is_octal_or_symbolic() {
        let mode = |umask| with(&[(UMASK, umask)]).folder_mode().ok();
        assert_eq!(["", "077", "u=rwx,g=rx,o=", "u=é"].map(mode), [Some(0o755), Some(0o700), Some(0o750), None]);
    }

    fn with(properties: &[(&str, &str)]) -> SiteFiles {
        let lines = properties.iter().map(|(name, value)| format!("<property name='{name}' value='{value}'/>"));
        read(&[("hdfs-site.xml", &format!("<configuration>{}</configuration>", String::from_iter(lines)))]).unwrap()
    }

    #[test]
    fn a_block_size_may_have_a_suffix_and_a_wrong_one_is_refused() {
        let size = |text| with(&[("dfs.block.size", text)]).block_size().ok();
        assert_eq!(["", "1024", "2K", "1g"].map(size), [None, Some(1024), Some(2048), Some(1 << 30)].map(Some));
        assert_eq!(["0", "m", "1mb", "99e", "1é"].map(size), [None; 5]);
        assert!(with(&[("dfs.replication", "0")]).replication().is_err());
    }

    #[test]
    fn name_services_list_their_name_nodes() {
        let names = with(&[
            ("fs.defaultFS", "hdfs://a.b"),
            ("dfs.ha.namenodes.a.b", "x,y"),
            ("dfs.namenode.rpc-address.a.b.x", "nn1:1"),
            ("dfs.namenode.rpc-address.a.b.y", "nn2:2"),
            ("dfs.namenode.rpc-address.Lone", "nn3:3"),
        ])
        .hdfs_names();
        assert_eq!(names.default.as_deref(), Some("a.b"));
        assert_eq!(format!("{:?}", names.services), r#"{"a.b": ["nn1:1", "nn2:2"], "lone": ["nn3:3"]}"#);
    }

    #[test]
    fn a_broken_file_is_named_and_hives_only_to_those_who_need_it() {
        for (text, cause) in [
            ("<configuration>", "never closed"),
            ("<configuration>\n<value>a&b</value></configuration>", "malformed at line 2"),
            ("<!DOCTYPE a [<!ENTITY b '&b;&b;&b;&b;&b;&b;&b;&b;'>]><a>&b;</a>", "entities are too large"),
            ("<configuration><include href='absent.xml'/></configuration>", "absent.xml, which is missing"),
            ("<configuration><include href='hive-site.xml'/></configuration>", "includes itself"),
        ] {
            let error = read(&[("hive-site.xml", text)]).unwrap().with_hives().err().unwrap();
            assert!(error.message().contains("hive-site.xml") && error.message().contains(cause), "{error}");
        }
        assert!(read(&[("core-site.xml", "<configuration>")]).is_err());
    }
}
