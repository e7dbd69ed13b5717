//! What people do to a table between loads.

use serde_json::json;

use crate::support::fixture::{HiveTable, Scratch, event};

/// With row 1 on the 9th and row 2 on the 10th, and the flags that load `t.jsonl` into it.
fn loaded() -> (Scratch, HiveTable, String) {
    let scratch = Scratch::with([json!({ "id": 1, "EventDate": "2024-03-09" }).to_string(), event(2)]);
    let table = HiveTable::named(4, "history");
    let flags = format!("--warehouse warehouse {} --file t.jsonl", table.flags());
    scratch.load(&flags);
    (scratch, table, flags)
}

#[test]
#[ignore = "needs servers"]
fn a_dropped_table_stops_the_load_until_it_is_repaired() {
    let (scratch, table, flags) = loaded();
    table.ask("drop table $t");
    let stopped = scratch.run(&format!("load {flags}")).exits(1).says("was dropped").says("beekeep reset");
    scratch.paste(&stopped).succeeds();
    assert_eq!(scratch.load(&flags)["rows"], 0);
    assert_eq!(table.ask("select id from $t"), ["1", "2"]);
}

#[test]
#[ignore = "needs servers"]
fn a_table_with_another_id_or_without_its_log_stops_the_load() {
    let (scratch, table, flags) = loaded();
    table.ask("alter table $t set tblproperties ('beekeep.table.id'='other')");
    scratch.run(&format!("load {flags}")).exits(1).says("another id").says("beekeep repair");
    std::fs::remove_dir_all(scratch.table(&table.name).join(".beekeep")).unwrap();
    let stopped = scratch.run(&format!("load {flags}")).exits(1).says("its log is gone");
    scratch.paste(&stopped).succeeds();
    scratch.run(&format!("load {flags}")).exits(2).says("--start");
    assert_eq!(table.ask("select id from $t"), ["1", "2"]);
}

#[test]
#[ignore = "needs servers"]
fn a_dropped_partition_stays_dropped_until_rows_arrive_or_repair_is_asked() {
    let (scratch, table, flags) = loaded();
    table.ask("alter table $t drop partition (partitiondate='2024-03-09'), partition (partitiondate='2024-03-10')");
    scratch.load(&flags);
    assert_eq!(table.ask("show partitions $t"), [""; 0]);
    scratch.write_lines("later.jsonl", [event(3)]);
    scratch.load(&format!("{flags} later.jsonl"));
    assert_eq!(table.ask("select id from $t"), ["2", "3"]);
    assert_eq!(
        table.hive().parameters(&format!("{} partition (partitiondate='2024-03-10')", table.name))["numRows"],
        "2"
    );
    scratch.run(&format!("repair {}", table.flags())).succeeds();
    assert_eq!(table.ask("select id from $t"), ["1", "2", "3"]);
}

#[test]
#[ignore = "needs servers"]
fn a_column_added_in_hive_is_filled() {
    let (scratch, table, flags) = loaded();
    table.ask("alter table $t add columns (price decimal(5,2)) cascade");
    scratch.write_lines("later.jsonl", [json!({ "id": 3, "EventDate": "2024-03-10", "price": 1.25 })]);
    scratch.load(&format!("{flags} later.jsonl"));
    assert_eq!(table.ask("select id, price from $t"), ["1|NULL", "2|NULL", "3|1.25"]);
}

#[test]
#[ignore = "needs servers"]
fn a_table_in_a_metastore_is_not_loaded_behind_its_back() {
    let (scratch, table, _) = loaded();
    scratch.run(&format!("load --file t.jsonl --table {}", table.name)).exits(2).says("add --metastore");
}

#[test]
#[ignore = "needs servers"]
fn a_table_loaded_without_a_metastore_joins_one_whole() {
    let (scratch, table) = (Scratch::with([event(1)]), HiveTable::named(4, "joining"));
    scratch.load(&format!("--file t.jsonl --table {}", table.name));
    assert_eq!(scratch.load(&format!("--file t.jsonl --warehouse warehouse {}", table.flags()))["rows"], 0);
    assert_eq!(table.ask("select id, partitiondate from $t"), ["1|2024-03-10"]);
}
