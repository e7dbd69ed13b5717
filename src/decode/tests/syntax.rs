//! Which texts are records.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::json;

use super::{any_json, decode};
use crate::decode::reference::{assert_agrees_with_serde, batch_of, decode_all};
use crate::model::{Column, MAX_TYPE_DEPTH};
use crate::testing::seeded;

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn reads_what_serde_json_reads(v in any_json(), other in any_json()) {
        let record = format!(r#"{{"v":{v},"Other key":{other}}}"#);
        prop_assert!(assert_agrees_with_serde(record.as_bytes()));
    }

    #[test]
    fn refuses_what_serde_json_refuses(
        v in any_json(),
        edits in proptest::collection::vec(
            (any::<Index>(), 0..3usize, proptest::option::of(select(&b"{}[]\",:\\u0d8-+.eEn \n\0\x1f\x80\xc3\xff"[..]))),
            8,
        ),
    ) {
        for (at, removed, inserted) in edits {
            let mut record = format!(r#"{{"v":{v}}}"#).into_bytes();
            let at = at.index(record.len() + 1);
            record.splice(at..record.len().min(at + removed), inserted);
            assert_agrees_with_serde(&record);
        }
    }
}

#[test]
fn finds_what_ends_a_string_at_every_place_in_a_block() {
    for before in 0..40 {
        for after in [0, 7, 20] {
            for (middle, is_valid) in [(r#"\""#, true), ("é", true), (" ", true), ("\u{1f}", false), ("\"", false)] {
                let record = format!(r#"{{"v":"{}{middle}{}"}}"#, "x".repeat(before), "y".repeat(after));
                assert_eq!(assert_agrees_with_serde(record.as_bytes()), is_valid, "{record}");
            }
        }
    }
}

#[test]
fn odd_but_valid_json_loads() {
    let texts = [
        "[]",
        "[[] ]",
        "[{},[],null,1,\"1\"]",
        "{}",
        "{\"\":0}",
        "{\"a\":1,\"a\":\"b\"}",
        "{\"a\\u0000b\":1}",
        "\n[1\n]",
        "[0e0,0E+5,-0.0,1E-2,20e1]",
        "1.5e300",
        "-0.00000000000000000000000000000000000000000000000000000000000007",
        r#""\uDBFF\uDFFF\uFDD0\u2028\u0022\u005C""#,
        "\"\u{10ffff}\u{2029}\u{7f}\"",
    ];
    for text in texts {
        assert!(assert_agrees_with_serde(format!(r#"{{"v":{text}}}"#).as_bytes()), "{text}");
    }
    assert_eq!(decode("v string", "\u{feff}{\"v\":1e999}"), Ok(json!({"v": "1e999"})));
}

#[test]
fn line_breaks_around_tokens_are_dropped_and_those_in_strings_kept() {
    assert_eq!(
        decode("a int, b string", "{\n  \"a\": 1,\n  \"b\": [\"x y\",\r\n 2]\n}"),
        Ok(json!({"a": 1, "b": r#"["x y",2]"#}))
    );
    assert_eq!(decode("a int", "{\"a\":1}\n\n"), Ok(json!({"a": 1})));
    assert_eq!(decode("b string", r#"{"b":"one\ntwo"}"#), Ok(json!({"b": "one\ntwo"})));
}

#[test]
fn says_what_is_wrong_and_where_whether_or_not_the_field_has_a_column() {
    let cases: [(&[u8], &str); 13] = [
        (b" ", "not a JSON object: the record is empty"),
        (b"[1]", "not a JSON object: it is `[1]`"),
        (b"{\"a\":\"\xff\"}", "not UTF-8 text at byte 7"),
        (br#"{"a":"x"#, "not valid JSON: the record ends too early"),
        (b"{'a':1}", "not valid JSON: expected a key in double quotes at byte 2"),
        (br#"{"a" 1}"#, "not valid JSON: expected a colon at byte 6"),
        (br#"{"a":NaN}"#, "not valid JSON: expected a value at byte 6"),
        (br#"{"a":01}"#, "not valid JSON: expected a comma or a closing bracket at byte 7"),
        (br#"{"a":1.}"#, "not valid JSON: expected a digit at byte 8"),
        (br#"{"a":"\x"}"#, "not valid JSON: an unknown escape at byte 7"),
        (br#"{"a":"\ud83d"}"#, "not valid JSON: half of a surrogate pair at byte 7"),
        (b"{\"a\":\"\t\"}", "not valid JSON: an unescaped control character at byte 7"),
        (br#"{"a":1}{"a":2}"#, "not valid JSON: more text after the object at byte 8"),
    ];
    for (record, reason) in cases {
        for columns in ["a string", "a int", "a array<int>", "b int"] {
            assert_eq!(decode(columns, record), Err(reason.into()), "{columns}");
        }
    }
}

/// A record that is `depth` deep, counting its own braces, with objects and arrays in an uneven pattern.
fn nested(depth: usize) -> String {
    let levels = (1..depth).map(|level| if level % 3 == 0 { (r#"{"k":"#, "}") } else { ("[0,", "]") });
    let (opening, closing): (String, String) =
        (levels.clone().map(|level| level.0).collect(), levels.rev().map(|level| level.1).collect());
    format!(r#"{{"v":{opening}1{closing}}}"#)
}

#[test]
fn nesting_past_the_limit_is_refused_by_name() {
    for columns in ["v string", "v array<string>", "other int"] {
        assert!(decode(columns, nested(100)).is_ok());
        for record in [nested(101), format!(r#"{{"v":{}"#, "[".repeat(1_000_000))] {
            assert_eq!(decode(columns, record), Err("nested more than 100 deep (--max-depth)".into()));
        }
    }
}

#[test]
fn a_raised_depth_limit_does_not_overflow_the_stack() {
    let record = nested(100_000);
    let rows = decode_all(&Column::parse_list("v string").unwrap(), usize::MAX, &batch_of(&[&record]));
    assert_eq!(rows, [Ok(json!({"v": record[5..record.len() - 1]}))]);

    let deepest = format!("v {}int{}", "array<".repeat(MAX_TYPE_DEPTH), ">".repeat(MAX_TYPE_DEPTH));
    let record = format!(r#"{{"v":{}true{}}}"#, "[".repeat(MAX_TYPE_DEPTH), "]".repeat(MAX_TYPE_DEPTH));
    let rows = decode_all(&Column::parse_list(&deepest).unwrap(), usize::MAX, &batch_of(&[record]));
    assert!(rows[0].as_ref().unwrap_err().ends_with("true does not fit int"));
}
