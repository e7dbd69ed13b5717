//! Records that do not fit.

use serde_json::json;

use crate::support::fixture::{DAY, Scratch, event, from_topic};
use crate::support::{Record, Topic};

#[test]
#[ignore = "needs servers"]
fn a_reject_keeps_its_bytes_offset_and_reason() {
    let (scratch, topic) = (Scratch::new(), Topic::create("rejects", 1));
    topic.produce([
        event(1).into(),
        Record::from("{\"id\":\n").key("k"),
        Record::from(b"\xff\x00\x01"),
        event(2).into(),
    ]);
    let load = scratch.run(&format!("load {} --table t", from_topic(&topic))).succeeds().says("2 rejects");
    assert_eq!(scratch.ids("t"), json!({ DAY: [1, 2] }));
    let rejects = scratch.paste(&load).succeeds().json_lines();
    let kept: Vec<_> = rejects.iter().map(|it| json!([it["source"], it["offset"], it["key"], it["value"]])).collect();
    assert_eq!(kept, [json!([topic.name, 1, "k", "{\"id\":\n"]), json!([topic.name, 2, null, { "base64": "/wAB" }])]);
    assert!(rejects.iter().all(|reject| reject["reason"].as_str().is_some_and(|reason| !reason.is_empty())));
    assert_eq!(scratch.load(&format!("{} --table t", from_topic(&topic)))["rejected"], 0);
}

#[test]
fn too_many_rejects_stop_the_load_with_a_command_that_goes_on() {
    let scratch = Scratch::with((0..300).map(|id| if id % 2 == 0 { event(id) } else { r#"{"id":"x"}"#.into() }));
    let stopped = scratch.command("load --file t.jsonl").flag("--columns", "id int, note string").run();
    let stopped = stopped.exits(1).says("150 of 300").says("line 2").says("--max-rejects");
    assert_eq!(scratch.ids("t"), json!({}));
    let load = scratch.paste(&stopped).succeeds();
    assert_eq!(scratch.rows("t").len(), 150);
    assert_eq!(scratch.paste(&load).succeeds().json_lines()[149]["line"], 300);
}

#[test]
fn too_many_missing_times_stop_the_load_with_a_command_that_goes_on() {
    let scratch = Scratch::with((0..300).map(|id| if id < 100 { event(id) } else { json!({ "id": id }).to_string() }));
    let stopped = scratch.run("load --file t.jsonl").exits(1).says("200 of 300").says("--max-defaulted");
    assert_eq!(scratch.ids("t"), json!({}));
    scratch.paste(&stopped).succeeds();
    assert_eq!(scratch.rows("t").len(), 300);
}
