//! Finds the repeats in JSON text.
//!
//! They start at keys, values and words, so only there is one looked for. That passes quickly over ids and numbers,
//! where a general compressor spends most of its time on matches that cost more than they save.

const WINDOW: usize = 1 << 15;
pub const LONGEST: usize = 258;
/// As many bytes are hashed.
pub const SHORTEST: usize = 7;
const TABLE_BITS: u32 = 14;

pub struct Matcher {
    /// The low bits of the last place with each hash. A wrong one does no harm, since the bytes are compared.
    places: Box<[u16; 1 << TABLE_BITS]>,
}

impl Matcher {
    pub fn new() -> Self {
        Self { places: Box::new([0; _]) }
    }

    /// Tells `found` the literals before each match in `text[start..]`, its length, and how far back its copy is.
    #[inline(always)]
    pub fn find(&mut self, text: &[u8], start: usize, mut found: impl FnMut(&[u8], usize, usize)) {
        let (mut at, mut covered) = (start, start);
        while let Some(next) = text[at..].first_chunk().copied().map(u64::from_le_bytes) {
            let hash = (next << (64 - 8 * SHORTEST)).wrapping_mul(0x9E37_79B1_85EB_CA87) >> (64 - TABLE_BITS);
            let last = std::mem::replace(&mut self.places[hash as usize], at as u16);
            let distance = (usize::from((at as u16).wrapping_sub(last)).wrapping_sub(1) % WINDOW + 1).min(at);
            let earlier = &text[at - distance..];
            let difference = next ^ earlier.first_chunk().copied().map_or(!next, u64::from_le_bytes);
            if difference << (64 - 8 * SHORTEST) != 0 || distance == 0 {
                at += word_length(next).max(1);
                continue;
            }
            let mut length = common_length(earlier, &text[at..text.len().min(at + LONGEST)]);
            while at > covered.max(distance) && length < LONGEST && text[at - 1] == text[at - 1 - distance] {
                (at, length) = (at - 1, length + 1);
            }
            found(&text[covered..at], length, distance);
            at += length;
            covered = at;
        }
    }
}

/// How many of the first bytes are ASCII letters and digits.
#[inline(always)]
fn word_length(bytes: u64) -> usize {
    let each = |byte: u8| u64::from_le_bytes([byte; 8]);
    let within = |bytes: u64, low: u8, high: u8| (bytes + each(0x80 - low)) & !(bytes + each(0x7F - high));
    let low = bytes & each(0x7F);
    let in_word = (within(low, b'0', b'9') | within(low | each(0x20), b'a', b'z')) & !bytes;
    (!in_word & each(0x80)).trailing_zeros() as usize / 8
}

/// It may stop up to seven bytes short of the end of `later`.
#[inline(always)]
fn common_length(earlier: &[u8], later: &[u8]) -> usize {
    let mut length = 0;
    for (one, other) in earlier.as_chunks().0.iter().zip(later.as_chunks().0) {
        let difference = u64::from_le_bytes(*one) ^ u64::from_le_bytes(*other);
        if difference != 0 {
            return length + difference.trailing_zeros() as usize / 8;
        }
        length += 8;
    }
    length
}
