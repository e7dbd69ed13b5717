//! Where a file or folder is.

use std::fmt::{self, Display};
use std::path::Path;
use std::str::FromStr;

/// An absolute place on a file system, spelled as Hadoop does: `file:/data/t`, `hdfs://host:8020/t` or
/// `s3a://bucket/t`. It is not a URL: `%3A` in it is three characters of a name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    text: String,
    path_start: usize,
}

super::stored_as_text!(Location);

impl Location {
    /// `relative` is one or more names between slashes; the empty text is this location itself.
    pub fn join(&self, relative: &str) -> Self {
        if relative.is_empty() {
            return self.clone();
        }
        Self {
            text: format!("{}/{relative}", self.text.strip_suffix('/').unwrap_or(&self.text)),
            path_start: self.path_start,
        }
    }

    pub fn parent(&self) -> Option<Self> {
        let slash = self.path().rfind('/').filter(|_| self.path() != "/")?;
        Some(Self { text: self.text[..self.path_start + slash.max(1)].into(), path_start: self.path_start })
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
        Self { path_start: file_system.len(), text: file_system + self.path() }
    }

    /// The host of a file system has many spellings, so it is not compared. A bucket has one.
    fn shares_file_system(&self, other: &Self) -> bool {
        self.bucket() == other.bucket() && (self.bucket().is_some() || self.scheme() == other.scheme())
    }

    /// Whether both are one place.
    pub fn is_same(&self, other: &Self) -> bool {
        self.path() == other.path() && self.shares_file_system(other)
    }

    /// The path from `folder` down to this place, if it lies below that.
    pub fn below(&self, folder: &Self) -> Option<&str> {
        let rest = self.path().strip_prefix(folder.path().trim_end_matches('/'))?;
        rest.strip_prefix('/').filter(|_| self.shares_file_system(folder))
    }

    /// Whether it is `folder` or below it, even by way of a link.
    pub fn lies_in(&self, folder: &Self) -> bool {
        let real = |location: &Self| {
            let path = std::fs::canonicalize(location.path()).ok().filter(|_| location.scheme() == "file");
            path.and_then(|path| Self::local(&path).ok()).unwrap_or_else(|| location.clone())
        };
        let is_in = |inner: &Self, outer: &Self| inner.is_same(outer) || inner.below(outer).is_some();
        is_in(self, folder) || is_in(&real(self), &real(folder))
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
        Self { text: format!("{file_system}/{}", names.join("/")), path_start: file_system.len() }
    }
}

impl Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)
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
            ("file", _) => Err(format!("`{text}` names the host `{authority}`; a local folder is file:///PATH")),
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
    fn a_bucket_tells_places_apart_and_its_scheme_does_not() {
        let [table, same, other] = ["s3a://a/t", "S3://a/t/", "s3a://b/t"].map(|it| it.parse::<Location>().unwrap());
        assert!(table.is_same(&same) && same.canonical() == table && same.join("k=1").below(&table) == Some("k=1"));
        assert!(!table.is_same(&other) && !other.join("k=1").lies_in(&table));
    }

    #[test]
    fn a_name_joins_the_root_of_a_file_system_with_no_host() {
        assert_eq!("hdfs:///".parse::<Location>().unwrap().join("t"), "hdfs:///t".parse().unwrap());
    }
}
