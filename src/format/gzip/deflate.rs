//! Writes literals and matches as the blocks of RFC 1951.

use super::huffman::{Code, codes};
use super::matches::{LONGEST, Matcher, SHORTEST};

/// How much text shares one set of codes.
const BLOCK: usize = 256 << 10;
const END_OF_BLOCK: usize = 256;
const LITERALS_AND_LENGTHS: usize = 286;
const DISTANCES: usize = 30;
/// One less than the format allows, so that four literals, or one match, fit in the bits that a write takes.
const LONGEST_CODE: u8 = 14;
/// The order in which a block gives the code for the lengths of its codes.
const LENGTH_ORDER: [usize; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];
/// The most that a block needs besides its literals and matches, with room for the last write.
const BLOCK_OVERHEAD: usize = 320;

pub struct Deflater {
    matcher: Matcher,
    steps: Vec<Step>,
    /// Only ever grows, so that it is not zeroed for each block.
    buffer: Vec<u8>,
}

/// The symbol for the range of `value`, and how many low bits give its place there. Ranges double in size after
/// every `2 ^ step` symbols.
const fn ranged(value: usize, step: u32) -> (usize, u32) {
    let place_bits = (value | 1 << step).ilog2() - step;
    (((place_bits as usize) << step) + (value >> place_bits), place_bits)
}

/// The symbol for the length of a match, and the bits after it.
fn length_parts(length: usize) -> (usize, Code) {
    let (symbol, place_bits) = if length == LONGEST { (28, 0) } else { ranged(length - 3, 2) };
    (END_OF_BLOCK + 1 + symbol, Code { bits: (length as u32 - 3) & ((1 << place_bits) - 1), length: place_bits })
}

/// A match, with its distance as the format has it.
#[derive(Clone, Copy)]
struct Step {
    literals: u32,
    length: u16,
    distance_symbol: u8,
    distance_place_bits: u8,
    distance_place: u32,
}

impl Deflater {
    pub fn new() -> Self {
        Self { matcher: Matcher::new(), steps: Vec::new(), buffer: Vec::new() }
    }

    /// Appends a whole stream.
    pub fn compress(&mut self, text: &[u8], out: &mut Vec<u8>) {
        let mut pending = Pending::default();
        for start in (0..text.len().max(1)).step_by(BLOCK) {
            let end = text.len().min(start + BLOCK);
            let (symbols, distances) = self.gather(&text[..end], start);
            self.buffer.resize(self.buffer.len().max(2 * (end - start) + BLOCK_OVERHEAD), 0);
            let mut bits = Bits { out: &mut self.buffer, written: 0, pending };
            bits.header(end == text.len(), &symbols, &distances);
            bits.body(&text[start..end], &self.steps, &symbols, &distances);
            out.extend_from_slice(&bits.out[..bits.written]);
            pending = bits.pending;
        }
        out.extend((pending.count > 0).then_some(pending.bits as u8));
    }

    /// Finds the matches of `text[start..]`, and the codes that suit them.
    fn gather(&mut self, text: &[u8], start: usize) -> ([Code; LITERALS_AND_LENGTHS], [Code; DISTANCES]) {
        let (mut symbols, mut distances, mut covered) = ([0; _], [0; _], start);
        self.steps.clear();
        let mut lengths = [0; LONGEST + 1];
        self.matcher.find(text, start, |literals, length, distance| {
            literals.iter().for_each(|byte| symbols[usize::from(*byte)] += 1);
            let (symbol, place_bits) = ranged(distance - 1, 1);
            lengths[length] += 1;
            distances[symbol] += 1;
            covered += literals.len() + length;
            self.steps.push(Step {
                literals: literals.len() as u32,
                length: length as u16,
                distance_symbol: symbol as u8,
                distance_place_bits: place_bits as u8,
                distance_place: (distance as u32 - 1) & ((1 << place_bits) - 1),
            });
        });
        (SHORTEST..=LONGEST).for_each(|length| symbols[length_parts(length).0] += lengths[length]);
        text[covered..].iter().for_each(|byte| symbols[usize::from(*byte)] += 1);
        symbols[END_OF_BLOCK] = 1;
        (codes(&symbols, LONGEST_CODE), codes(&distances, LONGEST_CODE))
    }
}

#[derive(Clone, Copy, Default)]
struct Pending {
    bits: u64,
    count: u32,
}

struct Bits<'a> {
    out: &'a mut [u8],
    written: usize,
    pending: Pending,
}

impl Bits<'_> {
    /// At most 56 bits may be put between writes.
    #[inline(always)]
    fn put(&mut self, bits: u64, count: u32) {
        self.pending.bits |= bits << self.pending.count;
        self.pending.count += count;
    }

    #[inline(always)]
    fn put_code(&mut self, code: Code) {
        self.put(code.bits.into(), code.length);
    }

    #[inline(always)]
    fn write(&mut self) {
        let Pending { bits, count } = self.pending;
        self.out[self.written..self.written + 8].copy_from_slice(&bits.to_le_bytes());
        self.written += count as usize / 8;
        self.pending = Pending { bits: bits >> (count & !7), count: count & 7 };
    }

    #[inline(always)]
    fn header(&mut self, is_last: bool, symbols: &[Code; LITERALS_AND_LENGTHS], distances: &[Code; DISTANCES]) {
        const WITH_OWN_CODES: u64 = 2;
        let lengths = || symbols.iter().chain(distances).map(|code| code.length as usize);
        let mut counts = [0; LENGTH_ORDER.len()];
        lengths().for_each(|length| counts[length] += 1);
        let length_codes = codes(&counts, 7);
        self.put(is_last.into(), 1);
        self.put(WITH_OWN_CODES, 2);
        for (beyond_least, bits) in [(LITERALS_AND_LENGTHS - 257, 5), (DISTANCES - 1, 5), (LENGTH_ORDER.len() - 4, 4)] {
            self.put(beyond_least as u64, bits);
        }
        for length in LENGTH_ORDER {
            self.put(length_codes[length].length.into(), 3);
            self.write();
        }
        for length in lengths() {
            self.put_code(length_codes[length]);
            self.write();
        }
    }

    #[inline(always)]
    fn body(
        &mut self,
        mut text: &[u8],
        steps: &[Step],
        symbols: &[Code; LITERALS_AND_LENGTHS],
        distances: &[Code; DISTANCES],
    ) {
        let lengths: [Code; LONGEST + 1] = std::array::from_fn(|length| {
            let (symbol, place) = length_parts(length.max(SHORTEST));
            let code = symbols[symbol];
            Code { bits: code.bits | place.bits << code.length, length: code.length + place.length }
        });
        for step in steps {
            self.literals(&text[..step.literals as usize], symbols);
            text = &text[step.literals as usize + usize::from(step.length)..];
            self.put_code(lengths[usize::from(step.length)]);
            self.put_code(distances[usize::from(step.distance_symbol)]);
            self.put(step.distance_place.into(), step.distance_place_bits.into());
            self.write();
        }
        self.literals(text, symbols);
        self.put_code(symbols[END_OF_BLOCK]);
        self.write();
    }

    #[inline(always)]
    fn literals(&mut self, literals: &[u8], symbols: &[Code; LITERALS_AND_LENGTHS]) {
        let (fours, rest) = literals.as_chunks::<4>();
        for four in fours {
            four.iter().for_each(|byte| self.put_code(symbols[usize::from(*byte)]));
            self.write();
        }
        rest.iter().for_each(|byte| self.put_code(symbols[usize::from(*byte)]));
        self.write();
    }
}
