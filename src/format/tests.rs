use std::sync::Arc;

use ::parquet::basic::ColumnOrder;
use ::parquet::column::reader::ColumnReader;
use ::parquet::file::reader::FileReader;
use ::parquet::file::statistics::{Statistics, ValueStatistics};
use proptest::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::readback::{self, gunzip, parquet_reader, unscaled, values};
use super::samples::{self, Datum, MemoryFile, Sampler, columns, download, write};
use super::*;
use crate::error::Result;
use crate::model::FileFormat::{Json, Parquet};
use crate::model::{Batch, Column, FileFormat, Record, Reject};
use crate::statistics::Values;
use crate::testing::{any_hive_type, seeded};

const ROOMY: usize = 16 << 20;

fn any_columns() -> impl Strategy<Value = Vec<Column>> {
    let name = |(index, hive_type)| Column::new(format!("c{index}"), hive_type);
    proptest::collection::vec(any_hive_type(), 1..5)
        .prop_map(move |types| types.into_iter().enumerate().map(name).collect())
}

fn inspected(format: FileFormat, file: &[u8]) -> Result<(Inspection, Vec<(i32, i64)>)> {
    let (download, mut positions) = (download(file), Vec::new());
    let (size, on_position) = (file.len() as u64, &mut |partition, offset| positions.push((partition, offset)));
    let found = if format == Json {
        inspect_json(".gz", download, size, on_position)
    } else {
        inspect_parquet(download, size, on_position)
    }?;
    Ok((found, positions))
}

/// Returns the Parquet file.
fn assert_comes_back(chunk_size: usize, chunks: &[(&[Column], &[Datum])], all: &[Column], rows: &[Datum]) -> Vec<u8> {
    let [(_, from_rows), (parquet, from_leaves)] = [Json, Parquet].map(|format| {
        let (file, written) = write(format, chunk_size, chunks);
        let read = readback::rows(format, &file, all);
        assert_eq!(read.len(), rows.len());
        read.iter().zip(rows).for_each(|(read, row)| assert_eq!(read, row, "{format:?}"));
        assert_eq!(
            (written.size, written.checksum, written.rows),
            (file.len() as u64, xxh3_64(&file), rows.len() as u64)
        );
        assert_eq!(inspected(format, &file).unwrap().0, Inspection { checksum: written.checksum, rows: written.rows });
        (file, written.values)
    });
    assert_statistics_are_true(&parquet);
    assert_eq!(from_leaves, from_rows);
    assert_is_assembled(&parquet, all, rows, &from_leaves);
    parquet
}

fn assert_is_assembled(file: &[u8], columns: &[Column], rows: &[Datum], gathered: &[Values]) {
    let mut reader = samples::open(Parquet, file, columns).unwrap();
    let (mut packed, mut encoder) = (Vec::new(), Encoder::new(ROOMY, gathered.len()));
    while reader.read(&mut packed).unwrap() {}
    let chunk = encoder.encode(&Json.into(), &Arc::new(columns.to_vec()), [&packed[..]].into_iter()).unwrap();
    assert!(readback::rows(Json, &chunk.bytes, columns) == rows);
    assert!(chunk.values == gathered);
}

fn assert_statistics_are_true(file: &[u8]) {
    fn check<T, K: Ord + std::fmt::Debug>(stated: &ValueStatistics<T>, values: &[T], key: impl Fn(&T) -> K) -> usize {
        let (min, max) = (values.iter().map(&key).min(), values.iter().map(&key).max());
        let (lower, upper) = (stated.min_opt().map(&key), stated.max_opt().map(&key));
        assert_eq!((lower.is_some(), upper.is_some()), (min.is_some(), max.is_some()));
        assert!(if stated.min_is_exact() { lower == min } else { lower <= min }, "{lower:?} for {min:?}");
        assert!(if stated.max_is_exact() { upper == max } else { upper >= max }, "{upper:?} for {max:?}");
        values.len()
    }
    let ordered = |number: f64| {
        assert!(!number.is_nan());
        let magnitude = i128::from(number.abs().to_bits()) + 1;
        if number.is_sign_negative() { -magnitude } else { magnitude }
    };
    let reader = parquet_reader(file);
    let orders = reader.metadata().file_metadata().column_orders().unwrap();
    assert!(orders.iter().all(|order| matches!(order, ColumnOrder::TYPE_DEFINED_ORDER(_))), "Hive knows no other");
    for row_group in (0..reader.num_row_groups()).map(|index| reader.get_row_group(index).unwrap()) {
        for (index, column) in row_group.metadata().columns().iter().enumerate() {
            use {ColumnReader as R, Statistics as S};
            let Some(statistics) = column.statistics() else { continue };
            let count = match (statistics, row_group.get_column_reader(index).unwrap()) {
                (S::Boolean(stated), R::BoolColumnReader(read)) => check(stated, &values(read), |value| *value),
                (S::Int32(stated), R::Int32ColumnReader(read)) => check(stated, &values(read), |value| *value),
                (S::Int64(stated), R::Int64ColumnReader(read)) => check(stated, &values(read), |value| *value),
                (S::Float(stated), R::FloatColumnReader(read)) => {
                    check(stated, &values(read), |value| ordered((*value).into()))
                }
                (S::Double(stated), R::DoubleColumnReader(read)) => {
                    check(stated, &values(read), |value| ordered(*value))
                }
                (S::ByteArray(stated), R::ByteArrayColumnReader(read)) => {
                    check(stated, &values(read), |value| value.data().to_vec())
                }
                (S::FixedLenByteArray(stated), R::FixedLenByteArrayColumnReader(read)) => {
                    check(stated, &values(read), |value| unscaled(value.data()))
                }
                _ => panic!("{} has {statistics:?}", column.column_path()),
            };
            assert_eq!(statistics.null_count_opt(), Some(column.num_values() as u64 - count as u64));
        }
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn any_rows_come_back_with_true_statistics(
        columns in any_columns(),
        count in 1..150usize,
        chunk_size in prop_oneof![Just(2000), Just(ROOMY)],
        seed: u64,
    ) {
        let rows = Sampler::new(seed).rows(&columns, count);
        let chunks: Vec<_> = rows.chunks(100).map(|rows| (&columns[..], rows)).collect();
        assert_comes_back(chunk_size, &chunks, &columns, &rows);
    }

    #[test]
    fn columns_that_a_chunk_lacks_are_null(
        columns in any_columns(),
        widths in proptest::collection::vec(1..5usize, 1..5),
        seed: u64,
    ) {
        let narrow = widths.iter().map(|width| &columns[..columns.len().min(*width)]);
        let parts: Vec<_> = narrow.map(|columns| (columns, Sampler::new(seed).rows(columns, 9))).collect();
        let widen = |row: &Datum| {
            let Datum::Struct(mut values) = row.clone() else { panic!("{row:?} is no row") };
            values.resize(columns.len(), Datum::Null);
            Datum::Struct(values)
        };
        let rows: Vec<_> = parts.iter().flat_map(|(_, rows)| rows).map(widen).collect();
        let chunks: Vec<_> = parts.iter().map(|(columns, rows)| (*columns, &rows[..])).collect();
        assert_comes_back(ROOMY, &chunks, &columns, &rows);
    }
}

#[test]
fn long_columns_span_pages_and_gzip_members() {
    let columns = columns("texts array<string>, bytes binary");
    for (variety, has_dictionary) in [(700, true), (u64::MAX, false)] {
        let rows = Sampler::with(20, variety).rows(&columns, 14_000);
        let reader = parquet_reader(&assert_comes_back(ROOMY, &[(&columns, &rows)], &columns, &rows));
        let row_group = reader.get_row_group(0).unwrap();
        let pages = row_group.get_column_page_reader(0).unwrap();
        assert!(pages.filter(|page| page.as_ref().unwrap().is_data_page()).count() > 1);
        assert_eq!(row_group.metadata().column(0).dictionary_page_offset().is_some(), has_dictionary);
    }
}

#[test]
fn a_chunk_has_statistics_unless_readers_could_mistake_them() {
    let columns = columns("a boolean, b bigint, c decimal(9,2), d string, e double, f double, g timestamp");
    let (one, text) = (Datum::Integer(1), Datum::text(&"é".repeat(99)));
    let rows = [Datum::Struct(vec![
        one.clone(),
        one.clone(),
        one,
        text,
        Datum::float(1),
        Datum::float(f64::NAN),
        Datum::Time(0),
    ])];
    let reader = parquet_reader(&assert_comes_back(ROOMY, &[(&columns, &rows)], &columns, &rows));
    let chunks = reader.metadata().row_group(0).columns();
    let stated: Vec<_> = chunks.iter().map(|column| column.statistics().is_some()).collect();
    assert_eq!(stated, [true, true, true, true, true, false, false]);
    assert_eq!(chunks[3].statistics().unwrap().max_bytes_opt().unwrap(), ("é".repeat(31) + "ê").as_bytes());
}

#[test]
fn json_is_spelled_as_hive_reads_it() {
    let columns = columns("t timestamp, d decimal(5,3), s string, m map<int,array<boolean>>, absent int");
    let map = Datum::Map([(Datum::Integer(7), Datum::Array(vec![Datum::Integer(1), Datum::Null]))].into());
    let values = [Datum::Time(1_389_395_182_842_848_900), Datum::Integer(-50), Datum::text("a\n\"\u{1}é"), map];
    let rows: Vec<_> = (0..5)
        .map(|column| {
            Datum::Struct((0..4).map(|at| if at == column { values[at].clone() } else { Datum::Null }).collect())
        })
        .collect();
    let (file, written) = write(Json, ROOMY, &[(&columns, &rows)]);
    let lines = [
        r#"{"t":"2014-01-10 23:06:22.8428489"}"#,
        r#"{"d":-0.050}"#,
        r#"{"s":"a\n\"\u0001é"}"#,
        r#"{"m":{"7":[true,null]}}"#,
        "{}\n",
    ];
    assert_eq!(gunzip(&file), lines.join("\n"));
    assert_eq!(written.raw_size, lines.join("\n").len() as u64);
}

#[test]
fn inspection_finds_positions_and_notices_a_cut_file() {
    let columns = columns("kafka_offset bigint, kafka_partition int");
    let row = |offset: i128| {
        Datum::Struct(vec![Datum::Integer(offset), if offset % 3 == 0 { Datum::Null } else { Datum::Integer(2) }])
    };
    let rows: Vec<_> = (0..10_000).map(row).collect();
    for format in [Json, Parquet] {
        let (file, _) = write(format, ROOMY, &[(&columns, &rows[..9000]), (&columns, &rows[9000..])]);
        let expected: Vec<_> = (0..10_000).filter(|offset| offset % 3 != 0).map(|offset| (2, offset)).collect();
        assert_eq!(inspected(format, &file).unwrap().1, expected);
        for length in [0, 1, file.len() / 2, file.len() - 1] {
            let error = inspected(format, &file[..length]).unwrap_err();
            assert!(error.message().starts_with("the file is damaged"), "{error}");
        }
    }
}

#[test]
fn rejects_come_back_with_their_bytes() {
    let mut batch = Batch { source: "events".into(), is_kafka: true, ..Batch::default() };
    for (offset, value) in [&b"\xff\x00"[..], &[b'x'; 1 << 20], b"two\nlines"].into_iter().enumerate() {
        let value = batch.keep(value);
        batch.records.push(Record { value, source_partition: 1, offset: offset as i64, timestamp: Some(5) });
    }
    let rejects: Vec<_> = (0..3).map(|index| Reject::new(&batch, index, "not JSON".into())).collect();
    let file = MemoryFile::default();
    let mut writer = RejectsWriter::new(Box::new(file.clone()));
    rejects.iter().for_each(|reject| writer.write(reject).unwrap());
    let (kept, bytes) = (writer.finish("name".into(), 9).unwrap(), file.bytes());
    assert_eq!((kept.records, kept.size, kept.checksum), (3, bytes.len() as u64, xxh3_64(&bytes)));

    let read = |bytes: &[u8]| read_rejects(download(bytes)).collect::<Result<Vec<_>>>();
    assert_eq!(read(&bytes).unwrap(), rejects);
    assert!(read(&bytes[..bytes.len() - 1]).is_err());
}
