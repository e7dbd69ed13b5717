//! `ALTER TABLE ... RENAME` and `SET LOCATION`.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use super::{files_in, ids, lines, load};
use crate::support::fixture::{DAY, HiveTable, Scratch, ids_by_partition};
use crate::support::metastore;

const NEXT_DAY: &str = "partitiondate=2024-03-11";

/// Loads `rows` as the whole of a file that only grows, so that a log that had been lost would repeat some.
fn load_all(scratch: &Scratch, flags: &str, rows: &[(i64, u8)]) -> crate::support::Outcome {
    scratch.write("in.jsonl", lines(rows));
    scratch.run(&format!("load --file in.jsonl {flags}"))
}

const ROWS: [(i64, u8); 4] = [(0, 10), (1, 10), (2, 10), (3, 11)];

fn set_location(table: &HiveTable, folder: &Path) {
    table.ask(&format!("alter table $t set location 'file:{}'", folder.display()));
}

#[test]
#[ignore = "needs servers"]
fn a_renamed_table_is_named_and_no_second_one_is_made() {
    for (hive, is_managed) in [(3, false), (2, true), (3, true), (4, true)] {
        let (scratch, old, new) = (Scratch::new(), HiveTable::named(hive, "before"), HiveTable::named(hive, "after"));
        if is_managed {
            old.ask("create table $t (id bigint, eventdate timestamp) partitioned by (partitiondate string) stored as parquet");
        }
        let flags = if is_managed { old.flags() } else { old.new_flags() };
        load_all(&scratch, &flags, &ROWS[..2]).succeeds();
        scratch.run(&format!("compact {flags}")).succeeds();
        old.ask(&format!("alter table $t rename to {}", new.name));

        let hint = format!("--table default.{}", new.name);
        load_all(&scratch, &flags, &ROWS).exits(1).says("was renamed to").says(&hint);
        for command in ["repair", "reset", "wait --partition 2024-03-10"] {
            scratch.run(&format!("{command} {flags}")).exits(1).says(&hint);
        }
        load_all(&scratch, &format!("{flags} {hint}"), &ROWS).succeeds();
        assert_eq!((ids(&new), old.ask("show tables '$t'")), (vec![0, 1, 2, 3], vec![]));
        scratch.run(&format!("verify --deep {}", new.flags())).succeeds();
    }
}

#[test]
#[ignore = "needs servers"]
fn one_log_never_serves_two_tables() {
    let (scratch, old, new) = (Scratch::new(), HiveTable::named(4, "before"), HiveTable::named(4, "after"));
    load(&scratch, &old.new_flags(), &ROWS[..1]);
    // As an earlier release left a table, with nothing to say what it was called.
    old.ask("alter table $t unset tblproperties ('beekeep_table_name')");
    old.ask(&format!("alter table $t rename to {}", new.name));
    scratch.run(&format!("repair {}", old.new_flags())).exits(1).says(&format!("was renamed to default.{}", new.name));

    let (folder, id) = (scratch.table(&old.name), &new.parameters("")["beekeep.table.id"]);
    let shape = "(id bigint, eventdate timestamp) partitioned by (partitiondate string) stored as parquet";
    old.ask(&format!("create external table $t {shape} location 'file:{}'", folder.display()));
    for command in ["repair", "reset", "load --file -"] {
        scratch.run(&format!("{command} {}", old.flags())).exits(1).says(&format!("--table default.{}", new.name));
    }

    old.ask(&format!("alter table $t set tblproperties ('beekeep.table.id'='{id}')"));
    let refused = load_all(&scratch, &new.flags(), &ROWS[1..]).exits(1).says("would serve both");
    old.ask(refused.stderr.split("in Hive: ").nth(1).unwrap().trim());
    load_all(&scratch, &new.flags(), &ROWS[1..]).succeeds();
    assert_eq!(ids(&new), [0, 1, 2, 3]);
}

#[test]
#[ignore = "needs servers"]
fn one_command_carries_a_table_to_its_new_location_whatever_was_done_with_the_files() {
    for way in ["left", "moved", "copied before the last load"] {
        let (scratch, table) = (Scratch::new(), HiveTable::named(4, "moved"));
        let (old, new, flags) = (scratch.table(&table.name), scratch.path("new"), table.new_flags());
        load_all(&scratch, &flags, &ROWS[..1]).succeeds();
        if way.starts_with("copied") {
            assert!(Command::new("cp").arg("-r").args([&old, &new]).status().unwrap().success());
        }
        load_all(&scratch, &flags, &ROWS[..2]).succeeds();
        scratch.run(&format!("compact {flags} --grace {}", if way == "left" { "1h" } else { "0s" })).succeeds();
        if way == "moved" {
            fs::rename(&old, &new).unwrap();
        }
        let left = files_in(&old);
        set_location(&table, &new);

        let refused = load_all(&scratch, &flags, &ROWS).exits(1).says("has moved from");
        scratch.paste(&refused).succeeds();
        load_all(&scratch, &format!("{flags} --grace 0s"), &ROWS).succeeds();
        assert_eq!(ids_by_partition(&new), json!({ DAY: [0, 1, 2], NEXT_DAY: [3] }), "{way}");
        assert_eq!(files_in(&old), left, "{way}");
        let _ = fs::remove_dir_all(&old);
        assert_eq!(ids(&table), [0, 1, 2, 3], "{way}");
        scratch.run(&format!("verify --deep {flags}")).succeeds();
    }
}

#[test]
#[ignore = "needs servers"]
fn a_managed_table_with_no_partitions_is_carried_there_and_back() {
    let (scratch, table) = (Scratch::new(), HiveTable::named(2, "moved"));
    let [first, second] = ["first", "second"].map(|name| scratch.path(name));
    let flags = format!("--table {} --metastore {}", table.name, metastore(2));
    table.ask(&format!(
        "create table $t (id bigint, eventdate timestamp) stored as parquet location 'file:{}'",
        first.display()
    ));
    load_all(&scratch, &flags, &ROWS[..1]).succeeds();
    for (folder, count) in [(&second, 2), (&first, 3)] {
        set_location(&table, folder);
        load_all(&scratch, &flags, &ROWS[..count]).exits(1).says("has moved from");
        assert!(scratch.run(&format!("repair --dry-run {flags}")).succeeds().stdout.contains("the log, 1 file"));
        scratch.run(&format!("repair {flags}")).succeeds();
        load_all(&scratch, &flags, &ROWS[..count]).succeeds();
        assert_eq!(ids(&table), Vec::from_iter(0..count as i64));
    }
    scratch.run(&format!("verify --deep {flags}")).succeeds();
}
