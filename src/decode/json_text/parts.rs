//! The members of an object and the items of an array, in JSON that has been checked.

use super::scanner::Scanner;
use super::strings::RawString;

/// Each key, its value as written, and a scanner that stands before that value. Anything but an object has none.
pub fn members(json: &str) -> impl Iterator<Item = (RawString<'_>, &str, Scanner<'_>)> {
    each(json, *b"{}", |scanner| {
        let key = scanner.key().ok()?;
        scanner.peek();
        let before = *scanner;
        Some((key, scanner.skip().ok()?, before))
    })
}

/// Each item as written. Anything but an array has none.
pub fn items(json: &str) -> impl Iterator<Item = &str> {
    each(json, *b"[]", |scanner| scanner.skip().ok())
}

#[inline]
fn each<'a, T>(
    json: &'a str,
    [opening, closing]: [u8; 2],
    read: impl Fn(&mut Scanner<'a>) -> Option<T>,
) -> impl Iterator<Item = T> {
    let mut scanner = Scanner::new(json, usize::MAX);
    let mut more = scanner.peek() == opening && scanner.open(closing) == Ok(true);
    std::iter::from_fn(move || {
        let part = more.then(|| read(&mut scanner))?;
        more = part.is_some() && scanner.more(closing) == Ok(true);
        part
    })
}
