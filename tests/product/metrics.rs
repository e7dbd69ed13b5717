use std::io::Write;
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::time::SystemTime;

use serde_json::Value;

use super::project_text;
use super::prometheus::{Prometheus, assert_promtool_passes, get};
use crate::support::fixture::{DeadPort, Scratch, event, from_topic};
use crate::support::scene::{Scene, await_line, events, terminate};
use crate::support::{Running, Topic, data_files, eventually};

/// `HOST:PORT`, as the run logs it.
fn address_of(run: &mut Running) -> String {
    await_line(run, "/metrics");
    run.stderr().split_once("http://").unwrap().1.split_once('/').unwrap().0.into()
}

/// The sum over the series whose lines start so.
fn value(metrics: &str, start: &str) -> Option<f64> {
    let lines = metrics.lines().filter(|line| line.starts_with(start));
    lines.map(|line| line.rsplit_once(' ').unwrap().1.parse::<f64>().unwrap()).reduce(|one, other| one + other)
}

fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64()
}

#[test]
#[ignore = "needs servers"]
fn prometheus_scrapes_a_follower_and_answers_every_query_of_the_dashboard() {
    let (scene, began) = (Scene::new(2), now());
    scene.topic.produce(events(0..50).chain(["broken".into()]));
    let mut follower = scene.follow("--metrics 0");
    let address = address_of(&mut follower);
    assert!(address.starts_with("127.0.0.1:"), "{address}");
    let prometheus = Prometheus::scraping(&address);
    eventually("the first rows", || prometheus.values("beekeep_rows_total") == [50.0]);
    scene.topic.produce(events(50..80));
    eventually("the next rows", || prometheus.values("beekeep_rows_total and beekeep_lag_offsets == 0") == [80.0]);

    let files = data_files(scene.path(""));
    let size: u64 = files.iter().map(|file| file.bytes.len() as u64).sum();
    let expected =
        [("bytes_total", size as f64), ("files_total", files.len() as f64), ("rejects_total", 1.0), ("failing", 0.0)];
    for (name, value) in expected {
        let labels = format!("table='default.{0}',topic='{0}'", scene.name());
        assert_eq!(prometheus.values(&format!("beekeep_{name}{{{labels}}}")), [value], "{name}");
    }
    assert!((began..now()).contains(&prometheus.values("beekeep_fresh_until_timestamp_seconds")[0]));
    assert!((1e6..512e6).contains(&prometheus.values("beekeep_memory_bytes")[0]));

    let dashboard: Value = serde_json::from_str(&project_text("examples/monitoring/dashboard.json")).unwrap();
    let panels = dashboard["panels"].as_array().unwrap();
    for target in panels.iter().flat_map(|panel| panel["targets"].as_array().unwrap()) {
        let query = target["expr"].as_str().unwrap().replace("$table", ".+").replace("$window", "15m");
        assert!(matches!(prometheus.values(&query)[..], [value] if value.is_finite()), "{query}");
    }
    assert_promtool_passes(&["check", "metrics"], &get(&format!("http://{address}/metrics"), &[]).unwrap().1);
    terminate(follower);
}

#[test]
#[ignore = "needs servers"]
fn the_alert_rules_fire_for_faults_alone() {
    assert_promtool_passes(&["test", "rules", "tests/product/alerts_test.yml"], "");
    let (rules, manual) = (project_text("examples/monitoring/alerts.yml"), project_text("docs/monitoring.md"));
    let words = rules.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
    for name in words.filter(|word| word.starts_with("beekeep_")) {
        assert!(manual.contains(&format!("`{}`", name.trim_end_matches("_sum").trim_end_matches("_count"))), "{name}");
    }
}

#[test]
#[ignore = "needs servers"]
fn the_checks_follow_a_topic_that_breaks_and_is_deleted() {
    let (scratch, topic) = (Scratch::new(), Topic::create("checks", 1));
    topic.produce([event(1)]);
    let flags = format!("--brokers {} --topic {}.* --flush-interval 300ms --max-rejects 0", topic.brokers, topic.name);
    let mut follower = scratch.command(&format!("load --follow --metrics 127.0.0.1:0 {flags}")).spawn();
    let address = address_of(&mut follower);
    let ask = |path: &str| get(&format!("http://{address}{path}"), &[]).unwrap();
    eventually("the first row", || value(&ask("/metrics").1, "beekeep_rows_total") == Some(1.0));
    // Neither a client that says nothing nor one that talks nonsense holds up the others.
    let _silent = TcpStream::connect(&address).unwrap();
    TcpStream::connect(&address).unwrap().write_all(b"\x16\x03\x01 no request\r\n\r\n").unwrap();
    assert_eq!([ask("/health").0, ask("/ready").0, ask("/other").0], [200, 200, 404]);

    topic.produce(["broken"]);
    eventually("the failure", || ask("/ready").0 == 503);
    let metrics = ask("/metrics").1;
    assert_eq!(["failing", "lag"].map(|name| value(&metrics, &format!("beekeep_{name}"))), [Some(1.0); 2], "{metrics}");
    assert_eq!(ask("/health").0, 200);

    topic.delete();
    eventually("its series to go", || value(&ask("/metrics").1, "beekeep_failing").is_none());
}

#[test]
#[ignore = "needs servers"]
fn scheduled_runs_add_up_in_their_file_and_a_failure_shows() {
    let (scratch, topic) = (Scratch::new(), Topic::create("scheduled", 1));
    let load = format!("load {} --metrics-file hourly.prom", from_topic(&topic));
    let stored = || std::fs::read_to_string(scratch.path("hourly.prom")).unwrap();
    let values = || {
        ["rows_total", "lag_offsets", "failing", "run_failed"]
            .map(|it| value(&stored(), &format!("beekeep_{it}")).unwrap())
    };
    topic.produce((0..10).map(event));
    scratch.run(&format!("{load} --limit 4")).succeeds();
    assert_eq!(values(), [4.0, 6.0, 0.0, 0.0]);
    scratch.run(&load).succeeds();
    assert_eq!(values(), [10.0, 0.0, 0.0, 0.0]);

    let fresh_until = || value(&stored(), "beekeep_fresh_until").unwrap();
    let before = fresh_until();
    scratch.run(&format!("{load} --timezone Asia/Tokyo")).exits(2);
    assert_eq!((values(), fresh_until()), ([10.0, 0.0, 1.0, 1.0], before));
    scratch.run(&load).succeeds();
    assert_eq!(values(), [10.0, 0.0, 0.0, 0.0]);
    assert!(fresh_until() > before);

    assert_promtool_passes(&["check", "metrics"], &stored());
    assert!(stored().lines().all(|line| line.starts_with('#') || line.contains(r#"{load="hourly""#)));
    assert_eq!(std::fs::metadata(scratch.path("hourly.prom")).unwrap().permissions().mode() & 0o777, 0o644);
}

#[test]
fn metrics_that_have_nowhere_to_go_stop_a_load_before_it_begins() {
    let (scratch, taken) = (Scratch::with([event(1)]), DeadPort::silent());
    let refusals = [
        (format!("--follow --metrics {}", taken.address), "cannot serve metrics"),
        ("--follow --metrics localhost".into(), "is not PORT or HOST:PORT"),
        ("--metrics 0".into(), "--metrics is for --follow"),
        ("--metrics-file absent/m.prom".into(), "cannot write the metrics"),
        ("--metrics-file t.jsonl".into(), "it holds something else"),
        ("--metrics-file .".into(), "it is no plain file"),
    ];
    for (flags, cause) in refusals {
        scratch.run(&format!("load --file t.jsonl {flags}")).exits(2).says(cause);
    }
    assert!(!scratch.table("t").exists());
    assert_eq!(scratch.load("--file t.jsonl")["rows"], 1);
}
