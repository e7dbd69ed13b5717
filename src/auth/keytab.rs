//! Finds the principal that a keytab is for. Asked to pick one itself, the library hides why a login fails.

use std::path::Path;

use crate::error::{Error, Result};
use crate::hadoop::Reader;

const VERSION_2: &[u8] = &[5, 2];

pub fn first_principal(file: &Path) -> Result<String> {
    let unreadable = || Error::usage(format!("cannot read the keytab {}", file.display())).next("check --keytab");
    let content = std::fs::read(file).map_err(|error| unreadable().because(error))?;
    first_in(&content).ok_or_else(|| unreadable().because("it is no keytab, or has no keys"))
}

fn first_in(keytab: &[u8]) -> Option<String> {
    let mut reader = Reader::new("the keytab", keytab.strip_prefix(VERSION_2)?);
    // A deleted entry has a negative length.
    while let hole @ ..=0 = reader.int().ok()? {
        reader.take(hole.unsigned_abs() as usize).ok()?;
    }
    let parts = u16::from_be_bytes(reader.array().ok()?);
    let mut text = || {
        let text = str::from_utf8(reader.short_text().ok()?).ok()?;
        Some(text.replace('\\', r"\\").replace('/', r"\/").replace('@', r"\@"))
    };
    let realm = text()?;
    let name = (0..parts).map(|_| text()).collect::<Option<Vec<_>>>()?;
    Some(format!("{}@{realm}", name.join("/")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deleted_entries_are_passed_over_and_a_short_file_names_nobody() {
        let keytab = b"\x05\x02\xff\xff\xff\xfe\0\0\0\0\0\x40\0\x02\0\x01R\0\x03a@b\0\x04host";
        assert_eq!(first_in(keytab).unwrap(), r"a\@b/host@R");
        assert!((0..keytab.len()).all(|end| first_in(&keytab[..end]).is_none()));
    }
}
