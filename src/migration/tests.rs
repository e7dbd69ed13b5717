use std::io::Write;

use chrono::DateTime;
use chrono::format::{Parsed, StrftimeItems, parse};
use fastrand::Rng;
use flate2::Compression;
use flate2::write::ZlibEncoder;

use super::camus::date_pattern::strftime_of;
use super::camus::offset_file::camus_offsets;
use super::kafka_etl::offset_file::{etl_offsets, etl_offsets_file};
use super::sequence_file::{write_header, write_record};
use super::stored::StoredOffset;

macro_rules! fixture {
    ($name:literal) => {
        include_bytes!(concat!("../../tests/fixtures/offsets/", $name)).as_slice()
    };
}

/// Each has the same thirty keys.
const MANY_KEYS: [&[u8]; 3] = [fixture!("camus-none"), fixture!("camus-block"), fixture!("camus-block-gzip")];
/// Each has the same one entry.
const ONE_ENTRY: [&[u8]; 4] = [
    fixture!("kafka-etl"),
    fixture!("kafka-etl-record"),
    fixture!("kafka-etl-record-gzip"),
    fixture!("kafka-etl-block"),
];

fn stored(topic: &str, partition: i32, offset: i64) -> StoredOffset {
    StoredOffset { topic: topic.into(), partition, offset }
}

fn many_keys() -> Vec<StoredOffset> {
    (0..30).map(|partition| stored("many", partition, i64::from(partition) * 10_000_000_000)).collect()
}

fn one_entry() -> Vec<(String, StoredOffset)> {
    vec![("tcp://localhost:9092".into(), stored("SimpleTestEvent", 0, -1))]
}

fn position(file: &[u8], part: &[u8]) -> usize {
    file.windows(part.len()).position(|window| window == part).unwrap()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, String>, cause: &str) {
    let error = result.unwrap_err();
    assert!(error.contains(cause), "{error}");
}

#[test]
fn camus_files_are_read_in_every_compression() {
    let previous = [stored("camus.clicks", 0, 2), stored("camus.clicks", 1, 1), stored("camus_other", 0, 7)];
    assert_eq!(camus_offsets(fixture!("camus/offsets-previous")).unwrap(), previous);
    assert_eq!(camus_offsets(fixture!("camus/offsets-m-00000")).unwrap(), [stored("camus.clicks", 0, 3)]);
    assert_eq!(camus_offsets(fixture!("camus-empty")).unwrap(), []);
    assert_eq!(camus_offsets(fixture!("camus-record-bzip2")).unwrap(), many_keys()[..2]);
    for file in MANY_KEYS {
        assert_eq!(camus_offsets(file).unwrap(), many_keys());
    }
}

#[test]
fn a_forks_key_is_read_with_either_form_of_leader() {
    for leader in [&b"\x00\x0212"[..], b"\x0212"] {
        let key = [leader, &3i32.to_be_bytes(), &[0; 8], &9i64.to_be_bytes(), &[0; 8], b"\x00\x01t"].concat();
        let mut file = Vec::new();
        write_header("a.fork.EtlKey", "org.apache.hadoop.io.NullWritable", &mut file);
        write_record(&key, &[], &mut file);
        assert_eq!(camus_offsets(&file).unwrap(), [stored("t", 3, 9)]);
    }
}

#[test]
fn kafka_etl_files_are_read_in_every_compression() {
    for file in ONE_ENTRY {
        assert_eq!(etl_offsets(file).unwrap(), one_entry());
    }
}

#[test]
fn text_is_read_as_an_editor_leaves_it() {
    let entries = etl_offsets("\u{feff}tcp://a:1\tt\t0\t-1\r\n\r\n tcp://b:2  u 1 5 ".as_bytes()).unwrap();
    assert_eq!(entries, [("tcp://a:1".into(), stored("t", 0, -1)), ("tcp://b:2".into(), stored("u", 1, 5))]);
    assert_refused(etl_offsets(b"\nuri t 0"), "on line 2, `uri t 0` is not");
    assert_refused(etl_offsets(b"uri t 0 1 2"), "is not a URI, a topic");
    assert_refused(etl_offsets(b"uri t -1 0"), "`-1` is not a partition");
    assert_refused(etl_offsets(b"uri t 0 x"), "`x` is not an offset");
}

#[test]
fn a_written_file_is_hadoops_but_for_the_sync_marker() {
    let (ours, mut theirs) = (etl_offsets_file(&one_entry()), fixture!("kafka-etl").to_vec());
    let header_length = etl_offsets_file(&[]).len();
    let sync = header_length - 16..header_length;
    theirs[sync.clone()].copy_from_slice(&ours[sync]);
    assert_eq!(ours, theirs);
}

#[test]
fn written_entries_are_read_back() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..200 {
        let entry = |_| {
            let topic: String = (0..rng.usize(1..250)).map(|_| rng.alphanumeric()).collect();
            (format!("tcp://broker:{}", rng.u16(..)), stored(&topic, rng.i32(0..), rng.i64(..)))
        };
        let entries: Vec<_> = (0..20).map(entry).collect();
        let entries = &entries[..rng.usize(..=20)];
        assert_eq!(etl_offsets(&etl_offsets_file(entries)).unwrap(), entries);
    }
}

#[test]
fn a_file_of_another_kind_is_named() {
    assert_refused(camus_offsets(fixture!("kafka-etl")), "`kafka.etl.KafkaETLKey`, not Camus's");
    assert_refused(etl_offsets(fixture!("camus-empty")), "common.EtlKey`");
    assert_refused(camus_offsets(b"some text"), "does not begin as a SequenceFile");
    assert_refused(etl_offsets(b"SEQ\x04"), "version 4");
    let mut file = fixture!("camus-block").to_vec();
    file[position(fixture!("camus-block"), b"Default")..][..7].copy_from_slice(b"Unknown");
    assert_refused(camus_offsets(&file), "UnknownCodec`");
}

#[test]
fn a_cut_is_an_error_unless_it_falls_between_records() {
    for file in MANY_KEYS {
        let read: Vec<_> = (0..=file.len()).filter_map(|length| camus_offsets(&file[..length]).ok()).collect();
        assert!(read.len() > 2 && read.iter().all(|offsets| many_keys().starts_with(offsets)));
        // Only one length may give each list.
        assert!(read.is_sorted_by(|shorter, longer| shorter.len() < longer.len()));
    }
    for file in ONE_ENTRY {
        let read: Vec<_> = (0..file.len()).filter_map(|length| etl_offsets(&file[..length]).ok()).collect();
        assert_eq!(read, [[]], "the header alone");
    }
}

#[test]
fn a_wrong_sync_marker_is_an_error() {
    let mut file = fixture!("camus-none").to_vec();
    let header_end = position(&file, b"metadata") + b"metadata".len();
    file[header_end] ^= 1;
    assert_refused(camus_offsets(&file), "sync marker");
}

#[test]
fn hostile_lengths_are_not_believed() {
    let record = |length: i32, key_length: i32| {
        camus_offsets(&[fixture!("camus-empty"), &length.to_be_bytes(), &key_length.to_be_bytes(), &[0; 8]].concat())
    };
    assert_refused(record(i32::MAX, 0), "cut short");
    assert_refused(record(-2, 0), "negative");
    assert_refused(record(8, 9), "longer than its record");
    assert_refused(camus_offsets(b"SEQ\x06\x8c\x7f\xff\xff\xff"), "cut short");
    let file = fixture!("camus-block");
    let count = position(file, b"DefaultCodec") + b"DefaultCodec".len() + 4 + 16 + 4 + 16;
    let with_count = |bytes: &[u8]| camus_offsets(&[&file[..count], bytes, &file[count + 1..]].concat());
    assert_refused(with_count(b"\x8c\x7f\xff\xff\xff"), "a block is cut short");
    assert_refused(with_count(&[1]), "a block has bytes left over");
}

#[test]
fn unpacking_stops_at_the_cap() {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(&vec![0; (64 << 20) + 1]).unwrap();
    let mut file = fixture!("kafka-etl-record").to_vec();
    write_record(&[0; 20], &encoder.finish().unwrap(), &mut file);
    assert_refused(etl_offsets(&file), "more than 64 MiB");
}

#[test]
fn changed_bytes_never_panic() {
    let mut rng = Rng::with_seed(2);
    for whole in MANY_KEYS.into_iter().chain(ONE_ENTRY) {
        for _ in 0..300 {
            let mut file = whole.to_vec();
            for _ in 0..rng.usize(1..4) {
                file[rng.usize(..whole.len())] = rng.u8(..);
            }
            let _ = (camus_offsets(&file), etl_offsets(&file));
        }
    }
}

#[test]
fn patterns_write_and_read_what_java_writes() {
    let of_simple_date_format = [
        ("[dd/MMM/yyyy:HH:mm:ss Z]", "[05/Mar/2024:16:07:09 -0800]"),
        ("yyyy-MM-dd'T'HH:mm:ss.SSSZ", "2024-03-05T16:07:09.012-0800"),
        ("yyyy-MM-dd'T'HH:mm:ssXXX", "2024-03-05T16:07:09-08:00"),
        ("yyyyMMddHHmmssSSSXX", "20240305160709012-0800"),
        ("'hourly'/YYYY/MM/dd/HH", "hourly/2024/03/05/16"),
        ("M/d/yy h:m:s a", "3/5/24 4:7:9 PM"),
        ("EEE, d MMM y H:mm", "Tue, 5 Mar 2024 16:07"),
        ("EEEE MMMM dd yyyy hh a", "Tuesday March 05 2024 04 PM"),
        ("yyyy D", "2024 65"),
        ("yyyy DDD u", "2024 065 2"),
        ("yyyy-MM-dd H 'o''clock' '' 5% '%d'", "2024-03-05 16 o'clock ' 5% %d"),
        ("yyyy年M月d日", "2024年3月5日"),
        ("yyyy-MM-dd ZZZ", "2024-03-05 -0800"),
    ];
    let of_joda = [
        ("yyyy-MM-dd ZZ", "2024-03-05 -08:00"),
        ("xxxx-'W'ww-e", "2024-W10-2"),
        ("yyyy-MM-dd ss.SSSSSS", "2024-03-05 09.012000"),
    ];
    let time = DateTime::parse_from_rfc3339("2024-03-05T16:07:09.012-08:00").unwrap();
    for (java_pattern, text) in of_simple_date_format.into_iter().chain(of_joda) {
        let (pattern, mut parsed) = (strftime_of(java_pattern).unwrap(), Parsed::new());
        assert_eq!(time.format(&pattern).to_string(), text);
        assert_eq!(parse(&mut parsed, text, StrftimeItems::new(&pattern)), Ok(()), "{java_pattern}");
        assert_eq!(parsed.to_naive_date(), Ok(time.date_naive()), "{java_pattern}");
        assert!(parsed.to_naive_time().ok().is_none_or(|read| (time.time() - read).num_minutes() == 0));
        assert!(parsed.offset().is_none_or(|offset| offset == -8 * 3600));
    }
}

#[test]
fn a_lone_x_keeps_its_minutes_so_that_it_can_be_read_back() {
    assert_eq!(strftime_of("X").unwrap(), "%z");
}

#[test]
fn letters_with_no_equal_are_named() {
    for run in ["G", "z", "kk", "K", "W", "S", "SS", "DD", "ddd", "T"] {
        assert_refused(strftime_of(&format!("yyyy {run}")), &format!("`{run}`"));
    }
    assert_refused(strftime_of("yyyy'T"), "quote");
}
