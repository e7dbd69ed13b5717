//! Text as gzip members, which can be joined in any order.

use flate2::Crc;

use super::deflate::Deflater;

const MEMBER_SIZE: usize = 1 << 20;
/// Deflate, with no name or time, from an unknown system.
const HEADER: [u8; 10] = [0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 0xFF];

pub const EMPTY_MEMBER: [u8; 20] = [0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 0xFF, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0];

pub struct Members {
    /// Whole lines that wait to be compressed.
    pub text: Vec<u8>,
    deflater: Deflater,
}

impl Members {
    pub fn new() -> Self {
        Self { text: Vec::new(), deflater: Deflater::new() }
    }

    pub fn is_full(&self) -> bool {
        self.text.len() >= MEMBER_SIZE
    }

    /// Takes the text, and appends it to `out` as one member. No text gives no bytes.
    pub fn compress(&mut self, out: &mut Vec<u8>) {
        if self.text.is_empty() {
            return;
        }
        let mut crc = Crc::new();
        crc.update(&self.text);
        out.extend_from_slice(&HEADER);
        self.deflater.compress(&self.text, out);
        out.extend([crc.sum(), self.text.len() as u32].into_iter().flat_map(u32::to_le_bytes));
        self.text.clear();
        self.text.shrink_to(4 * MEMBER_SIZE);
    }
}
