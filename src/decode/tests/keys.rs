//! Which key fills which column.

use proptest::prelude::*;
use proptest::sample::subsequence;
use serde_json::{Map, json};

use super::decode;
use crate::decode::reference::{batch_of, decode_all};
use crate::model::Column;

#[test]
fn fields_ignore_case_and_map_keys_keep_it() {
    let row = decode(
        "item struct<skuid:int>, tags map<string,string>",
        r#"{"Item":{"skuId":7},"tags":{"Env":"x","env":"y"}}"#,
    );
    assert_eq!(row, Ok(json!({"item": {"skuid": 7}, "tags": {"Env": "x", "env": "y"}})));
}

#[test]
fn exact_case_wins_and_then_the_last() {
    for (object, expected) in [
        (r#"{"id":1,"id":2}"#, json!({"id": 2})),
        (r#"{"id":1,"ID":2}"#, json!({"id": 1})),
        (r#"{"ID":1,"id":2,"Id":3}"#, json!({"id": 2})),
        (r#"{"ID":1,"Id":2}"#, json!({"id": 2})),
        (r#"{"id":1,"\u0069d":2}"#, json!({"id": 2})),
        (r#"{"id":1,"id":null}"#, json!({})),
        (r#"{"ID":"no number","id":2}"#, json!({"id": 2})),
    ] {
        assert_eq!(decode("s struct<id:int>", format!(r#"{{"s":{object}}}"#)), Ok(json!({"s": expected})), "{object}");
        assert_eq!(decode("id int", object), Ok(expected), "{object}");
    }
}

#[test]
fn a_map_has_each_key_once() {
    assert_eq!(decode("m map<string,int>", r#"{"m":{"a":"x","b":2,"\u0061":3}}"#), Ok(json!({"m": {"a": 3, "b": 2}})));
    assert_eq!(decode("m map<int,int>", r#"{"m":{"1":1,"01":2}}"#), Ok(json!({"m": {"1": 2}})));
}

#[test]
fn different_names_may_share_a_column_but_not_a_row() {
    assert_eq!(decode("user_id int, c7 int", r#"{"User-Id":1,"7":2}"#), Ok(json!({"user_id": 1, "c7": 2})));
    assert_eq!(decode("user_id int", r#"{"user-id":1,"user_id":null}"#), Ok(json!({"user_id": 1})));
    let reason = r#"column `user_id`: both "user-id" and "user_id" would go there"#;
    assert_eq!(decode("user_id int", r#"{"user-id":1,"user_id":2}"#), Err(reason.into()));
}

#[test]
fn columns_are_found_after_more_keys_than_are_remembered() {
    let unknown: String = (0..5000).map(|number| format!(r#""key{number}":0,"#)).collect();
    let record = format!(r#"{{{unknown}"a":1,"{}":2,"b":3}}"#, "long".repeat(200));
    let rows = decode_all(&Column::parse_list("a int, b int").unwrap(), 100, &batch_of(&[&record, &record]));
    assert_eq!(rows, [Ok(json!({"a": 1, "b": 3})), Ok(json!({"a": 1, "b": 3}))]);
}

/// They begin alike, up to and past the 16 bytes that are compared at once.
const NAMES: [&str; 7] =
    ["a", "aa", "fourteen_bytes", "fourteen_bytes_", "fourteen_bytes_x", "fourteen_bytes_y", "fourteen_bytes_xy"];

proptest! {
    #![proptest_config(crate::testing::seeded(200))]

    #[test]
    fn a_predicted_key_is_never_taken_for_another(
        orders in proptest::collection::vec(subsequence(NAMES.to_vec(), 0..=NAMES.len()).prop_shuffle(), 12),
    ) {
        let entries = |order: &Vec<&str>| Vec::from_iter(order.iter().map(|name| format!(r#""{name}":"{name}""#)));
        let records = Vec::from_iter(orders.iter().map(|order| format!("{{{}}}", entries(order).join(","))));
        let columns = Column::parse_list(&NAMES.map(|name| format!("{name} string")).join(",")).unwrap();
        for (row, order) in decode_all(&columns, 100, &batch_of(&records)).into_iter().zip(orders) {
            prop_assert_eq!(row, Ok(Map::from_iter(order.into_iter().map(|name| (name.into(), json!(name)))).into()));
        }
    }
}
