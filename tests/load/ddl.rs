//! The HiveQL that `ddl` prints.

use serde_json::json;

use crate::support::fixture::{HiveTable, SAMPLE, Scratch, reported};

#[test]
#[ignore = "needs servers"]
fn hive_runs_it_and_then_reads_every_row() {
    let values = ["it's", "a;\nb", "${env:HOME}", "back\\slash", "50%/x", "plain"];
    let record = |(value, id)| json!({ "id": id, "k": value, "select": { "from": id, "a b": true } });
    let mut lines: Vec<_> = values.iter().zip(1..).map(record).collect();
    lines.push(json!({ "id": 7 }));
    for (version, format) in [(2, "json"), (3, "parquet"), (4, "json")] {
        let (scratch, table) = (Scratch::with(&lines), HiveTable::named(version, "declared"));
        let command =
            |words: &str| scratch.command(words).flag("--table", &table.name).flag("--warehouse", "bee's house");
        reported(command("load --file t.jsonl --partition-by k=field(k)").flag("--format", format));
        command("ddl")
            .run()
            .succeeds()
            .stdout
            .split_terminator(";\n")
            .for_each(|statement| drop(table.hive().query(statement)));
        let expected: Vec<_> = values.iter().zip(1..).map(|(value, id)| format!("{id}|{value}|true")).collect();
        let rows = table.ask("select id, k, `select`.a_b from $t");
        assert_eq!(rows[..rows.len().min(6)], expected, "{format} in Hive {version}");
        assert_eq!(rows.len(), 7, "Hive {version}: {rows:?}");
        assert_eq!(scratch.load(&format!("--file t.jsonl {}", table.flags()))["rows"], 0);
    }
}

#[test]
fn before_a_load_it_shows_what_would_be_made_and_makes_nothing() {
    let scratch = Scratch::with(SAMPLE.lines());
    let planned = scratch.run("ddl --file t.jsonl").succeeds().stdout;
    assert!(planned.contains("`hive` struct<`id`:bigint,`site`:string>"), "{planned}");
    assert!(!scratch.table("t").exists());
    scratch.load("--file t.jsonl");
    let made = reported(scratch.command("ddl --table t"));
    assert!(made["ddl"].as_str().unwrap().starts_with(planned.trim_end_matches(");\n")), "{made}");
}
