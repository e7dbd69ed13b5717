//! Reads ISO 8601, and the spellings near it that can only mean one thing.

use chrono::NaiveDate;

use super::wall_clock::WallClock;
use crate::model::SECONDS_PER_DAY;

pub const UTC_NAMES: [&[u8]; 5] = [b"Z", b"z", b"UTC", b"utc", b"GMT"];

#[inline]
pub(super) fn read_iso(text: &str) -> Option<WallClock> {
    IsoText(text.as_bytes().trim_ascii()).wall_clock()
}

/// Reads `[2024,3,10,8,15,30,5000]`, as Jackson writes Java's dates. It leaves out the zeros at the end, and the
/// seventh number is nanoseconds.
pub(super) fn read_array(text: &str) -> Option<WallClock> {
    let items = text.strip_prefix('[')?.strip_suffix(']')?.splitn(8, ',');
    let numbers: Vec<u32> = items.map(|item| item.trim().parse().ok()).collect::<Option<_>>()?;
    let [year @ 100..=9999, month, day, ref clock @ ..] = numbers[..] else { return None };
    let part = |index| clock.get(index).copied().unwrap_or(0);
    let time = NaiveDate::from_ymd_opt(year.try_into().ok()?, month, day)?.and_hms_opt(part(0), part(1), part(2))?;
    let is_whole = matches!(clock.len(), 0 | 2..=4) && part(3) < 1_000_000_000;
    is_whole.then(|| WallClock { seconds: time.and_utc().timestamp(), nanos: part(3), offset: None })
}

struct IsoText<'a>(&'a [u8]);

impl IsoText<'_> {
    #[inline(always)]
    fn take<const N: usize>(&mut self, symbols: &[u8; N]) -> bool {
        let found = self.0.first().is_some_and(|first| symbols.iter().any(|symbol| symbol == first));
        self.0 = &self.0[usize::from(found)..];
        found
    }

    #[inline(always)]
    fn two_digits(&mut self, highest: u32) -> Option<u32> {
        let [tens @ b'0'..=b'9', ones @ b'0'..=b'9', rest @ ..] = self.0 else { return None };
        self.0 = rest;
        Some(u32::from(tens - b'0') * 10 + u32::from(ones - b'0')).filter(|value| *value <= highest)
    }

    /// Two digits, or one that stands before one of `ends` or ends the text.
    #[inline(always)]
    fn unpadded(&mut self, highest: u32, ends: &[u8]) -> Option<u32> {
        match self.0 {
            [_, b'0'..=b'9', ..] => self.two_digits(highest),
            [digit @ b'0'..=b'9', rest @ ..] if rest.first().is_none_or(|next| ends.contains(next)) => {
                self.0 = rest;
                Some(u32::from(digit - b'0'))
            }
            _ => None,
        }
    }

    fn at_digit(&self) -> bool {
        self.0.first().is_some_and(u8::is_ascii_digit)
    }

    #[inline]
    fn wall_clock(mut self) -> Option<WallClock> {
        let year = self.two_digits(99)? * 100 + self.two_digits(99)?;
        let separator = [*self.0.first()?];
        let separated = self.take(b"-/");
        let (month, day) = match separated {
            true => (self.unpadded(12, &separator).filter(|_| self.take(&separator))?, self.unpadded(31, b"Tt ")?),
            false => (self.two_digits(12)?, self.two_digits(31)?),
        };
        let midnight = i64::from(NaiveDate::from_ymd_opt(year as i32, month, day)?.to_epoch_days()) * SECONDS_PER_DAY;
        if separated && self.0.is_empty() {
            return Some(WallClock { seconds: midnight, nanos: 0, offset: None });
        }
        if !self.take(b"Tt ") {
            return None;
        }
        let (seconds, nanos) = self.time_of_day()?;
        let offset = if self.0.is_empty() { None } else { Some(self.offset()?) };
        Some(WallClock { seconds: midnight + i64::from(seconds), nanos, offset })
    }

    #[inline]
    fn time_of_day(&mut self) -> Option<(u32, u32)> {
        let mut seconds = self.unpadded(23, b":")? * 3600;
        // No other offset may follow an hour alone: `08-15` could be a quarter past eight.
        if let b"" | b"Z" = self.0 {
            return Some((seconds, 0));
        }
        let separated = self.take(b":");
        seconds += self.two_digits(59)? * 60;
        let has_seconds = if separated { self.take(b":") } else { self.at_digit() };
        if !has_seconds {
            return Some((seconds, 0));
        }
        // Hive has no leap seconds, and the next second may belong to another day.
        seconds += self.two_digits(60)?.min(59);
        Some((seconds, if self.take(b".,") { self.fraction()? } else { 0 }))
    }

    #[inline]
    fn fraction(&mut self) -> Option<u32> {
        let (digits, rest) = self.0.split_at(self.0.iter().take_while(|byte| byte.is_ascii_digit()).count());
        self.0 = rest;
        let digit = |place| digits.get(place).map_or(0, |digit: &u8| u32::from(digit - b'0'));
        (!digits.is_empty()).then(|| (0..9).fold(0, |nanos, place| nanos * 10 + digit(place)))
    }

    /// Reads all that is left.
    #[inline]
    fn offset(&mut self) -> Option<i32> {
        if let b"Z" = self.0 {
            return Some(0);
        }
        self.take(b" ");
        if let Some(rest) = UTC_NAMES.iter().find_map(|name| self.0.strip_prefix(*name)) {
            self.0 = rest;
            if self.ends_with_zone_name() {
                return Some(0);
            }
        }
        let sign = if self.take(b"-") { -1 } else { self.take(b"+").then_some(1)? };
        let mut seconds = self.unpadded(18, b":")? * 3600;
        if self.take(b":") || self.at_digit() {
            seconds += self.two_digits(59)? * 60;
            if self.take(b":") {
                seconds += self.two_digits(59)?;
            }
        }
        self.ends_with_zone_name().then_some(sign * seconds as i32)
    }

    /// Java adds `[Europe/Paris]` after the offset and Go adds ` CET`, which change nothing.
    fn ends_with_zone_name(&self) -> bool {
        match self.0 {
            [] | [b'[', .., b']'] => true,
            [b' ', name @ ..] => name.len() >= 3 && name.iter().all(u8::is_ascii_uppercase),
            _ => false,
        }
    }
}
