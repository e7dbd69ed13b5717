//! Files that are not JSON Lines.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::model::{CsvLayout, InputFormat, Layout};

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
}

#[test]
fn an_array_that_is_written_anew_with_more_records_resumes() {
    let mut loads = Loads::new();
    loads.write("a.json", "[\n{\"a\":1}\n]\n");
    assert_eq!(loads.load(&["a.json"]).unwrap(), ["2:{\"a\":1}"]);
    loads.write("a.json", "[\n{\"a\":1},\n{\"a\":2}\n]\n");
    assert_eq!(loads.load(&["a.json"]).unwrap(), ["3:{\"a\":2}"]);
}

/// The layout of its first batch, and its records.
fn table(content: &str) -> Result<(CsvLayout, Vec<String>)> {
    let (mut loads, mut batch) = (Loads::new(), Batch::default());
    loads.write("t.CSV", content);
    loads.open(&["t.CSV"])?.read(&mut batch)?;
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
    assert_fails(table("1,a\n2,b\n"), Usage, &["no header", "`1`", "--csv-header"]);
}

#[test]
fn the_decimal_mark_is_taken_only_from_numbers_that_show_it() {
    let mark = |content| table(content).unwrap().0.decimal_mark;
    assert_eq!(mark("a;b\n1.234;12,5\n7;0,5\n"), Some(b','));
    assert_eq!(mark("a,b\n\"1,234\",12.5\n"), Some(b'.'));
    assert_eq!([mark("a;b\n1,234;1\n"), mark("a;b\n1.5;12,5\n"), mark("a,b\n\"1,2\",3\n")], [None; 3]);
}

#[test]
fn a_stray_quote_spoils_only_its_own_line() {
    let records = table("a,b\n1,\"x\ny\"\n2,\"open\n3,c\n4,\"d\"\n").unwrap().1;
    assert_eq!(records, ["2:1,\"x\ny\"", "4:2,\"open", "5:3,c", "6:4,\"d\""]);
}

#[test]
fn a_follower_waits_for_the_end_of_a_fresh_line_and_any_other_load_flags_it_later() {
    let mut loads = Loads::new();
    loads.options.is_following = true;
    loads.write("t.csv", "a,b\n1,2\n3,4");
    assert_eq!(loads.load(&["t.csv"]).unwrap(), ["2:1,2"]);
    loads.append("t.csv", "5\n6,7");
    loads.options.is_following = false;
    assert_eq!(loads.load(&["t.csv"]).unwrap(), ["3:3,45", "4:6,7"]);
    loads.append("t.csv", "8\n9,0\n");
    let mut batch = Batch::default();
    loads.open(&["t.csv"]).unwrap().read(&mut batch).unwrap();
    assert!(matches!(batch.layout.as_deref(), Some(Layout::Stray(_))) && described(&batch) == ["4:8"]);
    assert_eq!(loads.load(&["t.csv"]).unwrap(), ["4:8", "5:9,0"]);
}

#[test]
fn a_cell_of_another_column_does_not_multiply_numbers() {
    for content in ["id\ttags\tprice\n1\t1,2\t1.250\n2\t7\t19.990\n", "a;b\n1,2;1.250\n", "a|b\n1.2|1,250\n"] {
        assert_fails(table(content), Usage, &["250`", "--csv-decimal"]);
    }
    assert_eq!(table("a\tb\n1.250\t1\n2,5\t1\n").unwrap().0.decimal_mark, Some(b','));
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
    let mut loads = Loads::new();
    loads.write("t.csv", "name,,\nann,,\n");
    assert_eq!(loads.load(&["t.csv"]).unwrap(), ["2:ann,,"]);
    loads.append("t.csv", "bob,x,y\ncy,1,2\n");
    assert_eq!(loads.load(&["t.csv"]).unwrap(), ["3:bob,x,y", "4:cy,1,2"]);
}

#[test]
fn a_generated_name_is_not_one_that_the_header_has() {
    assert_eq!(
        table("a,a,a_2,,column_4\n1,2,3,4,5\n").unwrap().0.names,
        ["a", "a_2_2", "a_2", "column_4_4", "column_4"]
    );
}

#[test]
fn lines_of_tsv_that_are_whole_are_not_joined() {
    assert_eq!(table("id\tt\n2\t\"start\n3\tmid\n4\tend 5\"\n").unwrap().1.len(), 3);
    assert_eq!(table("id\tt\n2\t\"start\nend\"\n").unwrap().1.len(), 1);
}

#[test]
fn empty_cells_beyond_the_width_do_not_split_a_row() {
    assert_eq!(table("n,t\n1,\"a\n2,b\nc\",\n3,x\n4,y\n").unwrap().1, ["2:1,\"a\n2,b\nc\",", "5:3,x", "6:4,y"]);
}

#[test]
fn quotes_that_chain_all_lines_are_not_followed_to_the_end_from_each() {
    let content = format!("a,b,c\n{}", "1\",\"ann\",\"x\n".repeat(100_000));
    assert_eq!(load_one("t.csv", content).unwrap().len(), 100_000);
}

#[test]
fn the_last_line_of_a_file_that_grows_during_the_run_waits_for_its_end() {
    let mut loads = Loads::new();
    loads.write("t.csv", "id,v\n1,10\n");
    let mut source = loads.open(&["t.csv"]).unwrap();
    loads.append("t.csv", "2,2");
    assert_eq!(loads.drain(&mut source).unwrap(), ["2:1,10"]);
    loads.append("t.csv", "5\n");
    assert_eq!(loads.load(&["t.csv"]).unwrap(), ["3:2,25"]);
}

#[test]
fn json_lines_are_known_under_any_name_and_after_a_broken_start() {
    assert_eq!(load_one("a.json", "{\n\"a\"\n{\"a\":3}\n{\"a\":5}\n{\"a\":6}").unwrap().len(), 5);
    assert_eq!(load_one("a.csv", "{\"a\":1,\"b\":2}\n{\"a\":3}\n").unwrap().len(), 2);
}

#[test]
fn a_record_that_is_never_closed_is_not_said_to_be_cut_short() {
    let content = "[{\"a\":1},\n{\"a\":2,\n{\"a\":3},\n{\"a\":4}]";
    assert_fails(load_one("a", content), Failed, &["line 2", "not valid JSON", "mend"]);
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
        let (mut loads, mut records) = (Loads::new(), Vec::new());
        loads.options.decoding.input = Some(input);
        loads.write("t", content);
        let whole = loads.load(&["t"]).unwrap();
        loads.known.clear();
        for limit in limits.into_iter().map(Some).chain([None, None]) {
            loads.options.limit = limit;
            records.extend(loads.load(&["t"]).unwrap());
        }
        prop_assert_eq!((records.len(), records), (texts.len(), whole));
    }
}
