//! Hadoop Streaming jobs on a real YARN, with the binary as their mapper.

use std::os::unix::fs::PermissionsExt;

use super::deal;
use super::tasks::plan;
use crate::support::fixture::{HiveTable, Scratch};
use crate::support::scene::{Scene, padded_events};
use crate::support::streaming::job;
use crate::support::{HdfsFolder, brokers, data_files, metastore};

/// The first attempt at the first task is killed once it has committed some of its rows.
const MAPPER: &str = r#"#!/bin/bash
[[ $mapreduce_task_attempt_id == *_m_000000_0 ]] || exec ./beekeep "$@"
./beekeep "$@" --flush-interval 10ms <&0 2>log &
until grep -q reporter:counter log; do sleep 0.01; done
kill -9 $!
wait $!
"#;

#[test]
#[ignore = "needs servers"]
fn a_job_with_a_killed_attempt_loses_and_repeats_nothing() {
    let (hdfs, scratch) = (HdfsFolder::create(), Scratch::new());
    let scene = Scene { warehouse: hdfs.uri.clone(), metastore: Some(metastore(4)), ..Scene::new(2) };
    let table = HiveTable::of(&scene);
    scene.topic.produce(padded_events(0..30_000));
    deal(&scene.topic, 30_000..30_100, 2);
    scratch.write_lines("tasks", plan(&scene, "--tasks 2"));
    scratch.write("mapper", MAPPER);
    std::fs::set_permissions(scratch.path("mapper"), PermissionsExt::from_mode(0o755)).unwrap();

    let mapper = format!("./mapper load --task --brokers {} --metastore {}", brokers(), metastore(4));
    let log = job(&scratch, &["mapper"], &hdfs.join("reports"), &mapper, &["-numReduceTasks", "0"]);
    assert!(log.contains("Failed map tasks=1") && log.contains("subprocess failed with code 137"), "{log}");
    let counter: u32 = log.lines().find_map(|line| line.trim().strip_prefix("rows=")?.parse().ok()).unwrap();
    assert!(counter < 30_100, "the retry goes on from what the killed attempt committed\n{log}");
    assert_eq!(table.ask("select count(id), count(distinct id), max(id) + 1 from $t"), ["30100|30100|30100"]);
    assert_eq!(table.parameters("partitiondate='2014-01-10'")["numRows"], "30100");
    scene.assert_verifies();

    let mapper = format!("./beekeep cat --task --brokers {}", brokers());
    job(&scratch, &[], &hdfs.join("counts"), &mapper, &["-reducer", "wc -l"]);
    assert_eq!(data_files(hdfs.join("counts"))[0].bytes.trim_ascii(), b"30100");
}
