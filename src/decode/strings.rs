//! The inside of JSON strings: where plain text ends, and what escapes stand for.

use std::borrow::Cow;

use super::scanner::Syntax;

/// The text between a string's quotes, with its escapes checked but still in place.
#[derive(Clone, Copy)]
pub struct RawString<'a> {
    pub raw: &'a str,
    pub has_escapes: bool,
}

impl<'a> RawString<'a> {
    #[inline]
    pub fn text(self) -> Cow<'a, str> {
        if !self.has_escapes {
            return self.raw.into();
        }
        let mut text = String::with_capacity(self.raw.len());
        self.unescape(&mut text);
        text.into()
    }

    /// Like [`Self::text`], reusing a buffer.
    #[inline]
    pub fn text_in(self, buffer: &'a mut String) -> &'a str {
        if !self.has_escapes {
            return self.raw;
        }
        buffer.clear();
        self.unescape(buffer);
        buffer
    }

    fn unescape(self, out: &mut String) {
        let mut rest = self.raw;
        loop {
            let (plain, escaped) = rest.split_at(plain_run_end(rest.as_bytes(), 0));
            out.push_str(plain);
            let Ok((character, length)) = read_escape(escaped.as_bytes()) else { return };
            out.push(character);
            rest = &escaped[length..];
        }
    }
}

/// The character that the escape at the start of `bytes` stands for, and the escape's length.
#[inline]
pub fn read_escape(bytes: &[u8]) -> Result<(char, usize), Syntax> {
    let code_unit = |at: usize| {
        let digits = bytes.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits.iter().try_fold(0, |unit, digit| Some(unit * 16 + char::from(*digit).to_digit(16)?))
    };
    let character = match bytes.get(1) {
        Some(same @ (b'"' | b'\\' | b'/')) => char::from(*same),
        Some(b'b') => '\u{8}',
        Some(b'f') => '\u{c}',
        Some(b'n') => '\n',
        Some(b'r') => '\r',
        Some(b't') => '\t',
        _ => {
            let (code, length) = match code_unit(0).ok_or(Syntax::Escape)? {
                high @ 0xD800..0xDC00 => match code_unit(6) {
                    Some(low @ 0xDC00..0xE000) => (0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00), 12),
                    _ => return Err(Syntax::Surrogate),
                },
                code => (code, 6),
            };
            return Ok((char::from_u32(code).ok_or(Syntax::Surrogate)?, length));
        }
    };
    Ok((character, 2))
}

/// The place of the first quote, backslash or control character from `at` on, or else the end.
#[inline(always)]
pub fn plain_run_end(bytes: &[u8], mut at: usize) -> usize {
    #[cfg(target_arch = "x86_64")]
    while let Some(chunk) = bytes.get(at..at + 16) {
        use std::arch::x86_64::*;
        // SAFETY: every x86-64 processor has SSE2, and the unaligned load reads the 16 bytes of `chunk`.
        let found = unsafe {
            let chunk = _mm_loadu_si128(chunk.as_ptr().cast());
            let quotes = _mm_cmpeq_epi8(chunk, _mm_set1_epi8(b'"' as i8));
            let backslashes = _mm_cmpeq_epi8(chunk, _mm_set1_epi8(b'\\' as i8));
            let controls = _mm_cmpeq_epi8(chunk, _mm_min_epu8(chunk, _mm_set1_epi8(0x1F)));
            _mm_movemask_epi8(_mm_or_si128(_mm_or_si128(quotes, backslashes), controls))
        };
        if found != 0 {
            return at + found.trailing_zeros() as usize;
        }
        at += 16;
    }
    while let Some(chunk) = bytes[at..].first_chunk() {
        let each = |byte: u8| u64::from_le_bytes([byte; 8]);
        // A borrow can only mark bytes after a true match, so the lowest mark is right.
        let below = |word: u64, limit: u8| word.wrapping_sub(each(limit)) & !word & each(0x80);
        let word = u64::from_le_bytes(*chunk);
        let found = below(word ^ each(b'"'), 1) | below(word ^ each(b'\\'), 1) | below(word, 0x20);
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    at + bytes[at..].iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20)).count()
}
