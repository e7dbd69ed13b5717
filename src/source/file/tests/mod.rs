mod dialects;
mod growing;
mod layouts;
mod pipes;
mod properties;
mod resuming;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::TempDir;

use super::*;
use crate::error::ErrorKind::{Failed, Unavailable, Usage};
use crate::kafka::fixture::assert_fails;
use crate::model::{InputFormat, Location};

/// A directory of input files, and the positions that a table's log would hold for them.
struct Loads {
    directory: TempDir,
    known: Positions,
    options: ReadOptions,
    allow_duplicates: bool,
    /// How long ago each write seems to be.
    rest: Duration,
}

impl Loads {
    fn new() -> Self {
        let options = ReadOptions { memory: 0, record_bytes: 4 << 20, ..ReadOptions::default() };
        let rest = Duration::from_secs(3600);
        Self { directory: TempDir::new().unwrap(), known: Positions::new(), options, allow_duplicates: false, rest }
    }

    fn of(name: &str, content: impl AsRef<[u8]>) -> Self {
        Self::of_all(&[(name, content)])
    }

    fn of_all(files: &[(&str, impl AsRef<[u8]>)]) -> Self {
        let loads = Self::new();
        files.iter().for_each(|(name, content)| loads.write(name, content));
        loads
    }

    fn read_as(mut self, input: InputFormat) -> Self {
        self.options.decoding.input = Some(input);
        self
    }

    /// Has loaded that file.
    fn after(name: &str, content: impl AsRef<[u8]>) -> Self {
        let mut loads = Self::of(name, content);
        loads.load(&[name]).unwrap();
        loads
    }

    fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self.let_rest(name);
    }

    /// Spares a test the wait for a file to come to rest.
    fn let_rest(&self, name: &str) {
        fs::File::open(self.path(name)).unwrap().set_modified(SystemTime::now() - self.rest).unwrap();
    }

    fn append(&self, name: &str, content: impl AsRef<[u8]>) {
        let mut file = fs::File::options().create(true).append(true).open(self.path(name)).unwrap();
        file.write_all(content.as_ref()).unwrap();
        self.let_rest(name);
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    fn open(&self, names: &[&str]) -> Result<FileSource> {
        let inputs: Vec<_> = names.iter().map(|name| input(&self.path(name))).collect();
        FileSource::open(&inputs, &self.known, self.allow_duplicates, &self.options)
    }

    fn first_batch(&self, name: &str) -> Result<Batch> {
        let mut batch = Batch::default();
        self.open(&[name])?.read(&mut batch).map(|_| batch)
    }

    /// Each record of one run as `LINE:VALUE`. The empty name is the whole directory.
    fn load(&mut self, names: &[&str]) -> Result<Vec<String>> {
        let mut source = self.open(names)?;
        self.drain(&mut source)
    }

    fn drain(&mut self, source: &mut FileSource) -> Result<Vec<String>> {
        let (mut batch, mut records) = (Batch::default(), Vec::new());
        while source.read(&mut batch)? != Read::End {
            records.extend(described(&batch));
            self.commit(source);
        }
        self.commit(source);
        Ok(records)
    }

    fn commit(&mut self, source: &mut FileSource) {
        let Consumed::Files(spans) = source.take_consumed().unwrap() else { return };
        for span in spans {
            assert_eq!(self.known.insert(span.uri, span.to), span.from);
        }
    }
}

const NOTHING: [&str; 0] = [];

fn input(path: &Path) -> FileInput {
    FileInput::Path(Location::local(path).unwrap())
}

fn described(batch: &Batch) -> Vec<String> {
    batch.records.iter().map(|it| format!("{}:{}", it.offset, String::from_utf8_lossy(batch.value(it)))).collect()
}

fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// Packed if that is what the name says.
fn content_for(name: &str, text: &str) -> Vec<u8> {
    if name.ends_with(".gz") { gzip(text) } else { text.into() }
}

fn read_lines(stream: &mut Stream, batch: &mut Batch, most: usize, record_bytes: usize) -> Result<bool> {
    let options = ReadOptions { record_bytes, ..ReadOptions::default() };
    formats::JsonLines::new(b"", (0, 0)).read(stream, batch, most, &options)
}

fn load_one(name: &str, content: impl AsRef<[u8]>) -> Result<Vec<String>> {
    Loads::of(name, content).load(&[name])
}

#[test]
fn marks_line_endings_and_empty_rows_are_dropped_and_lines_keep_their_numbers() {
    let content = "\u{FEFF}{\"a\":1}\r\n\r\n\n \t\n\u{FEFF}{\"a\":\"é\"}\nbroken\n{\"a\":3}";
    assert_eq!(load_one("a", content).unwrap(), [r#"1:{"a":1}"#, r#"5:{"a":"é"}"#, "6:broken", r#"7:{"a":3}"#]);
    for empty in ["", "\n", "\u{FEFF}", "\u{FEFF}\r\n"] {
        assert_eq!(load_one("a", empty).unwrap(), NOTHING);
    }
}

#[test]
fn json_lines_are_known_after_a_broken_start_and_under_any_name() {
    for first in ["{\"a\":", "[1,2]", "[", "{\"a\":[", "\"text"] {
        assert_eq!(load_one("a", format!("{first}\n{{}}\n{{}}\n")).unwrap(), [&format!("1:{first}"), "2:{}", "3:{}"]);
    }
    assert_eq!(load_one("a.json", "{\n\"a\"\n{\"a\":3}\n{\"a\":5}\n{\"a\":6}").unwrap().len(), 5);
    assert_eq!(load_one("a.csv", "{\"a\":1,\"b\":2}\n{\"a\":3}\n").unwrap().len(), 2);
}

#[test]
fn directories_are_read_in_name_order_with_nothing_hidden_and_nothing_twice() {
    let files = ["in/b", "in/a/z", "in/c d%20", "in/.hidden", "in/_SUCCESS", "in/_tmp/x", "_named"];
    let mut loads = Loads::of_all(&files.map(|name| (name, format!("{name}\n"))));
    for (link, target) in [("in/link", "in/b"), ("in/loop", "in"), ("in/dangling", "gone")] {
        std::os::unix::fs::symlink(loads.path(target), loads.path(link)).unwrap();
    }
    // A missing file is refused before any is read.
    assert_fails(loads.open(&["in", "absent"]), Usage, &["no file or folder", "absent"]);
    let names = ["_named", "in", "in/b"];
    assert_eq!(loads.open(&names).unwrap().total(), Some(29));
    assert_eq!(loads.load(&names).unwrap(), ["1:_named", "1:in/a/z", "1:in/b", "1:in/c d%20"]);
    assert_eq!(loads.load(&["in/link"]).unwrap(), NOTHING);
}

#[test]
fn a_file_replaced_after_the_listing_is_not_read_under_its_old_position() {
    let mut loads = Loads::of_all(&[("a", "{}\n"), ("b", "{}\n")]);
    let mut source = loads.open(&["a"]).unwrap();
    loads.rename("b", "a");
    assert_fails(loads.drain(&mut source), Unavailable, &["moved or deleted"]);
}

#[test]
fn gzip_is_read_to_its_last_member_unless_it_is_cut_short_or_damaged() {
    let members = [gzip("a\nb"), gzip(""), gzip("c\nd\n")].concat();
    assert_eq!(load_one("a.json.GZ", members).unwrap(), ["1:a", "2:bc", "3:d"]);
    let whole = gzip("{\"a\":1}\n".repeat(20));
    for length in 0..whole.len() {
        assert_fails(load_one("a.gz", &whole[..length]), Failed, &["a.gz is cut short"]);
    }
    let mut wrong_checksum = whole.clone();
    wrong_checksum[whole.len() - 6] ^= 1;
    for content in [wrong_checksum, b"{\"this is\":\"not packed\"}\n".to_vec()] {
        assert_fails(load_one("a.gz", content), Failed, &["a.gz is not valid gzip"]);
    }
}

#[test]
fn files_that_are_not_text_are_refused_with_the_cause() {
    let utf16 = |order: fn(u16) -> [u8; 2]| "\u{FEFF}{}\n".encode_utf16().flat_map(order).collect::<Vec<_>>();
    let files: [(&[u8], &str); 5] = [
        (&utf16(u16::to_le_bytes), "UTF-16"),
        (&utf16(u16::to_be_bytes), "UTF-16"),
        (&gzip("{}\n"), "packed with gzip"),
        (b"PK\x03\x04", "a spreadsheet"),
        (b"Obj\x01", "--input avro"),
    ];
    for (content, cause) in files {
        assert_fails(load_one("events", content), Usage, &["events is not UTF-8 text", cause]);
    }
}

#[test]
fn a_line_at_the_limit_is_read_and_a_longer_one_stops_the_read_before_it() {
    for limit in [10, 3 << 20] {
        let mut loads = Loads::of("a", format!("\u{FEFF}{}\r\n{}\nz\n", "x".repeat(limit), "y".repeat(limit + 1)));
        loads.options.record_bytes = limit;
        assert_fails(loads.load(&["a"]), Failed, &["line 2 of file:", &format!("{limit} bytes"), "--max-record-size"]);
        loads.options.record_bytes += 1;
        assert_eq!(loads.load(&["a"]).unwrap(), [format!("2:{}", "y".repeat(limit + 1)), "3:z".into()]);
    }
}

#[test]
fn a_line_with_no_end_is_refused_without_reading_on() {
    let (mut stream, mut batch) = (Stream::new("endless", Box::new(io::repeat(b'x'))), Batch::default());
    assert_fails(read_lines(&mut stream, &mut batch, 1, 3 << 20), Failed, &["line 1 of endless"]);
    assert!(batch.bytes.len() <= 4 << 20);
}
