//! Reads types and lists of columns, as DDL and the metastore spell them.

use std::collections::HashSet;
use std::fmt::Display;
use std::str::FromStr;

use super::types::PLAIN_TYPES;
use super::{Column, HiveType, MAX_TYPE_DEPTH, is_valid_name};

impl Column {
    /// Reads a column list as `CREATE TABLE` has it: `id bigint, tags array<string>`.
    pub fn parse_list(text: &str) -> Result<Vec<Self>, String> {
        let mut parser = TypeParser { rest: text };
        let columns = parser.fields(false, 0)?;
        parser.end()?;
        Ok(columns)
    }
}

impl FromStr for HiveType {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut parser = TypeParser { rest: text };
        let hive_type = parser.hive_type(0)?;
        parser.end()?;
        Ok(hive_type)
    }
}

/// Names are kept in lower case, and that of `İ` ends in a mark which could not be read back.
fn is_word_character(character: char) -> bool {
    matches!(character, '_' | '$') || character.to_lowercase().all(char::is_alphanumeric)
}

struct TypeParser<'a> {
    rest: &'a str,
}

impl<'a> TypeParser<'a> {
    fn unexpected(&self, wanted: &str) -> String {
        match self.rest.trim_start() {
            "" => format!("expected {wanted} at the end"),
            rest => format!("expected {wanted} at `{}`", rest.chars().take(30).collect::<String>()),
        }
    }

    fn take(&mut self, symbol: char) -> bool {
        self.rest.trim_start().strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, symbol: char) -> Result<(), String> {
        if self.take(symbol) { Ok(()) } else { Err(self.unexpected(&format!("`{symbol}`"))) }
    }

    fn end(&self) -> Result<(), String> {
        if self.rest.trim().is_empty() { Ok(()) } else { Err(self.unexpected("a comma or the end")) }
    }

    fn word(&mut self, wanted: &str) -> Result<&'a str, String> {
        let text = self.rest.trim_start();
        let length = text.find(|character| !is_word_character(character)).unwrap_or(text.len());
        if length == 0 {
            return Err(self.unexpected(wanted));
        }
        self.rest = &text[length..];
        Ok(&text[..length])
    }

    fn number<T: FromStr + PartialOrd + Display>(&mut self, low: T, high: T) -> Result<T, String> {
        let word = self.word("a number")?;
        let number = word.parse().ok().filter(|number| low <= *number && *number <= high);
        number.ok_or_else(|| format!("`{word}` is not between {low} and {high}"))
    }

    fn length<T: FromStr + PartialOrd + Display + From<u8>>(&mut self, high: T) -> Result<T, String> {
        self.expect('(')?;
        let length = self.number(1.into(), high)?;
        self.expect(')')?;
        Ok(length)
    }

    fn fields(&mut self, in_struct: bool, depth: usize) -> Result<Vec<Column>, String> {
        let mut fields = Vec::new();
        let mut names = HashSet::new();
        loop {
            let quoted = self.take('`');
            let name = self.word("a name")?.to_lowercase();
            if quoted {
                self.expect('`')?;
            }
            if !in_struct && !is_valid_name(&name) {
                return Err(format!("`{name}` is not a name that Hive takes: use letters, digits and `_`"));
            }
            if !names.insert(name.clone()) {
                return Err(format!("`{name}` is there twice (Hive ignores case)"));
            }
            if in_struct {
                self.expect(':')?;
            }
            fields.push(Column::new(name, self.hive_type(depth)?));
            if !self.take(',') {
                return Ok(fields);
            }
        }
    }

    fn decimal(&mut self) -> Result<HiveType, String> {
        if !self.take('(') {
            return Ok(HiveType::Decimal { precision: 10, scale: 0 });
        }
        let precision = self.number(1, 38)?;
        let scale = if self.take(',') { self.number(0, precision)? } else { 0 };
        self.expect(')')?;
        Ok(HiveType::Decimal { precision, scale })
    }

    fn hive_type(&mut self, depth: usize) -> Result<HiveType, String> {
        if depth > MAX_TYPE_DEPTH {
            return Err(format!("types are nested more than {MAX_TYPE_DEPTH} deep"));
        }
        let name = self.word("a type")?.to_lowercase();
        match name.as_str() {
            "decimal" | "numeric" => self.decimal(),
            "varchar" => self.length(u16::MAX).map(HiveType::Varchar),
            "char" => self.length(u8::MAX).map(HiveType::Char),
            "array" | "map" | "struct" => {
                self.expect('<')?;
                let nested = self.nested(&name, depth + 1)?;
                self.expect('>')?;
                Ok(nested)
            }
            _ => PLAIN_TYPES
                .into_iter()
                .find_map(|(known, plain)| (known == name).then_some(plain))
                .ok_or_else(|| format!("`{name}` is not a type that beekeep can write")),
        }
    }

    fn nested(&mut self, name: &str, depth: usize) -> Result<HiveType, String> {
        if name == "struct" {
            return self.fields(true, depth).map(HiveType::Struct);
        }
        let first = Box::new(self.hive_type(depth)?);
        if name == "array" {
            return Ok(HiveType::Array(first));
        }
        if !first.is_primitive() {
            return Err(format!("a map's key cannot be {first}"));
        }
        self.expect(',')?;
        Ok(HiveType::Map(first, Box::new(self.hive_type(depth)?)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{any_hive_type, seeded};

    #[test]
    fn reads_a_column_list_as_people_write_it() {
        let columns = Column::parse_list("Id BIGINT, `date` decimal(9, 2),\n item STRUCT<skuId: int, `end`:char(3)>");
        let spelled: Vec<_> = columns.unwrap().iter().map(|c| format!("{} {}", c.name, c.hive_type.quoted())).collect();
        assert_eq!(spelled, ["id bigint", "date decimal(9,2)", "item struct<`skuid`:int,`end`:char(3)>"]);
    }

    #[test]
    fn names_what_is_wrong_with_a_column_list() {
        for (text, problem) in [
            ("a int, A int", "twice"),
            ("a uniontype<int,string>", "`uniontype` is not a type"),
            ("a decimal(50,2)", "between 1 and 38"),
            ("", "expected a name at the end"),
            ("a", "expected a type at the end"),
            ("a varchar", "expected `(`"),
            ("a decimal(2,3)", "between 0 and 2"),
            ("a struct<İl:int>", "expected a name at `İl"),
            ("a struct<>", "expected a name"),
            ("größe int", "not a name that Hive takes"),
            ("a int b int", "at `b int`"),
            ("a map<array<int>,int>", "key cannot be"),
            (&format!("a {}", "array<".repeat(5000)), "nested more than"),
        ] {
            assert!(Column::parse_list(text).unwrap_err().contains(problem), "{problem}");
        }
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn a_type_cut_short_is_refused(hive_type in any_hive_type(), at: proptest::sample::Index) {
            let text = format!("array<{hive_type}>");
            prop_assert!(text[..at.index(text.len())].parse::<HiveType>().is_err());
        }

        #[test]
        fn both_spellings_read_back(hive_type in any_hive_type()) {
            prop_assert_eq!(&hive_type.to_string().parse::<HiveType>().unwrap(), &hive_type);
            prop_assert_eq!(&hive_type.quoted().to_string().parse::<HiveType>().unwrap(), &hive_type);
        }
    }
}
