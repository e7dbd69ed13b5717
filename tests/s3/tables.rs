//! Tables that Hive reads from S3.

use std::sync::Arc;

use serde_json::json;

use crate::support::fixture::{HiveTable, reported};
use crate::support::s3::{S3Folder, SECRET_KEY, s3_variables};
use crate::support::scene::{DAY, Scene, event_at, events};
use crate::support::{beekeep, data_files_on, gzip};

const IN_HIVE: &str = "partitiondate='2014-01-10'";

fn scene() -> (Scene, HiveTable, Arc<S3Folder>) {
    let s3 = Arc::new(S3Folder::create());
    let scene = Scene::with_metastore().on_s3(s3.clone());
    let table = HiveTable::of(&scene);
    (scene, table, s3)
}

fn ids(table: &HiveTable) -> Vec<i64> {
    let mut ids = Vec::from_iter(table.ask("select id from $t").iter().map(|id| id.parse().unwrap()));
    ids.sort_unstable();
    ids
}

#[test]
#[ignore = "needs servers"]
fn hive_reads_a_table_through_loads_compaction_a_rebuild_and_expiry() {
    let (scene, table, s3) = scene();
    let data = || Vec::from_iter(s3.keys("").into_iter().filter(|key| key.ends_with(".parquet")));
    scene.topic.produce([event_at(0, "2014-01-09"), "broken".into()]);
    let scene = scene.loaded(1..3).loaded(3..5).loaded(5..7);
    assert_eq!((ids(&table), data().len()), (Vec::from_iter(0..7), 4));
    assert_eq!([&table.parameters(IN_HIVE)["numRows"], &table.column(IN_HIVE, "id")["max"]], ["6", "6"]);
    assert_eq!(scene.command("rejects").run().succeeds().json_lines()[0]["value"], "broken");

    let before = s3.keys("");
    scene.command(&format!("check --brokers {} --topic {}", scene.topic.brokers, scene.name())).run().succeeds();
    assert_eq!(s3.keys(""), before);

    scene.command("compact --grace 0s").run().succeeds();
    assert_eq!((ids(&table), data().len()), (Vec::from_iter(0..7), 2));
    let scene = scene.loaded(7..8);
    scene.assert_verifies();

    s3.delete(data().iter().find(|key| key.ends_with("count=6.parquet")).unwrap());
    assert!(scene.command("verify").run().exits(3).stdout.contains("--rebuild"));
    scene.command(&format!("repair --rebuild {DAY} --grace 0s")).run().succeeds();
    table.ask("msck repair table $t sync partitions");
    assert_eq!((ids(&table), data().len()), (Vec::from_iter(0..8), 2));

    let tasks = scene.command("splits --tasks 2").run().succeeds().stdout;
    let cat = |task| beekeep(["cat", "--task", task]).envs(&s3_variables(&s3.endpoint)).run().succeeds().json_lines();
    let mut printed = Vec::from_iter(tasks.lines().flat_map(cat).map(|row| row["id"].as_i64().unwrap()));
    printed.sort_unstable();
    assert_eq!(printed, Vec::from_iter(0..8));

    scene.command(&format!("expire --partition {DAY} --grace 0s")).run().succeeds();
    assert_eq!(reported(scene.command("repair"))["added"], json!([]));
    assert_eq!((ids(&table), table.ask("show partitions $t")), (vec![0], vec!["partitiondate=2014-01-09".into()]));
    assert!(!s3.keys("").iter().any(|key| key.contains(DAY)), "{:?}", s3.keys(""));
    assert_eq!(s3.uploads(), [""; 0]);
    scene.assert_verifies();
}

#[test]
#[ignore = "needs servers"]
fn odd_partition_values_and_a_file_of_several_parts_reach_hive_unchanged() {
    let (scene, table, s3) = scene();
    let values = ["../up", "10:30", "50%", "a/b", "größe+1", "k=v", "x y"];
    let mut random = fastrand::Rng::with_seed(1);
    let mut noise = |length| String::from_iter(std::iter::repeat_with(|| random.alphanumeric()).take(length));
    scene.topic.produce(values.iter().map(|value| json!({ "k": value, "text": value }).to_string()));
    let long = Vec::from_iter((0..30).map(|_| noise(300_000)));
    scene.topic.produce(long.iter().map(|text| json!({ "k": "long", "text": text }).to_string()));
    scene.load("--partition-by k=field(k)").run().succeeds();

    let files = data_files_on(&s3, scene.name());
    let folders = ["k=..%2Fup", "k=10%3A30", "k=50%25", "k=a%2Fb", "k=größe+1", "k=k%3Dv", "k=long", "k=x y"];
    assert_eq!(Vec::from_iter(files.iter().map(|file| &file.partition)), folders);
    assert!(files[6].bytes.len() > 8 << 20);
    assert_eq!(table.ask("select k, text from $t where k <> 'long'"), values.map(|value| format!("{value}|{value}")));
    let mut ends = Vec::from_iter(long.iter().map(|text| format!("300000|{}", &text[299_990..])));
    ends.sort();
    assert_eq!(table.ask("select length(text), substr(text, -10) from $t where k = 'long'"), ends);
    scene.assert_verifies();
}

#[test]
#[ignore = "needs servers"]
fn a_table_that_hive_made_is_repaired_loaded_compacted_and_archived() {
    let (scene, table, s3) = scene();
    let (name, serde) = (scene.name(), "row format serde 'org.apache.hive.hcatalog.data.JsonSerDe'");
    let create = |table: &HiveTable, keys, location| {
        table.ask(&format!("create external table $t (id bigint) {keys} {serde} location '{location}'"));
    };
    create(&table, "partitioned by (partitiondate string)", format!("{}/{name}", s3.uri));
    (0..2).for_each(|id| s3.put(&format!("{name}/{DAY}/00000{id}_0.gz"), gzip(format!("{}\n", json!({ "id": id })))));
    assert_eq!(reported(scene.command("repair --scan"))["added"], json!([DAY]));
    assert_eq!(table.parameters(IN_HIVE)["numRows"], "2");

    scene.topic.produce(events(2..4));
    scene.load("").run().exits(2).says("--start");
    scene.load("--start earliest").run().succeeds();
    scene.command("compact --foreign --grace 0s").run().succeeds();
    let statistics = table.parameters(IN_HIVE);
    assert_eq!((ids(&table), &*statistics["numRows"], &*statistics["numFiles"]), (vec![0, 1, 2, 3], "4", "2"));
    scene.assert_verifies();

    let archive = scene.command(&format!("archive --partition {DAY} --to {}/day.har --json", s3.uri));
    let (uri, archived) = (archive.run().succeeds().report()["uri"].clone(), HiveTable::named(4, "archived"));
    create(&archived, "", uri.as_str().unwrap().into());
    assert_eq!(ids(&archived), [0, 1, 2, 3]);

    let described =
        ["".into(), format!("partition ({IN_HIVE})")].map(|it| table.ask(&format!("describe formatted $t {it}")));
    assert!(described.iter().all(|rows| rows.concat().contains(&s3.uri) && !rows.concat().contains(SECRET_KEY)));
}
