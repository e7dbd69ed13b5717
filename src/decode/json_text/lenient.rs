//! Makes strict JSON of what common writers take for it: `NaN` and `Infinity`, control characters and the escapes
//! `\'` and `\xHH` in strings, a comma before a closing bracket, and a comma or NULs after the record.

use std::borrow::Cow;

use super::scanner::{is_json, utf8};

/// The record as strict JSON, whether or not it came so.
pub fn as_strict(record: &[u8], depth: usize) -> Option<Cow<'_, str>> {
    let text = utf8(record).ok().map(|text| text.trim_start_matches('\u{feff}').trim_ascii());
    text.filter(|text| is_json(text, depth)).map(Cow::from).or_else(|| made_strict(record, depth).map(Cow::from))
}

/// None if the record is strict already, or cannot be made so.
#[cold]
pub fn made_strict(record: &[u8], depth: usize) -> Option<String> {
    let record = record.strip_prefix("\u{feff}".as_bytes()).unwrap_or(record).trim_ascii();
    let end = record.iter().rposition(|byte| !matches!(byte, 0 | b',') && !byte.is_ascii_whitespace())?;
    let (mut rest, mut out) = (record.starts_with(b"{").then(|| &record[..=end])?, Vec::new());
    while let Some(&byte) = rest.split_off_first() {
        match byte {
            b'"' => copy_string(&mut rest, &mut out)?,
            b',' if matches!(rest.trim_ascii_start(), [b'}' | b']', ..]) && !ends_with_opening(&out) => {}
            b'N' | b'I' => {
                let word = ["NaN", "Infinity"].into_iter().find(|word| rest.starts_with(&word.as_bytes()[1..]))?;
                let sign = if out.pop_if(|last| *last == b'-').is_some() { "-" } else { "" };
                out.extend_from_slice(format!("\"{sign}{word}\"").as_bytes());
                rest = &rest[word.len() - 1..];
            }
            _ => out.push(byte),
        }
    }
    String::from_utf8(out).ok().filter(|text| text.as_bytes() != record && is_json(text, depth))
}

fn ends_with_opening(json: &[u8]) -> bool {
    matches!(json.trim_ascii_end(), [.., b'{' | b'['])
}

fn copy_string(rest: &mut &[u8], out: &mut Vec<u8>) -> Option<()> {
    out.push(b'"');
    loop {
        let byte = match *rest.split_off_first()? {
            b'"' => break,
            b'\\' => match *rest.split_off_first()? {
                b'\'' => b'\'',
                // nginx writes each byte of UTF-8 so. Other bytes fail the check of the whole.
                b'x' => u8::from_str_radix(str::from_utf8(rest.split_off(..2)?).ok()?, 16).ok()?,
                escaped => {
                    out.extend([b'\\', escaped]);
                    continue;
                }
            },
            plain => plain,
        };
        match byte {
            ..0x20 | b'"' | b'\\' => out.extend_from_slice(format!("\\u{byte:04x}").as_bytes()),
            _ => out.push(byte),
        }
    }
    out.push(b'"');
    Some(())
}
