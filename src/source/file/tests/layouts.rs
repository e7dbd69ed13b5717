//! Files that are not JSON Lines.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::model::{CsvLayout, Layout};

#[test]
fn arrays_and_indented_objects_give_their_records() {
    for (content, records) in [
        ("[{\"a\":1},{\"a\":\"}\\\"\"}]\n", &["1:{\"a\":1}", "1:{\"a\":\"}\\\"\"}"][..]),
        ("\u{feff}[\n{\"a\":1},\n7,\n{\"a\":[{}]}\n]", &["2:{\"a\":1}", "3:7", "4:{\"a\":[{}]}"]),
        ("{\n \"a\": 1\n}\n{\n \"a\": 2\n}\n", &["1:{\n \"a\": 1\n}", "4:{\n \"a\": 2\n}"]),
        ("// note\n[\n{}\n]", &["1:// note", "3:{}"]),
        ("{\"a\":1}\r{\"a\":2}\r", &["1:{\"a\":1}", "1:{\"a\":2}"]),
        ("[\n{\n\"a\":\"open\n},\n{\n\"a\":2}]", &["2:{\n\"a\":\"open\n}", "5:{\n\"a\":2}"]),
    ] {
        assert_eq!(load_one("a.json", content).unwrap(), records, "{content}");
    }
    assert_eq!(load_one("a", format!("[{}{{}}]", "{\"a\":1},".repeat(700_000))).unwrap().len(), 700_001);
    assert_fails(load_one("a", "[\n{\"a\":1},\n{\"a\":"), Failed, &["cut short", "line 3"]);
    let never_closed = "[{\"a\":1},\n{\"a\":2,\n{\"a\":3},\n{\"a\":4}]";
    assert_fails(load_one("a", never_closed), Failed, &["line 2", "not valid JSON", "fix"]);
}

#[test]
fn objects_are_records_however_their_writer_parts_them() {
    let objects = [r#"{"a":1}"#, r#"{"a":"}{\"\\"}"#, r#"{"a":[{"b":NaN},{}]}"#];
    for (before, between, after) in [
        ("", "", ""),
        ("", " ", "\n"),
        ("", ",", ","),
        ("", ",\n", ",\r\n"),
        ("", "\n,", ""),
        ("\x1e", "\n\x1e", "\n"),
        ("\x1e", "\x1e", ""),
        ("\0\0\0", "\0", "\0"),
        ("\u{feff}", "\u{feff}", ""),
        ("[", "]\n[", "]\n"),
        ("[][", "][", "]"),
    ] {
        let content = format!("{before}{}{after}", objects.join(between));
        let members = content.as_bytes().chunks(9).flat_map(gzip).collect();
        for (name, bytes) in [("a", content.clone().into_bytes()), ("a.gz", members)] {
            let records = load_one(name, bytes).unwrap();
            assert_eq!(Vec::from_iter(records.iter().map(|it| it.split_once(':').unwrap().1)), objects, "{content:?}");
        }
    }
    assert_eq!(load_one("a", "\x1e{\n\"a\":1\n}\n\x1e{\n\"a\":2\n}\n").unwrap().len(), 2);
    assert_eq!(load_one("a", "{}\n{}{\"a\":{}\n{}{}\n").unwrap(), ["1:{}", "2:{}", "2:{\"a\":{}", "3:{}", "3:{}"]);
}

#[test]
fn a_line_of_objects_may_be_longer_than_any_record_and_is_resumed_within() {
    let (mut loads, object) = (Loads::new(), format!("{{\"a\":\"{}\"}}", "x".repeat(1000)));
    (loads.options.record_bytes, loads.options.limit) = (2000, Some(3));
    loads.write("a", object.repeat(3000));
    assert_eq!(loads.load(&[""]).unwrap().len(), 3);
    loads.write("b", object.repeat(3001));
    fs::remove_file(loads.path("a")).unwrap();
    loads.options.limit = None;
    assert_eq!(loads.load(&[""]).unwrap(), vec![format!("1:{object}"); 2998]);
}

#[test]
fn a_long_run_of_nothing_is_no_record() {
    let mut loads = Loads::new();
    loads.options.record_bytes = 100_000;
    loads.write("zeros", format!("{}{{}}\n", "\0".repeat(2 << 20)));
    loads.write("array", format!("[{{}},{}{{}}]", " ".repeat(2 << 20)));
    assert_eq!(loads.load(&[""]).unwrap(), ["1:{}"; 3]);
}

#[test]
fn a_large_record_ends_its_batch_and_little_is_read_beyond_it() {
    let large = "x".repeat(5 << 20);
    for (input, content) in [
        (InputFormat::Json, format!("{{\"a\":\"{large}\"}}\n").repeat(3).into_bytes()),
        (InputFormat::Json, format!("[{}]", format!("{{\"a\":\"{large}\"}},").repeat(3)).into()),
        (InputFormat::Csv, format!("a,b\n{}", format!("1,\"{large}\n\"\n").repeat(3)).into()),
        (InputFormat::Text, format!("{large}\n").repeat(3).into()),
        (InputFormat::Avro, avro(&[large.clone(), large.clone(), large.clone()], 1)),
    ] {
        let (mut loads, mut batch, mut count) = (Loads::of("t", content).read_as(input), Batch::default(), 0);
        loads.options.record_bytes = 6 << 20;
        let mut source = loads.open(&["t"]).unwrap();
        while source.read(&mut batch).unwrap() != Read::End {
            let carried = source.current.as_ref().map_or(0, |open| open.stream.carried.len());
            assert!(batch.records.len() <= 1 && carried < 2 << 20, "{input:?}: {carried}");
            count += batch.records.len();
        }
        assert_eq!(count, 3, "{input:?}");
        loads.options.record_bytes = 4 << 20;
        assert_fails(loads.load(&["t"]), Failed, &["--max-record-size"]);
    }
}

#[test]
fn directories_named_key_and_value_are_fields() {
    let odd = "job=7/in/a%3Db=x%2Fy z/plain/n=__HIVE_DEFAULT_PARTITION__/city=%C5%81%/Zm8=/f=1";
    let loads = Loads::of_all(&[odd, "job=7/in/y=2024/m=03/f", "twice/a=1/A=2/f"].map(|name| (name, "{}\n")));
    let fields = |name| loads.first_batch(name).unwrap().directory_fields;
    assert_eq!(fields("job=7/in"), [("a=b".into(), "x/y z".into()), ("city".into(), "Ł%".into())]);
    for named in ["job=7/in/y=2024", "job=7/in/y=2024/m=03", "job=7/in/y=2024/m=03/f"] {
        assert_eq!(fields(named), [("y".into(), "2024".into()), ("m".into(), "03".into())]);
    }
    assert_fails(loads.open(&["twice"]), Usage, &["two directories for `a`"]);
}

#[test]
fn an_array_that_is_written_anew_with_more_records_resumes() {
    let mut loads = Loads::of("a.json", "[\n{\"a\":1}\n]\n");
    assert_eq!(loads.load(&["a.json"]).unwrap(), ["2:{\"a\":1}"]);
    loads.write("a.json", "[\n{\"a\":1},\n{\"a\":2}\n]\n");
    assert_eq!(loads.load(&["a.json"]).unwrap(), ["3:{\"a\":2}"]);
}

/// The layout of its first batch, and its records.
fn table(content: &str) -> Result<(CsvLayout, Vec<String>)> {
    let mut loads = Loads::of("t.CSV", content);
    let batch = loads.first_batch("t.CSV")?;
    let Some(Layout::Csv(layout)) = batch.layout.as_deref() else { panic!("{:?}", batch.layout) };
    Ok((layout.clone(), loads.load(&["t.CSV"])?))
}

#[test]
fn the_header_and_the_delimiter_are_found_as_people_save_them() {
    for (content, delimiter, line) in [
        ("id,name,n\n1,a,2\n", b',', 2),
        ("\u{feff}id;name;n\r\n1;a,b;2,5\r\n;;\r\n", b';', 2),
        ("id\tname\tn\t\r1\ta\t2\t\r", b'\t', 2),
        ("sep=|\nid|name|n\n1|a|2", b'|', 3),
        ("Sales, by day\n\n id , name , n\n1,a,2\n   \n", b',', 4),
        ("Exported:,2024-01-02,\n,,\nid,name,n\n1,a,2\nid,name,n\n", b',', 4),
    ] {
        let (layout, records) = table(content).unwrap();
        assert_eq!((layout.delimiter, layout.names.join(" ")), (delimiter, "id name n".into()), "{content}");
        assert!(records.len() == 1 && records[0].starts_with(&format!("{line}:1")), "{records:?}");
    }
    assert_eq!(table(",a,A,\n0,x,y,\n").unwrap().0.names, ["column_1", "a", "A_3"]);
    // A generated name is not one that the header has.
    let names = table("a,a,a_2,,column_4\n1,2,3,4,5\n").unwrap().0.names;
    assert_eq!(names, ["a", "a_2_2", "a_2", "column_4_4", "column_4"]);
    assert_fails(table("1,a\n2,b\n"), Usage, &["no header", "`1`", "--csv-header"]);
}

#[test]
fn quotes_join_lines_only_into_a_whole_row() {
    for (content, records) in [
        // A stray quote spoils only its own line.
        ("a,b\n1,\"x\ny\"\n2,\"open\n3,c\n4,\"d\"\n", &["2:1,\"x\ny\"", "4:2,\"open", "5:3,c", "6:4,\"d\""][..]),
        // Lines of TSV that are whole are not joined.
        ("id\tt\n2\t\"start\n3\tmid\n4\tend 5\"\n", &["2:2\t\"start", "3:3\tmid", "4:4\tend 5\""]),
        ("id\tt\n2\t\"start\nend\"\n", &["2:2\t\"start\nend\""]),
        // Empty cells beyond the width do not split a row.
        ("n,t\n1,\"a\n2,b\nc\",\n3,x\n4,y\n", &["2:1,\"a\n2,b\nc\",", "5:3,x", "6:4,y"]),
    ] {
        assert_eq!(table(content).unwrap().1, records);
    }
}

#[test]
fn lines_that_could_be_rows_are_not_taken_for_titles() {
    for content in [
        "name,email,,,\nann,a@x,,,\nbob,,,,\ncy,c@x,vip,call,late\ndi,d@x,,,\n",
        "name,city\nann,Oslo\nbob,Rome,x,y\ncy,Rome,x,y\ndi,Rome,x,y\n",
        "name,,\nann,,\nbob,x,y\ncy,x,y\n",
    ] {
        assert_fails(table(content), Usage, &["may be `name,", "--csv-skip"]);
    }
    for titles in ["Report,,,\n", "Report\nGenerated:,2024-01-01\n", "Report\nNorth\n", "Site,Oslo\nBy,Ann\n\n"] {
        assert_eq!(table(&format!("{titles}a,b,c,d\n1,2,3,4\n5,6,7,8\n")).unwrap().0.names, ["a", "b", "c", "d"]);
    }
}

#[test]
fn the_header_stays_above_the_rows_that_were_loaded() {
    let mut loads = Loads::of("t.csv", "name,,\nann,,\n");
    assert_eq!(loads.load(&["t.csv"]).unwrap(), ["2:ann,,"]);
    loads.append("t.csv", "bob,x,y\ncy,1,2\n");
    assert_eq!(loads.load(&["t.csv"]).unwrap(), ["3:bob,x,y", "4:cy,1,2"]);
}

#[test]
fn quotes_that_chain_all_lines_are_not_followed_to_the_end_from_each() {
    let content = format!("a,b,c\n{}", "1\",\"ann\",\"x\n".repeat(100_000));
    assert_eq!(load_one("t.csv", content).unwrap().len(), 100_000);
}

fn avro(texts: &[String], block: usize) -> Vec<u8> {
    let schema = apache_avro::Schema::parse_str(r#""string""#).unwrap();
    let mut writer = apache_avro::Writer::new(&schema, Vec::new()).unwrap();
    writer.flush().unwrap();
    for texts in texts.chunks(block) {
        writer.extend(texts.iter().map(String::as_str)).unwrap();
        writer.flush().unwrap();
    }
    writer.into_inner().unwrap()
}

#[test]
fn an_avro_file_that_is_cut_short_waits_and_then_resumes() {
    let (mut loads, whole) = (Loads::new(), avro(&["a", "b", "c"].map(String::from), 2));
    loads.write("t.avro", &whole[..whole.len() - 5]);
    assert_fails(loads.load(&["t.avro"]), Failed, &["cut short"]);
    loads.write("t.avro", &whole);
    assert_eq!(loads.load(&["t.avro"]).unwrap(), ["3:\u{2}c"]);
}

proptest! {
    #![proptest_config(crate::testing::seeded(128))]

    #[test]
    fn limited_runs_give_each_record_once(
        texts in vec("[a,\"\n}]{1,4}", 1..12),
        input in select(&[InputFormat::Csv, InputFormat::Avro, InputFormat::Json, InputFormat::Text, InputFormat::Protobuf][..]),
        limits in vec(0..4u64, 0..8),
    ) {
        let each = |record: fn(&String) -> String, between| Vec::from_iter(texts.iter().map(record)).join(between);
        let content = match input {
            InputFormat::Csv => format!("n,t\r\n{}", each(|text| format!("1,\"{}\"", text.replace('"', "\"\"")), "\r\n")).into_bytes(),
            InputFormat::Json => format!("[\n{}\n]", each(|text| format!("{:#}", serde_json::json!({ "t": text })), ",\n")).into(),
            InputFormat::Text => each(|text| text.replace('\n', " "), "\n").into(),
            InputFormat::Protobuf => each(|text| format!("{}{text}", char::from(text.len() as u8)), "").into(),
            _ => avro(&texts, 5),
        };
        let (mut loads, mut records) = (Loads::of("t", content).read_as(input), Vec::new());
        let whole = loads.load(&["t"]).unwrap();
        loads.known.clear();
        for limit in limits.into_iter().map(Some).chain([None, None]) {
            loads.options.limit = limit;
            records.extend(loads.load(&["t"]).unwrap());
        }
        prop_assert_eq!((records.len(), records), (texts.len(), whole));
    }
}
