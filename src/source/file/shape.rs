//! Recognises the usual files that are not JSON Lines.

use serde::de::IgnoredAny;

use crate::error::{Error, Result};

pub const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
/// A first value that is still sound and still open after this much is more than a broken line.
const TELLING_BYTES: usize = 64 << 10;

/// Judges by `head`, the start of the content or, if `is_whole`, all of it.
pub fn check(uri: &str, head: &[u8], is_whole: bool) -> Result<()> {
    let (cause, fix) = match head {
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => ("it is UTF-16", "convert it: iconv -f UTF-16 -t UTF-8 FILE"),
        [0x1F, 0x8B, ..] => {
            ("it is packed with gzip", "give it a name that ends in .gz, or unpack it: gzip -dc < FILE")
        }
        _ => match layout_fault(head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(head).trim_ascii(), is_whole) {
            Some(fault) => fault,
            None => return Ok(()),
        },
    };
    Err(Error::usage(format!("{uri} is not JSON Lines: {cause}")).next(fix))
}

fn layout_fault(text: &[u8], is_whole: bool) -> Option<(&'static str, &'static str)> {
    const ARRAY: (&str, &str) = ("it is one JSON array", "put each record on a line: jq -c '.[]' FILE");
    const INDENTED: (&str, &str) = ("its records span several lines", "put each record on a line: jq -c . FILE");
    const BARE_RETURNS: (&str, &str) = ("its lines end in a bare carriage return", r"convert it: tr '\r' '\n' < FILE");

    let mut values = serde_json::Deserializer::from_slice(text).into_iter::<IgnoredAny>();
    let (first, rest, is_closed) = match values.next()? {
        Ok(_) => (&text[..values.byte_offset()], &text[values.byte_offset()..], true),
        Err(error) if error.is_eof() && !is_whole && text.len() >= TELLING_BYTES => (text, &[][..], false),
        Err(_) => return None,
    };
    // A line that is cut short can swallow the next one as a value, but not two.
    let spans_lines = memchr::memchr_iter(b'\n', first).nth(if is_closed { 0 } else { 2 }).is_some();
    match first.first()? {
        b'[' if spans_lines || (rest.is_empty() && (is_whole || !is_closed)) => Some(ARRAY),
        b'{' if spans_lines => Some(INDENTED),
        b'{' if rest.starts_with(b"\r") && !rest.contains(&b'\n') => Some(BARE_RETURNS),
        _ => None,
    }
}
