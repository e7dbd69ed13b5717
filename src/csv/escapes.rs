//! What a backslash means in a cell.

use std::borrow::Cow;

use memchr::{memchr, memchr2};

use crate::model::Escape;

/// The byte that the escape after a backslash stands for, and its length.
pub fn meaning(after: &[u8], escape: Escape) -> Option<(u8, usize)> {
    let number = |skipped: usize, most: usize, radix: u32| {
        let digits = after[skipped..].iter().take(most).map_while(|byte| char::from(*byte).to_digit(radix));
        let (value, count) = digits.fold((0, 0), |(value, count), digit| (value * radix + digit, count + 1));
        Some((u8::try_from(value).ok().filter(|_| count == most)?, skipped + count))
    };
    let byte = match (escape, *after.first()?) {
        (Escape::None | Escape::NullOnly, _) => return None,
        (_, b'\\') => b'\\',
        (Escape::Quote, b'"') => b'"',
        // Zeek escapes a comma only inside an item of a set, where it must stay apart from those between items.
        (Escape::Hex, b'x') => return number(1, 2, 16).filter(|(byte, _)| *byte != b','),
        (Escape::Quote | Escape::Hex, _) => return None,
        (_, b'x') => return number(1, 2, 16),
        (_, b'1'..=b'3') => return number(0, 3, 8),
        (_, b'0') => 0,
        (_, b'b') => 8,
        (_, b't') => b'\t',
        (_, b'n') => b'\n',
        (_, b'v') => 11,
        (_, b'f') => 12,
        (_, b'r') => b'\r',
        (_, b'Z') => 26,
        (_, sign) if sign.is_ascii() && !sign.is_ascii_alphanumeric() => sign,
        _ => return None,
    };
    Some((byte, 1))
}

/// The value of a cell. None if a dump has a backslash that escapes nothing, or escapes that are not UTF-8.
#[inline(always)]
pub fn unescaped(raw: &str, is_quoted: bool, escape: Option<Escape>) -> Option<Cow<'_, str>> {
    match escape {
        Some(escape @ (Escape::Backslash | Escape::Hex)) => resolved(raw, is_quoted, escape),
        _ if is_quoted => resolved(raw, true, escape.unwrap_or(Escape::None)),
        _ => Some(raw.into()),
    }
}

fn resolved(raw: &str, is_quoted: bool, escape: Escape) -> Option<Cow<'_, str>> {
    let next = |rest: &[u8]| if is_quoted { memchr2(b'\\', b'"', rest) } else { memchr(b'\\', rest) };
    let (mut rest, mut value) = (raw.as_bytes(), Vec::new());
    while let Some(at) = next(rest) {
        let (byte, length) = match rest[at] {
            b'"' => (b'"', usize::from(rest.get(at + 1) == Some(&b'"'))),
            _ => meaning(&rest[at + 1..], escape).or((escape != Escape::Backslash).then_some((b'\\', 0)))?,
        };
        value.reserve(rest.len());
        value.extend_from_slice(&rest[..at]);
        value.push(byte);
        rest = &rest[at + 1 + length..];
    }
    if value.is_empty() {
        return Some(raw.into());
    }
    value.extend_from_slice(rest);
    String::from_utf8(value).ok().map(Cow::from).or((escape == Escape::Hex).then_some(raw.into()))
}
