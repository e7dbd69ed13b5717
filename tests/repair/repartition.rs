//! `repair --repartition`.

use serde_json::json;

use crate::support::fixture::{HiveTable, Scratch, reported};
use crate::support::scene::{Scene, event_at, terminate};

const PLACES: &str = "select partitiondate, id from $t";

fn loaded() -> (Scene, HiveTable) {
    let scene = Scene::with_metastore();
    let times = ["2014-01-10T10:00:00Z", "2014-01-10T20:00:00Z", "2014-01-12T23:00:00Z"];
    scene.topic.produce((0..).zip(times).map(|(id, time)| event_at(id, time)));
    scene.load("").run().succeeds();
    let table = HiveTable::of(&scene);
    (scene, table)
}

#[test]
#[ignore = "needs servers"]
fn a_new_zone_moves_the_rows_and_later_loads_follow_it() {
    let (scene, table) = loaded();
    let refusal = scene.load("--timezone Asia/Tokyo").run().exits(2);
    assert_eq!(reported(scene.command("repair --repartition --timezone Asia/Tokyo --dry-run"))["rows"], 3);
    assert_eq!(table.ask(PLACES), ["2014-01-10|0", "2014-01-10|1", "2014-01-12|2"]);

    assert!(Scratch::new().paste(&refusal).succeeds().stdout.contains("placed 3 rows anew, read from Kafka"));
    scene.topic.produce([event_at(3, "2014-01-10T16:00:00Z")]);
    scene.load("").run().succeeds();
    assert_eq!(reported(scene.command("repair"))["added"], json!([]));
    assert_eq!(table.ask(PLACES), ["2014-01-10|0", "2014-01-11|1", "2014-01-11|3", "2014-01-13|2"]);
    assert_eq!(table.parameters("partitiondate='2014-01-12'")["numRows"], "0");
    assert_eq!(table.column("partitiondate='2014-01-11'", "id")["min"], "1");
    scene.command("wait --partition 2014-01-11 --timeout 1s").run().succeeds();
    scene.command("repair --rebuild all").run().succeeds();
    assert_eq!(table.ask(PLACES).len(), 4);
    scene.assert_verifies();
    scene.load("--timezone UTC").run().exits(2);
}

#[test]
#[ignore = "needs servers"]
fn what_kafka_no_longer_has_comes_from_the_tables_files() {
    let (scene, table) = loaded();
    scene.topic.delete_records_before(0, 2);
    scene.command("repair --repartition --timezone as-written").run().exits(1).says("offsets as written");
    scene.command("repair --repartition --time-field kafka:timestamp").run().exits(1).says("no column holds");
    assert_eq!(reported(scene.command("repair --repartition --timezone Asia/Tokyo --grace 0s"))["from_kafka"], false);
    assert_eq!(table.ask(PLACES), ["2014-01-10|0", "2014-01-11|1", "2014-01-13|2"]);
    assert_eq!(scene.ids(), [0, 1, 2], "the old files are gone, and the new ones have come home");
    scene.assert_verifies();
}

#[test]
#[ignore = "needs servers"]
fn a_mistyped_time_field_and_a_running_load_are_refused() {
    let (scene, table) = loaded();
    scene.command("repair --repartition --time-field EventDat").run().exits(2).says("3 of 3 rows have no time");
    scene.command("repair --repartition --partition-by day=date").run().exits(2);
    scene.topic.produce([event_at(3, "2014-01-10T16:00:00Z")]);
    let mut follower = scene.follow("--claim-timeout 5s");
    scene.await_rows(&mut follower, 0..4);
    scene.command("repair --repartition --timezone Asia/Tokyo --claim-timeout 1s").run().exits(75);
    terminate(follower);
    assert_eq!(table.ask(PLACES), ["2014-01-10|0", "2014-01-10|1", "2014-01-10|3", "2014-01-12|2"]);
}

#[test]
#[ignore = "needs servers"]
fn every_value_survives_a_new_time_field_in_a_table_loaded_from_files() {
    let columns = "id int, eventdate timestamp, meta struct<sent_at:string, seen:array<timestamp>>, ratio float, \
                   price decimal(30,9), byday map<date,string>, born date";
    let record = |id: i64, site: Option<&str>| {
        json!({
            "id": id, "EventDate": "2014-01-10T23:06:22.842848901-05:00", "Site": site, "ratio": 0.1, "born": "1500-03-01",
            "meta": { "Sent At": format!("2020-06-0{id}T23:30:00"), "seen": ["1969-12-31 23:59:59.5", null] },
            "price": "-123456789012345678901.000000001", "byday": { "2014-01-10": "a\n\"é", "2014-01-11": null },
        })
    };
    for format in ["parquet", "json"] {
        let (scratch, table) =
            (Scratch::with([record(1, Some("a/b")), record(2, None)]), HiveTable::named(4, "stored"));
        let load = format!("load --file t.jsonl {} --warehouse warehouse --format {format}", table.flags());
        scratch
            .command(&load)
            .args(["--columns", columns, "--partition-by", "dt=date,site=field(Site)"])
            .run()
            .succeeds();
        let values = "select id, eventdate, meta, ratio, price, byday, born, site from $t";
        let before = table.ask(values);
        let repartition = format!("repair --repartition {} --timezone America/Lima --in-place", table.flags());
        scratch.command(&repartition).flag("--time-field", "meta.Sent At").run().succeeds();
        assert_eq!(table.ask(values), before);
        assert_eq!(table.ask("select dt, id from $t"), ["2020-06-01|1", "2020-06-02|2"]);
        scratch.run(&format!("verify --deep {}", table.flags())).succeeds();
    }
}
