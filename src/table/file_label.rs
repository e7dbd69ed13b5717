//! Outside a table, a data file's name says where it belongs.

use crate::commit_log::DataFile;
use crate::error::{Error, Result};
use crate::model::FileFormat;

/// What a name of the form `SOURCE__KEY=VALUE__start=...__mapper=...__count=ROWS.EXTENSION` says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileLabel {
    pub source: String,
    /// `KEY=VALUE` for each partition key, escaped as in a folder's name.
    pub folders: Vec<String>,
    pub rows: u64,
    pub format: FileFormat,
}

impl FileLabel {
    /// The error says what is wrong with the name.
    pub fn read(name: &str) -> Result<Self, String> {
        let with_extension = |format: FileFormat| Some((name.strip_suffix(format.extension())?, format));
        let (stem, format) = FileFormat::ALL
            .into_iter()
            .find_map(with_extension)
            .ok_or("its name ends in none of .parquet, .json.gz, .avro, .orc and .txt.gz")?;
        let (stem, rows) = stem.rsplit_once("__count=").ok_or("its name has no __count=ROWS before the extension")?;
        // Spark names the codec before the extension.
        let rows = [".snappy", ".gz", ".zstd"].iter().find_map(|codec| rows.strip_suffix(codec)).unwrap_or(rows);
        let rows = rows.parse().map_err(|_| format!("its count `{rows}` is not a number"))?;
        let (mut rest, _) = stem.rsplit_once("__start=").ok_or("its name has no __start=TIME")?;
        let mut folders = Vec::new();
        // A value may hold `__`, but no `=`.
        while let Some(equals) = rest.rfind('=') {
            let start = rest[..equals].rfind("__").ok_or("its name does not begin with a table's name and `__`")?;
            folders.insert(0, rest[start + 2..].to_owned());
            rest = &rest[..start];
        }
        if rest.is_empty() {
            return Err("its name does not begin with a table's name".into());
        }
        Ok(Self { source: rest.into(), folders, rows, format })
    }
}

/// A name that was cut to fit would send its file to another partition.
pub(super) fn check_label(file: &DataFile) -> Result<()> {
    match FileLabel::read(&file.name) {
        Ok(label) if label.folders.join("/") == file.partition.to_string() => Ok(()),
        _ => Err(Error::usage(format!("a file's name cannot say that it belongs to {}", file.partition))
            .next("load without --stage-only, or with shorter partition values and no `__` in the keys' names")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn says_what_is_wrong_with_a_name() {
        for (name, problem) in [
            ("t__d=1__start=0__count=5.json", "ends in none"),
            ("t__d=1__start=0.parquet", "no __count"),
            ("t__d=1__start=0__count=-5.parquet", "`-5` is not a number"),
            ("t__d=1__count=5.parquet", "no __start"),
            ("d=1__start=0__count=5.parquet", "does not begin"),
        ] {
            assert!(FileLabel::read(name).unwrap_err().contains(problem), "{name}");
        }
    }
}
