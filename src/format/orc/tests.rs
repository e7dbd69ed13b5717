use std::io;

use arrow::array::{Int16Array, RecordBatch, StringArray};
use fastrand::Rng;
use orc_rust::compression::CompressionType;
use proptest::prelude::*;
use prost::Message;

use super::compression::Codec;
use super::messages::*;
use super::{count_rows, time, types};
use crate::error::Result;
use crate::format::samples::{self, Datum, Sampler, columns, download, packed_rows, try_write};
use crate::model::{Column, FileFormat, HiveType};
use crate::testing::seeded;

const EVERY_TYPE: &str = "a boolean, b tinyint, c smallint, d int, e bigint, f float, g double, h decimal(38,10), \
    i decimal(4,0), j string, k varchar(80), l char(80), m binary, n date, o timestamp";

fn is_carried(time: i128) -> bool {
    let row = packed_rows(&columns("a timestamp"), &[Datum::Struct(vec![Datum::Time(time)])]);
    time::cannot_carry(&HiveType::Timestamp, &row[size_of::<u16>()..]).is_none()
}

/// Rows of values that ORC gives back as they are.
fn sample(columns: &[Column], sampler: &mut Sampler, rows: usize) -> Vec<Datum> {
    let is_exact = |(value, column): (&Datum, &Column)| match (value, &column.hive_type) {
        (Datum::Bytes(text), HiveType::Char(_)) => !text.ends_with(b" "),
        (Datum::Time(time), _) => is_carried(*time),
        _ => true,
    };
    let mut rows = sampler.rows(columns, rows);
    rows.retain(|row| matches!(row, Datum::Struct(values) if values.iter().zip(columns).all(is_exact)));
    rows
}

fn write(columns: &[Column], stripes: &[Vec<Datum>]) -> Result<Vec<u8>> {
    let chunks = Vec::from_iter(stripes.iter().map(|rows| (columns, &rows[..])));
    try_write(FileFormat::Orc, 1 << 20, &chunks).map(|(file, _)| file)
}

fn read(file: &[u8], columns: &[Column]) -> Result<Vec<Datum>> {
    samples::read(FileFormat::Orc, file, columns)
}

fn rows_of(values: impl IntoIterator<Item = Datum>) -> Vec<Datum> {
    values.into_iter().map(|value| Datum::Struct(vec![value])).collect()
}

/// A file of one column and one stripe, as another writer might leave it. Each stream has its column and its kind.
fn foreign(list: &str, rows: u64, encoding: Encoding, calendar: u32, streams: &[(u32, u32, &[u8])]) -> Vec<u8> {
    let (codec, mut file) = (Codec::default(), MAGIC.as_bytes().to_vec());
    let place =
        |&(column, kind, bytes): &(_, _, &[u8])| StreamPlace { kind, column, length: codec.store(bytes, &mut file) };
    let (streams, encodings) = (Vec::from_iter(streams.iter().map(place)), vec![Encoding::default(), encoding]);
    let (offset, data_length) = (MAGIC.len() as u64, streams.iter().map(|stream| stream.length).sum());
    let footer = StripeFooter { streams, encodings, time_zone: "GMT+00:00".into() };
    let footer_length = codec.store(&footer.encode_to_vec(), &mut file);
    let stripes = vec![StripePlace { offset, index_length: 0, data_length, footer_length, rows }];
    let types = types::describe(&columns(list)).unwrap();
    let footer = FileFooter { stripes, types, rows, calendar, ..FileFooter::default() };
    codec.end_file(codec.store(&footer.encode_to_vec(), &mut file), &mut file);
    file
}

fn signed(numbers: &[i64]) -> Vec<u8> {
    let mut out = Vec::new();
    super::write_runs::signed(numbers.iter().copied(), &mut out);
    out
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn rows_read_back(seed: u64, lengths in prop::collection::vec(0..300usize, 1..4)) {
        let (columns, mut sampler) = (columns(EVERY_TYPE), Sampler::new(seed));
        let stripes: Vec<_> = lengths.iter().map(|&rows| sample(&columns, &mut sampler, rows)).collect();
        let (file, written) = (write(&columns, &stripes).unwrap(), stripes.concat());
        prop_assert!(read(&file, &columns).unwrap() == written);
        prop_assert_eq!(count_rows(download(&file), file.len() as u64).unwrap().rows, written.len() as u64);
    }

    #[test]
    fn runs_read_back(runs in prop::collection::vec((any::<i64>(), -130..130i64, 1..400i64), 0..30)) {
        let run = |&(first, step, length): &(i64, i64, i64)| (0..length).map(move |at| first.wrapping_add(step * at));
        let (columns, rows) = (columns("a bigint"), [rows_of(runs.iter().flat_map(run).map(|it| Datum::Integer(it.into())))]);
        prop_assert!(read(&write(&columns, &rows).unwrap(), &columns).unwrap() == rows[0]);
    }
}

#[test]
fn reads_the_second_run_length_encoding_with_each_codec() {
    let numbers = Vec::from_iter((0..3000).map(|at| (at % 7 != 0).then_some(if at % 90 == 1 { i16::MIN } else { at })));
    let texts = StringArray::from_iter_values(numbers.iter().map(|number| format!("{number:?}")));
    let arrays =
        [("a", std::sync::Arc::new(Int16Array::from(numbers.clone())) as _), ("b", std::sync::Arc::new(texts) as _)];
    let batch = RecordBatch::try_from_iter(arrays).unwrap();
    let row = |number: &Option<i16>| {
        Datum::Struct(vec![
            number.map_or(Datum::Null, |it| Datum::Integer(it.into())),
            Datum::text(&format!("{number:?}")),
        ])
    };
    for codec in [CompressionType::Zlib, CompressionType::Snappy, CompressionType::Zstd] {
        let mut file = Vec::new();
        let builder = orc_rust::ArrowWriterBuilder::new(&mut file, batch.schema()).with_compression(codec);
        let mut writer = builder.try_build().unwrap();
        writer.write(&batch).unwrap();
        writer.close().unwrap();
        assert!(read(&file, &columns("a smallint, b string")).unwrap() == Vec::from_iter(numbers.iter().map(row)));
    }
}

#[test]
fn reads_what_other_writers_leave_exactly_or_not_at_all() {
    use Datum::{Integer, Null, Time};
    let read_one = |list, rows, encoding, calendar, streams: &[(_, _, &[u8])]| {
        read(&foreign(list, rows, encoding, calendar, streams), &columns(list)).ok()
    };
    let direct =
        |list, rows, streams: &[(_, _, &[u8])]| read_one(list, rows, Encoding::default(), JULIAN_GREGORIAN, streams);

    let words = [(1, DATA, &[0xfd, 1, 0, 1][..]), (1, LENGTH, &[0xfe, 3, 1]), (1, DICTIONARY_DATA, b"a  b")];
    let dictionary =
        |dictionary_size| read_one("a char(3)", 3, Encoding { kind: DICTIONARY, dictionary_size }, 0, &words);
    assert_eq!((dictionary(2), dictionary(u32::MAX)), (Some(rows_of(["b", "a", "b"].map(Datum::text))), None));

    let latin = [(1, DATA, &b"\xe9"[..]), (1, LENGTH, &[0xff, 1])];
    assert_eq!(direct("a string", 1, &latin), Some(rows_of([Datum::Bytes(vec![0xe9])])));
    let in_words = [(1, DATA, &[0xff, 0][..]), (1, LENGTH, &[0xff, 1]), (1, DICTIONARY_DATA, b"\xe9")];
    let of_one_word = Encoding { kind: DICTIONARY, dictionary_size: 1 };
    assert_eq!(read_one("a string", 1, of_one_word, 0, &in_words), direct("a string", 1, &latin));
    // The stream promises a byte and has none.
    assert_eq!(direct("a boolean", 2, &[(1, PRESENT, &[0xff]), (1, DATA, &[0xff, 0x80])]), None);
    // Two seconds, and minus half a second.
    for fraction in [20 << 3 | 7, -33] {
        let mut fractions = Vec::new();
        super::write_runs::unsigned([fraction].into_iter(), &mut fractions);
        assert_eq!(direct("a timestamp", 1, &[(1, DATA, &signed(&[0])), (1, SECONDARY, &fractions)]), None);
    }
    let null_row = [(0, PRESENT, &[0xff, 0b0100_0000][..]), (1, DATA, &signed(&[7]))];
    assert_eq!(direct("a int", 2, &null_row), Some(rows_of([Null, Integer(7)])));
    assert_eq!(direct("a smallint", 1, &[(1, DATA, &signed(&[1 << 16]))]), None);

    let fifteen = |scale| direct("a decimal(4,1)", 1, &[(1, DATA, &[30]), (1, SECONDARY, &signed(&[scale]))]);
    assert_eq!([0, 1, 2].map(fifteen), [Some(rows_of([Integer(150)])), Some(rows_of([Integer(15)])), None]);

    // 0001-01-01 in each calendar.
    let (julian, gregorian) = (-719_164, -719_162);
    assert_eq!(direct("a date", 1, &[(1, DATA, &signed(&[julian]))]), Some(rows_of([Integer(gregorian)])));
    let noon = [(1, DATA, &signed(&[julian * 86_400 + 43_200 - 1_420_070_400])[..]), (1, SECONDARY, &[0xff, 0])];
    assert_eq!(direct("a timestamp", 1, &noon), Some(rows_of([Time((gregorian * 86_400 + 43_200) * 1_000_000_000)])));
}

#[test]
fn a_dictionary_of_many_words_is_read() {
    const WORDS: i64 = 100_000;
    let word = |number| format!("{number:06}");
    let (mut indexes, mut lengths) = (Vec::new(), Vec::new());
    super::write_runs::unsigned((0..WORDS).rev(), &mut indexes);
    super::write_runs::unsigned((0..WORDS).map(|_| 6), &mut lengths);
    let words = String::from_iter((0..WORDS).map(word));
    let streams = [(1, DATA, &indexes[..]), (1, LENGTH, &lengths), (1, DICTIONARY_DATA, words.as_bytes())];
    let file =
        foreign("a string", WORDS as u64, Encoding { kind: DICTIONARY, dictionary_size: WORDS as u32 }, 0, &streams);
    let expected = rows_of((0..WORDS).rev().map(|number| Datum::text(&word(number))));
    assert!(read(&file, &columns("a string")).unwrap() == expected);
}

#[test]
fn a_large_stripe_is_read_in_steps() {
    let columns = columns("a binary, b int");
    let row = |index| Datum::Struct(vec![Datum::Bytes(vec![index as u8; 100_000]), Datum::Integer(index)]);
    let written = [Vec::from_iter((0..50).map(row))];
    let file = write(&columns, &written).unwrap();
    assert!(read(&file, &columns).unwrap() == written[0]);
}

#[test]
fn a_table_may_be_wider_than_the_file() {
    let narrow = columns("a tinyint, b int, c float, d decimal(4,2), e char(5)");
    let wide = columns("v smallint, w bigint, x double, y decimal(9,2), z string, added int");
    let number = Datum::Integer(-128);
    let row = |last: &[Datum]| {
        vec![Datum::Struct([&[number.clone(), number.clone(), Datum::float(0.1f32), number.clone()], last].concat())]
    };
    let file = write(&narrow, &[row(&[Datum::text(" a  ")])]).unwrap();
    assert_eq!(read(&file, &wide).unwrap(), row(&[Datum::text(" a"), Datum::Null]));
}

#[test]
fn names_the_column_that_does_not_fit() {
    let nested = write(&columns("a int, tags array<int>"), &[Vec::new()]);
    assert!(nested.unwrap_err().message().contains("`tags` is array<int>"));
    let file = write(&columns("a bigint, b decimal(9,2)"), &[Vec::new()]).unwrap();
    for (table, problem) in [
        ("a int, b decimal(9,2)", "`a` is bigint, and the table's is int"),
        ("a bigint, b decimal(12,3)", "`b` is decimal(9,2)"),
        ("a bigint", "it has 2 columns, and the table has 1"),
    ] {
        assert!(read(&file, &columns(table)).unwrap_err().message().contains(problem), "{problem}");
    }
}

#[test]
fn times_before_1970_are_exact_or_refused() {
    let columns = columns("a timestamp");
    for (nanos, is_taken, is_written) in [
        (0, true, true),
        (-1, false, false),
        (-999_000_000, false, false),
        (-999_000_001, false, true),
        (-1_000_000_000, true, true),
        (-1_000_000_001, true, true),
        (-1_999_000_000, true, true),
        (-1_999_999_999, false, true),
    ] {
        assert_eq!(is_carried(nanos), is_taken, "{nanos}");
        let rows = [rows_of([Datum::Time(nanos)])];
        let read_back = write(&columns, &rows).and_then(|file| read(&file, &columns));
        assert_eq!(read_back.ok().as_ref(), is_written.then_some(&rows[0]), "{nanos}");
    }
}

#[test]
fn old_dates_keep_their_spelling_or_are_refused() {
    let day = |days, calendar| time::gregorian(days, calendar).ok();
    assert_eq!(day(-719_164, JULIAN_GREGORIAN), Some(-719_162), "0001-01-01");
    assert_eq!(day(-141_428, JULIAN_GREGORIAN), Some(-141_438), "1582-10-04");
    assert_eq!(day(-171_596, JULIAN_GREGORIAN), None, "1500-02-29");
    assert_eq!((day(-141_428, 0), day(-141_427, 0)), (None, Some(-141_427)));
}

#[test]
fn timestamps_of_another_zone_are_refused() {
    let columns = columns("a timestamp");
    let mut file = write(&columns, &[rows_of([Datum::Time(0)])]).unwrap();
    let zone = file.windows(3).position(|bytes| bytes == b"UTC").unwrap();
    file[zone..][..3].copy_from_slice(b"CET");
    assert!(read(&file, &columns).unwrap_err().message().contains("time zone `CET`"));
}

#[test]
fn blocks_unpack_to_no_more_than_is_allowed() {
    let plain = [7; 1000];
    let mut deflated = Vec::new();
    io::copy(&mut flate2::read::DeflateEncoder::new(&plain[..], flate2::Compression::fast()), &mut deflated).unwrap();
    let snappy = snap::raw::Encoder::new().compress_vec(&plain).unwrap();
    for (compression, block) in [(ZLIB, deflated), (ZSTD, zstd::bulk::compress(&plain, 1).unwrap()), (SNAPPY, snappy)] {
        let two_blocks = [&(2 * block.len()).to_le_bytes()[..3], &block].concat().repeat(2);
        let codec =
            |size| Codec::of(&PostScript { compression, block_size: Some(size), ..PostScript::default() }).unwrap();
        let unpack = |block_size, allowed| codec(block_size).unpack(&two_blocks, allowed).ok();
        assert_eq!([unpack(1000, 2000), unpack(999, 2000), unpack(1000, 1999)], [Some(plain.repeat(2)), None, None]);
        let measure = |block_size| codec(block_size).block_sizes(&two_blocks).sum::<Result<usize>>().ok();
        assert_eq!([measure(1000), measure(999)], [Some(2000), None]);
    }
}

#[test]
fn damage_never_panics() {
    for column in columns(EVERY_TYPE).chunks(1) {
        let file = write(column, &[sample(column, &mut Sampler::with(60, 3), 3)]).unwrap();
        samples::read_damaged(FileFormat::Orc, &file, column);
    }
    let mut random = Rng::with_seed(1);
    for _ in 0..500 {
        let noise = Vec::from_iter((0..200).map(|_| random.u8(..)));
        let file = foreign("a bigint", 1000, Encoding { kind: DIRECT_V2, dictionary_size: 0 }, 0, &[(1, DATA, &noise)]);
        _ = read(&file, &columns("a bigint"));
    }
}
