//! The reader, on files that our writer would not make, or that are costly to read.

use std::sync::Arc;

use parquet::data_type::{ByteArrayType, DataType, Int32Type, Int64Type};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;

use super::{ParquetRows, novelty};
use crate::error::Result;
use crate::format::samples::Datum::{Array, Bytes, Integer, Null, Struct, Time};
use crate::format::samples::{Datum, Sampler, columns, download, unpacked_rows, write};
use crate::model::{Column, FileFormat};

type RowGroup<'a, 'b> = SerializedRowGroupWriter<'a, &'b mut Vec<u8>>;

fn foreign(fields: &str, fill: impl FnOnce(&mut RowGroup)) -> Vec<u8> {
    let (schema, mut file) = (parse_message_type(&format!("message m {{ {fields} }}")).unwrap(), Vec::new());
    let mut writer = SerializedFileWriter::new(&mut file, Arc::new(schema), Arc::default()).unwrap();
    let mut row_group = writer.next_row_group().unwrap();
    fill(&mut row_group);
    row_group.close().unwrap();
    writer.close().unwrap();
    file
}

fn leaf<T: DataType>(row_group: &mut RowGroup, values: &[T::T], definitions: &[i16], repetitions: &[i16]) {
    let mut column = row_group.next_column().unwrap().unwrap();
    let [definitions, repetitions] = [definitions, repetitions].map(|it| (!it.is_empty()).then_some(it));
    column.typed::<T>().write_batch(values, definitions, repetitions).unwrap();
    column.close().unwrap();
}

fn ours(columns: &[Column], rows: &[Datum]) -> Vec<u8> {
    write(FileFormat::Parquet, 1 << 30, &[(columns, rows)]).0
}

/// With the size of the largest step.
fn read_in_steps(file: &[u8], columns: &[Column]) -> Result<(Vec<Datum>, usize)> {
    let mut reader = ParquetRows::open(download(file), file.len() as u64, columns)?;
    let (mut rows, mut largest, mut step) = (Vec::new(), 0, Vec::new());
    while reader.read(&mut step)? {
        largest = largest.max(step.len());
        rows.extend(unpacked_rows(columns, &std::mem::take(&mut step)));
    }
    Ok((rows, largest))
}

fn read(file: &[u8], list: &str) -> Result<Vec<Datum>> {
    read_in_steps(file, &columns(list)).map(|(rows, _)| rows)
}

#[test]
fn fields_match_by_name_in_any_case_and_early_lists_are_read() {
    let fields = "required int32 Unsigned (UINT_32); optional group S { required int32 extra; required int32 A; } \
        optional group l (LIST) { repeated binary array (UTF8); } required int64 t (TIMESTAMP_MILLIS); \
        required int32 d (DECIMAL(5,2));";
    let file = foreign(fields, |row_group| {
        leaf::<Int32Type>(row_group, &[1], &[], &[]);
        leaf::<Int32Type>(row_group, &[2], &[1], &[]);
        leaf::<Int32Type>(row_group, &[3], &[1], &[]);
        leaf::<ByteArrayType>(row_group, &[vec![0xe9].into(), "b".into()], &[2, 2], &[0, 1]);
        leaf::<Int64Type>(row_group, &[-1], &[], &[]);
        leaf::<Int32Type>(row_group, &[-150], &[], &[]);
    });
    let list = "absent int, d decimal(9,2), t timestamp, l array<string>, s struct<b:int,a:bigint>";
    let texts = Array(vec![Bytes(vec![0xe9]), Datum::text("b")]);
    let row = Struct(vec![Null, Integer(-150), Time(-1_000_000), texts, Struct(vec![Null, Integer(3)])]);
    assert_eq!(read(&file, list).unwrap(), [row]);
    let reader = ParquetRows::open(download(&file), file.len() as u64, &columns(list)).unwrap();
    assert_eq!(reader.unpaired, ["Unsigned", "S.extra"]);
    for (list, problem) in [
        ("unsigned int", "`unsigned` is of a type that Hive lacks"),
        ("l array<int>", "`l` is array<string>, and the table's is array<int>"),
        ("other int", "none of the table's columns"),
    ] {
        assert!(read(&file, list).unwrap_err().message().contains(problem), "{problem}");
    }
}

#[test]
fn an_integer_past_the_width_that_it_claims_is_not_cut() {
    let file = foreign("required int32 a (INT_8);", |row_group| leaf::<Int32Type>(row_group, &[300], &[], &[]));
    assert!(read(&file, "a tinyint").unwrap_err().message().contains("300 does not fit tinyint"));
}

#[test]
fn a_large_value_in_a_dictionary_is_read_in_steps() {
    let values = vec![vec![7; 100_000].into(); 100];
    let file = foreign("required binary a;", |row_group| leaf::<ByteArrayType>(row_group, &values, &[], &[]));
    let (rows, largest) = read_in_steps(&file, &columns("a binary")).unwrap();
    assert!(file.len() < 500_000 && largest < 1_200_000 && rows == vec![Struct(vec![Bytes(vec![7; 100_000])]); 100]);
}

#[test]
fn a_row_that_stands_for_too_many_nulls_is_refused() {
    let fields = Vec::from_iter((0..100).map(|number| format!("f{number}:int"))).join(",");
    let list = format!("items array<struct<{fields}>>");
    let row = |items| Struct(vec![Array(vec![Struct(vec![Null; 100]); items])]);
    let many_short = vec![row(100); 30];
    assert!(read(&ours(&columns(&list), &many_short), &list).unwrap() == many_short);
    let one_long = ours(&columns(&list), &[row(1), row(3000)]);
    assert!(read(&one_long, &list).unwrap_err().message().contains("too many to read"));
}

#[test]
fn a_column_order_that_hive_lacks_is_noticed() {
    let columns = columns("a double");
    let mut file = ours(&columns, &[Struct(vec![Datum::float(1)])]);
    let found = |file: &[u8]| novelty(download(file), file.len() as u64, &columns).unwrap().map(|it| it.what);
    assert_eq!(found(&file), None);
    // The order is the footer's last field, and IEEE 754's is the second member of its union.
    let order = file.len() - 12;
    assert_eq!(std::mem::replace(&mut file[order], 0x2c), 0x1c);
    assert_eq!(found(&file), Some("the IEEE 754 column order"));
}

#[test]
fn damage_never_panics() {
    let list = "a timestamp, b map<string,array<smallint>>, c struct<d:decimal(20,2),e:boolean>";
    let (mut sampler, mut random) = (Sampler::with(60, 3), fastrand::Rng::with_seed(1));
    let file = ours(&columns(list), &Vec::from_iter((0..8).map(|_| sampler.row(&columns(list)))));
    for at in 1..file.len() {
        assert!(read(&file[..at], list).is_err());
        for byte in [0, 0xff, file[at] ^ (1 << random.u8(..8))] {
            let mut file = file.clone();
            file[at] = byte;
            _ = read(&file, list);
        }
    }
}
