//! Values that no column has room for.

use serde_json::{Value, json};

use crate::support::Topic;
use crate::support::fixture::{DAY, HiveTable, Scratch, assert_each_has, event, from_topic};
use crate::support::schemas::{container, record_schema};

fn rescued(row: &Value) -> Value {
    row["beekeep_rescued"].as_str().map_or(Value::Null, |json| serde_json::from_str(json).unwrap())
}

#[test]
#[ignore = "needs servers"]
fn an_unreadable_time_is_kept_and_one_command_files_its_row_after_kafka_has_deleted_it() {
    let (scratch, topic, table) = (Scratch::new(), Topic::create("teatime", 1), HiveTable::named(4, "teatime"));
    let odd = |id, time| json!({ "id": id, "EventDate": time }).to_string();
    topic.produce([event(1), event(2), odd(3, "Tue 4 Mar, teatime"), odd(4, "day 4 of 03-2024"), event(5)]);
    let report = scratch.load(&format!("{} {}", from_topic(&topic), table.new_flags()));
    assert_eq!([&report["defaulted_time"], &report["rescued"]], [2, 2]);
    let query = "select id, partitiondate, eventdate, get_json_object(beekeep_rescued, '$.EventDate') from $t where id in (3, 4)";
    assert_eq!(table.ask(query), ["3|1970-01-01|NULL|Tue 4 Mar, teatime", "4|1970-01-01|NULL|day 4 of 03-2024"]);

    topic.delete_records_before(0, 5);
    scratch
        .command(&format!("repair --repartition {}", table.flags()))
        .flag("--time-format", "day %d of %m-%Y")
        .run()
        .succeeds();
    assert_eq!(table.ask(query), ["3|1970-01-01|NULL|Tue 4 Mar, teatime", "4|2024-03-04|2024-03-04 00:00:00|NULL"]);
    assert_eq!(table.ask("select id from $t where partitiondate = '2024-03-10'"), ["1", "2", "5"]);
}

#[test]
fn an_unreadable_time_is_kept_from_every_input_also_when_nested_and_renamed() {
    let times = ["2024-03-10", "2024-03-10", "at 10.3.24"];
    let records = Vec::from_iter(times.iter().zip(1..).map(|(time, id)| json!({ "id": id, "at": time })));
    let scratch = Scratch::with(records.iter().map(|it| json!({ "id": it["id"], "Meta": { "at": it["at"] } })));
    scratch.write_lines("c.csv", ["id,at", "1,2024-03-10", "2,2024-03-10", "3,at 10.3.24"]);
    scratch.write("a.avro", container(&record_schema(json!([["id", "long"], ["at", "string"]])), records));
    for (flags, table, expected) in [
        ("--file t.jsonl --time-field meta.at", "t", json!({ "Meta": { "at": "at 10.3.24" } })),
        ("--file c.csv --time-field at --rename at=seen", "c", json!({ "seen": "at 10.3.24" })),
        ("--file a.avro --time-field at", "a", json!({ "at": "at 10.3.24" })),
    ] {
        scratch.load(flags);
        assert_eq!(rescued(&scratch.rows(table)[2]), expected);
        let repair = scratch.command(&format!("repair --table {table} --repartition --in-place"));
        repair.flag("--time-format", "at %d.%m.%y").run().succeeds();
        assert_eq!((scratch.ids(table), rescued(&scratch.rows(table)[2])), (json!({ DAY: [1, 2, 3] }), Value::Null));
    }
}

#[test]
#[ignore = "needs servers"]
fn a_table_of_others_gains_no_column_so_such_a_record_is_a_reject_unless_the_user_says_where_it_goes() {
    let scratch = Scratch::with([
        event(1),
        r#"{"id":2,"EventDate":"soon"}"#.into(),
        r#"{"id":3,"Id":4,"EventDate":"2024-03-10"}"#.into(),
    ]);
    let definition = "(id int, eventdate timestamp) partitioned by (partitiondate string) stored as parquet";
    let table = HiveTable::create(4, &scratch, definition);
    scratch.load(&format!("--file t.jsonl {}", table.flags()));
    assert_each_has(&scratch.reasons(&table.flags()), &[r#"hold {"EventDate":"soon"}"#, r#"hold {"Id":4}"#]);
    scratch.run(&format!("rejects --replay --on-missing-time epoch {}", table.flags())).succeeds();
    table.ask("alter table $t add columns (beekeep_rescued string)");
    scratch.run(&format!("rejects --replay {}", table.flags())).succeeds();
    let rows = ["1|2024-03-10|NULL", "2|1970-01-01|NULL", r#"3|2024-03-10|{"Id":4}"#];
    assert_eq!(table.ask("select id, partitiondate, beekeep_rescued from $t"), rows);
}

#[test]
fn stated_columns_rescue_a_time_and_no_field_that_they_leave_out() {
    let scratch = Scratch::with([event(1), r#"{"id":2,"EventDate":"soon","card":"4111"}"#.into()]);
    scratch.command("load --file t.jsonl").flag("--columns", "id int, eventdate timestamp").run().succeeds();
    assert_eq!(rescued(&scratch.rows("t")[1]), json!({ "EventDate": "soon" }));
}

#[test]
fn a_time_field_with_a_keys_name_gets_a_column_once_the_key_holds_only_a_part() {
    let scratch = Scratch::with([json!({ "id": 1, "dt": "2024-03-10" })]);
    scratch.write_lines("u.jsonl", [json!({ "id": 2, "dt": "2024-03-10T08:15:30Z" })]);
    scratch.write_lines("v.csv", ["id,dt", "3,2024-03-10 09:00"]);
    let flags = "--time-field dt --partition-by dt=date --format json";
    scratch.load(&format!("--file t.jsonl {flags}"));
    assert_eq!(scratch.rows("t"), [json!({ "id": 1 })]);
    assert_eq!(scratch.load("--file u.jsonl --table t")["new_columns"], json!(["dt_value"]));
    scratch.load("--file v.csv --table t");
    let timed =
        [json!({ "id": 2, "dt_value": "2024-03-10 08:15:30" }), json!({ "id": 3, "dt_value": "2024-03-10 09:00:00" })];
    assert_eq!(scratch.rows("t")[1..], timed);
    scratch
        .run("repair --repartition --in-place --table t --timezone Asia/Tokyo")
        .exits(1)
        .says("hold the time of 1 row");
    assert!(scratch.run(&format!("ddl --file u.jsonl {flags}")).succeeds().stdout.contains("`dt_value` timestamp"));
}

#[test]
fn of_values_that_meet_in_one_place_none_is_lost() {
    let scratch = Scratch::with([
        r#"{"id":1,"Id":777001,"site":"a"}"#,
        r#"{"id":2,"n":1,"n":2,"site":"a","Site":"b"}"#,
        r#"{"id":3,"ID":3,"site":"","day":"not the key's"}"#,
        r#"{"id":4,"m":{"1":"x","1":"y"},"site":"a","day":"a"}"#,
    ]);
    scratch.load("--file t.jsonl --partition-by site=field(site),day=field(site)");
    let expected = [
        json!({ "Id": 777001 }),
        json!({ "n": 1, "Site": "b" }),
        json!({ "site": "", "day": "not the key's" }),
        json!({ "m": { "1": "x" } }),
    ];
    assert_eq!(Vec::from_iter(scratch.rows("t").iter().map(rescued)), expected);

    let schema = record_schema(json!([["id", "long"], ["Id", "long"]]));
    scratch.write("a.avro", container(&schema, [json!({ "id": 1, "Id": 777001 })]));
    scratch.load("--file a.avro --partition-by none");
    assert_eq!(rescued(&scratch.rows("a")[0]), json!({ "Id": 777001 }));
}

#[test]
fn no_label_is_lost_once_its_struct_is_full() {
    let label = |number: i64| format!("app.example.org/label-{number}");
    let record = |id: i64, labels: Value| json!({ "id": id, "labels": labels });
    let scratch =
        Scratch::with((0..30).map(|id| record(id, (0..30).map(|number| (label(number), json!("x"))).collect())));
    scratch.load("--file t.jsonl --partition-by none");
    for round in 1..4 {
        let ids = round * 100..round * 100 + 100;
        scratch.write_lines("u.jsonl", ids.map(|id| record(id, json!({ label(0): "x", label(id): id.to_string() }))));
        let report = scratch.load("--file u.jsonl --table t --allow-duplicates");
        assert_eq!((&report["rejected"], &report["ignored_fields"]), (&json!(0), &json!({})));
    }
    let rows = scratch.rows("t");
    for row in &rows[30..] {
        let id = row["id"].as_i64().unwrap();
        let places =
            [row["labels"][format!("app_example_org_label_{id}")].clone(), rescued(row)["labels"][label(id)].clone()];
        assert!(places.contains(&json!(id.to_string())), "{row}");
    }
    assert!(rows.len() == 330 && !rescued(&rows[329]).is_null());
}
