//! The lines of a text file, which Hadoop unpacks or not by its extension.

use std::io::{BufRead, BufReader, Read};

use flate2::bufread::MultiGzDecoder;

use super::read_failure;
use crate::error::{Error, Result};
use crate::model::Totals;

const READ_SIZE: usize = 256 << 10;
const OTHER_CODECS: [&str; 7] = [".bz2", ".deflate", ".lz4", ".lzo", ".lzo_deflate", ".snappy", ".zst"];

pub struct Lines<'a> {
    text: BufReader<Box<dyn Read + Send + 'a>>,
    line: Vec<u8>,
    longest: u64,
    is_first: bool,
}

impl<'a> Lines<'a> {
    pub fn gzipped(file: impl Read + Send + 'a) -> Self {
        Self::plain(MultiGzDecoder::new(BufReader::with_capacity(READ_SIZE, file)))
    }

    fn plain(file: impl Read + Send + 'a) -> Self {
        Self {
            text: BufReader::with_capacity(READ_SIZE, Box::new(file)),
            line: Vec::new(),
            longest: u64::MAX,
            is_first: true,
        }
    }

    pub fn of(name: &str, file: impl Read + Send + 'a) -> Result<Self> {
        match OTHER_CODECS.iter().find(|codec| name.ends_with(*codec)) {
            Some(codec) => Err(Error::failed(format!("beekeep cannot unpack {codec}"))),
            None => Ok(if name.ends_with(".gz") { Self::gzipped(file) } else { Self::plain(file) }),
        }
    }

    /// Makes a longer line an error.
    pub fn up_to(self, longest: usize) -> Self {
        Self { longest: longest as u64, ..self }
    }

    /// Without its ending, and without the byte order mark that Hadoop skips.
    pub fn next_line(&mut self) -> Result<Option<&[u8]>> {
        self.line.clear();
        let most = self.longest.saturating_add(1);
        let length = (&mut self.text).take(most).read_until(b'\n', &mut self.line).map_err(read_failure)?;
        if length as u64 > self.longest && !self.line.ends_with(b"\n") {
            return Err(Error::failed(format!("it has a line of over {} bytes, past --max-record-size", self.longest)));
        }
        let is_first = std::mem::take(&mut self.is_first);
        let line = self.line.strip_prefix("\u{feff}".as_bytes()).filter(|_| is_first).unwrap_or(&self.line);
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        Ok((length > 0).then(|| line.strip_suffix(b"\r").unwrap_or(line)))
    }

    /// Counts rows as Hadoop does, for which a carriage return ends a line too.
    pub fn count(mut self, size: u64) -> Result<Totals> {
        let (mut totals, mut last) = (Totals { files: 1, size, ..Totals::default() }, b'\n');
        loop {
            let text = self.text.fill_buf().map_err(read_failure)?;
            let Some(&end) = text.last() else { break };
            let follows_return = |at: usize| at.checked_sub(1).map_or(last, |before| text[before]) == b'\r';
            let ends = memchr::memchr2_iter(b'\n', b'\r', text).filter(|&at| text[at] == b'\r' || !follows_return(at));
            let length = text.len();
            (totals.rows, totals.raw_size, last) =
                (totals.rows + ends.count() as u64, totals.raw_size + length as u64, end);
            self.text.consume(length);
        }
        totals.rows += u64::from(!matches!(last, b'\n' | b'\r'));
        Ok(totals)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_lines_under_the_highest_limit() {
        let mut lines = Lines::of("000000_0", &b"a\n"[..]).unwrap().up_to(usize::MAX);
        assert_eq!(lines.next_line().unwrap(), Some(&b"a"[..]));
    }

    #[test]
    fn counts_lines_with_any_ending() {
        let across_reads = "x".repeat(READ_SIZE - 1) + "\r\nb";
        for (text, rows) in [("", 0), ("a", 1), ("a\n\nb\n", 3), ("a\r\nb\rc\r", 3), (&across_reads, 2)] {
            assert_eq!(Lines::of("000000_0", text.as_bytes()).unwrap().count(0).unwrap().rows, rows);
        }
    }
}
