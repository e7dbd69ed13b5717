//! Which columns a sample gives.

use proptest::prelude::*;
use serde_json::Value;

use super::any_json;
use crate::decode::infer::Inference;
use crate::decode::reference::{batch_of, decode_all, holds, unpartitioned};
use crate::model::{Column, HiveType, Limits};

fn infer(records: &[impl AsRef<[u8]>]) -> Vec<Column> {
    let partitioning = unpartitioned();
    let mut inference = Inference::new(&[], &partitioning, false, Limits::default()).unwrap();
    for record in records {
        assert_eq!(inference.observe(record.as_ref()).unwrap(), None);
    }
    inference.columns()
}

fn type_of(values: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let records = Vec::from_iter(values.into_iter().map(|value| format!(r#"{{"v":{value}}}"#)));
    infer(&records)[0].hive_type.to_string()
}

fn object_of(keys: impl Iterator<Item = String>) -> String {
    format!("{{{}}}", Vec::from_iter(keys.map(|key| format!(r#""{key}":1"#))).join(","))
}

#[test]
fn the_type_holds_every_value_of_a_small_sample() {
    let cases: [(&[&str], &str); 21] = [
        (&["1", "null", "-9223372036854775808"], "bigint"),
        (&["1", "2.5"], "double"),
        (&["0.30000000000000004", "0.10000000000000000555", "1.500000000000000000000"], "double"),
        (&["1", "18446744073709551615"], "decimal(38,0)"),
        (&[&"9".repeat(39)], "string"),
        (&["9007199254740993", "0.5"], "string"),
        (&["12345678901234567.89"], "string"),
        (&["1e999"], "string"),
        (&["true", "false"], "boolean"),
        (&["\"2024-03-10T00:00:00Z\""], "string"),
        (&["1", "\"1\""], "string"),
        (&["[1]", "{\"a\":1}"], "string"),
        (&["[]", "[null]"], "array<string>"),
        (&["[]", "[[1],[2.5]]"], "array<array<double>>"),
        (&["[1,true]"], "array<string>"),
        (&["{}"], "map<string,string>"),
        (
            &["{}", r#"{"b":1,"n":null}"#, r#"{"A":{"c d":[true]},"B":2}"#],
            "struct<b:bigint,n:string,a:struct<c_d:array<boolean>>>",
        ),
        (&[r#"[{"a":1},{"b":"x"}]"#], "array<struct<a:bigint,b:string>>"),
        (&[r#"{"a":1,"A":2}"#], "map<string,bigint>"),
        (&[r#"{"a-b":1}"#, r#"{"a_b":2.5}"#], "map<string,double>"),
        (&[r#"{"200":{"n":1},"404":{"m":2}}"#], "map<string,struct<n:bigint,m:bigint>>"),
    ];
    for (values, expected) in cases {
        assert_eq!(type_of(values), expected, "{values:?}");
    }
}

#[test]
fn columns_come_in_the_order_of_their_first_value_and_nulls_make_none() {
    let columns = infer(&[r#"{"never":null,"late":null,"Id":1}"#, "{}", r#"{"ID":2,"late":true,"@type":"x"}"#]);
    assert_eq!(columns, Column::parse_list("id bigint, late boolean, _type string").unwrap());
}

#[test]
fn a_few_strays_do_not_decide_the_type() {
    let with_strays = |all, strays| type_of((0..all).map(|index| if index < strays { "\"n/a\"" } else { "1" }));
    assert_eq!([with_strays(20, 1), with_strays(1000, 10)], ["bigint"; 2]);
    assert_eq!([with_strays(19, 1), with_strays(100, 2), with_strays(1000, 11)], ["string"; 3]);
}

#[test]
fn objects_whose_keys_are_data_are_maps() {
    assert_eq!(type_of([object_of((0..251).map(|number| format!("k{number}")))]), "map<string,bigint>");
    assert_eq!(type_of((0..60).map(|number| format!(r#"{{"user{number}":1}}"#))), "map<string,bigint>");
    assert!(type_of(vec![object_of((0..60).map(|number| format!("k{number}"))); 60]).starts_with("struct<k0:"));
}

#[test]
fn types_stay_short_and_shallow_enough_for_hive() {
    assert_eq!(type_of([object_of((0..200).map(|number| format!("a_long_name_{number}")))]), "map<string,string>");
    let deep = type_of([format!("{}1{}", "[".repeat(99), "]".repeat(99))]);
    assert_eq!(deep, format!("{}string{}", "array<".repeat(20), ">".repeat(20)));
}

proptest! {
    #![proptest_config(crate::testing::seeded(500))]

    #[test]
    fn a_small_sample_loads_whole_into_its_columns(values in proptest::collection::vec(any_json(), 1..5)) {
        let records = Vec::from_iter(values.iter().map(|value| format!(r#"{{"v":{value}}}"#)));
        let columns = infer(&records);
        let row_type = HiveType::Struct(columns.clone());
        for (row, record) in decode_all(&columns, 100, &batch_of(&records)).into_iter().zip(&records) {
            let expected: Value = serde_json::from_str(record).unwrap();
            prop_assert!(holds(&row_type, &row.unwrap(), &expected), "{record} in {row_type}");
        }
    }
}
