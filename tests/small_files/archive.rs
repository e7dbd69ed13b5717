//! Archives, as Hadoop's own `har://` reads them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use beekeep::{Control, Event, Events, Settings};
use rustix::process::Signal;

use super::{client, set_time};
use crate::support::fixture::{HiveTable, Scratch};
use crate::support::scene::paths_in;
use crate::support::{HdfsFolder, eventually};

/// Everything below `root` by its path, with the content of each file.
fn contents(root: &Path) -> BTreeMap<String, Option<Vec<u8>>> {
    let (mut found, mut waiting) = (BTreeMap::new(), paths_in(root));
    while let Some(path) = waiting.pop() {
        waiting.extend(paths_in(&path));
        found.insert(path.strip_prefix(root).unwrap().to_str().unwrap().to_owned(), fs::read(&path).ok());
    }
    found
}

/// The archive's `har://` URI.
#[track_caller]
fn archive(scratch: &Scratch, flags: &str) -> String {
    scratch.run(&format!("archive --json {flags}")).succeeds().report()["uri"].as_str().unwrap().into()
}

/// Has Hadoop copy each archive to a folder of its name in `out`.
fn unpack(scratch: &Scratch, uris: &[&str]) {
    fs::create_dir(scratch.path("out")).unwrap();
    client(&[&["dfs", "-get"], uris, &[scratch.path("out").to_str().unwrap()]].concat());
}

fn names_in(folder: impl AsRef<Path>) -> Vec<String> {
    paths_in(folder).iter().map(|path| path.file_name().unwrap().to_str().unwrap().into()).collect()
}

#[test]
#[ignore = "needs servers"]
fn hadoop_lists_an_archive_and_reads_every_byte_back() {
    let (scratch, hdfs, mut random) = (Scratch::new(), HdfsFolder::create(), fastrand::Rng::with_seed(1));
    let odd = [
        "a b",
        " ends ",
        "100%",
        "%20",
        "a+b",
        "Zoë/日本語 🐝",
        "line\nbreak",
        "q?#&[*]",
        ".hidden",
        "_index",
        "a/b/c/d",
    ];
    for (name, size) in odd.into_iter().zip([700_000, 1, 20_000].into_iter().cycle()) {
        scratch.write(&format!("in/{name}"), Vec::from_iter(std::iter::repeat_with(|| random.u8(..)).take(size)));
    }
    scratch.write("in/empty", "");
    fs::create_dir_all(scratch.path("in/a/hollow")).unwrap();
    set_time(scratch.path("in/a+b"), Duration::from_secs(1_389_395_182));
    let source = contents(&scratch.path("in"));
    for (path, content) in &source {
        let path = format!("{}/in/{path}", hdfs.path);
        let Some(content) = content else {
            hdfs.client.mkdirs(&path, 0o755, true).unwrap();
            continue;
        };
        let mut file = hdfs.client.create(&path, hdfs_native::WriteOptions::default()).unwrap();
        std::io::Write::write_all(&mut file, content).unwrap();
        file.close().unwrap();
    }

    let up = archive(&scratch, &format!("in --to {}", hdfs.join("up.har")));
    let down = archive(&scratch, &format!("{} --to new/down.har", hdfs.join("in")));
    assert_eq!(names_in(scratch.path("new")), ["down.har"]);
    assert_eq!(names_in(scratch.path("new/down.har")), ["_index", "_masterindex", "part-0"]);
    unpack(&scratch, &[&up, &down]);
    for folder in ["in", "out/up.har", "out/down.har"] {
        assert!(contents(&scratch.path(folder)) == source, "{folder} has {:?}", contents(&scratch.path(folder)).keys());
    }

    // More than one part holds, and many spans of the master index.
    let numbers = 0..20_100;
    numbers.clone().for_each(|number| scratch.write(&format!("in/many/{number}"), format!("<{number}>")));
    let large = archive(&scratch, "in --to large.har");
    assert!(scratch.path("large.har/part-1").exists());
    let listing = String::from_utf8(client(&["dfs", "-ls", "-R", &large])).unwrap();
    assert_eq!(listing.matches("large.har/many/").count(), numbers.len());
    assert!(listing.contains(&format!("2014-01-10 23:06 {large}/a+b\n")), "{}", &listing[..3000]);
    let mut names = Vec::from_iter(numbers.map(|number| number.to_string()).filter(|name| name.ends_with('7')));
    names.sort();
    let read = client(&["dfs", "-D", "fs.har.impl.disable.cache=false", "-cat", &format!("{large}/many/*7")]);
    assert!(read == String::from_iter(names.iter().map(|name| format!("<{name}>"))).as_bytes());
}

#[test]
#[ignore = "needs servers"]
fn only_closed_partitions_are_archived_and_hive_reads_the_copy() {
    let days = ["2014-01-10", "2014-01-10", "2014-01-11", "2014-01-13"];
    let scratch = Scratch::with(days.iter().zip(1..).map(|(day, id)| format!(r#"{{"id":{id},"EventDate":"{day}"}}"#)));
    scratch.load("--file t.jsonl");
    let before = contents(&scratch.table("t"));
    scratch.run("archive --table t --partition 2014-01-13 --to open.har").exits(75).says("is not closed");
    scratch.run("archive --table t --partition 2015-01-01 --to none.har").exits(2).says("picks no partition");
    scratch.run("archive --table t --partition 2014-01-10 --to warehouse/t/in.har").exits(2).says("lies in");
    let day = archive(&scratch, "--table t --partition partitiondate=2014-01-10 --to day.har");
    let range = archive(&scratch, "--table t --partition 2014-01-01..2014-01-11 --to range.har");
    assert!(contents(&scratch.table("t")) == before);

    // A table that beekeep has not loaded, where only the marker tells.
    let table = HiveTable::create(4, &scratch, "(id bigint) partitioned by (y int, m int) stored as textfile");
    scratch.write("elsewhere/000000_0", "7\n");
    table.ask(&format!(
        "alter table $t add partition (y=2014, m=1) location 'file:{}'",
        scratch.path("elsewhere").display()
    ));
    let flags = format!("{} --partition y=2014 --to year.har", table.flags());
    scratch.run(&format!("archive {flags}")).exits(75).says("no _SUCCESS");
    scratch.write("elsewhere/_SUCCESS", "");
    let year = archive(&scratch, &flags);

    unpack(&scratch, &[&day, &range, &year]);
    let mut visible = before;
    visible.retain(|path, _| !path.contains(".beekeep") && !path.contains("2014-01-13"));
    assert!(contents(&scratch.path("out/range.har")) == visible);
    assert!(
        contents(&scratch.path("out/day.har")) == contents(&scratch.path("out/range.har/partitiondate=2014-01-10"))
    );
    assert_eq!(fs::read(scratch.path("out/year.har/y=2014/m=1/000000_0")).unwrap(), b"7\n");

    let copy = HiveTable::named(4, "archived");
    copy.ask(&format!("create external table $t (id bigint) stored as parquet location '{day}'"));
    assert_eq!(copy.ask("select id from $t"), ["1", "2"]);
}

#[test]
fn nothing_is_written_where_an_archive_is_refused() {
    let scratch = Scratch::new();
    scratch.write("in/a", "content");
    scratch.write("file.har", "mine");
    scratch.write("folder.har/part-0", "mine");
    std::os::unix::fs::symlink("in", scratch.path("link")).unwrap();
    let before = contents(&scratch.path(""));
    for (flags, status, words) in [
        ("in --to new/a.har --dry-run", 0, ""),
        ("in --to file.har", 1, "replaces nothing"),
        ("in --to folder.har --dry-run", 1, "replaces nothing"),
        ("in --to a.zip", 2, "ends in .har"),
        ("in --to link/new/a.har", 2, "lies in"),
        ("absent --to a.har", 2, "no folder"),
        ("--to a.har", 2, "either a folder or partitions"),
    ] {
        scratch.run(&format!("archive {flags}")).exits(status).says(words);
        assert!(contents(&scratch.path("")) == before, "{flags}");
    }
    scratch.write("colon/12:00.log", "");
    scratch.run("archive colon --to a.har").exits(1).says("12:00.log").says("colon in one");
    rustix::fs::mkfifoat(rustix::fs::CWD, scratch.path("in/fifo"), rustix::fs::Mode::RWXU).unwrap();
    scratch.run("archive in --to a.har").exits(1).says("it is a pipe");
    scratch.write("loop/a", "");
    ["loop/x", "loop/y"].iter().for_each(|link| std::os::unix::fs::symlink(".", scratch.path(link)).unwrap());
    scratch.run("archive loop --to a.har").exits(1).says("symbolic links");
    assert!(!scratch.path("a.har").exists());
}

#[test]
fn a_file_that_changes_meanwhile_or_a_rival_leaves_no_archive_of_ours() {
    type Meddling = fn(&Scratch);
    let cases: [(Meddling, &str, &[&str]); 5] = [
        (|scratch| scratch.write("in/a", "longer"), "in/a was changed", &["in"]),
        (|scratch| scratch.write("in/a", "s"), "in/a was changed", &["in"]),
        (|scratch| scratch.write("in/a", "same"), "in/a was changed", &["in"]),
        (|scratch| _ = fs::remove_file(scratch.path("in/a")), "in/a was changed or deleted", &["in"]),
        (|scratch| scratch.write("a.har/part-0", "rival"), "replaces nothing", &["a.har", "in"]),
    ];
    for ((meddle, words, left), is_after_reading) in cases.into_iter().flat_map(|case| [(case, false), (case, true)]) {
        let scratch = Arc::new(Scratch::new());
        scratch.write("in/a", "four");
        set_time(scratch.path("in/a"), Duration::from_secs(1));
        let pairs =
            [("folder", "in"), ("to", "a.har")].map(|(flag, name)| (flag, scratch.path(name).display().to_string()));
        let shared = scratch.clone();
        let events = Events::new(move |event| match event {
            Event::Started { .. } if !is_after_reading => meddle(&shared),
            Event::Read { .. } if is_after_reading => meddle(&shared),
            _ => {}
        });
        let error =
            beekeep::archive(&Settings::new(pairs).unwrap(), &Control::new(events, Arc::default())).unwrap_err();
        assert!(error.message().contains(words), "{error}");
        assert_eq!(names_in(scratch.path("")), left);
        assert!(contents(&scratch.path("a.har")).into_values().all(|content| content.unwrap() == b"rival"));
    }
}

#[test]
fn a_run_that_is_stopped_or_killed_does_not_block_the_next() {
    let scratch = Scratch::new();
    scratch.write("in/a", "");
    fs::File::create(scratch.path("in/sparse")).unwrap().set_len(1 << 36).unwrap();
    for (signal, status, left) in [(Signal::TERM, Some(75), 0), (Signal::KILL, None, 1)] {
        let mut running = scratch.command("archive in --to out/a.har").spawn();
        eventually("a draft", || has_a_draft(&scratch.path("out")));
        running.signal(signal);
        assert_eq!(running.wait().status, status);
        assert_eq!((names_in(scratch.path("out")).len(), scratch.path("out/a.har").exists()), (left, false));
    }
    fs::remove_file(scratch.path("in/sparse")).unwrap();
    let racers = [(); 4].map(|()| scratch.command("archive in --to out/a.har").spawn());
    assert_eq!(racers.map(|racer| racer.wait().status).iter().filter(|status| **status == Some(0)).count(), 1);
    assert_eq!(names_in(scratch.path("out")), ["a.har"]);
    assert_eq!(names_in(scratch.path("out/a.har")), ["_index", "_masterindex", "part-0"]);
}

fn has_a_draft(folder: &Path) -> bool {
    paths_in(folder).iter().any(|draft| draft.join("part-0").exists())
}
