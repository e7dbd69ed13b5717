use serde_json::{Value, json};

use crate::support::Outcome;
use crate::support::fixture::{Scratch, event};

fn log_of(outcome: &Outcome) -> Vec<Value> {
    let lines = Vec::from_iter(outcome.stderr.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    for line in &lines {
        chrono::DateTime::parse_from_rfc3339(line["time"].as_str().unwrap()).unwrap();
    }
    lines
}

#[test]
fn each_line_is_an_object_and_a_commit_has_its_counts() {
    let scratch = Scratch::with([event(1), "\"broken\u{1b}".into()]);
    scratch.write("beekeep.toml", "log-format = 'json'");
    let log = log_of(&scratch.run("load --file t.jsonl --config beekeep.toml").succeeds());
    assert_eq!(Vec::from_iter(log.iter().map(|line| &line["level"])), ["warning", "info"]);
    assert_eq!(json!([log[1]["table"], log[1]["rows"], log[1]["rejected"]]), json!(["default.t", 1, 1]));
}

#[test]
fn an_error_is_one_line_with_its_next_step_even_for_wrong_settings() {
    for (flags, cause) in [("status --table absent", "no table"), ("load --memory 1 --timezone Mars", "2 settings")] {
        let log = log_of(&Scratch::new().run(&format!("{flags} --log-format json")).exits(2));
        let [error] = &log[..] else { panic!("{log:?}") };
        assert!(error["level"] == "error" && error["next"].is_string(), "{error}");
        assert!(error["message"].as_str().unwrap().contains(cause), "{error}");
    }
}

#[test]
fn steps_are_traced_only_on_request_and_never_with_a_password() {
    let load = |flags: &str, variable: &str| {
        let scratch = Scratch::with([event(1)]);
        let command = scratch.command(&format!("load --file t.jsonl -X sasl.password=hunter2 {flags}"));
        command.env("RUST_LOG", variable).run().succeeds()
    };
    assert_eq!(load("", "").stderr, "");
    assert_eq!(load("", "librdkafka=trace").stderr, "");
    assert!(load("-v", "off").stderr.contains(" debug beekeep::"));
    assert!(load("", "a=b=c").stderr.contains("RUST_LOG has no effect"));
    let traced = load("--log-format json", "trace");
    let is_ours = |line: &Value| line["target"].as_str().is_some_and(|target| target.starts_with("beekeep::"));
    assert!(log_of(&traced).iter().any(|line| line["level"] == "debug" && is_ours(line)), "{}", traced.stderr);
    assert!(!traced.stderr.contains("hunter2"), "{}", traced.stderr);
}
