//! How the rows of CSV are written: what a file shows, and what the user says.

use serde::{Deserialize, Serialize};

use super::is_default;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CsvLayout {
    pub delimiter: u8,
    pub names: Vec<String>,
    /// Where every field has quotes, `""` is null and not the empty text.
    pub is_all_quoted: bool,
    /// For the columns that have no notation with a mark of its own.
    pub decimal_mark: Option<u8>,
    /// One for each of the first columns.
    #[serde(skip_serializing_if = "is_default")]
    pub notations: Vec<Notation>,
    /// What stands for null; several have commas between them.
    #[serde(skip_serializing_if = "is_default")]
    pub null: Option<String>,
    /// What stands for the empty text.
    #[serde(skip_serializing_if = "is_default")]
    pub empty: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub escape: Option<Escape>,
    #[serde(skip_serializing_if = "is_default")]
    pub quoting: Quoting,
    #[serde(skip_serializing_if = "is_default")]
    pub padding: Padding,
    /// Whether the fields `date` and `time` are the halves of one time in UTC, as in a W3C log.
    #[serde(skip_serializing_if = "is_default")]
    pub has_split_time: bool,
    /// Why the record is guessed not to be a row.
    #[serde(skip_serializing_if = "is_default")]
    pub doubt: Option<String>,
}

impl CsvLayout {
    /// What the user says beats what the file shows, also in a replay.
    pub fn overrule(&mut self, stated: &CsvOptions) {
        self.null = match (self.null.take(), &stated.null) {
            (Some(own), Some(more)) if own != *more => Some(format!("{own},{more}")),
            (own, more) => own.or(more.clone()),
        };
        if stated.decimal_mark.is_some() {
            self.decimal_mark = stated.decimal_mark;
            self.notations.iter_mut().for_each(|own| (own.mark, own.is_unsure) = (None, false));
        }
        if stated.escape == Some(Escape::Backslash) && self.escape != stated.escape && self.delimiter == b'\t' {
            self.quoting = Quoting::Never;
        }
        self.escape = stated.escape.or(self.escape);
    }

    pub fn notation(&self, column: usize) -> Notation {
        let own = self.notations.get(column).copied().unwrap_or_default();
        Notation { mark: own.mark.or(self.decimal_mark.filter(|_| !own.is_unsure)), ..own }
    }

    /// That of messages with the same fields, which show nothing of their own.
    pub fn of_messages(&self) -> Self {
        Self { delimiter: self.delimiter, names: self.names.clone(), null: self.null.clone(), ..Self::default() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CsvOptions {
    pub delimiter: Option<u8>,
    pub header: Option<Vec<String>>,
    /// Lines above the header.
    pub skip: Option<u64>,
    pub null: Option<String>,
    pub decimal_mark: Option<u8>,
    #[serde(skip_serializing_if = "is_default")]
    pub escape: Option<Escape>,
}

impl CsvOptions {
    /// Whether all below the header is to be taken for rows, with no guess at units or totals.
    pub fn states_the_rows(&self) -> bool {
        self.skip.is_some() || self.header.is_some()
    }
}

/// When the quotes around a cell are not part of its value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quoting {
    #[default]
    Always,
    /// If what is between them would make a writer add them. Much TSV has no quoting at all.
    WhereNeeded,
    Never,
}

/// The spaces that belong to a file's layout, and not to its values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Padding {
    #[default]
    None,
    OneAfterDelimiter,
    AtLineEnd,
    /// The columns are aligned.
    Around,
}

/// What a backslash means in a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Escape {
    /// It is text, even in `\N`.
    None,
    /// It is text, except in `\N`, as Hive writes.
    NullOnly,
    /// Between quotes it escapes a quote or itself, as Spark writes.
    Quote,
    /// It escapes everywhere, as in the dumps of PostgreSQL and MySQL.
    Backslash,
    /// It escapes itself or begins `\xHH`, as Zeek writes.
    Hex,
}

impl Escape {
    /// Those that `--csv-escape` takes.
    pub const NAMES: [(&str, Self); 3] = [("backslash", Self::Backslash), ("quote", Self::Quote), ("none", Self::None)];

    pub fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(_, escape)| *escape == self).map_or("none", |(name, _)| name)
    }
}

/// What a file shows of the numbers in one column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notation {
    /// With none, only numbers that need no mark or have a plain point are read.
    #[serde(skip_serializing_if = "is_default")]
    pub mark: Option<u8>,
    /// Whether cells with a mark have a second reading: `1,2` as a list, or `1.250` as thousands. With a `mark`, a column
    /// that is known to hold numbers settles that.
    #[serde(skip_serializing_if = "is_default")]
    pub is_unsure: bool,
    /// Whether `(3.50)` and `3.50-` are shown to be negative.
    #[serde(skip_serializing_if = "is_default")]
    pub is_accounting: bool,
    /// Whether the file says that the column is text, whatever it looks like.
    #[serde(skip_serializing_if = "is_default")]
    pub is_text: bool,
}
