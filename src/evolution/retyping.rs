//! The changes of type after which old files must be written anew: integers to fractions, and numbers to text.

use std::collections::BTreeMap;

use crate::model::{Column, HiveType};
use crate::number::{Number, is_not_finite};

const MOST_DIGITS: usize = 38;
/// Fewer records than this, or than one in a hundred, are strays: they do not turn a column into text.
const FEWEST_FOR_TEXT: u64 = 20;

impl HiveType {
    /// Whether its values can be written anew as `wide`, provided that each is exact there.
    pub fn can_become(&self, wide: &Self) -> bool {
        match (self, wide) {
            (Self::Struct(own), Self::Struct(more)) => {
                let is_kept =
                    |(own, new): (&Column, &Column)| own.name == new.name && own.hive_type.can_become(&new.hive_type);
                own.len() <= more.len() && own.iter().zip(more).all(is_kept)
            }
            (Self::Array(own), Self::Array(wide)) => own.can_become(wide),
            (Self::Map(key, own), Self::Map(same, wide)) => key == same && own.can_become(wide),
            (Self::Boolean, Self::String) => true,
            (Self::Decimal { precision, scale }, Self::Decimal { precision: digits, scale: fraction }) => {
                scale <= fraction && precision - scale <= digits - fraction
            }
            (_, Self::String | Self::Double) if self.is_number() => true,
            (_, Self::Decimal { .. }) => self.integer_bits().is_some(),
            _ => wide.covers(self),
        }
    }

    /// The type that a column of this one needs for a value that does not fit it. `number` is the value's text, if it
    /// is a number.
    pub fn widened_for(&self, number: Option<&str>) -> Option<Self> {
        if !self.is_number() {
            return (*self == Self::Boolean).then_some(Self::String);
        }
        let Some((text, parsed)) = number.and_then(|text| Some((text, Number::parse(text)?))) else {
            return Some(if number.is_some_and(is_not_finite) { Self::Double } else { Self::String });
        };
        let digits = text.trim_start_matches('-');
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        Some(match self {
            // A larger integer type needs no rewrite.
            _ if self.integer_bits().is_some() && text.parse::<i64>().is_ok() => return None,
            _ if self.integer_bits().is_some() && parsed.is_written_as_integer() && whole.len() <= MOST_DIGITS => {
                Self::Decimal { precision: MOST_DIGITS as u8, scale: 0 }
            }
            Self::Decimal { .. } if !text.contains(['e', 'E']) => self.joined(&decimal(whole.len(), fraction.len())),
            _ if *self != Self::Double && text.parse().is_ok_and(|nearest| parsed.is_exact_as(nearest)) => Self::Double,
            _ => Self::String,
        })
    }

    fn joined(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Decimal { precision, scale }, Self::Decimal { precision: digits, scale: fraction }) => {
                decimal((precision - scale).max(digits - fraction).into(), (*scale.max(fraction)).into())
            }
            _ if self == other => self.clone(),
            _ => Self::String,
        }
    }
}

fn decimal(whole: usize, scale: usize) -> HiveType {
    match whole + scale {
        precision @ ..=MOST_DIGITS => HiveType::Decimal { precision: precision as u8, scale: scale as u8 },
        _ => HiveType::String,
    }
}

/// The values that did not fit their columns, by the column's path as in `items[].price`.
#[derive(Clone, Debug, Default)]
pub struct Misfits(BTreeMap<String, Misfit>);

#[derive(Clone, Debug, Default)]
struct Misfit {
    /// What would hold those that some type of number holds.
    number_type: Option<HiveType>,
    numbers: u64,
    texts: u64,
}

/// A new type for the column or field at a path.
#[derive(Clone, Debug, PartialEq)]
pub struct Retype {
    pub path: String,
    pub to: HiveType,
    /// Whether enough records ask for it to make it text, should an old value not be exact as `to`.
    pub may_be_text: bool,
}

impl Misfits {
    pub fn add(&mut self, path: &str, needed: &HiveType) {
        let misfit = match needed {
            HiveType::String => Misfit { texts: 1, ..Misfit::default() },
            number => Misfit { number_type: Some(number.clone()), numbers: 1, texts: 0 },
        };
        self.merge(Self([(path.into(), misfit)].into()));
    }

    pub fn merge(&mut self, other: Self) {
        for (path, Misfit { number_type, numbers, texts }) in other.0 {
            let own = self.0.entry(path).or_default();
            own.number_type = own.number_type.take().into_iter().chain(number_type).reduce(|one, two| one.joined(&two));
            (own.numbers, own.texts) = (own.numbers + numbers, own.texts + texts);
        }
    }

    /// What they call for, in a batch of so many records.
    pub fn retypes(&self, records: u64) -> Vec<Retype> {
        let are_many = |count: u64| count >= FEWEST_FOR_TEXT && count * 100 > records;
        let retype = |(path, misfit): (&String, &Misfit)| {
            let may_be_text = are_many(misfit.numbers + misfit.texts);
            let to = if are_many(misfit.texts) { HiveType::String } else { misfit.number_type.clone()? };
            (to != HiveType::String || may_be_text).then(|| Retype { path: path.clone(), to, may_be_text })
        };
        self.0.iter().filter_map(retype).collect()
    }
}

/// The type at a path such as `items[].price`.
pub fn type_at<'a>(columns: &'a mut [Column], path: &str) -> Option<&'a mut HiveType> {
    let (first, rest) = path.split_once('.').unwrap_or((path, ""));
    let name = first.trim_end_matches("[]");
    let mut found = &mut columns.iter_mut().find(|column| column.name == name)?.hive_type;
    for _ in 0..(first.len() - name.len()) / 2 {
        let (HiveType::Array(item) | HiveType::Map(_, item)) = found else { return None };
        found = item;
    }
    match found {
        _ if rest.is_empty() => Some(found),
        HiveType::Struct(fields) => type_at(fields, rest),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_widens_to_the_narrowest_type_that_holds_the_value_whole() {
        for (column, number, expected) in [
            ("bigint", Some("42.5"), Some("double")),
            ("bigint", Some("NaN"), Some("double")),
            ("bigint", Some("18446744073709551615"), Some("decimal(38,0)")),
            ("bigint", Some("12345678901234567.891"), Some("string")),
            ("int", Some("3000000000"), None),
            ("double", Some("9007199254740993"), Some("string")),
            ("decimal(9,2)", Some("-1.2345"), Some("decimal(11,4)")),
            ("decimal(38,0)", Some("0.5"), Some("string")),
            ("bigint", None, Some("string")),
            ("boolean", Some("1"), Some("string")),
            ("timestamp", None, None),
            ("array<int>", None, None),
        ] {
            let column: HiveType = column.parse().unwrap();
            let wide = column.widened_for(number);
            assert_eq!(wide.as_ref().map(HiveType::to_string).as_deref(), expected, "{number:?} in {column}");
            assert!(wide.is_none_or(|wide| column.can_become(&wide) && !wide.can_become(&column) || wide.is_number()));
        }
    }

    #[test]
    fn one_fraction_widens_a_column_and_a_few_words_do_not() {
        let retypes = |needed: HiveType, count, records| {
            let mut misfits = Misfits::default();
            (0..count).for_each(|_| misfits.add("v", &needed));
            Vec::from_iter(misfits.retypes(records).into_iter().map(|it| (it.to, it.may_be_text)))
        };
        assert_eq!(retypes(HiveType::Double, 1, 1_000_000), [(HiveType::Double, false)]);
        assert_eq!(retypes(HiveType::String, 20, 1000), [(HiveType::String, true)]);
        assert_eq!([retypes(HiveType::String, 19, 19), retypes(HiveType::String, 100, 10_000)], [[], []]);
    }
}
