mod hints;
mod inference;
mod keys;
mod settings;
mod syntax;
mod typed;
mod values;

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::Value;

use super::reference::{batch_of, decode_all, no_inputs, unpack, unpartitioned};
use super::{Decoder, Guards, Inputs};
use crate::model::{Batch, Column, Decoding, HiveType, KeyExpression, Limits, PartitionKey, Partitioning};

fn decode(columns: &str, record: impl AsRef<[u8]>) -> Result<Value, String> {
    decode_all(&Column::parse_list(columns).unwrap(), Limits::default().depth, &batch_of(&[record])).remove(0)
}

/// The first record of a batch on its way into a new table, which is partitioned by the date in `time_field`.
#[derive(Clone)]
struct Load {
    batch: Batch,
    inputs: Inputs,
    time_field: String,
}

impl Load {
    fn of_message(message: impl AsRef<[u8]>, given: Decoding) -> Self {
        let inputs = Inputs { given, guards: Some(Guards::default()), ..no_inputs() };
        Self { batch: Batch { is_kafka: true, ..batch_of(&[message]) }, inputs, time_field: "ts".into() }
    }

    fn decoder(&self, columns: &[Column]) -> crate::Result<Decoder> {
        let date = PartitionKey { name: "dt".into(), hive_type: HiveType::String, expression: KeyExpression::Date };
        let partitioning = Partitioning { keys: vec![date], time_field: self.time_field.clone(), ..unpartitioned() };
        let mut decoder = Decoder::new(columns, &partitioning, false, 100)?;
        decoder.prepare(&self.batch, &self.inputs).map(|()| decoder)
    }

    fn columns(&self) -> Vec<Column> {
        let mut decoder = self.decoder(&[]).unwrap();
        let mut inference = decoder.inference(Limits::default()).unwrap();
        decoder.observe(&self.batch, 0, &mut inference).unwrap();
        inference.columns()
    }

    /// What goes to the rescue column of a table that has these columns.
    fn rescued(&self, columns: &str) -> String {
        let mut decoder = self.decoder(&Column::parse_list(columns).unwrap()).unwrap();
        decoder.decode(&self.batch, 0, &mut Vec::new()).unwrap();
        assert!(decoder.may_have_remainder(true));
        decoder.remainder(&self.batch, 0, true, &[]).unwrap().unwrap()
    }

    /// The row and its event time in seconds, or the reason that its reject has.
    fn run(&self) -> Result<(Value, Option<i64>), String> {
        let (columns, mut row) = (self.columns(), Vec::new());
        let mut decoder = self.decoder(&columns).unwrap();
        decoder.decode(&self.batch, 0, &mut row).map_err(|reason| decoder.reject(&self.batch, 0, reason).reason)?;
        Ok((unpack(&row, &columns), decoder.placing().time.map(|time| time.seconds)))
    }
}

/// Valid JSON as text, so that it has what a tree would lose: repeated keys, spaces, and spellings.
fn any_json() -> impl Strategy<Value = String> {
    let pieces = [
        "a",
        "Zy 09",
        "sixteen bytes ...",
        "é",
        "語",
        "😀",
        "\u{7f}",
        "{]:,",
        r#"\""#,
        r"\\",
        r"\/",
        r"\b\f\n\r\t",
        r"\u0000",
        r"\u00E9",
        r"\ud83d\uDE00",
        r"\uffff",
    ];
    let string =
        proptest::collection::vec(select(pieces.to_vec()), 0..6).prop_map(|all| format!("\"{}\"", all.concat()));
    let scalar = prop_oneof![
        select(vec!["null", "true", "false", "-0", "9223372036854775808", "-9223372036854775808"])
            .prop_map(String::from),
        any::<i64>().prop_map(|integer| (integer >> (integer & 63)).to_string()),
        "-?(0|[1-9][0-9]{0,40})",
        r"-?(0|[1-9][0-9]{0,8})(\.[0-9]{1,12})?([eE][-+]?[0-9]{1,2})?",
        string.clone(),
    ];
    let keys = vec![r#""a""#, r#""b""#, r#""A""#, r#""\u0061""#, r#""a-b""#, r#""a_b""#, r#""7""#, r#""""#];
    let key = prop_oneof![6 => select(keys).prop_map(String::from), 1 => string].boxed();
    let space = || select(vec!["", "", "", " ", "\t", "\r\n"]);
    scalar.prop_recursive(4, 24, 4, move |inner| {
        let item = (space(), inner, space()).prop_map(|(before, json, after)| format!("{before}{json}{after}")).boxed();
        let entry = (space(), key.clone(), space(), item.clone());
        let entry = entry.prop_map(|(before, key, after, value)| format!("{before}{key}{after}:{value}"));
        prop_oneof![
            proptest::collection::vec(item, 0..4).prop_map(|items| format!("[{}]", items.join(","))),
            proptest::collection::vec(entry, 0..4).prop_map(|entries| format!("{{{}}}", entries.join(","))),
        ]
    })
}
