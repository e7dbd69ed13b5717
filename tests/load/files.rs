//! Files and pipes as the source, and the files that a load makes.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::fixture::{DAY, SAMPLE, Scratch, event, reported};
use crate::support::schemas::{container, record_schema};
use crate::support::{HdfsFolder, data_files};

pub fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn the_sample_loads_with_no_server_and_only_once() {
    let scratch = Scratch::with(SAMPLE.lines());
    let first = scratch.run("load --file t.jsonl").succeeds();
    assert!(first.stdout.starts_with("default.t: 10 rows in 3 files"), "{first}");
    assert_eq!(scratch.run("load --file t.jsonl").succeeds().stdout, "default.t: nothing new\n");
    assert_eq!(scratch.rows("t").len(), 10);
}

#[test]
fn the_json_report_counts_this_run_and_stands_alone_on_standard_output() {
    let scratch = Scratch::with([&event(1), r#"{"id":2}"#, "broken"]);
    let report = scratch.run("load --file t.jsonl --json").succeeds().says("warning").report();
    let expected = json!({ "table": "default.t", "rows": 2, "rejected": 1, "defaulted_time": 1, "tombstones": 0,
                           "files": 2, "partitions": ["partitiondate=1970-01-01", DAY] });
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&report["tables"][0][key], value, "{key}"));
    assert!(report["seconds"].is_f64());
}

#[test]
fn a_folder_gives_what_is_new_in_its_plain_and_packed_files() {
    let scratch = Scratch::new();
    scratch.write_lines("logs/a.jsonl", [event(1)]);
    scratch.write("logs/old/b.jsonl.gz", gzip(&event(2)));
    assert_eq!(scratch.load("--file logs")["rows"], 2);
    scratch.write_lines("logs/a.jsonl", [event(1), event(3)]);
    scratch.write_lines("logs/c.jsonl", [event(4)]);
    assert_eq!(scratch.load("--file logs")["rows"], 2);
    assert_eq!(scratch.load("--file ./logs/c.jsonl logs/a.jsonl --table logs")["rows"], 0);
    assert_eq!(scratch.ids("logs"), json!({ DAY: [1, 2, 3, 4] }));
}

#[test]
#[ignore = "needs servers"]
fn a_load_never_reads_its_own_output() {
    let (scratch, folder) = (Scratch::with([event(1)]), HdfsFolder::create());
    let mut remote =
        folder.client.create(&format!("{}/t.jsonl", folder.path), hdfs_native::WriteOptions::default()).unwrap();
    remote.write_all(event(1).as_bytes()).unwrap();
    remote.close().unwrap();
    for source in [".", &folder.uri] {
        let flags = format!("--table t --format json --warehouse {source}/warehouse --file {source}");
        assert_eq!([1, 0].map(|_| scratch.load(&flags)["rows"].clone()), [1, 0]);
        scratch.run(&format!("load {flags}/warehouse/t/{DAY}")).exits(2).says("twice");
    }
}

#[test]
fn a_limit_stops_within_a_file_and_the_next_run_goes_on() {
    let scratch = Scratch::new();
    scratch.write("t.jsonl.gz", gzip(&Vec::from_iter((1..=5).map(event)).join("\n")));
    assert_eq!(
        [2, 2, 2, 2].map(|limit| scratch.load(&format!("--file t.jsonl.gz --limit {limit}"))["rows"].clone()),
        [2, 2, 1, 0]
    );
    assert_eq!(scratch.ids("t"), json!({ DAY: [1, 2, 3, 4, 5] }));
}

#[test]
fn standard_input_is_loaded_each_time_unless_it_has_an_id() {
    let scratch = Scratch::new();
    let pipe = |flags: &str, id| scratch.command(&format!("load --file - {flags}")).stdin(event(id) + "\n");
    pipe("", 1).run().exits(2).says("--table");
    assert_eq!([1, 1].map(|id| reported(pipe("--table plain", id))["rows"].clone()), [1, 1]);
    assert_eq!([1, 1].map(|id| reported(pipe("--table named --source-id monday", id))["rows"].clone()), [1, 0]);
    pipe("--table named --source-id monday", 2).run().exits(1).says("its own --source-id");
    pipe("--table named --source-id tuesday", 2).run().succeeds();
    assert_eq!(scratch.ids("named"), json!({ DAY: [1, 2] }));
}

#[test]
fn a_byte_order_mark_and_windows_line_ends_are_no_data() {
    let scratch = Scratch::new();
    scratch.write("t.jsonl", format!("\u{feff}{}\r\n\r\n{}", event(1), event(2)));
    assert_eq!(scratch.load("--file t.jsonl")["rejected"], 0);
    assert_eq!(scratch.ids("t"), json!({ DAY: [1, 2] }));
}

#[test]
fn directories_are_fields_in_every_format() {
    let scratch = Scratch::new();
    let schema = record_schema(json!([["id", "long"], ["Country", "string"]]));
    let avro = [json!({ "id": 7, "Country": "a/b" }), json!({ "id": 8, "Country": "own" })];
    let directory = "in/day=2024-03-10/country=a%2Fb/user=ann";
    let json = "{\"id\":1,\"x\":NaN}\n{\"id\":2,\"country\":\"a/b\"}\n{\"id\":3,\"COUNTRY\":\"own\"}\n";
    scratch.write(&format!("{directory}/a.json"), json);
    scratch.write(&format!("{directory}/b.csv"), "id\n4\n");
    scratch.write(&format!("{directory}/c.csv"), "id,country\n5,a/b\n6,own\n");
    scratch.write(&format!("{directory}/d.avro"), container(&schema, avro));
    scratch.write("in/day=2024-03-11/country=007/e.json", "{\"id\":9}\n");
    scratch.load("--file in --table t --time-field day --exclude user");
    let rows = scratch.rows("t");
    let column = |name: &str| Value::from_iter(rows.iter().map(|row| row[name].clone()));
    assert_eq!(column("country"), json!(["a/b", "a/b", "own", "a/b", "a/b", "own", "a/b", "own", "007"]));
    assert_eq!(column("directory_country"), json!([null, null, "a/b", null, null, "a/b", null, "a/b", null]));
    assert!(!json!(rows).to_string().contains("ann"));
    assert_eq!(scratch.ids("t"), json!({ DAY: [1, 2, 3, 4, 5, 6, 7, 8], "partitiondate=2024-03-11": [9] }));

    scratch.write("more/country=DE/a", "{\"after\":{\"id\":1}}\n");
    for (table, flags) in [("text", "--input text"), ("whole", "--input whole-file"), ("inner", "--record-path after")]
    {
        let report = scratch.load(&format!("--file more --table {table} {flags} --partition-by c=field(country)"));
        assert_eq!((&report["partitions"], &scratch.rows(table)[0]["country"]), (&json!(["c=DE"]), &json!("DE")));
    }
}

#[test]
fn a_reject_keeps_the_fields_of_its_directories() {
    let scratch = Scratch::new();
    scratch.write("t/country=DE/user=ann/a.json", "{\"id\":3000000000}\n");
    scratch.write("t/country=FR/user=ann/a.csv", "id\n3000000001\n");
    let load = scratch.command("load --file t --partition-by country=field(country) --exclude user");
    assert_eq!(reported(load.flag("--columns", "id int"))["rejected"], 2);
    for reject in scratch.run("rejects --table t").succeeds().json_lines() {
        assert!(!json!([reject["value"], reject["directory_fields"]]).to_string().contains("ann"), "{reject}");
    }
    scratch.run("rejects --replay --evolve --table t").succeeds();
    assert_eq!(scratch.ids("t"), json!({ "country=DE": [3000000000u32], "country=FR": [3000000001u32] }));
}

#[test]
fn objects_with_no_line_ends_are_rows() {
    let scratch = Scratch::new();
    scratch.write("t", String::from_iter((1..=3).map(event)));
    assert_eq!(scratch.load("--file t")["rejected"], 0);
    assert_eq!(scratch.ids("t"), json!({ DAY: [1, 2, 3] }));
}

#[test]
fn a_row_that_was_loaded_before_its_line_was_whole_is_named() {
    let scratch = Scratch::new();
    scratch.write("t.csv", "id,EventDate,v\n7,2024-03-10,12");
    assert_eq!(scratch.load("--file t.csv")["rows"], 1);
    scratch.write("t.csv", "id,EventDate,v\n7,2024-03-10,12345\n");
    scratch.run("load --file t.csv").succeeds().says("line 2 of file:").says("a row that is cut short");
    assert_eq!(scratch.run("rejects --table t").succeeds().json_lines()[0]["value"], "7,2024-03-10,12345");
}

#[test]
fn a_files_name_tells_where_it_came_from() {
    let scratch = Scratch::with((1..=3).map(event));
    scratch.load("--file t.jsonl --format json --table apiary.t");
    let files = data_files(scratch.table("apiary.db/t"));
    let parts: Vec<_> = files[0].name.split("__").collect();
    let ["t", DAY, start, host, id, "count=3.json.gz"] = parts[..] else { panic!("{files:?}") };
    chrono::NaiveDateTime::parse_from_str(start, "start=%Y.%m.%d_%H.%M.%S").unwrap();
    assert!(host.starts_with("mapper=") && u32::from_str_radix(id.strip_prefix("id=").unwrap(), 16).is_ok());
}

#[test]
fn new_files_and_folders_take_the_table_folders_mode_whatever_the_umask() {
    let scratch = Scratch::with([event(1)]);
    fs::create_dir_all(scratch.table("t")).unwrap();
    fs::set_permissions(scratch.table("t"), Permissions::from_mode(0o770)).unwrap();
    scratch.command("load --file t.jsonl").through(&["sh", "-c", r#"umask 077; exec "$0" "$@""#]).run().succeeds();
    let mode = |path| fs::metadata(scratch.table("t").join(path)).unwrap().permissions().mode() & 0o777;
    let file = format!("{DAY}/{}", data_files(scratch.table("t"))[0].name);
    assert_eq!([DAY, ".beekeep", &file].map(mode), [0o770, 0o770, 0o660]);
}
