//! `repair`, `move` and column statistics as a user meets them, against real Kafka, HDFS and Hive.

mod adopt;
mod any_table;
mod column_statistics;
mod mover;
mod rebuild;
mod repartition;
mod rewrites;

use serde_json::Value;

use crate::support::{Beekeep, Outcome, beekeep};

/// The command that mends the first finding of `kind`.
#[track_caller]
fn remedy(verify: Beekeep, kind: &str) -> Outcome {
    let report = verify.args(["--json"]).run().exits(3).report();
    let findings = report["tables"][0]["findings"].as_array().unwrap();
    let finding = findings.iter().find(|finding| finding["kind"] == kind).unwrap_or_else(|| panic!("{report}"));
    let arguments = finding["next"].as_str().unwrap().split("`beekeep ").nth(1).unwrap().split('`').next().unwrap();
    beekeep([""; 0]).through(&["sh", "-c", &format!("\"$0\" {arguments}")]).run()
}

/// One field of each item of a list in a report, without the folders above `below`.
fn field_of_each(list: &Value, field: &str, below: &str) -> Vec<String> {
    let texts = list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap());
    texts.map(|text| text.rsplit_once(&format!("{below}/")).map_or(text, |(_, rest)| rest).to_owned()).collect()
}
