//! Files that are still being written, and runs that are stopped.

use std::process::{Child, Command, Stdio};
use std::sync::atomic::Ordering;

use super::*;
use crate::model::Layout;

/// A name, the start of a file that ends within its last record, and the rest of that.
const FILES: [(&str, &str, &str); 5] = [
    ("t.csv", "a,b\n1,2\n7,12", "345\n"),
    ("t.csv", "a,b\n1,2\n7,\"12\n", "345\"\n"),
    ("t.csv.gz", "a,b\n1,2\n7,12", "345\n"),
    ("t.txt", "1,2\n7,12", "345\n"),
    ("t.jsonl", "{}\n{\"b\":12", "345}\n"),
];

fn loads_of(name: &str, start: &str, rest: Duration) -> Loads {
    let mut loads = Loads { rest, ..Loads::new() };
    loads.options.decoding.input = name.ends_with(".txt").then_some(InputFormat::Text);
    loads.write(name, content_for(name, start));
    loads
}

/// A process that has a file open for writing while this lives.
struct OtherWriter(Child);

impl OtherWriter {
    fn of(path: &Path) -> Self {
        let file = fs::File::options().append(true).open(path).unwrap();
        Self(Command::new("cat").stdin(Stdio::piped()).stdout(file).spawn().unwrap())
    }
}

impl Drop for OtherWriter {
    fn drop(&mut self) {
        // This closes its input first.
        self.0.wait().unwrap();
    }
}

#[track_caller]
fn assert_is_whole_line(records: Vec<String>) {
    assert!(records.len() == 1 && records[0].replace('\n', "").contains("12345"), "{records:?}");
}

#[test]
fn a_last_line_is_left_if_its_file_grows_while_it_is_watched() {
    for (name, start, rest) in FILES {
        let (mut loads, mut batch) = (loads_of(name, start, Duration::ZERO), Batch::default());
        let mut source = loads.open(&[name]).unwrap();
        while source.read(&mut batch).unwrap() == Read::Idle {}
        assert_eq!(batch.records.len(), 1, "{start}");
        loads.append(name, content_for(name, rest));
        assert_eq!(loads.drain(&mut source).unwrap(), NOTHING);
        assert_is_whole_line(loads.load(&[name]).unwrap());
    }
}

#[test]
fn a_last_line_waits_for_a_writer_that_has_its_file_open_and_for_a_continuous_load() {
    for ((name, start, rest), is_following) in FILES.into_iter().flat_map(|file| [(file, false), (file, true)]) {
        let mut loads = loads_of(name, start, Duration::from_secs(60));
        loads.options.is_following = is_following;
        let _writer = (!is_following).then(|| OtherWriter::of(&loads.path(name)));
        assert_eq!(loads.load(&[name]).unwrap().len(), 1, "{start}");
        loads.append(name, content_for(name, rest));
        assert_is_whole_line(loads.load(&[name]).unwrap());
    }
}

#[test]
fn files_that_were_just_written_give_their_last_lines_in_the_same_run() {
    let mut loads = Loads::new();
    // Most of the two seconds for which they are watched are over.
    loads.rest = Duration::from_millis(1700);
    loads.write("a.csv", "a,b\n1,2");
    loads.write("b.csv.gz", gzip("a,b\n3,4"));
    loads.write("c.jsonl", "{\"a\":");
    assert_eq!(loads.load(&[""]).unwrap(), ["2:1,2", "2:3,4", "1:{\"a\":"]);
}

#[test]
fn a_file_that_the_caller_keeps_open_is_watched_for_longer() {
    let (mut loads, mut batch) = (loads_of("t.csv", "a,b\n1,2", Duration::from_secs(2)), Batch::default());
    let _open = fs::File::options().append(true).open(loads.path("t.csv")).unwrap();
    assert_eq!(loads.open(&[""]).unwrap().read(&mut batch).unwrap(), Read::Idle);
    loads.rest = Duration::from_secs(10);
    loads.let_rest("t.csv");
    assert_eq!(loads.load(&[""]).unwrap(), ["2:1,2"]);
}

#[test]
fn a_line_that_grows_after_it_was_loaded_is_kept_whole_as_a_reject() {
    let mut loads = Loads::of("t.csv", "a,b\n7,12");
    assert_eq!(loads.load(&["t.csv"]).unwrap(), ["2:7,12"]);
    loads.append("t.csv", "345\r\n9,0");
    assert!(matches!(loads.first_batch("t.csv").unwrap().layout.as_deref(), Some(Layout::Stray(_))));
    assert_eq!(loads.load(&["t.csv"]).unwrap(), ["2:7,12345", "3:9,0"]);
    loads.append("t.csv", "\r\n1,1\n");
    assert_eq!(loads.load(&["t.csv"]).unwrap(), ["4:1,1"]);
}

#[test]
fn a_whole_file_waits_for_its_writer() {
    let mut loads = loads_of("scan", "half", Duration::ZERO).read_as(InputFormat::WholeFile);
    let writer = OtherWriter::of(&loads.path("scan"));
    assert_eq!(loads.load(&[""]).unwrap(), NOTHING);
    drop(writer);
    loads.rest = Duration::from_secs(3600);
    loads.let_rest("scan");
    assert_eq!(loads.load(&[""]).unwrap().len(), 1);
}

#[test]
fn an_endless_run_of_blank_lines_gives_the_caller_its_turn() {
    for (name, start) in [("t.jsonl", "{}"), ("t.json", "[\n{}"), ("t.csv", "a,b\n1,2"), ("t.log", "#Fields: a\n1")] {
        let (loads, mut batch) = (Loads::of(name, ""), Batch::default());
        let mut source = loads.open(&[name]).unwrap();
        let endless = io::Read::chain(start.as_bytes(), io::repeat(b'\n'));
        let (input, stream) = (source.waiting.pop_front().unwrap(), Stream::new(name, Box::new(endless)));
        source.current = Some(OpenInput { input, stream, reader: None });
        assert!(matches!(source.read(&mut batch).unwrap(), Read::Batch { .. }));
        assert_eq!(source.read(&mut batch).unwrap(), Read::Idle);
    }
}

#[test]
fn a_run_that_is_stopped_does_not_pass_over_what_was_loaded() {
    let (mut loads, stop) = (Loads::after("f", "a\n"), Arc::new(AtomicBool::new(false)));
    loads.append("f", "b\n");
    let inputs = [input(&loads.path("f"))];
    let mut source = FileSource::open_without(&[].into(), &stop, &inputs, &loads.known, false, &loads.options).unwrap();
    stop.store(true, Ordering::Relaxed);
    assert_eq!(source.read(&mut Batch::default()).unwrap(), Read::Idle);
    assert!(source.take_consumed().unwrap().is_empty());
    stop.store(false, Ordering::Relaxed);
    assert_eq!(loads.drain(&mut source).unwrap(), ["2:b"]);
}
