//! Arrow record batches into a table and out of it, through the library.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use beekeep::arrow::array::*;
use beekeep::arrow::compute::{cast, concat_batches};
use beekeep::arrow::datatypes::{DataType, Field, Int32Type, Int64Type, TimeUnit};
use beekeep::{BatchSource, Control, ErrorKind, Result, Settings, SourceBatch, SourceBatches, SourceError, TableLoad};
use serde_json::{Value, json};

use crate::support::fixture::{HiveTable, Scratch};
use crate::support::metastore;

type Committed = BTreeMap<String, u64>;

/// A source from a function of the committed positions.
struct Given<F>(F);

impl<F: Fn(&Committed) -> Vec<Result<SourceBatch, SourceError>> + Send + Sync> BatchSource for Given<F> {
    fn resume(&self, committed: &Committed) -> Result<SourceBatches, SourceError> {
        Ok(Box::new(self.0(committed).into_iter()))
    }
}

/// One batch, at the position `at`.
fn single(at: u64, rows: RecordBatch) -> impl BatchSource {
    Given(move |committed: &Committed| match committed.get("one") {
        Some(next) if *next > at => Vec::new(),
        _ => vec![Ok(SourceBatch::new("one", at..at + 1, rows.clone()))],
    })
}

fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true))).unwrap()
}

fn texts(values: &[&str]) -> ArrayRef {
    Arc::new(StringArray::from_iter(values.iter().map(|text| (*text != "null").then_some(*text))))
}

/// The values as Arrow's own parser reads them.
fn parsed(values: &[&str], data_type: DataType) -> ArrayRef {
    let array = cast(&texts(values), &data_type).unwrap();
    assert_eq!(array.logical_null_count(), texts(values).null_count(), "{data_type}");
    array
}

fn instants(unit: TimeUnit) -> DataType {
    DataType::Timestamp(unit, Some("UTC".into()))
}

fn numbered(partition: &str, ids: Range<u64>) -> Result<SourceBatch, SourceError> {
    let array = Arc::new(Int64Array::from_iter_values(ids.clone().map(u64::cast_signed)));
    Ok(SourceBatch::new(partition, ids, batch([("id", array)])))
}

/// In batches of `size` from the committed position on, where each row is at the position of its id.
fn resumed(
    partition: &str,
    ids: Range<u64>,
    size: u64,
    committed: &Committed,
) -> Vec<Result<SourceBatch, SourceError>> {
    let starts = (committed.get(partition).copied().unwrap_or(ids.start)..ids.end).step_by(size as usize);
    starts.map(|start| numbered(partition, start..ids.end.min(start + size))).collect()
}

fn settings(scratch: &Scratch, more: &[(&str, &str)]) -> Settings {
    let warehouse = scratch.path("warehouse");
    let mut all =
        BTreeMap::from([("table", "t"), ("warehouse", warehouse.to_str().unwrap()), ("partition-by", "none")]);
    all.extend(more.iter().copied());
    Settings::new(all).unwrap()
}

fn load(settings: &Settings, source: impl BatchSource + 'static) -> Result<TableLoad> {
    beekeep::load(&settings.clone().with_batches(source), &Control::default()).map(|mut it| it.tables.remove(0))
}

fn read_in(unit: TimeUnit, settings: &Settings) -> Result<RecordBatch> {
    let batches = beekeep::read(settings)?.with_time_unit(unit)?;
    Ok(concat_batches(&batches.schema(), &batches.collect::<Result<Vec<_>>>()?).unwrap())
}

fn read(settings: &Settings) -> RecordBatch {
    read_in(TimeUnit::Nanosecond, settings).unwrap()
}

fn ids(settings: &Settings) -> Vec<i64> {
    let mut ids = read(settings)["id"].as_primitive::<Int64Type>().values().to_vec();
    ids.sort();
    ids
}

fn assert_has(read: &RecordBatch, wanted: &RecordBatch) {
    for (field, array) in wanted.schema().fields().iter().zip(wanted.columns()) {
        assert_eq!(&read[field.name()], array, "{}", field.name());
    }
}

#[test]
fn a_second_run_resumes_each_source_partition() {
    let (scratch, asked) = (Scratch::new(), Arc::new(Mutex::new(Committed::new())));
    let settings = settings(&scratch, &[]);
    let source = |left: u64, right: u64| {
        let asked = asked.clone();
        Given(move |committed: &Committed| {
            asked.lock().unwrap().clone_from(committed);
            [resumed("left", 0..left, 4, committed), resumed("right", 100..right, 3, committed)]
                .into_iter()
                .flatten()
                .collect()
        })
    };
    let dry_run = self::settings(&scratch, &[("dry-run", "true")]);
    assert_eq!(load(&dry_run, source(10, 105)).unwrap().rows, 15);
    assert_eq!(load(&settings, source(10, 105)).unwrap().rows, 15);
    assert_eq!(load(&settings, source(10, 105)).unwrap().rows, 0);
    assert_eq!(load(&settings, source(12, 106)).unwrap().rows, 3);
    assert_eq!(*asked.lock().unwrap(), [("left".into(), 10), ("right".into(), 105)].into());
    assert_eq!(ids(&settings), Vec::from_iter((0..12).chain(100..106)));
    scratch.run("verify --table t --deep").succeeds();
}

#[test]
fn a_failure_midway_loses_and_repeats_nothing() {
    let scratch = Scratch::new();
    let source = |size| Given(move |committed: &Committed| resumed("a", 0..200, size, committed));
    load(&settings(&scratch, &[("limit", "25")]), source(10)).unwrap();
    let settings = settings(&scratch, &[("flush-interval", "10ms")]);
    struct Failing;
    impl BatchSource for Failing {
        fn resume(&self, committed: &Committed) -> Result<SourceBatches, SourceError> {
            // The pauses let commits fall between the batches. The program goes on after its error.
            let batches = resumed("a", 0..200, 10, committed).into_iter().enumerate().map(|(number, batch)| {
                std::thread::sleep(std::time::Duration::from_millis(5));
                if number == 15 { Err("the line is down".into()) } else { batch }
            });
            Ok(Box::new(batches))
        }
    }
    let error = load(&settings, Failing).unwrap_err();
    assert!(error.kind() == ErrorKind::Unavailable && error.message().contains("the line is down"), "{error}");
    let committed = ids(&settings);
    assert!((25..=170).contains(&committed.len()) && committed.iter().copied().eq(0..committed.len() as i64));
    load(&settings, source(7)).unwrap();
    assert_eq!(ids(&settings), Vec::from_iter(0..200));
}

#[test]
fn a_run_that_ends_inside_a_batch_is_resumed_in_batches_of_any_size() {
    let scratch = Scratch::new();
    let source = |size| Given(move |committed: &Committed| resumed("a", 0..100, size, committed));
    assert_eq!(load(&settings(&scratch, &[("limit", "25")]), source(100)).unwrap().rows, 25);
    let settings = settings(&scratch, &[]);
    let lost_its_start = Given(|_: &Committed| vec![numbered("a", 10..100)]);
    assert!(load(&settings, lost_its_start).unwrap_err().message().contains("should start at 0"));
    assert_eq!(load(&settings, source(7)).unwrap().rows, 75);
    assert_eq!(ids(&settings), Vec::from_iter(0..100));
}

#[test]
fn a_batch_with_gaps_is_resumed_in_pieces() {
    let scratch = Scratch::new();
    let rows = batch([("id", Arc::new(Int64Array::from(vec![0, 10, 20, 30])))]);
    let whole = Given(move |_: &Committed| vec![Ok(SourceBatch::new("a", 0..31, rows.clone()))]);
    assert_eq!(load(&settings(&scratch, &[("limit", "3")]), whole).unwrap().rows, 3);
    for (pieces, rows) in [(1, 0), (4, 1)] {
        let source = Given(move |committed: &Committed| {
            let left = [0, 10, 20, 30].into_iter().filter(|id| *id >= committed["a"]);
            left.take(pieces).map(|id| numbered("a", id..id + 1)).collect()
        });
        assert_eq!(load(&settings(&scratch, &[]), source).unwrap().rows, rows);
    }
    assert_eq!(ids(&settings(&scratch, &[])), [0, 10, 20, 30]);
}

#[test]
fn batches_that_would_repeat_or_lose_values_are_refused() {
    let scratch = Scratch::new();
    let settings = settings(&scratch, &[]);
    load(&settings, Given(|committed: &Committed| resumed("a", 0..5, 5, committed))).unwrap();
    let of = |positions, name, array| SourceBatch::new("a", positions, batch([(name, array)]));
    let one: ArrayRef = Arc::new(Int64Array::from(vec![1]));
    for (refused, problem) in [
        (of(3..8, "id", one.clone()), "should start at 5"),
        (of(5..5, "id", one.clone()), "ends no later"),
        (of(5..6, "", one), "no name"),
        (of(5..6, "day", Arc::new(Date64Array::from(vec![1]))), "`day`: a Date64 has a time of day"),
        (of(5..6, "span", Arc::new(IntervalYearMonthArray::from(vec![1]))), "`span`: Hive has no type"),
    ] {
        let error = load(&settings, Given(move |_: &Committed| vec![Ok(refused.clone())])).unwrap_err();
        assert!(error.message().contains(problem), "{error}");
    }
    let beside_a_file =
        load(&self::settings(&scratch, &[("file", "t.jsonl")]), single(0, batch([("a", texts(&["a"]))])));
    assert_eq!(beside_a_file.unwrap_err().kind(), ErrorKind::Usage);
    assert_eq!(ids(&settings), [0, 1, 2, 3, 4]);
}

/// Three rows of each flat type that Hive has.
fn flat() -> [(&'static str, ArrayRef); 11] {
    let digits = "9".repeat(28) + ".0123456789";
    [
        ("flag", parsed(&["true", "null", "false"], DataType::Boolean)),
        ("tiny", parsed(&["-128", "null", "127"], DataType::Int8)),
        ("small", parsed(&["-32768", "null", "32767"], DataType::Int16)),
        ("medium", parsed(&["-2147483648", "null", "2147483647"], DataType::Int32)),
        ("big", parsed(&["-9223372036854775808", "null", "9223372036854775807"], DataType::Int64)),
        ("single", parsed(&["0.1", "null", "-1.5"], DataType::Float32)),
        ("twice", parsed(&["0.1", "null", "1e300"], DataType::Float64)),
        ("price", parsed(&[&digits, "null", "-0.0000000001"], DataType::Decimal128(38, 10))),
        ("word", texts(&["é\"", "null", ""])),
        ("day", parsed(&["0001-01-01", "null", "9999-12-31"], DataType::Date32)),
        ("seen", parsed(&["2014-01-10T23:06:22.842Z", "null", "1901-01-01T00:00:00Z"], instants(TimeUnit::Nanosecond))),
    ]
}

fn nested_and_fine() -> [(&'static str, ArrayRef); 6] {
    let list = ListArray::from_iter_primitive::<Int32Type, _, _>([Some(vec![Some(1), None]), None, Some(vec![])]);
    let mut map = MapBuilder::new(None, StringBuilder::new(), Int64Builder::new());
    map.keys().append_value("k");
    map.values().append_null();
    [true, false, true].into_iter().for_each(|has_value| map.append(has_value).unwrap());
    let field = Field::new("list", list.data_type().clone(), true);
    let inner =
        StructArray::new(vec![field].into(), vec![Arc::new(list.clone())], Some(vec![true, true, false].into()));
    let times = ["2014-01-10T23:06:22.842848901Z", "null", "1700-01-01T00:00:00.000000001Z"];
    [
        ("list", Arc::new(list)),
        ("pairs", Arc::new(map.finish())),
        ("inner", Arc::new(inner)),
        ("bytes", Arc::new(BinaryArray::from_opt_vec(vec![Some(b"\xff\0"), None, Some(b"")]))),
        ("odd", parsed(&["NaN", "-0.0", "-inf"], DataType::Float64)),
        ("fine", parsed(&times, instants(TimeUnit::Nanosecond))),
    ]
}

#[test]
fn every_type_of_hive_comes_back_unchanged() {
    for format in ["parquet", "orc", "avro", "json", "text"] {
        let scratch = Scratch::new();
        let settings = settings(&scratch, &[("format", format)]);
        assert_eq!(load(&settings, single(0, batch(flat()))).unwrap().rows, 3);
        let mut wanted = flat();
        if format == "avro" {
            // Hive has no narrower integer in Avro.
            let stored = read(&settings);
            wanted.iter_mut().for_each(|(name, array)| *array = cast(array, stored[*name].data_type()).unwrap());
        }
        assert_has(&read(&settings), &batch(wanted));
    }
    let scratch = Scratch::new();
    load(&settings(&scratch, &[]), single(0, batch(nested_and_fine()))).unwrap();
    assert_has(&read(&settings(&scratch, &[])), &batch(nested_and_fine()));
}

#[test]
fn each_other_type_of_arrow_gets_a_column_that_holds_it() {
    use DataType::*;
    let item = || Arc::new(Field::new_list_field(Int32, true));
    let runs = RunEndEncoded(Field::new("run_ends", Int32, false).into(), Field::new("values", Utf8, true).into());
    let (wide, time) = ("1".repeat(50) + ".25", "2014-01-10T23:06:22");
    let cases = [
        ("255", UInt8, Int16),
        ("65535", UInt16, Int32),
        ("4294967295", UInt32, Int64),
        ("18446744073709551615", UInt64, Decimal128(20, 0)),
        ("1.5", Float16, Float32),
        ("-1.25", Decimal32(5, 2), Decimal128(5, 2)),
        ("-1.25", Decimal64(12, 2), Decimal128(12, 2)),
        ("-1.25", Decimal256(30, 2), Decimal128(30, 2)),
        (&wide, Decimal256(60, 2), Utf8),
        ("a", LargeUtf8, Utf8),
        ("a", Utf8View, Utf8),
        ("a", LargeBinary, Binary),
        ("a", BinaryView, Binary),
        ("a", Dictionary(Int8.into(), Utf8.into()), Utf8),
        ("a", runs, Utf8),
        ("1969-12-31", Date64, Date32),
        ("23:06:22", Time32(TimeUnit::Second), Utf8),
        ("23:06:22.000000001", Time64(TimeUnit::Nanosecond), Utf8),
        (time, Timestamp(TimeUnit::Second, None), instants(TimeUnit::Nanosecond)),
        (time, instants(TimeUnit::Millisecond), instants(TimeUnit::Nanosecond)),
        (time, instants(TimeUnit::Microsecond), instants(TimeUnit::Nanosecond)),
    ];
    let mut pairs = Vec::from_iter(cases.map(|(text, sent, got)| (parsed(&[text], sent), parsed(&[text], got))));
    let list: ArrayRef = Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1), None])]));
    for sent in [LargeList(item()), ListView(item()), FixedSizeList(item(), 2)] {
        pairs.push((cast(&list, &sent).unwrap(), list.clone()));
    }
    let hundreds = Decimal128Array::from(vec![12]).with_precision_and_scale(3, -2).unwrap();
    pairs.push((Arc::new(hundreds), parsed(&["1200"], Decimal128(5, 0))));
    pairs.push((Arc::new(DurationSecondArray::from(vec![7])), parsed(&["7"], Int64)));
    pairs.push((cast(&parsed(&["ab"], Binary), &FixedSizeBinary(2)).unwrap(), parsed(&["ab"], Binary)));
    let named =
        |arrays: Vec<ArrayRef>| RecordBatch::try_from_iter((0..).map(|at| format!("c{at}")).zip(arrays)).unwrap();
    let ((sent, got), scratch) = (pairs.into_iter().unzip(), Scratch::new());
    load(&settings(&scratch, &[]), single(0, named(sent))).unwrap();
    assert_has(&read(&settings(&scratch, &[])), &named(got));
}

#[test]
fn partitions_are_columns_and_times_are_read_in_a_unit_that_holds_them() {
    let scratch = Scratch::new();
    let rows = batch([
        ("at", parsed(&["2014-01-10T23:00:00Z", "2014-01-11T01:00:00Z"], instants(TimeUnit::Microsecond))),
        ("ends", parsed(&["9999-12-31T23:59:59.999999Z", "null"], instants(TimeUnit::Microsecond))),
    ]);
    load(&settings(&scratch, &[("time-field", "at"), ("partition-by", "dt=date")]), single(0, rows.clone())).unwrap();
    let error = read_in(TimeUnit::Nanosecond, &settings(&scratch, &[])).unwrap_err();
    assert!(error.message().contains("`ends`") && error.next_step() == Some("read in microseconds"), "{error}");
    let all = read_in(TimeUnit::Microsecond, &settings(&scratch, &[])).unwrap();
    assert_has(&all, &rows);
    assert_eq!(&cast(&all["dt"], &DataType::Utf8).unwrap(), &texts(&["2014-01-10", "2014-01-11"]));
    let one_day = read_in(TimeUnit::Microsecond, &settings(&scratch, &[("partition", "dt=2014-01-11")])).unwrap();
    assert_has(&one_day, &rows.slice(1, 1));
}

#[test]
fn values_with_no_room_are_rescued_and_excluded_ones_are_nowhere() {
    let scratch = Scratch::new();
    let fixed = [("columns", "id tinyint, word string"), ("exclude", "card"), ("max-rejects", "100%")];
    let rows = batch([
        ("id", parsed(&["1", "300"], DataType::Int64)),
        ("word", texts(&["first", "rejected"])),
        ("WORD", texts(&["kept", "null"])),
        ("card", texts(&["4111-secret", "4222-secret"])),
    ]);
    let report = load(&settings(&scratch, &fixed), single(0, rows)).unwrap();
    assert_eq!((report.rows, report.rejected), (1, 1));
    let stored = read(&settings(&scratch, &[]));
    let rescued = stored.columns().last().unwrap().as_string::<i32>().value(0);
    assert_eq!(serde_json::from_str::<Value>(rescued).unwrap(), json!({ "WORD": "kept" }));
    let rejects = scratch.run("rejects --table t").succeeds();
    assert!(rejects.stdout.contains("rejected") && rejects.stdout.contains("program:one"), "{rejects}");
    assert!(!rejects.stdout.contains("secret") && !format!("{stored:?}").contains("secret"));
}

#[test]
fn a_later_schema_adds_columns_and_widens_them() {
    let scratch = Scratch::new();
    let settings = settings(&scratch, &[]);
    load(&settings, single(0, batch([("id", parsed(&["1"], DataType::Int32))]))).unwrap();
    let wider = batch([("id", parsed(&["5000000000"], DataType::Int64)), ("word", texts(&["new"]))]);
    assert_eq!(load(&settings, single(1, wider)).unwrap().rows, 1);
    assert_eq!(ids(&settings), [1, 5_000_000_000]);
    assert_eq!(Vec::from_iter(read(&settings)["word"].as_string::<i32>().iter().flatten()), ["new"]);
}

#[test]
#[ignore = "needs servers"]
fn hive_reads_the_rows_of_record_batches() {
    let (scratch, table, metastore) = (Scratch::new(), HiveTable::named(4, "arrow"), metastore(4));
    let settings = settings(&scratch, &[("table", &table.name), ("metastore", &metastore)]);
    let rows = RecordBatch::try_from_iter(flat().into_iter().chain(nested_and_fine())).unwrap().slice(0, 1);
    load(&settings, single(0, rows.clone())).unwrap();
    assert_eq!(
        table.ask("select tiny, big, price, day, fine, list[0], size(pairs), hex(bytes) from $t"),
        [
            "-128|-9223372036854775808|9999999999999999999999999999.0123456789|0001-01-01|2014-01-10 23:06:22.842848901|1|1|FF00"
        ]
    );
    assert_has(&read(&settings), &rows);
}
