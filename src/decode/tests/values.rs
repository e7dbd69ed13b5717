//! Which values fit which columns.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{any_json, decode};
use crate::decode::reference::{batch_of, decode_all};
use crate::model::Column;
use crate::testing::{any_hive_type, seeded};

fn value(hive_type: &str, json: &str) -> Result<Value, String> {
    decode(&format!("v {hive_type}"), format!(r#"{{"v":{json}}}"#)).map(|row| row["v"].clone())
}

#[test]
fn values_are_converted_where_nothing_is_lost() {
    for (hive_type, json, expected) in [
        ("decimal(19,2)", "12345678901234567.89", json!("1234567890123456789")),
        ("decimal(3,2)", "\"-0.0500\"", json!("-5")),
        ("decimal(38,0)", &"9".repeat(38), json!("9".repeat(38))),
        ("bigint", "9007199254740993", json!(9007199254740993i64)),
        ("bigint", "-9223372036854775808", json!(i64::MIN)),
        ("tinyint", "-128", json!(-128)),
        ("smallint", "32767", json!(32767)),
        ("int", "2.0", json!(2)),
        ("int", "1.5e3", json!(1500)),
        ("int", "\"42\"", json!(42)),
        ("double", "9007199254740992", json!(9007199254740992.0)),
        ("double", "\"0.1\"", json!(0.1)),
        ("float", "0.1", json!(f64::from(0.1f32))),
        ("boolean", "false", json!(false)),
        ("boolean", "\"TRUE\"", json!(true)),
        ("string", "1.50", json!("1.50")),
        ("string", "true", json!("true")),
        ("string", "{ \"B\" : [ 1 ] }", json!("{\"B\":[1]}")),
        ("varchar(2)", "\"語😀\"", json!("語😀")),
        ("binary", "\"+/8=\"", json!("+/8=")),
        ("binary", "\"-_8\"", json!("+/8=")),
        ("date", "\"1969-12-31\"", json!("1969-12-31")),
        ("date", "\"2024-03-10T00:00:00Z\"", json!("2024-03-10")),
        ("timestamp", "\"2014-01-10T23:06:22.8428489Z\"", json!("2014-01-10 23:06:22.842848900")),
        ("timestamp", "\"1969-12-31T23:59:59.5+01:00\"", json!("1969-12-31 22:59:59.500")),
        ("timestamp", "1710028800123", json!("2024-03-10 00:00:00.123")),
        ("array<int>", "[1,null]", json!([1, null])),
        ("map<int,array<int>>", r#"{"1":[],"2":null}"#, json!({"1": [], "2": null})),
        ("struct<a:int,b:int>", r#"{"b":null}"#, json!({})),
    ] {
        assert_eq!(value(hive_type, json), Ok(expected), "{json} as {hive_type}");
    }
}

#[test]
fn values_are_never_wrapped_cut_or_nulled_to_fit() {
    let misfits: [(&str, &[&str]); 16] = [
        ("tinyint", &["300", "128", "-129"]),
        ("smallint", &["32768"]),
        ("int", &["2.5", "2147483648", "1e-1", "\"\"", "\" 1\"", "\"1,000\"", "true", "[1]"]),
        ("bigint", &["9223372036854775808", "18446744073709551617", "1e19"]),
        ("float", &["16777217", "1e39", "1e-50"]),
        ("double", &["9007199254740993", "1e999", "1e-999", "\"nan\"", "\"inf\""]),
        ("decimal(3,2)", &["10", "0.001", "-9.995"]),
        ("boolean", &["1", "\"yes\""]),
        ("varchar(2)", &["\"abc\"", "100"]),
        ("char(1)", &["\"ab\""]),
        ("binary", &["\"not base64\"", "1234"]),
        ("date", &["\"2024-03-10T00:00:01Z\"", "\"2024-03-10T00:00:00+01:00\"", "\"2023-02-29\"", "19792"]),
        ("timestamp", &["\"yesterday\"", "7", "\"0000-01-01\"", "{}"]),
        ("array<int>", &["1", "{}", "\"[1]\""]),
        ("map<string,int>", &["[]"]),
        ("struct<a:int>", &["[1]", "\"\""]),
    ];
    for (hive_type, texts) in misfits {
        for json in texts {
            assert_eq!(value(hive_type, json), Err(format!("column `v`: {json} does not fit {hive_type}")));
        }
    }
}

#[test]
fn a_misfit_is_named_by_its_path() {
    let reason = |hive_type, json| value(hive_type, json).unwrap_err();
    assert_eq!(reason("array<struct<a:int>>", r#"[{"a":1},{"A":"x"}]"#), r#"column `v[].a`: "x" does not fit int"#);
    assert_eq!(reason("map<int,int>", r#"{"x":1}"#), r#"column `v`: the key "x" does not fit int"#);
    assert!(reason("int", &format!("\"{}\"", "x".repeat(10_000))).len() < 200);
}

proptest! {
    #![proptest_config(seeded(500))]

    /// A repeated key makes the decoder pack a record the second way.
    #[test]
    fn both_ways_of_packing_give_one_result(hive_type in any_hive_type(), json in any_json(), loser in any_json()) {
        let records = [format!(r#"{{"v":{json}}}"#), format!(r#"{{"v":{loser},"v":{json}}}"#)];
        let rows = decode_all(&[Column::new("v", hive_type)], 100, &batch_of(&records));
        prop_assert_eq!(&rows[0], &rows[1]);
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn doubles_are_those_of_serde_json_to_the_bit(text in r"-?[0-9]{0,9}\.?[0-9]{0,9}([eE]-?[0-9]?)?") {
        let expected = serde_json::from_str::<f64>(&text).ok().map(f64::to_bits);
        let is_beyond_double = text.trim_start_matches('-').parse::<u64>().is_ok_and(|whole| whole > 1 << 53);
        prop_assume!(!is_beyond_double);
        prop_assert_eq!(value("double", &text).ok().and_then(|it| it.as_f64()).map(f64::to_bits), expected);
    }
}
