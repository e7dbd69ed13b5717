//! Reads the definition or repetition levels of a page, a run at a time.

use bytes::{Buf, Bytes};
use parquet::basic::Encoding;
use parquet::errors::{ParquetError, Result};
use prost::encoding::decode_varint;

use super::hybrid::bit_width;

#[derive(Clone, Default)]
pub struct Levels {
    bytes: Bytes,
    width: usize,
    /// Of the stretch of packed levels that begins `bytes`: how many it has, and how many of them are taken.
    packed: usize,
    taken: usize,
    /// The deprecated packing has no runs, and begins at the high bit.
    is_high_first: bool,
    /// The level of the next slot, and how many slots in a row are known to have it.
    pub level: i16,
    pub repeats: u64,
}

pub fn cut_short() -> ParquetError {
    ParquetError::General("a page ends before its levels do".into())
}

impl Levels {
    /// In the mix of runs and bit packing. With `highest` 0 there are none, and all are 0.
    pub fn new(bytes: Bytes, highest: i16) -> Self {
        let repeats = if highest == 0 { u64::MAX } else { 0 };
        Self { bytes, width: bit_width(highest as u32), repeats, ..Self::default() }
    }

    /// Takes those of `slots` from the start of a version-1 page.
    pub fn split_from(page: &mut Bytes, encoding: Encoding, highest: i16, slots: usize) -> Result<Self> {
        let is_high_first = highest > 0 && encoding != Encoding::RLE;
        let length = match highest {
            0 => 0,
            _ if is_high_first => (slots * bit_width(highest as u32)).div_ceil(8),
            _ => page.try_get_u32_le().map_err(|_| cut_short())? as usize,
        };
        let bytes = take(page, length)?;
        Ok(Self { packed: if is_high_first { slots } else { 0 }, is_high_first, ..Self::new(bytes, highest) })
    }

    /// Makes `repeats` at least 1.
    #[inline]
    pub fn look(&mut self) -> Result<()> {
        while self.repeats == 0 {
            if self.taken < self.packed {
                (self.level, self.repeats) = (self.unpack().ok_or_else(cut_short)?, 1);
                self.taken += 1;
            } else {
                self.read_header()?;
            }
        }
        Ok(())
    }

    /// How many of the next `slots` have this level.
    pub fn count(mut self, level: i16, mut slots: u64) -> Result<u64> {
        let mut count = 0;
        while slots > 0 {
            self.look()?;
            let run = std::mem::take(&mut self.repeats).min(slots);
            (count, slots) = (count + if self.level == level { run } else { 0 }, slots - run);
        }
        Ok(count)
    }

    #[inline]
    fn unpack(&self) -> Option<i16> {
        let mut level = 0;
        for place in 0..self.width {
            let at = self.taken * self.width + place;
            let (from, to) = if self.is_high_first { (7 - at % 8, self.width - 1 - place) } else { (at % 8, place) };
            level |= i16::from(self.bytes.get(at / 8)? >> from & 1) << to;
        }
        Some(level)
    }

    fn read_header(&mut self) -> Result<()> {
        take(&mut self.bytes, (self.packed * self.width).div_ceil(8))?;
        let header = decode_varint(&mut self.bytes).ok().and_then(|it| u32::try_from(it).ok()).ok_or_else(cut_short)?;
        (self.packed, self.taken) = (0, 0);
        if header & 1 == 1 {
            self.packed = (header as usize >> 1) * 8;
        } else {
            self.level = self.bytes.try_get_uint_le(self.width.div_ceil(8)).map_err(|_| cut_short())? as i16;
            self.repeats = (header >> 1).into();
        }
        Ok(())
    }
}

pub fn take(bytes: &mut Bytes, length: usize) -> Result<Bytes> {
    (length <= bytes.len()).then(|| bytes.split_to(length)).ok_or_else(cut_short)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn levels(bytes: &'static [u8], encoding: Encoding, slots: usize) -> Result<Vec<i16>> {
        let mut levels = Levels::split_from(&mut bytes.into(), encoding, 7, slots)?;
        let next = |_| {
            levels.look()?;
            levels.repeats -= 1;
            Ok(levels.level)
        };
        (0..slots).map(next).collect()
    }

    #[test]
    #[expect(deprecated, reason = "old writers use it")]
    fn reads_both_packings_and_runs() {
        let mixed = &[6, 0, 0, 0, 3, 0b1000_1000, 0b1100_0110, 0b1111_1010, 4, 5];
        assert_eq!(levels(mixed, Encoding::RLE, 10).unwrap(), [0, 1, 2, 3, 4, 5, 6, 7, 5, 5]);
        assert!(levels(mixed, Encoding::RLE, 11).is_err());
        let old = &[0b0000_0101, 0b0011_1001, 0b0111_0111];
        assert_eq!(levels(old, Encoding::BIT_PACKED, 8).unwrap(), [0, 1, 2, 3, 4, 5, 6, 7]);
    }
}
