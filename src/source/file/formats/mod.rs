//! The formats of files. Each has an arm in [`reader_for`], and a module with a [`RecordReader`]. Most need only be a
//! [`framer`], of which [`batching`] makes one.

mod avro;
mod batching;
mod csv;
mod framer;
mod json;
mod protobuf;
mod text;

use avro::AvroReader;
pub use batching::RecordReader;
use csv::{CsvFramer, LogFramer};
pub use json::JsonLines;
use json::{JsonValues, below_remarks, has_json_line, spans_lines};
use protobuf::LengthDelimited;
use text::TextLines;

use super::content::{BYTE_ORDER_MARK, head};
use super::skipped::START_BYTES;
use super::stream::Stream;
use crate::avro::MAGIC;
use crate::error::{Error, Result};
use crate::model::InputFormat;
use crate::source::{BATCH_BYTES, ReadOptions};

fn by_extension(uri: &str) -> InputFormat {
    let name = uri.to_lowercase();
    match name.strip_suffix(".gz").unwrap_or(&name).rsplit('.').next() {
        Some("csv") => InputFormat::Csv,
        Some("tsv" | "tab") => InputFormat::Tsv,
        Some("avro") => InputFormat::Avro,
        _ => InputFormat::Json,
    }
}

/// By the file's name and its first bytes. None while a pipe has not yet given enough to tell.
pub fn reader_for(stream: &mut Stream, options: &ReadOptions) -> Result<Option<Box<dyn RecordReader>>> {
    let stated = options.decoding.input;
    let input = stated.unwrap_or_else(|| by_extension(&stream.uri));
    let wanted = if input == InputFormat::Avro { START_BYTES } else { BATCH_BYTES };
    let has_all_wanted = stream.carry(wanted.saturating_sub(stream.skipped.start.len()).max(1))?;
    let is_joined = stream.skipped.start.len() as u64 == stream.offset;
    let start = [&stream.skipped.start[..], if is_joined { &stream.carried } else { &[] }].concat();
    let (uri, is_whole) = (&*stream.uri, stream.is_drained() && is_joined);
    let text = start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&start);
    let records = below_remarks(text);
    let is_misnamed_json =
        stated.is_none() && records.starts_with(b"{") && (has_json_line(text) || !is_whole && !text.contains(&b'\n'));
    let input = if is_misnamed_json { InputFormat::Json } else { input };
    if !matches!(input, InputFormat::Avro | InputFormat::Protobuf | InputFormat::WholeFile) {
        refuse_other_kinds(uri, &start)?;
    }
    let may_be_log = matches!(stated, None | Some(InputFormat::Csv | InputFormat::Tsv))
        && !is_misnamed_json
        && !options.decoding.csv.states_the_rows();
    let lines = || Box::new(JsonLines::new(records, (stream.offset, stream.unfinished as usize)));
    let reader: Box<dyn RecordReader> = match input {
        _ if may_be_log && LogFramer::begins(text) => Box::new(LogFramer::new(&stream.skipped.directives, options)),
        InputFormat::Json => match spans_lines(records, is_whole).filter(|_| !records.starts_with(b"#")) {
            None if !has_all_wanted => return Ok(None),
            Some(true) => Box::new(JsonValues),
            _ => lines(),
        },
        InputFormat::WholeFile => {
            return Err(Error::usage(format!("{uri} is a pipe, and has no path or time to load"))
                .next("give --input whole-file files or directories"));
        }
        _ if !has_all_wanted => return Ok(None),
        _ if start.is_empty() => lines(),
        InputFormat::Text => Box::new(TextLines),
        InputFormat::Protobuf => Box::new(LengthDelimited),
        InputFormat::Avro => Box::new(AvroReader::new(uri, &start, is_whole)?),
        InputFormat::Csv | InputFormat::Tsv => {
            Box::new(CsvFramer::recognize(uri, &start, is_whole, stream.offset, input, options)?)
        }
    };
    if !start.is_empty() {
        stream.head = head(&start);
    }
    stream.skipped.start = Vec::new();
    Ok(Some(reader))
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
