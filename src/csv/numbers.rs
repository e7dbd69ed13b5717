//! Numbers as spreadsheets show them.

use crate::number::Number;

/// A cell read as a number, under one decimal mark.
#[derive(Debug, PartialEq)]
pub struct Numeral {
    /// In the spelling of [`Number`].
    pub plain: String,
    pub is_grouped: bool,
    pub has_fraction: bool,
    /// Whether its sign is a pair of brackets, or comes last.
    pub is_accounting: bool,
}

impl Numeral {
    /// With a decimal comma, `(1.234,5)` and `−1 234,5` are `-1234.5`.
    pub fn read(text: &str, mark: u8) -> Option<Self> {
        const LONGEST: usize = 100;
        if text.len() > LONGEST || is_address(text) {
            return None;
        }
        let accounting = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).or(text.strip_suffix('-'));
        let negative = accounting.or_else(|| text.strip_prefix(['-', '−']));
        let (size, mark) = (negative.unwrap_or(text), char::from(mark));
        let (whole, fraction) = size.split_once(mark).map_or((size, None), |(whole, digits)| (whole, Some(digits)));
        let groups =
            Vec::from_iter(whole.split([if mark == ',' { '.' } else { ',' }, '\'', '’', '\u{a0}', '\u{202f}']));
        let is_grouped = groups.len() > 1;
        let has_even_groups = (1..=3).contains(&groups[0].len())
            && !whole.starts_with('0')
            && groups[1..].iter().all(|group| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit()));
        let digits = fraction.map(|digits| format!(".{digits}")).unwrap_or_default();
        let plain = format!("{}{}{digits}", if negative.is_some() { "-" } else { "" }, groups.concat());
        let is_number = whole.starts_with(|first: char| first.is_ascii_digit()) && Number::parse(&plain).is_some();
        (is_number && (has_even_groups || !is_grouped)).then_some(Self {
            plain,
            is_grouped,
            has_fraction: fraction.is_some(),
            is_accounting: accounting.is_some(),
        })
    }
}

/// `192.168.100.201` is not 192 billion.
fn is_address(text: &str) -> bool {
    text.parse::<std::net::Ipv4Addr>().is_ok()
}

/// Whether a number is more likely an id, which would not be written back the same: `02134`, `+4712345`, `12E3`.
#[inline]
pub fn is_code(text: &str) -> bool {
    match text.as_bytes() {
        [b'0', b'0'..=b'9', ..] => true,
        bytes => match bytes.iter().position(|byte| matches!(byte, b'.' | b',' | b'e' | b'E')) {
            Some(at) if matches!(bytes[at], b'.' | b',') => false,
            Some(at) if bytes.get(at + 1).is_some_and(u8::is_ascii_digit) => true,
            _ => matches!(bytes, [b'+', b'0'..=b'9', ..]),
        },
    }
}

/// `NA` is also Namibia, and `none` an answer.
pub fn may_mean_null(text: &str) -> bool {
    ["na", "n/a", "#n/a", "none"].iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Outside text columns, it can mean nothing else.
pub fn is_null_word(text: &str) -> bool {
    text.is_empty() || text.eq_ignore_ascii_case("null")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_read_only_where_their_marks_fit() {
        for (text, with_point, with_comma) in [
            ("1,234.5", Some("1234.5"), None),
            ("1.234,5", None, Some("1234.5")),
            ("1,234", Some("1234"), Some("1.234")),
            ("(1\u{a0}234,5)", None, Some("-1234.5")),
            ("−0.25", Some("-0.25"), None),
            ("7-", Some("-7"), Some("-7")),
            ("1,2,3", None, None),
            ("1.5E3", Some("1.5E3"), None),
            ("192.168.100.201", None, None),
            ("2024-03-10", None, None),
            ("--1", None, None),
        ] {
            assert_eq!(
                [b'.', b','].map(|mark| Numeral::read(text, mark).map(|number| number.plain)),
                [with_point, with_comma].map(|it| it.map(String::from)),
                "{text}"
            );
        }
    }
}
