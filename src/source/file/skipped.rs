//! What reading on needs to know of the bytes that an earlier run has read.

use memchr::memrchr2;

use super::content::BYTE_ORDER_MARK;
use super::directives::directive;
use crate::source::BATCH_BYTES;

/// How much of a file's start may be needed to read the rest.
pub const START_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Skipped {
    pub start: Vec<u8>,
    /// What follows the last line ending; of a very long line, its end.
    pub last_line: Vec<u8>,
    /// The latest line of each kind that says how a log's rows are written.
    pub directives: Vec<Vec<u8>>,
}

impl Skipped {
    pub fn add(&mut self, bytes: &[u8]) {
        self.start.extend_from_slice(&bytes[..bytes.len().min(START_BYTES - self.start.len())]);
        let last_line = memrchr2(b'\n', b'\r', bytes).map_or(0, |end| end + 1);
        if last_line > 0 {
            if self.start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&self.start).starts_with(b"#") {
                self.last_line.extend_from_slice(&bytes[..last_line]);
                self.note_directives();
            }
            self.last_line.clear();
        }
        self.last_line.extend_from_slice(&bytes[last_line..]);
        self.last_line.drain(..self.last_line.len().saturating_sub(BATCH_BYTES));
    }

    fn note_directives(&mut self) {
        for line in self.last_line.split(|byte| matches!(byte, b'\n' | b'\r')) {
            if let Some((name, _)) = directive(line) {
                self.directives.retain(|older| directive(older).is_none_or(|(other, _)| other != name));
                self.directives.push(line.into());
            }
        }
    }
}
