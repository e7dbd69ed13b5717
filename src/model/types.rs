//! Hive's column types, and their spelling in DDL and in the metastore.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

/// Bounds the recursion of everything that walks a type, so that it fits the stack of any thread.
pub const MAX_TYPE_DEPTH: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HiveType {
    Boolean,
    TinyInt,
    SmallInt,
    Int,
    BigInt,
    Float,
    Double,
    Decimal { precision: u8, scale: u8 },
    String,
    Varchar(u16),
    Char(u8),
    Binary,
    Date,
    Timestamp,
    Array(Box<HiveType>),
    Map(Box<HiveType>, Box<HiveType>),
    Struct(Vec<Column>),
}

super::stored_as_text!(HiveType);

/// A column, or a field of a struct. Its name is in lower case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    #[serde(rename = "type")]
    pub hive_type: HiveType,
}

impl Column {
    pub fn new(name: impl Into<String>, hive_type: HiveType) -> Self {
        Self { name: name.into(), hive_type }
    }
}

pub(super) const PLAIN_TYPES: [(&str, HiveType); 12] = [
    ("boolean", HiveType::Boolean),
    ("tinyint", HiveType::TinyInt),
    ("smallint", HiveType::SmallInt),
    ("int", HiveType::Int),
    ("integer", HiveType::Int),
    ("bigint", HiveType::BigInt),
    ("float", HiveType::Float),
    ("double", HiveType::Double),
    ("string", HiveType::String),
    ("binary", HiveType::Binary),
    ("date", HiveType::Date),
    ("timestamp", HiveType::Timestamp),
];

impl HiveType {
    pub fn is_primitive(&self) -> bool {
        !matches!(self, Self::Array(_) | Self::Map(..) | Self::Struct(_))
    }

    pub fn is_text(&self) -> bool {
        matches!(self, Self::String | Self::Varchar(_) | Self::Char(_))
    }

    pub fn is_number(&self) -> bool {
        self.integer_bits().is_some() || matches!(self, Self::Float | Self::Double | Self::Decimal { .. })
    }

    /// The bits of an integer type.
    pub fn integer_bits(&self) -> Option<u32> {
        match self {
            Self::TinyInt => Some(8),
            Self::SmallInt => Some(16),
            Self::Int => Some(32),
            Self::BigInt => Some(64),
            _ => None,
        }
    }

    /// Whether this type, or one inside it, passes `test`.
    pub fn contains(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Array(element) => element.contains(test),
                Self::Map(key, value) => key.contains(test) || value.contains(test),
                Self::Struct(fields) => fields.iter().any(|field| field.hive_type.contains(test)),
                _ => false,
            }
    }

    /// The type as HiveQL needs it: field names are quoted, since they may be reserved words.
    pub fn quoted(&self) -> impl Display {
        fmt::from_fn(|out| self.write(out, "`"))
    }

    fn write(&self, out: &mut fmt::Formatter<'_>, quote: &str) -> fmt::Result {
        match self {
            Self::Decimal { precision, scale } => write!(out, "decimal({precision},{scale})"),
            Self::Varchar(length) => write!(out, "varchar({length})"),
            Self::Char(length) => write!(out, "char({length})"),
            Self::Array(element) => write!(out, "array<{}>", fmt::from_fn(|out| element.write(out, quote))),
            Self::Map(key, value) => write!(out, "map<{key},{}>", fmt::from_fn(|out| value.write(out, quote))),
            Self::Struct(fields) => {
                for (index, field) in fields.iter().enumerate() {
                    write!(out, "{}{quote}{}{quote}:", if index == 0 { "struct<" } else { "," }, field.name)?;
                    field.hive_type.write(out, quote)?;
                }
                out.write_str(">")
            }
            plain => out.write_str(PLAIN_TYPES.iter().find(|(_, known)| known == plain).map_or("", |(name, _)| name)),
        }
    }
}

/// The metastore's spelling.
impl Display for HiveType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(out, "")
    }
}
