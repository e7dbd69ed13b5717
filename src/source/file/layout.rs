//! Tells from a file's name and its first bytes how to cut it into records.

use serde::de::IgnoredAny;

use super::container::Container;
use super::content::head;
use super::csv::{Log, Table};
use super::json::{JsonLines, JsonValues, is_filler};
use super::pieces::{self, Cut, Delimited, TextLines};
use super::skipped::START_BYTES;
use super::stream::Stream;
use crate::avro::MAGIC;
use crate::error::{Error, Result};
use crate::model::{Batch, InputFormat};
use crate::source::{BATCH_BYTES, ReadOptions};

pub const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
/// A first value that is still sound and still open after this much is more than a broken line.
const TELLING_BYTES: usize = 64 << 10;
const TELLING_LINES: usize = 100;

pub enum Cutter {
    Pieces(Box<dyn Cut>),
    Avro(Box<Container>),
}

fn by_extension(uri: &str) -> InputFormat {
    let name = uri.to_lowercase();
    match name.strip_suffix(".gz").unwrap_or(&name).rsplit('.').next() {
        Some("csv") => InputFormat::Csv,
        Some("tsv" | "tab") => InputFormat::Tsv,
        Some("avro") => InputFormat::Avro,
        _ => InputFormat::Json,
    }
}

impl Cutter {
    /// None while a pipe has not yet given enough to tell.
    pub fn choose(stream: &mut Stream, options: &ReadOptions) -> Result<Option<Self>> {
        let stated = options.decoding.input;
        let input = stated.unwrap_or_else(|| by_extension(&stream.uri));
        let wanted = if input == InputFormat::Avro { START_BYTES } else { BATCH_BYTES };
        let has_all_wanted = stream.carry(wanted.saturating_sub(stream.skipped.start.len()).max(1))?;
        let is_joined = stream.skipped.start.len() as u64 == stream.offset;
        let start = [&stream.skipped.start[..], if is_joined { &stream.carried } else { &[] }].concat();
        let (uri, is_whole) = (&*stream.uri, stream.is_drained && is_joined);
        let text = start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&start);
        let records = below_remarks(text);
        let is_misnamed_json = stated.is_none()
            && records.starts_with(b"{")
            && (has_json_line(text) || !is_whole && !text.contains(&b'\n'));
        let input = if is_misnamed_json { InputFormat::Json } else { input };
        if !matches!(input, InputFormat::Avro | InputFormat::Protobuf | InputFormat::WholeFile) {
            refuse_other_kinds(uri, &start)?;
        }
        let may_be_log = matches!(stated, None | Some(InputFormat::Csv | InputFormat::Tsv))
            && !is_misnamed_json
            && !options.decoding.csv.states_the_rows();
        let lines = || Box::new(JsonLines::new(records, (stream.offset, stream.unfinished as usize)));
        let cutter = match input {
            _ if may_be_log && Log::begins(text) => Self::Pieces(Box::new(Log::new(&stream.skipped, options))),
            InputFormat::Json => match spans_lines(records, is_whole).filter(|_| !records.starts_with(b"#")) {
                None if !has_all_wanted => return Ok(None),
                Some(true) => Self::Pieces(Box::new(JsonValues)),
                _ => Self::Pieces(lines()),
            },
            InputFormat::WholeFile => {
                return Err(Error::usage(format!("{uri} is a pipe, and has no path or time to load"))
                    .next("give --input whole-file files or folders"));
            }
            _ if !has_all_wanted => return Ok(None),
            _ if start.is_empty() => Self::Pieces(lines()),
            InputFormat::Text => Self::Pieces(Box::new(TextLines)),
            InputFormat::Protobuf => Self::Pieces(Box::new(Delimited)),
            InputFormat::Avro => Self::Avro(Container::new(uri, &start, is_whole)?.into()),
            InputFormat::Csv | InputFormat::Tsv => {
                Self::Pieces(Box::new(Table::recognize(uri, &start, is_whole, stream.offset, input, options)?))
            }
        };
        if !start.is_empty() {
            stream.head = head(&start);
        }
        stream.skipped.start = Vec::new();
        Ok(Some(cutter))
    }

    /// Puts up to `most` records into an empty batch. Returns false if it has to wait for them.
    pub fn read(&mut self, stream: &mut Stream, batch: &mut Batch, most: usize, options: &ReadOptions) -> Result<bool> {
        batch.layout = None;
        match self {
            Self::Avro(container) => container.read(stream, batch, most, options.record_bytes),
            Self::Pieces(cut) => {
                let has_read = pieces::read(cut.as_mut(), stream, batch, most, options)?;
                if stream.is_finished() {
                    cut.finish();
                }
                Ok(has_read)
            }
        }
    }
}

fn refuse_other_kinds(uri: &str, start: &[u8]) -> Result<()> {
    let (kind, fix) = match start {
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => ("UTF-16", "convert it: iconv -f UTF-16 -t UTF-8 FILE"),
        [0x1F, 0x8B, ..] => ("packed with gzip", "give it a name that ends in .gz, or unpack it: gzip -dc < FILE"),
        [b'P', b'K', 3, 4, ..] => ("a spreadsheet or a zip archive", "save it as CSV, or unpack it"),
        _ if start.starts_with(MAGIC) => ("an Avro container file", "add --input avro"),
        _ => return Ok(()),
    };
    Err(Error::usage(format!("{uri} is not UTF-8 text: it is {kind}")).next(fix))
}

/// Comments and code fences become rejects, and say nothing of the records' layout.
fn below_remarks(text: &[u8]) -> &[u8] {
    let mut text = text[text.iter().take_while(|byte| is_filler(byte)).count()..].trim_ascii();
    while let [b'/' | b'#' | b'`', ..] = text
        && let Some(end) = memchr::memchr(b'\n', text)
    {
        text = text[end..].trim_ascii_start();
    }
    text
}

/// Whether one of the first lines is a whole object, and not indented.
fn has_json_line(text: &[u8]) -> bool {
    let mut lines = text.split(|byte| *byte == b'\n').take(TELLING_LINES);
    lines.any(|line| line.starts_with(b"{") && serde_json::from_slice::<IgnoredAny>(line).is_ok())
}

/// Whether JSON is an array of records, or records that line feeds do not part. None if `text` does not tell.
fn spans_lines(text: &[u8], is_whole: bool) -> Option<bool> {
    let mut values = serde_json::Deserializer::from_slice(text).into_iter::<IgnoredAny>();
    let (first, rest) = match values.next()? {
        Ok(_) => (&text[..values.byte_offset()], &text[values.byte_offset()..]),
        // A line that is cut short can swallow the next one as a value, but not two.
        Err(error) if error.is_eof() && !is_whole && text.len() >= TELLING_BYTES => {
            return Some(text[0] == b'[' || memchr::memchr_iter(b'\n', text).nth(2).is_some());
        }
        Err(error) => {
            let mut lines = text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
            let is_indented = match (lines.next()?, lines.next().unwrap_or_default()) {
                (b"{", [b'"', ..]) => !has_json_line(text),
                (b"[", b"{" | [b'{', .., b',']) => true,
                (first, second) => first.starts_with(b"[{") && (second.is_empty() || first.ends_with(b",")),
            };
            return (is_indented || !error.is_eof()).then_some(is_indented);
        }
    };
    let has_line_feed = first.contains(&b'\n');
    match first[0] {
        b'[' if !has_line_feed && rest.is_empty() => is_whole.then_some(true),
        b'[' if matches!(first[1..].trim_ascii_start(), [b'{' | b']', ..]) => Some(true),
        b'[' | b'{' => Some(has_line_feed || (rest.starts_with(b"\r") && !rest.contains(&b'\n'))),
        _ => Some(false),
    }
}
