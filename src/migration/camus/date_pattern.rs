//! Java's date patterns as strftime's.

use std::iter::{Peekable, from_fn};
use std::str::Chars;

/// The chrono pattern for one of SimpleDateFormat or Joda, with names in English.
///
/// Where the two disagree Joda's meaning is taken, as it is the one people intend: `YYYY` is the calendar year,
/// `SSSSSS` a fraction of a second, and `ZZ` has a colon.
///
/// Runs of `X` are only close: these offsets always have hours and minutes, where Java's may be `Z` or `-08`.
/// chrono reads those with `%#z` alone, which cannot format.
pub fn strftime_of(java_pattern: &str) -> Result<String, String> {
    let (mut rest, mut pattern, mut is_quoted) = (java_pattern.chars().peekable(), String::new(), false);
    while let Some(character) = rest.next() {
        match character {
            '\'' if rest.next_if_eq(&'\'').is_some() => pattern.push('\''),
            '\'' => is_quoted = !is_quoted,
            '%' => pattern.push_str("%%"),
            letter if letter.is_ascii_alphabetic() && !is_quoted => pattern.push_str(field(letter, &mut rest)?),
            literal => pattern.push(literal),
        }
    }
    if is_quoted { Err("a quote is not closed".into()) } else { Ok(pattern) }
}

/// Takes the rest of a run of one letter, whose length chooses the padding or the form.
fn field(letter: char, rest: &mut Peekable<Chars>) -> Result<&'static str, String> {
    let count = 1 + from_fn(|| rest.next_if_eq(&letter)).count();
    Ok(match (letter, count) {
        ('y' | 'Y', 2) => "%y",
        ('y' | 'Y', 1..=4) => "%Y",
        ('x', 2) => "%g",
        ('x', 1..=4) => "%G",
        ('M', 1) => "%-m",
        ('M', 2) => "%m",
        ('M', 3) => "%b",
        ('M', _) => "%B",
        ('w', 1) => "%-V",
        ('w', 2) => "%V",
        ('D', 1) => "%-j",
        ('D', 3) => "%j",
        ('d', 1) => "%-d",
        ('d', 2) => "%d",
        ('E', 1..=3) => "%a",
        ('E', _) => "%A",
        ('u' | 'e', 1) => "%u",
        ('a', _) => "%p",
        ('H', 1) => "%-H",
        ('H', 2) => "%H",
        ('h', 1) => "%-I",
        ('h', 2) => "%I",
        ('m', 1) => "%-M",
        ('m', 2) => "%M",
        ('s', 1) => "%-S",
        ('s', 2) => "%S",
        ('S', 3) => "%3f",
        ('S', 6) => "%6f",
        ('S', 9) => "%9f",
        ('Z', 2) | ('X', 3) => "%:z",
        ('Z', _) | ('X', 1 | 2) => "%z",
        _ => return Err(format!("`{}` has no equal in strftime", letter.to_string().repeat(count))),
    })
}
