//! What holds whatever the settings do to a record.

use std::sync::Arc;

use serde_json::json;

use super::Load;
use crate::decode::Decoder;
use crate::decode::reference::{no_inputs, unpartitioned};
use crate::model::{Column, CsvLayout, Decoding, Layout};
use crate::plugins;

fn excluding(path: &str) -> Decoding {
    Decoding { exclude: Some(vec![path.into()]), ..Decoding::default() }
}

#[test]
fn a_time_is_read_alike_with_and_without_a_mapping() {
    for (time, expected) in [
        (r#""2024-03-10T00:00:00\u005A""#, Some(1_710_028_800)),
        ("1710028800000", Some(1_710_028_800)),
        ("[2024,3,10]", Some(1_710_028_800)),
        (r#""teatime""#, None),
        ("{}", None),
    ] {
        for given in [Decoding::default(), excluding("card")] {
            let load = Load::of_message(format!(r#"{{"id":1,"ts":{time}}}"#), given);
            assert_eq!(load.run().unwrap().1, expected, "{time}");
        }
    }
}

#[test]
fn what_has_no_column_is_rescued_in_the_records_shape_and_without_what_is_excluded() {
    let record = r#"{"ts":"soon","l":[{"a":1}, {"a":2,"b":3,"card":4}, {}],"m":{"k":{"a":1},"k":{"a":2,"c":5}}}"#;
    let rescued = Load::of_message(record, excluding("l.card"))
        .rescued("ts timestamp, l array<struct<a:int>>, m map<string,struct<a:int>>");
    assert_eq!(rescued, r#"{"ts":"soon","l":[null,{"b":3}],"m":{"k":{"a":1},"k":{"c":5}}}"#);
}

#[test]
fn json_that_is_not_strict_gives_the_columns_of_its_strict_form_once() {
    for given in [Decoding::default(), excluding("card")] {
        let columns = |record: &str| Load::of_message(record, given.clone()).columns();
        let expected = Column::parse_list("id bigint, v array<double>, s string").unwrap();
        for record in [r#"{"id":1,"v":[0.5,"NaN"],"s":"'"}"#, r#"{"id":1,"v":[0.5,NaN,],"s":"\'"},"#] {
            assert_eq!(columns(record), expected, "{record}");
        }
        assert_eq!(columns(r#"{"id":1,"v":"#), []);
    }
}

#[test]
fn the_words_of_a_programs_decoder_are_kept_only_if_no_field_is_private() {
    struct Refusing;
    impl plugins::Decoder for Refusing {
        fn decode(&self, record: &[u8]) -> Result<String, String> {
            Err(format!("card {} is wrong", record.escape_ascii()))
        }
    }
    for (given, expected) in [
        (Decoding::default(), "card 4111 is wrong"),
        (excluding("card"), "the program's decoder refused it"),
        (excluding("ts"), "the program's decoder refused it"),
        (Decoding { include: Some(vec!["id".into()]), ..Decoding::default() }, "the program's decoder refused it"),
    ] {
        let mut load = Load::of_message("4111", given);
        load.inputs.program.decoder = Some(Arc::new(Refusing));
        assert_eq!(load.run(), Err(expected.into()));
    }
}

#[test]
fn a_split_time_is_joined_unless_its_time_of_day_is_excluded() {
    let names = vec!["date".into(), "time".into()];
    let layout = Layout::Csv(CsvLayout { delimiter: b' ', names, has_split_time: true, ..CsvLayout::default() });
    for (given, row) in [
        (Decoding::default(), json!({"date": "2024-03-10 08:15:30", "time": "08:15:30"})),
        (excluding("time"), json!({"date": "2024-03-10 00:00:00"})),
    ] {
        let mut load = Load { time_field: "date".into(), ..Load::of_message("2024-03-10 08:15:30", given) };
        load.batch.layout = Some(layout.clone().into());
        assert_eq!(load.run().unwrap().0, row);
    }
}

#[test]
fn a_kafka_column_of_another_type_can_be_excluded_as_its_error_says() {
    let Load { batch, inputs, .. } = Load::of_message("{}", excluding("kafka_key"));
    let mut decoder = Decoder::new(&Column::parse_list("kafka_key int").unwrap(), &unpartitioned(), true, 100).unwrap();
    decoder.prepare(&batch, &inputs).unwrap();
    let error = decoder.prepare(&batch, &no_inputs()).unwrap_err();
    assert!(error.next_step().unwrap().ends_with("--exclude kafka_key"), "{error}");
}
