//! `load --input whole-file`.

use std::time::Duration;

use serde_json::json;

use super::set_time;
use crate::support::fixture::{HiveTable, Scratch};
use crate::support::scene::{paths_in, terminate};
use crate::support::{HdfsFolder, eventually, gzip, table_rows};

const JANUARY_10: Duration = Duration::new(1_389_395_182, 842_848_900);

#[test]
#[ignore = "needs servers"]
fn each_file_is_one_row_in_hive_once() {
    let (scratch, table) = (Scratch::new(), HiveTable::named(4, "files"));
    let files =
        [("a b/é.bin", Vec::from_iter(0..=255)), ("copy.avsc", Vec::from_iter(0..=255)), ("x.gz", gzip("x\ny"))];
    for (name, content) in &files {
        scratch.write(&format!("in/{name}"), content);
        set_time(scratch.path(&format!("in/{name}")), JANUARY_10);
    }
    scratch.write("in/.unfinished", "x");
    let flags = format!("--file in {}", table.new_flags());
    assert_eq!(scratch.load(&format!("{flags} --input whole-file"))["rows"], 3);

    // The table remembers how its files are read, and a file that was only touched is not new.
    set_time(scratch.path("in/x.gz"), 2 * JANUARY_10);
    scratch.write("in/empty", "");
    set_time(scratch.path("in/empty"), Duration::from_secs(86_400));
    assert_eq!(scratch.load(&flags)["rows"], 1);
    assert_eq!(scratch.load(&flags)["rows"], 0);
    let uri = |name: &str| format!("file:{}", scratch.path("in").join(name).display());
    let mut expected = Vec::from_iter(files.iter().map(|(name, content)| {
        let digits = String::from_iter(content.iter().map(|byte| format!("{byte:02X}")));
        format!("{}|2014-01-10 23:06:22.8428489|{digits}|2014-01-10", uri(name))
    }));
    expected.insert(2, format!("{}|1970-01-02 00:00:00||1970-01-02", uri("empty")));
    assert_eq!(table.columns(), "path string, time timestamp, content binary, partitiondate string");
    assert_eq!(table.ask("select path, `time`, hex(content), partitiondate from $t"), expected);
    scratch.run(&format!("verify --deep {}", table.flags())).succeeds();

    scratch.write("in/empty", "no longer");
    scratch.run(&format!("load {flags}")).exits(1).says("in/empty has changed").says("--allow-duplicates");
    assert_eq!(scratch.load(&format!("{flags} --allow-duplicates"))["rows"], 1);
}

#[test]
fn what_is_not_a_small_file_is_refused() {
    let scratch = Scratch::new();
    scratch.write("in/a", "x".repeat(1000));
    scratch.write("in/b", "x".repeat(1001));
    let load = "load --input whole-file --table t";
    scratch.run(&format!("{load} --file in --max-record-size 1000")).exits(1).says("in/b, with 1001 bytes");
    scratch.command(&format!("{load} --file -")).stdin("x").run().exits(2).says("is a pipe");
    scratch.run(&format!("{load} --topic t")).exits(2).says("not for a topic");
    assert!(table_rows(scratch.table("t")).is_empty());
    assert_eq!(scratch.load("--input whole-file --file in --max-record-size 1001")["rows"], 2);
}

#[test]
fn a_hard_link_is_a_row_and_a_symbolic_one_is_not() {
    let scratch = Scratch::new();
    scratch.write("in/a", "x");
    std::fs::hard_link(scratch.path("in/a"), scratch.path("in/hard")).unwrap();
    std::os::unix::fs::symlink("a", scratch.path("in/soft")).unwrap();
    assert_eq!(scratch.load("--input whole-file --file in in/a --table t")["rows"], 2);
}

#[test]
#[ignore = "needs servers"]
fn files_on_hdfs_can_be_text_and_a_follower_takes_new_ones() {
    let (scratch, hdfs) = (Scratch::new(), HdfsFolder::create());
    let put = |name: &str, content: &[u8]| {
        let (hidden, path) = (format!("{}/.{name}", hdfs.path), format!("{}/{name}", hdfs.path));
        let mut file = hdfs.client.create(&hidden, hdfs_native::WriteOptions::default()).unwrap();
        std::io::Write::write_all(&mut file, content).unwrap();
        file.close().unwrap();
        hdfs.client.set_times(&hidden, 1000, 1000).and_then(|()| hdfs.client.rename(&hidden, &path, false)).unwrap();
    };
    put("a.xml", "<a>\né</a>".as_bytes());
    let load = scratch
        .command(&format!("load --input whole-file --table t --follow --flush-interval 100ms --file {}", hdfs.uri));
    let running = load.flag("--columns", "path string, content string").spawn();
    eventually("the first row", || table_rows(scratch.table("t")).len() == 1);
    put("b.xml", b"<b/>");
    eventually("the second row", || table_rows(scratch.table("t")).len() == 2);
    terminate(running);
    let rows = table_rows(scratch.table("t"));
    assert!(rows.contains(&json!({ "path": hdfs.join("a.xml"), "content": "<a>\né</a>" })), "{rows:?}");
}

#[test]
fn the_log_grows_with_the_new_files_alone() {
    let scratch = Scratch::new();
    let add = |numbers: std::ops::Range<u32>| {
        numbers.clone().for_each(|number| scratch.write(&format!("in/{number:05}"), "<?xml?>\n"));
        assert_eq!(scratch.load("--input whole-file --file in --partition-by none")["rows"], numbers.len());
        let entries = paths_in(scratch.table("in").join(".beekeep/log"));
        (entries.len(), entries.iter().map(|entry| entry.metadata().unwrap().len()).sum::<u64>())
    };
    let (first, many, last) = (add(0..10), add(10..5010), add(5010..5020));
    assert!(many.0 - first.0 <= first.0 && many.1 - first.1 < 5000 * 400, "{first:?} {many:?}");
    assert!(last.1 - many.1 <= first.1, "{first:?} {many:?} {last:?}");
}
