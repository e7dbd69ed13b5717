//! Reads bytes, bits and integers in both versions of ORC's run-length encoding. Sums wrap, as they do in Java.

use super::compression::Stream;
use crate::error::Result;
use crate::format::damaged;

fn varint(stream: &mut Stream) -> Result<u128> {
    let mut number = 0;
    for shift in (0..u128::BITS).step_by(7) {
        let byte = stream.byte()?;
        number |= u128::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(number);
        }
    }
    Err(damaged("a number has no end"))
}

pub fn signed_varint(stream: &mut Stream) -> Result<i128> {
    varint(stream).map(from_zigzag)
}

fn from_zigzag(number: u128) -> i128 {
    (number >> 1).cast_signed() ^ -(number & 1).cast_signed()
}

#[derive(Clone, Copy)]
pub enum Form {
    Bytes,
    Version1 { signed: bool },
    Version2 { signed: bool },
}

pub struct Integers {
    stream: Stream,
    form: Form,
    run: Vec<i64>,
    taken: usize,
}

impl Integers {
    pub fn new(stream: Stream, form: Form) -> Self {
        Self { stream, form, run: Vec::new(), taken: 0 }
    }

    #[inline]
    pub fn next(&mut self) -> Result<i64> {
        if self.taken == self.run.len() {
            self.run.clear();
            self.taken = 0;
            self.read_run()?;
        }
        self.taken += 1;
        Ok(self.run[self.taken - 1])
    }

    /// Passes the zeros that come next in this run, but no more than `most`, and counts them.
    fn skip_zeros(&mut self, most: u64) -> u64 {
        let zeros = self.run[self.taken..].iter().take(most as usize).take_while(|number| **number == 0).count();
        self.taken += zeros;
        zeros as u64
    }

    fn read_run(&mut self) -> Result<()> {
        let header = self.stream.byte()?;
        match self.form {
            Form::Version2 { .. } => self.read_version_2(header)?,
            _ if header >= 0x80 => {
                for _ in 0..header.wrapping_neg() {
                    let literal = self.literal()?;
                    self.run.push(literal);
                }
            }
            form => {
                let step = if matches!(form, Form::Bytes) { 0 } else { self.stream.byte()?.cast_signed() };
                let first = self.literal()?;
                self.progression(first, step.into(), usize::from(header) + 3);
            }
        }
        Ok(())
    }

    fn read_version_2(&mut self, header: u8) -> Result<()> {
        const SHORT_REPEAT: u8 = 0;
        const DIRECT: u8 = 1;
        const PATCHED_BASE: u8 = 2;
        if header >> 6 == SHORT_REPEAT {
            let repeated = self.big_endian((header >> 3) + 1)?;
            self.progression(self.with_sign(repeated), 0, usize::from(header & 7) + 3);
            return Ok(());
        }
        let width = bit_width(header >> 1);
        let length = usize::from(u16::from_be_bytes([header & 1, self.stream.byte()?])) + 1;
        match header >> 6 {
            DIRECT => self.run = self.bit_packed(width, length)?.into_iter().map(|bits| self.with_sign(bits)).collect(),
            PATCHED_BASE => self.read_patched(width, length)?,
            _ => self.read_deltas(width, length)?,
        }
        Ok(())
    }

    fn read_patched(&mut self, width: u32, length: usize) -> Result<()> {
        let (third, fourth) = (self.stream.byte()?, self.stream.byte()?);
        let (base_bytes, patch_width, gap_width) = ((third >> 5) + 1, bit_width(third), u32::from(fourth >> 5) + 1);
        let (base, sign) = (self.big_endian(base_bytes)?, 1 << (8 * base_bytes - 1));
        let base = if base & sign == 0 { base.cast_signed() } else { -(base ^ sign).cast_signed() };
        let mut offsets = self.bit_packed(width, length)?;
        let misfit = || damaged("a patch does not fit its run");
        let entry_width = (0..32).map(bit_width).find(|&width| width >= gap_width + patch_width).ok_or_else(misfit)?;
        let mut index = 0;
        for entry in self.bit_packed(entry_width, (fourth & 31).into())? {
            index += (entry >> patch_width) as usize;
            *offsets.get_mut(index).ok_or_else(misfit)? |= (entry & ((1 << patch_width) - 1)).unbounded_shl(width);
        }
        self.run.extend(offsets.into_iter().map(|offset| base.wrapping_add_unsigned(offset)));
        Ok(())
    }

    fn read_deltas(&mut self, width: u32, length: usize) -> Result<()> {
        let (first, step) = (self.literal()?, signed_varint(&mut self.stream)? as i64);
        // Here the code for one bit means none: every step is like the first.
        let even_length = if width == 1 { length } else { length.min(2) };
        self.progression(first, step, even_length);
        let mut last = first.wrapping_add(step);
        for size in self.bit_packed(width, length - even_length)? {
            last = if step < 0 { last.wrapping_sub_unsigned(size) } else { last.wrapping_add_unsigned(size) };
            self.run.push(last);
        }
        Ok(())
    }

    fn progression(&mut self, first: i64, step: i64, length: usize) {
        self.run.extend((0..length as i64).map(|index| first.wrapping_add(step.wrapping_mul(index))));
    }

    fn literal(&mut self) -> Result<i64> {
        match self.form {
            Form::Bytes => Ok(self.stream.byte()?.cast_signed().into()),
            _ => varint(&mut self.stream).map(|bits| self.with_sign(bits as u64)),
        }
    }

    fn with_sign(&self, bits: u64) -> i64 {
        match self.form {
            Form::Version1 { signed: true } | Form::Version2 { signed: true } => from_zigzag(bits.into()) as i64,
            _ => bits.cast_signed(),
        }
    }

    fn big_endian(&mut self, bytes: u8) -> Result<u64> {
        (0..bytes).try_fold(0, |number, _| Ok((number << 8) | u64::from(self.stream.byte()?)))
    }

    fn bit_packed(&mut self, width: u32, length: usize) -> Result<Vec<u64>> {
        let (mut numbers, mut window, mut held) = (Vec::with_capacity(length), 0u128, 0);
        for _ in 0..length {
            while held < width {
                (window, held) = ((window << 8) | u128::from(self.stream.byte()?), held + 8);
            }
            held -= width;
            numbers.push((window >> held) as u64 & (u64::MAX >> (64 - width)));
        }
        Ok(numbers)
    }
}

/// What the low five bits of `code` stand for.
fn bit_width(code: u8) -> u32 {
    match code & 31 {
        narrow @ ..24 => u32::from(narrow) + 1,
        wide => [26, 28, 30, 32, 40, 48, 56, 64][usize::from(wide - 24)],
    }
}

pub struct Bits {
    bytes: Integers,
    byte: i64,
    left: u8,
}

impl Bits {
    pub fn new(stream: Stream) -> Self {
        Self { bytes: Integers::new(stream, Form::Bytes), byte: 0, left: 0 }
    }

    #[inline]
    pub fn next(&mut self) -> Result<bool> {
        if self.left == 0 {
            (self.byte, self.left) = (self.bytes.next()?, 8);
        }
        self.left -= 1;
        Ok((self.byte >> self.left) & 1 == 1)
    }

    /// Passes the zeros that come next, but no more than `most`, and counts them.
    pub fn skip_zeros(&mut self, most: u64) -> Result<u64> {
        let mut count = 0;
        while count < most {
            if self.left == 0 {
                count += 8 * self.bytes.skip_zeros((most - count - 1) / 8);
                (self.byte, self.left) = (self.bytes.next()?, 8);
            }
            let zeros = ((self.byte as u8) << (8 - self.left)).leading_zeros().min(self.left.into());
            let zeros = u64::from(zeros).min(most - count);
            (self.left, count) = (self.left - zeros as u8, count + zeros);
            if self.left > 0 {
                break;
            }
        }
        Ok(count)
    }
}
