//! The two index files of a Hadoop archive, in version 3 of the format.
//!
//! [`INDEX`] has a line for each file and folder, in the order of their paths' hashes. [`MASTER_INDEX`] has the
//! version, and then the hashes and bytes that each thousand of those lines span. The content lies in part files.

use std::fmt::Write;

use url::form_urlencoded::byte_serialize;

use crate::model::Millis;

pub const EXTENSION: &str = ".har";
pub const INDEX: &str = "_index";
pub const MASTER_INDEX: &str = "_masterindex";
const VERSION: u32 = 3;
const LINES_A_SPAN: usize = 1000;

pub struct Entry<'a> {
    /// Below the archive's root, for which it is empty.
    pub path: &'a str,
    pub modified: Millis,
    pub content: Content<'a>,
}

pub enum Content<'a> {
    File { part: usize, offset: u64, size: u64 },
    Folder { names: &'a [String] },
}

pub fn part_name(number: usize) -> String {
    format!("part-{number}")
}

/// The text of [`INDEX`] and of [`MASTER_INDEX`]. Hadoop stores modes and owners, but never reads them back.
pub fn indexes(mut entries: Vec<Entry>, owner: &str) -> (String, String) {
    entries.sort_by_cached_key(|entry| hash(entry.path));
    let (mut index, mut master, mut first_hash) = (String::new(), format!("{VERSION} \n"), 0);
    let owner = encoded(owner);
    for span in entries.chunks(LINES_A_SPAN) {
        let start = index.len();
        for Entry { path, modified, content } in span {
            let (path, properties) =
                (encoded(path), |mode: u32| encoded(&format!("{modified} {mode} {owner} {owner}")));
            let _ = match content {
                Content::File { part, offset, size } => {
                    writeln!(index, "%2F{path} file {} {offset} {size} {} ", part_name(*part), properties(0o644))
                }
                Content::Folder { names } => {
                    let names = String::from_iter(names.iter().map(|name| encoded(name) + " "));
                    writeln!(index, "%2F{path} dir {} 0 0 {names}", properties(0o755))
                }
            };
        }
        let last_hash = span.last().map_or(first_hash, |entry| hash(entry.path));
        let _ = writeln!(master, "{first_hash} {last_hash} {start} {} ", index.len());
        first_hash = last_hash;
    }
    (index, master)
}

/// As by Java's `URLEncoder`.
fn encoded(text: &str) -> String {
    byte_serialize(text.as_bytes()).collect()
}

/// Java's hash of the path with its leading slash, without the sign.
fn hash(path: &str) -> u32 {
    path.encode_utf16().fold(u32::from(b'/'), |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()))
        & 0x7FFF_FFFF
}
