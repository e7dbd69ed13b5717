//! The schema registry: a real one for what it serves, and a mock for outages, passwords and TLS.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};

use crate::support::fixture::{DeadPort, HiveTable, Scratch, assert_each_has, from_topic, reported};
use crate::support::schemas::{MockRegistry, datum, framed, record_schema, register};
use crate::support::{Stack, Topic, data_files, unique_name};

fn registry() -> String {
    format!("--schema-registry {}", Stack::shared().registry())
}

#[test]
#[ignore = "needs servers"]
fn avro_with_references_and_framed_json_reach_hive_and_later_runs_need_no_flags() {
    let (address, subject) = (record_schema(json!([["city", "string"]])), unique_name("address"));
    let name = serde_json::from_str::<serde_json::Value>(&address).unwrap()["name"].clone();
    register(&subject, "AVRO", &address, &[]);
    let person = record_schema(json!([["id", "int"], ["EventDate", "string"], ["home", name]]));
    let id = register(&unique_name("person"), "AVRO", &person, &[(name.as_str().unwrap(), &subject)]);
    let json_id = register(
        &unique_name("json"),
        "JSON",
        &json!({ "type": "object", "properties": { &subject: { "type": "integer" } } }).to_string(),
        &[],
    );
    let flat = record_schema(json!([["id", "int"], ["at", "string"], ["city", "string"]]));
    let record =
        |number| framed(id, datum(&flat, json!({ "id": number, "at": "2024-03-10T08:00:00Z", "city": "Oslo" })));
    let (scratch, topic, table) = (Scratch::new(), Topic::create("registry", 1), HiveTable::named(4, "registry"));
    topic.produce([
        record(1),
        framed(json_id, r#"{"id":2,"EventDate":"2024-03-11"}"#),
        framed(9_999_999, "x"),
        vec![0, 0, 0],
    ]);
    let load = format!("{} {}", from_topic(&topic), table.new_flags());
    scratch.run(&format!("load {load}")).exits(2).says("--schema-registry");
    scratch.load(&format!("{load} {}", registry()));
    topic.produce([record(3)]);
    scratch.load(&load);
    scratch.repair(&table, "--rebuild all");
    assert_eq!(
        table.ask("select id, home.city, partitiondate from $t"),
        ["1|Oslo|2024-03-10", "2|NULL|2024-03-11", "3|Oslo|2024-03-10"]
    );
    let rejects = scratch.run(&format!("rejects {}", table.flags())).succeeds().json_lines();
    assert_eq!(json!([rejects[0]["offset"], rejects[0]["reason"]]), json!([2, "no schema has the id 9999999"]));
    assert_eq!(json!([rejects[1]["offset"], rejects[1]["value"]]), json!([3, "\0\0\0"]));
    scratch.run(&format!("verify --deep {}", table.flags())).succeeds();
}

#[test]
#[ignore = "needs servers"]
fn interleaved_versions_share_files() {
    let fields = [
        json!([["id", "int"], ["EventDate", "string"]]),
        json!([["id", "int"], ["EventDate", "string"], ["note", ["null", "string"]]]),
    ];
    let schemas =
        fields.map(record_schema).map(|schema| (register(&unique_name("version"), "AVRO", &schema, &[]), schema));
    let record = |id: usize, (schema_id, schema): &(u32, String)| {
        framed(*schema_id, datum(schema, json!({ "id": id, "EventDate": "2024-03-10", "note": "n" })))
    };
    for format in ["parquet", "avro", "orc"] {
        let (scratch, topic, table) = (Scratch::new(), Topic::create("versions", 1), HiveTable::named(4, "versions"));
        let load = format!("{} {} --format {format} {}", from_topic(&topic), registry(), table.new_flags());
        topic.produce([record(0, &schemas[0])]);
        scratch.load(&load);
        topic.produce((1..=1000).map(|id| record(id, &schemas[id % 2])));
        let report = scratch.load(&load);
        assert_eq!(json!([report["rows"], report["new_columns"]]), json!([1000, ["note"]]));
        assert!(report["files"].as_u64() <= Some(2), "{report}");
        let notes = table.ask("select note from $t");
        assert_eq!((notes.len(), notes.iter().filter(|note| *note == "n").count()), (1001, 500), "{format}");
    }
}

/// A topic with one record of the schema with id 1, and the registry's answer about that.
fn one_record() -> (Scratch, Topic, String) {
    let (schema, topic) = (record_schema(json!([["id", "int"]])), Topic::create("mocked", 1));
    topic.produce(vec![framed(1, datum(&schema, json!({ "id": 5 }))); 3]);
    (Scratch::new(), topic, json!({ "schema": schema }).to_string())
}

fn load(topic: &Topic) -> String {
    format!("load {} --table t --partition-by none --columns", from_topic(topic))
}

#[test]
#[ignore = "needs servers"]
fn an_outage_is_waited_out_and_rejects_nothing() {
    let (scratch, topic, answer) = one_record();
    let mock = MockRegistry::start(
        false,
        move |_, number| if number < 3 { (503, String::new()) } else { (200, answer.clone()) },
    );
    let dead = DeadPort::refusing();
    let command = |urls: &str| scratch.command(&load(&topic)).args(["id int", "--schema-registry", urls]);
    command(&format!("http://{}", dead.address)).run().exits(75).says("does not answer").says("no record was rejected");
    let report = reported(command(&format!("http://{},{}", dead.address, mock.url)));
    assert_eq!(json!([report["rows"], report["rejected"]]), json!([3, 0]));
    assert!(mock.requests.lock().unwrap().len() <= 5, "it is asked once for the sample and once for the load");
}

#[test]
#[ignore = "needs servers"]
fn a_wrong_url_rejects_nothing() {
    let (scratch, topic, _) = one_record();
    let wrong = Stack::shared().registry() + "/nothing";
    scratch
        .command(&load(&topic))
        .args(["id int", "--schema-registry", &wrong])
        .run()
        .exits(2)
        .says("not as a schema registry would");
    assert!(data_files(scratch.table("t")).is_empty());
}

#[test]
#[ignore = "needs servers"]
fn tls_and_passwords_are_checked_and_no_password_is_shown_or_stored() {
    let (scratch, topic, answer) = one_record();
    // The Base64 of ann:s3cr@t.
    let mock = MockRegistry::start(true, move |head, _| {
        if head.contains("Basic YW5uOnMzY3JAdA==") { (200, answer.clone()) } else { (401, String::new()) }
    });
    scratch.write("ca.pem", &mock.certificate);
    let command = |url: &str, flags: &str| {
        scratch.command(&load(&topic)).args(["id int", "--schema-registry", url]).args(flags.split_whitespace())
    };
    command(&mock.url, "").run().exits(2).says("--registry-ca");
    let refused =
        command(&mock.url, "--registry-ca ca.pem --registry-user ann").env("BEEKEEP_REGISTRY_PASSWORD", "s3cr").run();
    assert!(!refused.exits(2).says("401").stderr.contains("s3cr"));
    topic.produce([vec![1]]);
    let with_password = mock.url.replace("//", "//ann:s3cr%40t@");
    assert!(
        !command(&with_password, "--registry-ca ca.pem --max-rejects 0")
            .run()
            .exits(1)
            .says("--schema-registry ...")
            .stderr
            .contains("s3cr")
    );
    assert_eq!(reported(command(&with_password, "--registry-ca ca.pem"))["rows"], 3);
    let search = std::process::Command::new("grep").args(["-r", "s3cr"]).arg(scratch.table("t")).status().unwrap();
    assert_eq!(search.code(), Some(1));
}

#[test]
#[ignore = "needs servers"]
fn camus_ids_are_looked_up_under_their_topic() {
    let (scratch, topic, answer) = one_record();
    let (schema, name) = (
        serde_json::from_str::<serde_json::Value>(&answer).unwrap()["schema"].as_str().unwrap().to_owned(),
        topic.name.clone(),
    );
    let mock = MockRegistry::start(false, move |head, _| {
        match head.split(' ').nth(1).and_then(|path| path.strip_prefix(&format!("/repo/{name}"))) {
            Some("/id/1") => (200, schema.clone()),
            Some("") => (200, String::new()),
            _ => (404, String::new()),
        }
    });
    topic.produce([framed(2, "")]);
    let flags = ["id int", "--framing", "camus", "--schema-registry", &format!("{}/repo", mock.url)];
    assert_eq!(reported(scratch.command(&load(&topic)).args(flags))["rows"], 3);
    assert_each_has(&scratch.reasons("--table t"), &["no schema has the id 2"]);
}

#[test]
#[ignore = "needs servers"]
fn an_id_and_its_references_are_taken_from_the_context_that_has_the_topics_subject() {
    let (scratch, topic) = (Scratch::new(), Topic::create("contexts", 1));
    let record = |name: &str, field: &str, kind: &str| {
        json!({ "type": "record", "name": name, "fields": [{ "name": field, "type": kind }] }).to_string()
    };
    let refers = |name: &str| json!([{ "name": name, "subject": name, "version": 1 }]);
    let subject = format!("{}-value", topic.name);
    let answers = [
        ("/schemas/ids/1".into(), json!({ "schema": record("R", "wrong", "int") })),
        (
            format!("/schemas/ids/1?subject={subject}"),
            json!({ "schema": record("R", "outer", "A"), "references": refers("A") }),
        ),
        (format!("/schemas/ids/1/versions?subject={subject}"), json!([{ "subject": format!(":.eu:{subject}") }])),
        ("/subjects/A/versions/1?deleted=true".into(), json!({ "schema": record("A", "wrong", "int") })),
        (
            "/subjects/%3A.eu%3AA/versions/1?deleted=true".into(),
            json!({ "schema": record("A", "inner", "B"), "references": refers("B") }),
        ),
        ("/subjects/%3A.eu%3AB/versions/1?deleted=true".into(), json!({ "schema": record("B", "n", "int") })),
        // Its subject is not the topic's.
        ("/schemas/ids/2".into(), json!({ "schema": record("R", "id", "int") })),
    ];
    let mock = MockRegistry::start(false, move |head, _| {
        let found = answers.iter().find(|(path, _)| head.split(' ').nth(1) == Some(path));
        found.map_or((404, r#"{"error_code":40403}"#.into()), |(_, answer)| (200, answer.to_string()))
    });
    topic.produce([framed(1, [14]), framed(2, [16])]);
    scratch.load(&format!("{} --schema-registry {} --table t --partition-by none", from_topic(&topic), mock.url));
    let values = scratch.rows("t").into_iter().map(|row| json!([row["outer"], row["id"]]));
    assert_eq!(Value::from_iter(values), json!([[{ "inner": { "n": 7 } }, null], [null, 8]]));
}

#[test]
#[ignore = "needs servers"]
fn a_password_goes_only_to_a_registry_that_the_run_was_given() {
    let (scratch, topic, answer) = one_record();
    let is_open = Arc::new(AtomicBool::new(true));
    let gate = is_open.clone();
    let mock = MockRegistry::start(false, move |head, _| match gate.load(SeqCst) || head.contains("Basic") {
        true => (200, answer.clone()),
        false => (401, String::new()),
    });
    let source = format!("{} --table t", from_topic(&topic));
    scratch.load(&format!("{source} --partition-by none --schema-registry {}", mock.url));
    topic.produce([framed(1, [12]), framed(1, [])]);
    let run = |words: &str| {
        scratch.command(words).args(["--registry-user", "ann"]).env("BEEKEEP_REGISTRY_PASSWORD", "secret").run()
    };
    run(&format!("load {source}")).succeeds();
    is_open.store(false, SeqCst);
    topic.produce([framed(1, [14])]);
    let rebuild = "repair --table t --in-place --rebuild all";
    for words in [&format!("load {source}"), rebuild, "rejects --table t --replay"] {
        run(words).exits(2).says("comes from the table's log").says("give --schema-registry");
    }
    assert!(mock.requests.lock().unwrap().iter().all(|head| !head.contains("Basic")));
    run(&format!("load {source} --schema-registry {}", mock.url)).succeeds();
    run(&format!("{rebuild} --schema-registry {}", mock.url)).succeeds();
    assert_eq!(Value::from_iter(scratch.rows("t").into_iter().map(|row| row["id"].clone())), json!([5, 5, 5, 6, 7]));
}
