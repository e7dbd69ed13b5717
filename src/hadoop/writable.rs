//! The numbers and strings that Hadoop's `Writable`s are made of.

/// Reads from the front of some bytes, and never allocates on the word of a length.
pub struct Reader<'a> {
    pub rest: &'a [u8],
    /// What the bytes are, for errors.
    name: &'static str,
}

impl<'a> Reader<'a> {
    pub fn new(name: &'static str, bytes: &'a [u8]) -> Self {
        Self { rest: bytes, name }
    }

    pub fn take(&mut self, length: usize) -> Result<&'a [u8], String> {
        self.rest.split_off(..length).ok_or_else(|| self.cut_short())
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], String> {
        self.take(N)?.try_into().map_err(|_| self.cut_short())
    }

    pub fn flag(&mut self) -> Result<bool, String> {
        match self.array()? {
            [0] => Ok(false),
            [1] => Ok(true),
            [other] => Err(format!("{} has {other} for a flag", self.name)),
        }
    }

    pub fn int(&mut self) -> Result<i32, String> {
        self.array().map(i32::from_be_bytes)
    }

    pub fn long(&mut self) -> Result<i64, String> {
        self.array().map(i64::from_be_bytes)
    }

    /// A length or count in four bytes.
    pub fn length(&mut self) -> Result<usize, String> {
        usize::try_from(self.int()?).map_err(|_| self.bad_length())
    }

    /// A length or count as a vint: one byte that is the number, or that says how many bytes hold it.
    pub fn variable_length(&mut self) -> Result<usize, String> {
        let number = match self.array()? {
            [small @ 0..=0x7f] => u64::from(small),
            [first @ 0x88..=0x8f] => {
                self.take(usize::from(0x90 - first))?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
            }
            _ => return Err(self.bad_length()),
        };
        usize::try_from(number).map_err(|_| self.bad_length())
    }

    /// Bytes after their length as a vint, as in a `Text`.
    pub fn text(&mut self) -> Result<&'a [u8], String> {
        let length = self.variable_length()?;
        self.take(length)
    }

    /// Bytes after their length in two bytes, as from Java's `writeUTF`.
    pub fn short_text(&mut self) -> Result<&'a [u8], String> {
        let length = u16::from_be_bytes(self.array()?);
        self.take(length.into())
    }

    pub fn finish(self) -> Result<(), String> {
        if self.rest.is_empty() { Ok(()) } else { Err(format!("{} has bytes left over", self.name)) }
    }

    fn cut_short(&self) -> String {
        format!("{} is cut short", self.name)
    }

    fn bad_length(&self) -> String {
        format!("{} has a length that is negative or too large", self.name)
    }
}

pub fn write_length(length: usize, out: &mut Vec<u8>) {
    out.extend((length as u32).to_be_bytes());
}
