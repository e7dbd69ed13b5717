//! Tables that a person made in Hive.

use serde_json::json;

use super::files::gzip;
use crate::support::fixture::{DAY, HiveTable, Scratch, event, ids_by_partition};
use crate::support::{data_files, metastore};

const JSON: &str = "row format serde 'org.apache.hive.hcatalog.data.JsonSerDe' stored as textfile";

#[test]
#[ignore = "needs servers"]
fn its_columns_format_and_partition_locations_win() {
    for version in [2, 3, 4] {
        let record = |id, date| json!({ "ID": id, "EventDate": date, "weight": 1.5, "extra": true });
        let scratch = Scratch::with([record(1, "2024-03-09"), record(2, "2024-03-10")]);
        let definition =
            format!("(weight decimal(4,2) comment 'kg', id smallint) partitioned by (partitiondate string) {JSON}");
        let table = HiveTable::create(version, &scratch, &definition);
        let elsewhere = scratch.path("else where");
        table.ask(&format!(
            "alter table $t add partition (partitiondate='2024-03-09') location 'file:{}'",
            elsewhere.display()
        ));
        let load = scratch
            .command(&format!("load --file t.jsonl --format parquet {}", table.flags()))
            .flag("--columns", "a int");
        load.run().succeeds().says("--format has no effect").says("--columns has no effect").says("`extra`");
        assert_eq!(ids_by_partition(elsewhere), json!({ "": [1] }));
        assert_eq!(scratch.ids(&table.name), json!({ DAY: [2] }));
        assert_eq!(
            table.ask("select id, cast(weight as double), partitiondate from $t"),
            ["1|1.5|2024-03-09", "2|1.5|2024-03-10"]
        );
        assert!(table.ask("describe $t").iter().any(|row| row.starts_with("weight")));
    }
}

#[test]
#[ignore = "needs servers"]
fn several_typed_keys_take_hives_spelling() {
    let record = |id, shard| json!({ "id": id, "EventDate": "2024-03-10T07:00:00Z", "shard": shard });
    let scratch = Scratch::with([record(1, json!("03")), record(2, json!(3)), record(3, json!(300))]);
    for version in [2, 3, 4] {
        let table = HiveTable::create(
            version,
            &scratch,
            "(id int) partitioned by (dt date, h int, shard tinyint) stored as parquet",
        );
        let flags = format!("--file t.jsonl {}", table.flags());
        scratch.run(&format!("load {flags}")).exits(2).says("--partition-by 'dt=EXPR,h=EXPR,shard=EXPR'");
        assert_eq!(scratch.load(&format!("{flags} --partition-by shard=field(shard),dt=date,h=hour"))["rejected"], 1);
        assert_eq!(scratch.ids(&table.name), json!({ "dt=2024-03-10/h=7/shard=3": [1, 2] }));
        assert_eq!(table.ask("select * from $t where h = 7"), ["1|2024-03-10|7|3", "2|2024-03-10|7|3"]);
    }
}

#[test]
#[ignore = "needs servers"]
fn a_table_without_partitions_needs_no_time_and_gets_statistics() {
    for version in [2, 3, 4] {
        let scratch = Scratch::with([r#"{"id":1}"#, r#"{"id":2}"#]);
        let table = HiveTable::create(version, &scratch, "(id int) stored as parquet");
        scratch
            .run(&format!("load --file t.jsonl {} --partition-by dt=date", table.flags()))
            .exits(2)
            .says("no partitions");
        scratch.load(&format!("--file t.jsonl {} --limit 1", table.flags()));
        scratch.load(&format!("--file t.jsonl {}", table.flags()));
        assert_eq!(table.ask("select id from $t"), ["1", "2"]);
        let shown = table.hive().parameters(&table.name);
        assert_eq!([&shown["numRows"], &shown["numFiles"]], ["2", "2"]);
    }
}

#[test]
#[ignore = "needs servers"]
fn someone_elses_files_need_a_start_and_stay_as_they_are() {
    let scratch = Scratch::with([event(2)]);
    let table = HiveTable::create(4, &scratch, &format!("(id int) partitioned by (partitiondate string) {JSON}"));
    scratch.write(&format!("warehouse/{}/{DAY}/000000_0.gz", table.name), gzip("{\"id\":1}\n"));
    table.ask("alter table $t add partition (partitiondate='2024-03-10')");
    let foreign = data_files(scratch.table(&table.name));
    scratch.run(&format!("load --file t.jsonl {}", table.flags())).exits(2).says("000000_0.gz").says("--start");
    assert_eq!(data_files(scratch.table(&table.name)), foreign);
    scratch.load(&format!("--file t.jsonl {} --start earliest", table.flags()));
    assert!(data_files(scratch.table(&table.name)).contains(&foreign[0]));
    assert_eq!(table.ask("select id from $t"), ["1", "2"]);
    let shown = table.hive().parameters(&format!("{} partition (partitiondate='2024-03-10')", table.name));
    assert!(shown.get("numRows").is_none_or(|rows| rows == "2"), "{shown:?}");
}

#[test]
#[ignore = "needs servers"]
fn targets_that_cannot_be_written_correctly_are_refused_by_name() {
    let scratch = Scratch::with([event(1)]);
    let symlinks = "stored as inputformat 'org.apache.hadoop.hive.ql.io.SymlinkTextInputFormat' \
                    outputformat 'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat'";
    for (definition, cause) in [
        ("clustered by (id) sorted by (id) into 4 buckets stored as parquet", "SORTED BY"),
        ("row format serde 'org.apache.hadoop.hive.serde2.OpenCSVSerde'", "OpenCSVSerde"),
        (symlinks, "symlink"),
    ] {
        let table = HiveTable::create(4, &scratch, &format!("(id int) {definition}"));
        scratch
            .run(&format!("load --file t.jsonl {}", table.flags()))
            .exits(2)
            .says(&table.name)
            .says(cause)
            .says("next:");
        assert!(!scratch.table(&table.name).join(".beekeep").exists());
    }
    let table = HiveTable::named(2, "acid");
    table.ask("create table $t (id int) clustered by (id) into 2 buckets stored as orc tblproperties ('transactional'='true')");
    scratch.run(&format!("load --file t.jsonl {}", table.flags())).exits(2).says("transactional");
    let table = HiveTable::create(2, &scratch, "(id int) stored as parquet");
    table.ask("create view $t_view as select id from $t");
    scratch
        .run(&format!("load --file t.jsonl --table {}_view --metastore {}", table.name, metastore(2)))
        .exits(2)
        .says("it is a view");
    table.ask("drop view $t_view");
}
