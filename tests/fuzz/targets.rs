//! What must hold for any input, beyond not panicking. Tabs separate the parts of an input.

use chrono::{DateTime, Timelike};

use crate::decode::reference::{assert_agrees_with_serde, batch_of, decode_as, unpack, unpartitioned};
use crate::decode::{Decoder, time_like_paths};
use crate::model::{
    Column, CsvLayout, HIVE_YEARS, HiveType, Layout, Location, PartitionName, Partitioning, Timestamp, Zone,
    is_valid_name, valid_name,
};
use crate::number::Number;
use crate::partition::{Partitioner, Selection, name_of, parse_keys};
use crate::table::hive::folder_value;
use crate::time_formats::{TimeReader, parse_date};

pub fn named(name: &str) -> fn(&[u8]) {
    match name {
        "json" => |input| _ = assert_agrees_with_serde(input),
        "rows" => |input| with_parts(input, rows),
        "avro" => avro,
        "csv" => |input| with_parts(input, csv),
        "numbers" => |input| with_parts(input, numbers),
        "times" => |input| with_parts(input, times),
        "types" => |input| with_parts(input, types),
        "partition-by" => |input| with_parts(input, partition_by),
        "locations" => |input| with_parts(input, locations),
        "names" => |input| with_parts(input, names),
        "selections" => |input| with_parts(input, selections),
        _ => panic!("there is no fuzz target `{name}`"),
    }
}

fn with_parts<const N: usize>(input: &[u8], target: fn([&str; N])) {
    if let Ok(text) = str::from_utf8(input) {
        let mut parts = text.splitn(N, '\t');
        target(std::array::from_fn(|_| parts.next().unwrap_or_default()));
    }
}

/// Rows are well formed, and what a decoder has seen before changes nothing.
fn rows([columns, path, records]: [&str; 3]) {
    let Ok(columns) = Column::parse_list(columns) else { return };
    let partitioning =
        Partitioning { keys: parse_keys("dt=date,k=field(s.k)").unwrap(), time_field: path.into(), ..unpartitioned() };
    let batch = batch_of(&Vec::from_iter(records.split('\t')));
    let new_decoder = || Decoder::new(&columns, &partitioning, false, 100).unwrap();
    let mut used = new_decoder();
    for index in 0..batch.records.len() {
        let decode = |decoder: &mut Decoder| {
            let mut row = Vec::new();
            decoder.decode(&batch, index, &mut row)?;
            let placing = decoder.placing();
            Ok::<_, String>((unpack(&row, &columns), placing.time, placing.key_values.clone(), decoder.has_new_field()))
        };
        assert_eq!(decode(&mut used), decode(&mut new_decoder()));
    }
    time_like_paths(records.split('\t').map(str::as_bytes), 100);
}

/// Columns, a schema and a datum.
fn avro(input: &[u8]) {
    let mut parts = input.splitn(3, |byte| *byte == b'\t');
    let [columns, schema] = [(); 2].map(|()| String::from_utf8_lossy(parts.next().unwrap_or_default()).into_owned());
    let _whole_or_refused = decode_as(
        Layout::Avro { schema },
        &Column::parse_list(&columns).unwrap_or_default(),
        parts.next().unwrap_or_default(),
    );
}

fn csv([columns, line]: [&str; 2]) {
    let Ok(columns) = Column::parse_list(columns) else { return };
    let names = columns.iter().map(|column| column.name.clone()).collect();
    let layout = CsvLayout { delimiter: b';', names, decimal_mark: Some(b','), ..CsvLayout::default() };
    let _whole_or_refused = decode_as(Layout::Csv(layout), &columns, line.as_bytes());
}

fn numbers([text]: [&str; 1]) {
    let Some(number) = Number::parse(text) else { return assert!(text.parse::<i128>().is_err()) };
    let nearest: f64 = text.parse().unwrap();
    if let Some(integer) = number.exactly(0) {
        assert_eq!(integer as f64, nearest);
    }
    if let Some((floor, _)) = number.floor(0) {
        assert!(floor as f64 <= nearest && nearest <= floor.saturating_add(1) as f64);
    }
    if number.survives_as(nearest) && number.is_written_as_integer() {
        assert!(!number.is_finer_than(nearest));
    }
}

fn times([text, zone, format]: [&str; 3]) {
    let format = Some(format).filter(|format| !format.is_empty());
    let Ok(reader) = TimeReader::new(zone.parse().unwrap_or(Zone::UTC), format) else { return };
    let time = reader.event_time(text);
    for time in time.into_iter().chain(reader.other_time(text)) {
        assert!(HIVE_YEARS.contains(&time.seconds) && time.nanos < 1_000_000_000);
    }
    if let (None, Some(ours), Ok(theirs)) = (format, time, DateTime::parse_from_rfc3339(text)) {
        assert_eq!((ours.seconds, ours.nanos), (theirs.timestamp(), theirs.nanosecond() % 1_000_000_000));
    }
    parse_date(text);
}

fn types([text]: [&str; 1]) {
    let columns = Column::parse_list(text).unwrap_or_default();
    assert!(columns.iter().all(|column| is_valid_name(&column.name)));
    for hive_type in columns.into_iter().map(|column| column.hive_type).chain(text.parse::<HiveType>()) {
        assert_eq!(hive_type.to_string().parse().as_ref(), Ok(&hive_type));
        assert_eq!(hive_type.quoted().to_string().parse().as_ref(), Ok(&hive_type));
    }
}

/// Keys read back, and place a time in one folder a key and in a period that holds it.
fn partition_by([text, zone, millis, value]: [&str; 4]) {
    let Ok(keys) = parse_keys(text) else { return };
    if !keys.is_empty() {
        assert_eq!(parse_keys(&Vec::from_iter(keys.iter().map(ToString::to_string)).join(",")).as_ref(), Ok(&keys));
    }
    let partitioning = Partitioning { keys, zone: zone.parse().unwrap_or(Zone::UTC), ..unpartitioned() };
    let Ok(mut partitioner) = Partitioner::new(&partitioning) else { return };
    let time = millis.parse().ok().and_then(Timestamp::from_millis);
    let Ok(id) = partitioner.place(time, &[value.into()]) else { return };
    let (name, period) = partitioner.partition(id);
    assert_eq!(name.as_str().split_terminator('/').count(), partitioning.keys.len());
    if let (Some(time), Some(period)) = (time, period) {
        assert!((period.start..period.end).contains(&time.millis()));
    }
}

fn locations([text]: [&str; 1]) {
    let Ok(location) = text.parse::<Location>() else { return };
    assert_eq!(location.to_string().parse().as_ref(), Ok(&location));
    assert!(location.path().starts_with('/') && !location.path().split('/').any(|name| name == ".."));
    assert_eq!(location.join("child").parent().as_ref(), Some(&location));
    if let Some(parent) = location.parent() {
        assert_eq!(parent.join(location.name()), location);
    }
}

fn names([first, second]: [&str; 2]) {
    let expected = [first, second].map(|value| if value.is_empty() { PartitionName::DEFAULT_VALUE } else { value });
    assert_eq!(PartitionName::new([("a", first), ("b", second)]).values(), expected);
    PartitionName::from_escaped(first).values();
    let name = valid_name(first);
    assert!(is_valid_name(&name) && valid_name(&name) == name);
}

/// A folder's partition is picked by its own name.
fn selections([keys, folder, text]: [&str; 3]) {
    let Ok(keys) = Column::parse_list(keys) else { return };
    let Ok(value) = folder_value(&keys[0], folder) else { return };
    let name = name_of(&keys[..1], &[value]);
    assert!(Selection::parse(&name.as_selection(), &keys).unwrap().has(&name));
    let _ = Selection::parse(text, &keys).map(|selection| selection.has(&name));
}
