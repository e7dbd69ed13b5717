//! The reader, on files that our writer would not make, or that are costly to read.

use std::sync::Arc;

use parquet::basic::{Compression, Encoding};
use parquet::data_type::{ByteArrayType, DataType, Int32Type, Int64Type};
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder, WriterVersion};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;

use crate::error::Result;
use crate::format::HiveRequirement;
use crate::format::samples::Datum::{Array, Bytes, Integer, Null, Struct, Time};
use crate::format::samples::{self, Datum, Sampler, columns, download, write};
use crate::model::FileFormat::Parquet;
use crate::model::{Column, MAX_TYPE_DEPTH};

type RowGroup<'a, 'b> = SerializedRowGroupWriter<'a, &'b mut Vec<u8>>;

fn foreign(fields: &str, fill: impl FnOnce(&mut RowGroup)) -> Vec<u8> {
    foreign_with(WriterProperties::builder(), fields, fill)
}

fn foreign_with(properties: WriterPropertiesBuilder, fields: &str, fill: impl FnOnce(&mut RowGroup)) -> Vec<u8> {
    let (schema, mut file) = (parse_message_type(&format!("message m {{ {fields} }}")).unwrap(), Vec::new());
    let mut writer = SerializedFileWriter::new(&mut file, Arc::new(schema), properties.build().into()).unwrap();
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
    write(Parquet, 1 << 30, &[(columns, rows)]).0
}

fn read(file: &[u8], list: &str) -> Result<Vec<Datum>> {
    samples::read(Parquet, file, &columns(list))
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
    assert_eq!(samples::open(Parquet, &file, &columns(list)).unwrap().unpaired, ["Unsigned", "S.extra"]);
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
    assert!(
        file.len() < 500_000 && read(&file, "a binary").unwrap() == vec![Struct(vec![Bytes(vec![7; 100_000])]); 100]
    );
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
fn the_deepest_types_are_read() {
    let (mut name, mut value) = ("int".to_owned(), Integer(1));
    for _ in 0..MAX_TYPE_DEPTH / 2 - 1 {
        (name, value) = (format!("array<struct<a:{name}>>"), Array(vec![Struct(vec![value])]));
    }
    let (list, rows) = (format!("a {name}"), [Struct(vec![value])]);
    let comes_back = move || read(&ours(&columns(&list), &rows), &list).unwrap() == rows;
    let like_a_worker = std::thread::Builder::new().stack_size(16 << 20);
    assert!(like_a_worker.spawn(comes_back).unwrap().join().unwrap());
}

#[test]
fn a_column_order_that_hive_lacks_is_noticed() {
    let columns = columns("a double");
    let mut file = ours(&columns, &[Struct(vec![Datum::float(1)])]);
    let found = |file: &[u8]| {
        HiveRequirement::of_file(Parquet, download(file), file.len() as u64, &columns).unwrap().map(|it| it.what)
    };
    assert_eq!(found(&file), None);
    // The order is the footer's last field, and IEEE 754's is the second member of its union.
    let order = file.len() - 12;
    assert_eq!(std::mem::replace(&mut file[order], 0x2c), 0x1c);
    assert_eq!(found(&file), Some("the IEEE 754 column order"));
}

#[test]
fn pages_of_each_version_codec_and_encoding_are_read_and_damage_never_panics() {
    let texts = Vec::from_iter((0..140).map(|number| "ab".repeat(number % 3) + &(number % 5).to_string()));
    let values = Vec::from_iter(texts.iter().map(|text| text.as_str().into()));
    let rows = [Struct(vec![Array(texts.iter().map(|text| Datum::text(text)).collect())]), Struct(vec![Null])];
    let [definitions, repetitions] = [[&[2; 140][..], &[0]].concat(), [&[0][..], &[1; 139], &[0]].concat()];
    let fill = |row_group: &mut RowGroup| leaf::<ByteArrayType>(row_group, &values, &definitions, &repetitions);
    let (gzip, zstd) = (Compression::GZIP(Default::default()), Compression::ZSTD(Default::default()));
    for version in [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0] {
        for compression in [Compression::UNCOMPRESSED, Compression::SNAPPY, gzip, zstd] {
            for encoding in [Encoding::PLAIN, Encoding::DELTA_LENGTH_BYTE_ARRAY, Encoding::DELTA_BYTE_ARRAY] {
                let properties = WriterProperties::builder().set_writer_version(version).set_compression(compression);
                let properties = properties.set_encoding(encoding).set_dictionary_enabled(encoding == Encoding::PLAIN);
                let file = foreign_with(properties, "optional group l (LIST) { repeated binary array; }", fill);
                assert_eq!(read(&file, "l array<string>").unwrap(), rows, "{version:?}, {compression}, {encoding}");
                if compression == Compression::UNCOMPRESSED {
                    samples::read_damaged(Parquet, &file, &columns("l array<string>"));
                }
            }
        }
    }
    let columns = columns("a timestamp, b map<string,array<smallint>>, c struct<d:decimal(20,2),e:boolean>");
    samples::read_damaged(Parquet, &ours(&columns, &Sampler::with(60, 3).rows(&columns, 8)), &columns);
}

#[test]
fn sizes_and_counts_are_not_believed() {
    let with = |properties, value: Vec<u8>| {
        foreign_with(properties, "required binary a;", |it| leaf::<ByteArrayType>(it, &[value.into()], &[], &[]))
    };
    let plain = || WriterProperties::builder().set_dictionary_enabled(false);
    let changed = |mut file: Vec<u8>, old: &[u8], new: &[u8]| {
        let at = memchr::memmem::find(&file, old).unwrap();
        file[at..][..new.len()].copy_from_slice(new);
        file
    };
    let (snappy, delta) =
        (plain().set_compression(Compression::SNAPPY), plain().set_encoding(Encoding::DELTA_BYTE_ARRAY));
    let of_footer = |footer: &[u8]| [b"PAR1", footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat();
    // 2 ^ 30 as a varint, and the start of a schema with a varint for its length.
    let (huge, schema) = (&b"\x80\x80\x80\x80\x04"[..], &b"\x15\x02\x19\xfc"[..]);
    let row_groups = |count: &[u8]| of_footer(&[schema, b"\x01\x48\x01m\0\x16\0\x19\xfc", count].concat());
    let group_of_one = b"\x35\x02\x18\x01g\x15\x02\0";
    for (file, problem) in [
        (changed(with(snappy, b"value".into()), b"\x09\x20\x05\0\0", huge), "a page unpacks to more"),
        (changed(with(WriterProperties::builder(), vec![]), b"\x4c\x15\x02", b"\x4c\x15\x7e"), "a dictionary counts"),
        (changed(with(delta, b"value".into()), b"\x04\x01\x0avalue", &[b"\x04", huge].concat()), "counts more lengths"),
        (of_footer(&[schema, b"\xa0\x8d\x06", &group_of_one.repeat(100_000)].concat()), "nested too deep"),
        (of_footer(&[schema, b"\x01\x48\x01m\x15", huge, b"\0"].concat()), "counts more than it holds"),
        (row_groups(b"\xff\xff\x03"), "counts more than it holds"),
        (row_groups(huge), "counts more than it holds"),
    ] {
        let error = read(&file, "a binary").unwrap_err();
        assert!(error.message().contains(problem), "{problem}: {error}");
    }
}
