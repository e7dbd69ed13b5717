//! Partition values that folders and metastores find awkward.

use serde_json::{Value, json};

use crate::support::HdfsFolder;
use crate::support::fixture::{HiveTable, Scratch, ids_by_partition};

const BY_FIELD: &str = "--file t.jsonl --partition-by k=field(k)";

fn keyed(values: Value) -> Scratch {
    Scratch::with(values.as_array().unwrap().iter().zip(1..).map(|(value, id)| json!({ "id": id, "k": value })))
}

#[test]
#[ignore = "needs servers"]
fn folders_are_escaped_and_hive_gets_the_raw_values() {
    let values = ["a/b", "10:30", "50%", "k=v", "x y", "..", "Ünï", " x", "X y"];
    let (scratch, warehouse) = (keyed(json!(values)), HdfsFolder::create());
    for version in [2, 3, 4] {
        let table = HiveTable::named(version, "awkward");
        scratch.load(&format!("{BY_FIELD} {} --warehouse {}", table.flags(), warehouse.uri));
        assert_eq!(
            ids_by_partition(warehouse.join(&table.name)),
            json!({ "k=a%2Fb": [1], "k=10%3A30": [2], "k=50%25": [3], "k=k%3Dv": [4], "k=x y": [5], "k=..": [6],
                    "k=Ünï": [7], "k= x": [8], "k=X y": [9] })
        );
        let expected: Vec<_> = values.iter().zip(1..).map(|(value, id)| format!("{id}|{value}")).collect();
        assert_eq!(table.ask("select id, k from $t"), expected, "Hive {version}");
    }
}

#[test]
#[ignore = "needs servers"]
fn null_absent_and_empty_go_to_the_default_partition_with_a_warning() {
    let scratch = Scratch::with([r#"{"id":1,"k":null}"#, r#"{"id":2}"#, r#"{"id":3,"k":""}"#]);
    let table = HiveTable::named(4, "nulls");
    scratch.run(&format!("load {BY_FIELD} {} --warehouse warehouse", table.flags())).succeeds().says("no value");
    assert_eq!(scratch.ids(&table.name), json!({ "k=__HIVE_DEFAULT_PARTITION__": [1, 2, 3] }));
    assert_eq!(table.ask("select id from $t"), ["1", "2", "3"]);
}

#[test]
#[ignore = "needs servers"]
fn values_that_would_be_refused_or_confused_after_the_commit_are_rejects() {
    let longest = "x".repeat(253);
    let scratch =
        keyed(json!(["a", longest, "a ", " ", "a\0", "x".repeat(254), "/".repeat(85), "__HIVE_DEFAULT_PARTITION__"]));
    let (table, warehouse) = (HiveTable::named(4, "confusing"), HdfsFolder::create());
    assert_eq!(scratch.load(&format!("{BY_FIELD} {} --warehouse {}", table.flags(), warehouse.uri))["rejected"], 6);
    assert_eq!(table.ask("select id, k from $t"), ["1|a".into(), format!("2|{longest}")]);
    let rejects = scratch.run(&format!("rejects {}", table.flags())).succeeds().json_lines();
    assert!(
        rejects.len() == 6 && rejects.iter().all(|reject| reject["reason"].to_string().contains("partition key `k`"))
    );
}
