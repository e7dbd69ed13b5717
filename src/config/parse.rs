//! Reads the values of settings.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use serde::Serialize;
use serde_json::json;

use crate::hadoop::SiteFiles;
use crate::memory::MemoryBudget;
use crate::migration::predecessor;
use crate::model::{
    Compression, Escape, FileFormat, Framing, InputFormat, Location, OnMissingTime, TimestampStorage, is_valid_name,
};
use crate::options::parse::{self, choice, location, number, text};
use crate::options::{Place, Share};
use crate::time_formats::check_time_format;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum SplitBy {
    #[default]
    Size,
    Bucket,
    Part,
}

pub fn within<T: FromStr + PartialOrd + Display + Clone>(
    range: RangeInclusive<T>,
) -> impl Fn(&str) -> Result<T, String> {
    move |value| number(value, range.clone())
}

pub fn duration(least_millis: u64) -> impl Fn(&str) -> Result<Duration, String> {
    move |value| parse::duration(value, Duration::from_millis(least_millis))
}

pub fn size<T: TryFrom<u64>>(least: u64) -> impl Fn(&str) -> Result<T, String> {
    move |value| match parse_size::parse_size(value.trim()).ok() {
        Some(size) if size < least => Err(format!("`{value}` is below the least, {}", indicatif::HumanBytes(least))),
        size => size.and_then(|it| it.try_into().ok()).ok_or(format!("`{value}` is not a size such as 256MiB or 2GB")),
    }
}

pub fn memory(value: &str) -> Result<MemoryBudget, String> {
    size(MemoryBudget::MINIMUM as u64)(value).map(MemoryBudget::new)
}

/// One of `all`, by its stored name with hyphens.
fn variant<T: Serialize + Copy>(value: &str, all: &[T]) -> Result<T, String> {
    let names = Vec::from_iter(all.iter().map(|it| json!(it).as_str().unwrap_or_default().replace('_', "-")));
    choice(value, &Vec::from_iter(names.iter().map(String::as_str).zip(all.iter().copied())))
}

/// None for the value `word`.
pub fn unless<T>(word: &str, parse: fn(&str) -> Result<T, String>) -> impl Fn(&str) -> Result<Option<T>, String> {
    move |value| (value != word).then(|| parse(value)).transpose()
}

/// Empty for `none`, which overrules what the table remembers.
pub fn record_path(value: &str) -> Result<String, String> {
    unless("none", text)(value).map(Option::unwrap_or_default)
}

/// None for -1.
pub fn limit(value: &str) -> Result<Option<u64>, String> {
    Ok(number(value, -1..=i64::MAX)?.try_into().ok())
}

pub fn names(list: &str) -> Result<Vec<String>, String> {
    list.split(',').map(|name| text(name.trim())).collect()
}

pub fn renaming(pair: &str) -> Result<(String, String), String> {
    let (from, to) = pair.rsplit_once('=').ok_or_else(|| format!("`{pair}` is not FIELD=NAME"))?;
    Ok((text(from.trim())?, text(to.trim())?))
}

pub fn time_format(format: &str) -> Result<String, String> {
    check_time_format(format).map(|()| format.into())
}

pub fn place(value: &str) -> Result<Place, String> {
    Place::new(value.trim(), predecessor(value.trim())?)
}

pub fn absolute(path: &str) -> Result<PathBuf, String> {
    std::path::absolute(text(path)?).map_err(|error| format!("`{path}`: {error}"))
}

/// A place for tables. `hdfs:///PATH` gets this machine's default file system, since the metastore's may be another.
pub fn table_folder(value: &str) -> Result<Location, String> {
    let location = location(value)?;
    if location.file_system() != "hdfs://" {
        return Ok(location);
    }
    Ok(SiteFiles::read().map_err(|error| error.message().to_owned())?.qualified(location))
}

/// As `HOST:PORT`.
pub fn address(value: &str) -> Result<String, String> {
    let (host, port) = value.rsplit_once(':').unwrap_or(("", value));
    let port = number(port, 0..=u16::MAX).map_err(|_| format!("`{value}` is not PORT or HOST:PORT, such as 9464"))?;
    Ok(format!("{}:{port}", if host.is_empty() { "127.0.0.1" } else { host }))
}

pub fn shard(value: &str) -> Result<Share, String> {
    let (index, count) = value.split_once('/').ok_or_else(|| format!("`{value}` is not I/N, such as 0/4"))?;
    let count = number(count, 1..=1_000_000)?;
    Ok(Share::Shard { index: number(index, 0..=count - 1)?, count })
}

pub fn database(text: &str) -> Result<String, String> {
    let name = text.to_lowercase();
    if is_valid_name(&name) { Ok(name) } else { Err(format!("`{text}` is not a name in letters, digits and `_`")) }
}

pub fn switch(value: &str) -> Result<bool, String> {
    choice(value, &[("true", true), ("false", false), ("1", true), ("0", false)])
}

pub fn format(value: &str) -> Result<FileFormat, String> {
    choice(value, &FileFormat::ALL.map(|format| (format.name(), format)))
}

pub fn compression(value: &str) -> Result<Compression, String> {
    choice(value, &[("snappy", Compression::Snappy), ("gzip", Compression::Gzip), ("zstd", Compression::Zstd)])
}

pub fn timestamps(value: &str) -> Result<TimestampStorage, String> {
    use TimestampStorage::*;
    choice(value, &[("int96", Int96), ("millis", Millis), ("micros", Micros), ("nanos", Nanos), ("int64", Micros)])
}

/// A delimiter.
pub fn character(value: &str) -> Result<u8, String> {
    match value.as_bytes() {
        b"tab" | br"\t" => Ok(b'\t'),
        [byte] if !byte.is_ascii_alphanumeric() && !b"\"\\\r\n".contains(byte) => Ok(*byte),
        _ => Err(format!("`{value}` is not `tab`, nor one sign such as `;`")),
    }
}

pub fn on_missing_time(value: &str) -> Result<OnMissingTime, String> {
    use OnMissingTime::*;
    choice(value, &[("epoch", Epoch), ("kafka", Kafka), ("now", Now), ("reject", Reject)])
}

pub fn input(value: &str) -> Result<InputFormat, String> {
    use InputFormat::*;
    variant(value, &[Json, Csv, Tsv, Avro, Protobuf, Text, WholeFile])
}

pub fn framing(value: &str) -> Result<Framing, String> {
    variant(value, &[Framing::Plain, Framing::Confluent, Framing::IdPerTopic, Framing::SingleObject, Framing::Connect])
}

pub fn escape(value: &str) -> Result<Escape, String> {
    choice(value, &Escape::NAMES)
}

pub fn decimal_mark(value: &str) -> Result<u8, String> {
    choice(value, &[("point", b'.'), ("comma", b','), (".", b'.'), (",", b',')])
}

pub fn split_by(value: &str) -> Result<SplitBy, String> {
    choice(value, &[("size", SplitBy::Size), ("bucket", SplitBy::Bucket), ("part", SplitBy::Part)])
}

pub fn is_json(log_format: &str) -> Result<bool, String> {
    choice(log_format, &[("text", false), ("json", true)])
}
