//! Rewritten partitions come back to their own directories. The simulation kills that at each step.

use std::fs;
use std::time::Duration;

use serde_json::json;

use super::{files_in, hidden_files, ids, load};
use crate::support::fixture::{DAY, HiveTable, Scratch, reported};

const IN_HIVE: &str = "partitiondate='2024-03-10'";

fn with_two_files() -> (Scratch, HiveTable) {
    let (scratch, table) = (Scratch::new(), HiveTable::named(4, "home"));
    (0..2).for_each(|id| load(&scratch, &table.new_flags(), &[(id, 10)]));
    (scratch, table)
}

#[test]
#[ignore = "needs servers"]
fn readers_by_path_lag_for_the_grace_and_then_see_every_row() {
    let (scratch, table) = with_two_files();
    let (folder, flags) = (scratch.table(&table.name), table.flags());
    scratch.run(&format!("compact --grace 1h {flags}")).succeeds();
    load(&scratch, &flags, &[(2, 10)]);
    assert_eq!((ids(&table), scratch.ids(&table.name)), (vec![0, 1, 2], json!({ DAY: [0, 1] })));

    scratch.run(&format!("compact --grace 1s {flags}")).succeeds();
    std::thread::sleep(Duration::from_secs(1));
    // One load brings it home, and one after a further grace deletes what queries may have been reading.
    load(&scratch, &format!("{flags} --grace 1s"), &[(3, 10)]);
    assert_eq!((ids(&table), scratch.ids(&table.name)), (vec![0, 1, 2, 3], json!({ DAY: [0, 1, 2, 3] })));
    std::thread::sleep(Duration::from_secs(1));
    load(&scratch, &flags, &[]);
    assert_eq!((hidden_files(&folder), files_in(&folder).len()), (vec![], 2));
    assert_eq!([&table.parameters(IN_HIVE)["numRows"], &table.column(IN_HIVE, "id")["max"]], ["4", "3"]);
    scratch.run(&format!("verify --deep {flags}")).succeeds();
}

#[test]
#[ignore = "needs servers"]
fn with_no_grace_a_repartition_leaves_every_row_at_home() {
    let (scratch, table) = with_two_files();
    scratch.repair(&table, "--repartition --timezone Asia/Tokyo --grace 0s");
    assert_eq!(scratch.ids(&table.name), json!({ "partitiondate=2024-03-11": [0, 1] }));
    assert_eq!((ids(&table), hidden_files(scratch.table(&table.name))), (vec![0, 1], vec![]));
    scratch.run(&format!("verify --deep {}", table.flags())).succeeds();
}

#[test]
#[ignore = "needs servers"]
fn what_hive_did_meanwhile_comes_home_too_even_under_a_name_that_was_used_before() {
    let scratch = Scratch::new();
    let table = HiveTable::create(4, &scratch, "(id bigint) partitioned by (partitiondate string) stored as textfile");
    let folder = scratch.table(&table.name).join(DAY);
    fs::create_dir_all(&folder).unwrap();
    [("000000_0", "1\n"), ("000001_0", "2\n")]
        .iter()
        .for_each(|(name, row)| fs::write(folder.join(name), row).unwrap());
    scratch.repair(&table, "");
    scratch.run(&format!("compact --foreign {}", table.flags())).succeeds();
    let generation = hidden_files(scratch.table(&table.name)).remove(0).with_file_name("");
    fs::write(generation.join("000000_0"), "3\n").unwrap();

    fs::write(folder.join("000001_0"), "9\n").unwrap();
    let held = scratch.run(&format!("repair --grace 0s {}", table.flags())).succeeds();
    held.says("000001_0 may repeat its rows");
    fs::remove_file(folder.join("000001_0")).unwrap();
    scratch.repair(&table, "--grace 0s");
    assert_eq!((ids(&table), hidden_files(scratch.table(&table.name))), (vec![1, 2, 3], vec![]));
    assert_eq!((files_in(&folder).len(), fs::read_to_string(folder.join("000000_0")).unwrap()), (2, "3\n".into()));
}

#[test]
#[ignore = "needs servers"]
fn a_dropped_partition_comes_home_and_stays_dropped() {
    let (scratch, table) = with_two_files();
    scratch.run(&format!("compact {}", table.flags())).succeeds();
    table.ask(&format!("alter table $t drop partition ({IN_HIVE})"));
    load(&scratch, &format!("{} --grace 0s", table.flags()), &[(2, 11)]);
    assert_eq!((ids(&table), hidden_files(scratch.table(&table.name))), (vec![2], vec![]));
    assert_eq!(reported(scratch.command(&format!("repair {}", table.flags())))["added"], json!([DAY]));
    assert_eq!(ids(&table), [0, 1, 2]);
}

#[test]
#[ignore = "needs servers"]
fn a_partition_that_was_given_a_location_comes_back_to_that() {
    let (scratch, table) = with_two_files();
    let (usual, cold, flags) = (scratch.table(&table.name).join(DAY), scratch.path("cold"), table.flags());
    fs::create_dir(&cold).unwrap();
    table.ask(&format!("alter table $t partition ({IN_HIVE}) set location 'file:{}'", cold.display()));
    let finding = scratch.run(&format!("verify {flags}")).exits(3).stdout;
    assert!(finding.contains(&format!("copy it from file:{}", usual.display())), "{finding}");
    files_in(&usual).iter().for_each(|file| fs::rename(file, cold.join(file.file_name().unwrap())).unwrap());
    super::follow(&scratch, &finding).succeeds();

    load(&scratch, &flags, &[(2, 10)]);
    scratch.run(&format!("compact --grace 0s {flags}")).succeeds();
    assert_eq!((ids(&table), files_in(&cold).len()), (vec![0, 1, 2], 1));
    assert_eq!([files_in(&usual), hidden_files(scratch.table(&table.name))].concat().len(), 0);
    scratch.run(&format!("verify --deep {flags}")).succeeds();
}
