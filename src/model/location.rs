//! Where a file or directory is.

mod clusters;

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use self::clusters::HdfsNames;

/// An absolute place on a file system, spelled as Hadoop does: `file:/data/t`, `hdfs://host:8020/t` or
/// `s3a://bucket/t`. It is not a URL: `%3A` in it is three characters of a name.
#[derive(Clone, Debug, derive_more::Display)]
#[display("{text}")]
pub struct Location {
    text: String,
    path_start: usize,
    /// No part of its identity.
    is_remembered: bool,
}

impl Location {
    /// Marks it, and all that is made from it, as taken from a table's log. Others can write that log, so no login
    /// goes to a host that only such a location names.
    pub fn remembered(self) -> Self {
        Self { is_remembered: true, ..self }
    }

    pub fn is_remembered(&self) -> bool {
        self.is_remembered
    }

    /// For JSON that the operator gave. Any other that holds a location counts as a table's log.
    pub fn deserialize_given<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }

    /// `relative` is one or more names between slashes; the empty text is this location itself.
    pub fn join(&self, relative: &str) -> Self {
        if relative.is_empty() {
            return self.clone();
        }
        Self { text: format!("{}/{relative}", self.text.strip_suffix('/').unwrap_or(&self.text)), ..*self }
    }

    pub fn parent(&self) -> Option<Self> {
        let slash = self.path().rfind('/').filter(|_| self.path() != "/")?;
        Some(Self { text: self.text[..self.path_start + slash.max(1)].into(), ..*self })
    }

    /// `file:` or `hdfs://host:8020`.
    pub fn file_system(&self) -> &str {
        &self.text[..self.path_start]
    }

    pub fn scheme(&self) -> &str {
        self.text.split(':').next().unwrap_or_default()
    }

    pub fn path(&self) -> &str {
        &self.text[self.path_start..]
    }

    pub fn name(&self) -> &str {
        self.text.rsplit('/').next().unwrap_or_default()
    }

    /// None for a place that is not on S3.
    pub fn bucket(&self) -> Option<&str> {
        ["s3a://", "s3://", "s3n://"].iter().find_map(|scheme| self.file_system().strip_prefix(scheme))
    }

    /// With one scheme for S3, which has three.
    pub fn canonical(&self) -> Self {
        let on_s3 = |bucket: &str| format!("s3a://{bucket}");
        let file_system = self.bucket().map_or_else(|| self.file_system().into(), on_s3);
        Self { path_start: file_system.len(), text: file_system + self.path(), ..*self }
    }

    /// The host and port or the name service, which may be empty. None for a place that is not on HDFS.
    pub fn hdfs_authority(&self) -> Option<&str> {
        self.file_system().strip_prefix("hdfs://")
    }

    /// Whether both are on one disk, bucket or cluster, however that is spelled.
    pub fn shares_file_system(&self, other: &Self) -> bool {
        self.file_system() == other.file_system()
            || self.bucket().is_some_and(|bucket| other.bucket() == Some(bucket))
            || self
                .hdfs_authority()
                .zip(other.hdfs_authority())
                .is_some_and(|(one, other)| clusters::is_same(one, other))
    }

    /// Whether both are one place.
    pub fn is_same(&self, other: &Self) -> bool {
        self.path() == other.path() && self.shares_file_system(other)
    }

    /// The path from `directory` down to this place, if it lies below that.
    pub fn below(&self, directory: &Self) -> Option<&str> {
        let rest = self.path().strip_prefix(directory.path().trim_end_matches('/'))?;
        rest.strip_prefix('/').filter(|_| self.shares_file_system(directory))
    }

    /// Whether it is `directory` or below it, even by way of a link.
    pub fn lies_in(&self, directory: &Self) -> bool {
        let real = |location: &Self| {
            let path = std::fs::canonicalize(location.path()).ok().filter(|_| location.scheme() == "file");
            path.and_then(|path| Self::local(&path).ok()).unwrap_or_else(|| location.clone())
        };
        let is_in = |inner: &Self, outer: &Self| inner.is_same(outer) || inner.below(outer).is_some();
        is_in(self, directory) || is_in(&real(self), &real(directory))
    }

    pub fn local(path: &Path) -> Result<Self, String> {
        let absolute = std::path::absolute(path).map_err(|error| format!("`{}`: {error}", path.display()))?;
        let text = absolute.to_str().ok_or_else(|| format!("`{}` is not UTF-8", path.display()))?;
        Ok(Self::normalized("file:", text))
    }

    fn normalized(file_system: &str, path: &str) -> Self {
        let mut names = Vec::new();
        for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
            if name == ".." {
                names.pop();
            } else {
                names.push(name);
            }
        }
        Self { text: format!("{file_system}/{}", names.join("/")), path_start: file_system.len(), is_remembered: false }
    }
}

impl PartialEq for Location {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Location {}

impl Ord for Location {
    fn cmp(&self, other: &Self) -> Ordering {
        self.text.cmp(&other.text)
    }
}

impl PartialOrd for Location {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Location {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.text.hash(state);
    }
}

impl Serialize for Location {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Location {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::deserialize_given(deserializer).map(Self::remembered)
    }
}

impl FromStr for Location {
    type Err = String;

    /// Text with no scheme is a local path.
    fn from_str(text: &str) -> Result<Self, String> {
        let is_scheme = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let Some((scheme, rest)) = text.split_once(":/").filter(|(scheme, _)| is_scheme(scheme)) else {
            return Self::local(Path::new(text.strip_prefix("file:").unwrap_or(text)));
        };
        let (authority, path) = match rest.strip_prefix('/') {
            Some(rest) => rest.split_once('/').unwrap_or((rest, "")),
            None => ("", rest),
        };
        // A secret key may hold a slash, and so seem to end the authority.
        let has_odd_port =
            authority.rsplit_once(':').is_some_and(|(_, port)| !port.ends_with(']') && port.parse::<u16>().is_err());
        if authority.contains('@') || (has_odd_port && path.contains('@')) {
            return Err("a location may not hold a user name or password".into());
        }
        match (scheme.to_lowercase().as_str(), authority) {
            ("file", "" | "localhost") => Ok(Self::normalized("file:", path)),
            ("file", _) => Err(format!("`{text}` names the host `{authority}`; a local directory is file:///PATH")),
            (scheme, _) => Ok(Self::normalized(&format!("{scheme}://{authority}"), path)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_place_are_equal() {
        for text in ["/data/t", "file:/data/t/", "file:///data//x/../t", "FILE://localhost/data/./t"] {
            assert_eq!(text.parse::<Location>().unwrap().to_string(), "file:/data/t");
        }
        let file = "hdfs://nn:8020".parse::<Location>().unwrap().join("a%3Ab");
        assert_eq!((file.file_system(), file.path(), file.name()), ("hdfs://nn:8020", "/a%3Ab", "a%3Ab"));
        assert_eq!(file.parent().unwrap().to_string(), "hdfs://nn:8020/");
        assert_eq!(file.parent().unwrap().parent(), None);
    }

    #[test]
    fn a_bucket_or_a_cluster_tells_places_apart_and_its_spelling_does_not() {
        let on_hdfs = ["hdfs://127.0.0.1/t", "hdfs://localhost:8020/t", "hdfs://127.0.0.2/t"];
        for texts in [["s3a://a/t", "S3://a/t/", "s3a://b/t"], on_hdfs] {
            let [table, same, other] = texts.map(|it| it.parse::<Location>().unwrap());
            assert!(table.is_same(&same) && same.join("k=1").below(&table) == Some("k=1"));
            assert!(!table.is_same(&other) && !other.join("k=1").lies_in(&table));
            assert_eq!(same.canonical() == table, texts != on_hdfs);
        }
    }

    #[test]
    fn what_is_read_from_a_log_stays_marked() {
        let logged: Location = serde_json::from_str(r#""hdfs://nn/a/b""#).unwrap();
        let given: Location = "hdfs://nn/a/b".parse().unwrap();
        assert!(logged == given && !given.is_remembered());
        assert!(logged.parent().unwrap().join("c").canonical().is_remembered());
    }

    #[test]
    fn a_name_joins_the_root_of_a_file_system_with_no_host() {
        assert_eq!("hdfs:///".parse::<Location>().unwrap().join("t"), "hdfs:///t".parse().unwrap());
    }
}
