use std::io;
use std::sync::Arc;

use fastrand::Rng;
use proptest::prelude::*;

use super::compression::{Allowance, Codec, Stream};
use super::messages::{JULIAN_GREGORIAN, PostScript, ZLIB, ZSTD};
use super::read_runs::{Form, Integers};
use super::{Footer, OrcRows, StripeEncoder, cannot_carry, count_rows, time, write_runs};
use crate::error::Result;
use crate::format::checksum::Sink;
use crate::format::samples::{Datum, MemoryFile, Sampler, pack};
use crate::model::row::Cursor;
use crate::model::{Column, HiveType};
use crate::testing::seeded;

const EVERY_TYPE: &str = "a boolean, b tinyint, c smallint, d int, e bigint, f float, g double, h decimal(38,10), \
    i decimal(4,0), j string, k varchar(80), l char(80), m binary, n date, o timestamp";

fn columns(list: &str) -> Arc<Vec<Column>> {
    Arc::new(Column::parse_list(list).unwrap())
}

fn packed(datum: &Datum, hive_type: &HiveType) -> Vec<u8> {
    let mut out = Vec::new();
    pack(datum, hive_type, &mut Rng::with_seed(1), &mut out);
    out
}

fn packed_rows(columns: &[Column], rows: &[Datum]) -> Vec<u8> {
    let row_type = HiveType::Struct(columns.to_vec());
    rows.iter().flat_map(|row| packed(row, &row_type)).collect()
}

/// Packed rows of values that ORC gives back as they are.
fn sample(columns: &[Column], sampler: &mut Sampler, rows: usize) -> Vec<u8> {
    let is_exact = |(value, column): (&Datum, &Column)| match (value, &column.hive_type) {
        (Datum::Bytes(text), HiveType::Char(_)) => !text.ends_with(b" "),
        (Datum::Time(_), hive_type) => cannot_carry(hive_type, &packed(value, hive_type)).is_none(),
        _ => true,
    };
    let mut rows: Vec<_> = (0..rows).map(|_| sampler.row(columns)).collect();
    rows.retain(|row| matches!(row, Datum::Struct(values) if values.iter().zip(columns).all(is_exact)));
    packed_rows(columns, &rows)
}

fn write(columns: &Arc<Vec<Column>>, stripes: &[Vec<u8>]) -> Result<Vec<u8>> {
    let file = MemoryFile::default();
    let (mut sink, mut encoder, mut footer) = (Sink::new(Box::new(file.clone())), StripeEncoder::new(columns)?, None);
    for rows in stripes {
        let mut bytes = Vec::new();
        let layout = encoder.encode([&rows[..]].into_iter(), &mut bytes)?;
        footer.get_or_insert_with(|| Footer::begin(&layout, &mut sink).unwrap()).append(&layout, &bytes, &mut sink)?;
    }
    footer.unwrap().write(&mut sink)?;
    Ok(file.bytes())
}

fn read(file: &[u8], columns: &[Column]) -> Result<Vec<u8>> {
    let mut rows = OrcRows::open(Box::new(io::Cursor::new(file.to_vec())), file.len() as u64, columns)?;
    let mut out = Vec::new();
    while rows.read(&mut out)? {}
    Ok(out)
}

/// The values of each row by column, whatever order they were packed in.
fn cells<'a>(columns: &[Column], rows: &'a [u8]) -> Vec<Vec<&'a [u8]>> {
    let (mut rows, mut cells) = (Cursor(rows), Vec::new());
    while !rows.0.is_empty() {
        let mut row = vec![&[][..]; columns.len()];
        while let Some(index) = rows.field() {
            let start = rows.0;
            rows.skip(&columns[index].hive_type);
            row[index] = &start[..start.len() - rows.0.len()];
        }
        cells.push(row);
    }
    cells
}

fn integers(bytes: &[u8], form: Form) -> Vec<i64> {
    let mut numbers = Integers::new(Stream::new(bytes.to_vec(), Codec::default(), Allowance::new(0)), form);
    std::iter::from_fn(|| numbers.next().ok()).collect()
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn rows_read_back(seed: u64, lengths in prop::collection::vec(0..300usize, 1..4)) {
        let (columns, mut sampler) = (columns(EVERY_TYPE), Sampler::new(seed));
        let stripes: Vec<_> = lengths.iter().map(|&rows| sample(&columns, &mut sampler, rows)).collect();
        let (file, written) = (write(&columns, &stripes).unwrap(), stripes.concat());
        let (size, written, read) = (file.len() as u64, cells(&columns, &written), read(&file, &columns).unwrap());
        prop_assert!(cells(&columns, &read) == written);
        prop_assert_eq!(count_rows(Box::new(io::Cursor::new(file)), size).unwrap().rows, written.len() as u64);
    }

    #[test]
    fn runs_read_back(runs in prop::collection::vec((any::<i64>(), -130..130i64, 1..400i64), 0..30)) {
        let run = |&(first, step, length): &(i64, i64, i64)| (0..length).map(move |at| first.wrapping_add(step * at));
        let (numbers, mut bytes): (Vec<_>, _) = (runs.iter().flat_map(run).collect(), Vec::new());
        write_runs::signed(numbers.iter().copied(), &mut bytes);
        prop_assert_eq!(integers(&bytes, Form::Version1 { signed: true }), numbers);
    }
}

#[test]
fn reads_the_examples_of_the_specification() {
    assert_eq!(integers(&[0x61, 0x00, 0xfe, 0x44, 0x45], Form::Bytes), [&[0; 100][..], &[0x44, 0x45]].concat());
    assert_eq!(integers(&[0x61, 0xff, 0x64], Form::Version1 { signed: false }), Vec::from_iter((1..=100).rev()));
    let second = |bytes| integers(bytes, Form::Version2 { signed: false });
    assert_eq!(second(&[0x0a, 0x27, 0x10]), [10000; 5]);
    assert_eq!(second(&[0x5e, 0x03, 0x5c, 0xa1, 0xab, 0x1e, 0xde, 0xad, 0xbe, 0xef]), [23713, 43806, 57005, 48879]);
    assert_eq!(second(&[0xc6, 0x09, 0x02, 0x02, 0x22, 0x42, 0x42, 0x46]), [2, 3, 5, 7, 11, 13, 17, 19, 23, 29]);
    let patched = [
        0x8e, 0x13, 0x2b, 0x21, 0x07, 0xd0, 0x1e, 0x00, 0x14, 0x70, 0x28, 0x32, 0x3c, 0x46, 0x50, 0x5a, 0x64, 0x6e,
        0x78, 0x82, 0x8c, 0x96, 0xa0, 0xaa, 0xb4, 0xbe, 0xfc, 0xe8,
    ];
    assert_eq!(
        second(&patched),
        Vec::from_iter([2030, 2000, 2020, 1_000_000].into_iter().chain((2040..2200).step_by(10)))
    );
}

#[test]
fn a_large_stripe_is_read_in_steps() {
    let columns = columns("a binary, b int");
    let row = |index| Datum::Struct(vec![Datum::Bytes(vec![index as u8; 100_000]), Datum::Integer(index)]);
    let written = packed_rows(&columns, &Vec::from_iter((0..25).map(row)));
    let file = write(&columns, std::slice::from_ref(&written)).unwrap();
    assert!(cells(&columns, &read(&file, &columns).unwrap()) == cells(&columns, &written));
    let (size, mut step) = (file.len() as u64, Vec::new());
    OrcRows::open(Box::new(io::Cursor::new(file)), size, &columns).unwrap().read(&mut step).unwrap();
    assert!(step.len() < 1_200_000);
}

#[test]
fn a_table_may_be_wider_than_the_file() {
    let narrow = columns("a tinyint, b int, c float, d decimal(4,2), e char(5)");
    let wide = columns("v smallint, w bigint, x double, y decimal(9,2), z string, added int");
    let row = |text| {
        let number = Datum::Integer(-128);
        [Datum::Struct(vec![number.clone(), number.clone(), Datum::float(0.1f32), number, Datum::text(text)])]
    };
    let file = write(&narrow, &[packed_rows(&narrow, &row(" a  "))]).unwrap();
    assert_eq!(cells(&wide, &read(&file, &wide).unwrap()), cells(&wide, &packed_rows(&wide, &row(" a"))));
}

#[test]
fn names_the_column_that_does_not_fit() {
    assert!(write(&columns("a int, tags array<int>"), &[]).unwrap_err().message().contains("`tags` is array<int>"));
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
    for (nanos, is_carried, is_written) in [
        (0, true, true),
        (-1, false, false),
        (-999_000_000, false, false),
        (-999_000_001, false, true),
        (-1_000_000_000, true, true),
        (-1_000_000_001, true, true),
        (-1_999_000_000, true, true),
        (-1_999_999_999, false, true),
    ] {
        let reason = cannot_carry(&HiveType::Timestamp, &packed(&Datum::Time(nanos), &HiveType::Timestamp));
        assert_eq!(reason.is_none(), is_carried, "{nanos}");
        let row = packed_rows(&columns, &[Datum::Struct(vec![Datum::Time(nanos)])]);
        let read_back = write(&columns, std::slice::from_ref(&row)).and_then(|file| read(&file, &columns));
        assert_eq!(read_back.ok(), is_written.then_some(row), "{nanos}");
    }
}

#[test]
fn old_dates_keep_their_spelling_or_are_refused() {
    let day = |days, calendar| {
        let mut out = Vec::new();
        time::pack_date(days, calendar, &mut out).ok().map(|()| i32::from_le_bytes(Cursor(&out).fixed()))
    };
    assert_eq!(day(-719_164, JULIAN_GREGORIAN), Some(-719_162), "0001-01-01");
    assert_eq!(day(-141_428, JULIAN_GREGORIAN), Some(-141_438), "1582-10-04");
    assert_eq!(day(-171_596, JULIAN_GREGORIAN), None, "1500-02-29");
    assert_eq!((day(-141_428, 0), day(-141_427, 0)), (None, Some(-141_427)));
}

#[test]
fn timestamps_of_another_zone_are_refused() {
    let columns = columns("a timestamp");
    let mut file = write(&columns, &[packed_rows(&columns, &[Datum::Struct(vec![Datum::Time(0)])])]).unwrap();
    let zone = file.windows(3).position(|bytes| bytes == b"UTC").unwrap();
    file[zone..][..3].copy_from_slice(b"CET");
    assert!(read(&file, &columns).unwrap_err().message().contains("time zone `CET`"));
}

#[test]
fn blocks_unpack_to_no_more_than_is_allowed() {
    let plain = [7; 1000];
    let mut deflated = Vec::new();
    io::copy(&mut flate2::read::DeflateEncoder::new(&plain[..], flate2::Compression::fast()), &mut deflated).unwrap();
    for (compression, block) in [(ZLIB, deflated), (ZSTD, zstd::bulk::compress(&plain, 1).unwrap())] {
        let two_blocks = [&(2 * block.len()).to_le_bytes()[..3], &block].concat().repeat(2);
        let unpack = |block_size, allowed| {
            let codec = Codec::of(&PostScript { compression, block_size: Some(block_size), ..PostScript::default() });
            Stream::new(two_blocks.clone(), codec.unwrap(), Allowance::new(allowed)).whole().ok()
        };
        assert_eq!([unpack(1000, 2000), unpack(999, 2000), unpack(1000, 1999)], [Some(plain.repeat(2)), None, None]);
    }
}

#[test]
fn damage_never_panics() {
    let (columns, mut random) = (columns(EVERY_TYPE), Rng::with_seed(1));
    let file = write(&columns, &[sample(&columns, &mut Sampler::with(60, 3), 8)]).unwrap();
    for at in 1..file.len() {
        assert!(read(&file[..at], &columns).is_err());
        for byte in [0, 0xff, file[at] ^ (1 << random.u8(..8))] {
            let mut file = file.clone();
            file[at] = byte;
            _ = read(&file, &columns).map(|rows| cells(&columns, &rows).len());
        }
    }
    for _ in 0..2000 {
        integers(&Vec::from_iter((0..200).map(|_| random.u8(..))), Form::Version2 { signed: random.bool() });
    }
}
