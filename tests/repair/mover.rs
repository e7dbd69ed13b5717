//! `move`, and `load --stage-only`.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parquet::basic::{Compression, Encoding};
use parquet::data_type::Int64Type;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use serde_json::{Value, json};

use super::any_table::parquet;
use super::field_of_each;
use super::rebuild::ids;
use crate::support::fixture::{HiveTable, Scratch, event, from_topic};
use crate::support::gate::gate;
use crate::support::scene::paths_in;
use crate::support::{HdfsFolder, Topic, data_files, gzip, metastore};

const DAY: &str = "partitiondate='2014-01-10'";

fn name(table: &str, mapper: &str, tail: &str) -> String {
    format!("{table}__partitiondate=2014-01-10__start=2014.01.10_14.36.08__mapper={mapper}__{tail}")
}

fn lines(ids: std::ops::Range<i64>) -> Vec<u8> {
    gzip(String::from_iter(
        ids.map(|id| json!({ "id": id, "EventDate": "2014-01-10T23:06:22.8428489Z" }).to_string() + "\n"),
    ))
}

fn waiting(scratch: &Scratch) -> usize {
    paths_in(scratch.path("out")).len()
}

fn kinds(report: &Value) -> Vec<(String, String)> {
    let mappers = field_of_each(&report["left"], "file", "out");
    let mappers =
        mappers.iter().map(|file| file.split("mapper=").last().unwrap().split("__").next().unwrap().to_owned());
    mappers.zip(field_of_each(&report["left"], "kind", "")).collect()
}

#[test]
#[ignore = "needs servers"]
fn finished_files_reach_hive_across_file_systems_and_the_others_stay() {
    let (scratch, hdfs, table) = (Scratch::new(), HdfsFolder::create(), HiveTable::named(3, "moved"));
    let put =
        |mapper, tail, content: &[u8]| scratch.write(&format!("out/{}", name(&table.name, mapper, tail)), content);
    put("a", "count=3.json.gz", &lines(0..3));
    put("b", "count=2.json.gz", &gzip("\u{feff}{\"ID\":3}\r\n{\"id\":4}"));
    put("c", "count=900.json.gz", &lines(100..1000)[..1000]);
    put("d", "count=1.json.gz.tmp", &lines(9..10));
    put("e", "count=0.json.gz", b"");
    let command = |flags: &str| {
        scratch.run(&format!("move out --json --metastore {} --warehouse {} {flags}", metastore(3), hdfs.uri))
    };

    let planned = command("--dry-run").succeeds().report();
    assert_eq!((&planned["tables"][0]["rows"], waiting(&scratch)), (&json!(5), 5));
    assert!(table.hive().try_query(&format!("describe {}", table.name)).is_err());
    let report = command("").succeeds().report();
    assert_eq!(report["tables"], planned["tables"]);
    assert_eq!(kinds(&report), ["c", "d", "e"].map(|mapper| (mapper.into(), "unfinished".into())));
    assert_eq!((ids(&table), waiting(&scratch)), (vec![0, 1, 2, 3, 4], 3));
    assert_eq!([&table.parameters(DAY)["numRows"], &table.column(DAY, "id")["max"]], ["5", "4"]);
    assert_eq!(data_files(hdfs.join(&table.name))[0].name, name(&table.name, "a", "count=3.json.gz"));

    put("a", "count=3.json.gz", &lines(10..13));
    put("f", "count=9.json.gz", &lines(20..22));
    put("g", "count=1.json.gz", br#"{"id":1}"#);
    put("h", "count=2.json.gz", &gzip("{\"id\":1}\n\n"));
    put("i", "count=1.json.gz", &gzip(r#"{"id":"one"}"#));
    put("j", "count=1.parquet", &parquet(0..1));
    put("k", "rows=1.json.gz", &lines(0..1));
    scratch.write(&format!("out/{}__day=1__start=0__mapper=l__count=1.json.gz", table.name), lines(0..1));
    let mut left = kinds(&command("").exits(1).report());
    left.retain(|(_, kind)| kind != "unfinished");
    left.sort();
    let left = Vec::from_iter(left.iter().map(|(mapper, kind)| format!("{mapper} {kind}"))).join(", ");
    assert_eq!(
        left,
        "a refused, f wrong_count, g wrong_format, h wrong_format, i wrong_format, j wrong_format, k misnamed, l misnamed"
    );
    assert_eq!((ids(&table).len(), waiting(&scratch)), (5, 11));
    scratch.run(&format!("verify --deep {}", table.flags())).succeeds();
}

#[test]
#[ignore = "needs servers"]
fn parquet_must_fit_the_table_and_each_table_gets_its_own() {
    let scratch = Scratch::new();
    let fitting = HiveTable::create(
        4,
        &scratch,
        "(id bigint, extra string) partitioned by (partitiondate date) stored as parquet",
    );
    let narrow = HiveTable::create(4, &scratch, "(id date) partitioned by (partitiondate string) stored as parquet");
    let orc = HiveTable::create(4, &scratch, "(id bigint) partitioned by (partitiondate string) stored as orc");
    for table in [&fitting, &narrow, &orc] {
        scratch.write(&format!("out/{}", name(&table.name, "a", "count=2.parquet")), parquet(0..2));
    }
    scratch.write(&format!("out/{}", name(&fitting.name, "b", "count=2.parquet")), &parquet(2..4)[..60]);
    scratch.run(&format!("move out {}", fitting.flags())).exits(2).says("would mix");
    let told = scratch.run(&format!("move out --metastore {}", metastore(4))).exits(1).stdout;
    for reason in [
        "its column `id` is bigint, and the table's is date",
        "and the table orc",
        "(unfinished): it has no footer yet",
    ] {
        assert!(told.contains(reason), "{told}");
    }
    assert_eq!((ids(&fitting), waiting(&scratch)), (vec![0, 1], 3));
}

#[test]
#[ignore = "needs servers"]
fn a_move_that_dies_at_any_call_to_the_metastore_moves_each_file_once() {
    let (scratch, table) = (Scratch::new(), HiveTable::named(4, "move_crash"));
    let command = |uri: &str| scratch.run(&format!("move out --warehouse warehouse --metastore {uri} --json"));
    let (mut known_again, mut rows) = (0, 0);
    for answered in 0.. {
        scratch.write(
            &format!("out/{}", name(&table.name, &format!("m{answered}"), "count=2.json.gz")),
            lines(rows..rows + 2),
        );
        rows += 2;
        let calls = AtomicUsize::new(0);
        let has_ended = command(&gate(move |_| calls.fetch_add(1, Relaxed) < answered)).status == Some(0);
        known_again += command(&metastore(4)).succeeds().report()["tables"][0]["moved_before"].as_u64().unwrap_or(0);
        assert_eq!(waiting(&scratch), 0);
        if has_ended {
            break;
        }
    }
    assert!(known_again > 0, "no run died between its commit and deleting the original");
    assert_eq!(ids(&table), Vec::from_iter(0..rows));
    assert_eq!(table.parameters(DAY)["numRows"], rows.to_string());
}

#[test]
fn movers_side_by_side_move_each_file_once() {
    let scratch = Scratch::new();
    (0..80).for_each(|id| {
        scratch.write(&format!("out/{}", name("t", &format!("m{id}"), "count=1.json.gz")), lines(id..id + 1))
    });
    let movers = [(); 3].map(|()| scratch.command("move out").spawn());
    movers.into_iter().for_each(|mover| _ = mover.wait().succeeds());
    assert_eq!(scratch.ids("t"), json!({ "partitiondate=2014-01-10": Vec::from_iter(0..80) }));
    assert_eq!(waiting(&scratch), 0);
}

#[test]
fn a_file_that_is_in_the_log_but_gone_from_the_table_is_not_deleted() {
    let (scratch, file) = (Scratch::new(), name("t", "a", "count=1.json.gz"));
    scratch.write(&format!("out/{file}"), lines(0..1));
    scratch.run("move out").succeeds();
    std::fs::rename(scratch.table("t").join("partitiondate=2014-01-10").join(&file), scratch.path("out").join(&file))
        .unwrap();
    assert!(scratch.run("move out").exits(1).stdout.contains("--forget-lost"));
    scratch.run("repair --table t --forget-lost").succeeds();
    scratch.run("move out").succeeds();
    assert_eq!(scratch.ids("t"), json!({ "partitiondate=2014-01-10": [0] }));
    scratch.run("move warehouse/t/partitiondate=2014-01-10").exits(1);
    assert_eq!(scratch.rows("t").len(), 1);
}

#[test]
#[ignore = "needs servers"]
fn staged_files_wait_for_a_move_and_are_staged_once() {
    for format in ["parquet", "json"] {
        let (scratch, topic, table) = (Scratch::new(), Topic::create("staged", 2), HiveTable::named(4, "staged"));
        let load = format!(
            "{} {} --warehouse warehouse --stage-only out --format {format}",
            from_topic(&topic),
            table.flags()
        );
        for (sent, rows) in [(0..3, 3), (3..3, 0), (3..5, 2)] {
            topic.produce(sent.map(event));
            assert_eq!(scratch.load(&load)["rows"], rows);
        }
        assert_eq!((ids(&table), waiting(&scratch)), (vec![], 2));
        scratch.run(&format!("wait {} --partition 2024-03-10 --timeout 0s", table.flags())).exits(75);
        scratch.run(&format!("move out --metastore {}", metastore(4))).succeeds();
        assert_eq!((ids(&table), waiting(&scratch)), (vec![0, 1, 2, 3, 4], 0));
        assert_eq!(table.column("partitiondate='2024-03-10'", "id")["distinct_count"], "5");
        scratch.run(&format!("verify --deep {}", table.flags())).succeeds();
    }
}

#[test]
fn files_staged_elsewhere_make_their_table() {
    let scratch =
        Scratch::with([json!({ "id": 1, "site": "a/b", "EventDate": "2024-03-10", "item": { "tags": ["x"] } })]);
    let load = "--file t.jsonl --warehouse here --stage-only out --partition-by dt=date,site=field(site)";
    scratch.load(load);
    scratch.run("move out").succeeds();
    assert_eq!(scratch.ids("t"), json!({ "dt=2024-03-10/site=a%2Fb": [1] }));
    let ddl = scratch.run("ddl --table t").succeeds().stdout;
    assert!(ddl.contains("`eventdate` timestamp") && ddl.contains("struct<`tags`:array<string>>"), "{ddl}");

    scratch.write_lines("t.jsonl", [json!({ "id": 2, "site": "s".repeat(200), "EventDate": "2024-03-10" })]);
    scratch.run(&format!("load {} --table long", load.replace("here", "there"))).exits(2).says("cannot say");
    scratch
        .run("load --file t.jsonl --table inner --stage-only warehouse/inner/out")
        .exits(2)
        .says("lies in the folder");
}

#[test]
#[ignore = "needs servers"]
fn a_partitions_own_folder_is_not_emptied() {
    let scratch = Scratch::new();
    let table = HiveTable::create(4, &scratch, "(id bigint) partitioned by (partitiondate string) stored as parquet");
    scratch.write(&format!("out/{}", name(&table.name, "a", "count=2.parquet")), parquet(0..2));
    table.ask(&format!("alter table $t add partition ({DAY}) location 'file:{}'", scratch.path("out").display()));
    scratch.repair(&table, "--adopt");
    std::os::unix::fs::symlink("out", scratch.path("link")).unwrap();
    for folder in ["out", "link"] {
        assert!(scratch.run(&format!("move {folder} {}", table.flags())).exits(1).stdout.contains("is the folder of"));
    }
    assert_eq!(ids(&table), [0, 1]);
}

#[test]
#[ignore = "needs servers"]
fn a_column_that_a_moved_file_already_had_gets_statistics_only_by_a_scan() {
    let (scratch, table) = (Scratch::new(), HiveTable::named(2, "more_columns"));
    let move_in = |mapper, line| {
        scratch.write_lines("t.jsonl", [line]);
        scratch.load(&format!("--file t.jsonl --table {mapper} --partition-by none"));
        let file = data_files(scratch.table(mapper)).remove(0);
        scratch.write(&format!("out/{}", name(&table.name, mapper, "count=1.parquet")), file.bytes);
        let command = scratch.command(&format!("move out --warehouse warehouse {}", table.flags()));
        command.flag("--columns", "id bigint").run().succeeds();
    };
    move_in("a", r#"{"id":1,"extra":10}"#);
    table.ask("alter table $t add columns (extra bigint) cascade");
    move_in("b", r#"{"id":2,"extra":20}"#);
    assert!(!table.parameters(DAY)["COLUMN_STATS_ACCURATE"].contains("extra"));
    scratch.repair(&table, "--scan");
    assert_eq!([&table.column(DAY, "extra")["min"], &table.column(DAY, "extra")["num_nulls"]], ["10", "0"]);
}

/// A Parquet file of one column and one row, as other writers may make it.
fn parquet_of(column: &str, encoding: Encoding, compression: Compression) -> Vec<u8> {
    let schema = parse_message_type(&format!("message m {{ required {column}; }}")).unwrap();
    let properties = WriterProperties::builder().set_dictionary_enabled(false).set_encoding(encoding);
    let properties = properties.set_compression(compression).build();
    let mut writer = SerializedFileWriter::new(Vec::new(), schema.into(), properties.into()).unwrap();
    let mut row_group = writer.next_row_group().unwrap();
    let mut column = row_group.next_column().unwrap().unwrap();
    column.typed::<Int64Type>().write_batch(&[125], None, None).unwrap();
    column.close().and_then(|()| row_group.close()).unwrap();
    writer.into_inner().unwrap()
}

#[test]
#[ignore = "needs servers"]
fn a_file_that_the_tables_hive_cannot_read_stays() {
    let (scratch, plain, none) = (Scratch::new(), Encoding::PLAIN, Compression::UNCOMPRESSED);
    let shape =
        "(id bigint, seen timestamp, price decimal(9,2)) partitioned by (partitiondate string) stored as parquet";
    let files = [
        ("zstd compression", parquet_of("int64 id", plain, Compression::ZSTD(Default::default()))),
        ("INT64 timestamps", parquet_of("int64 seen (TIMESTAMP_MILLIS)", plain, none)),
        ("decimals held in integers", parquet_of("int64 price (DECIMAL(9,2))", plain, none)),
        ("the BYTE_STREAM_SPLIT encoding", parquet_of("int64 id", Encoding::BYTE_STREAM_SPLIT, none)),
        ("the DELTA_BINARY_PACKED encoding of INT64", parquet_of("int64 id", Encoding::DELTA_BINARY_PACKED, none)),
        ("", parquet_of("int64 id", plain, none)),
    ];
    for (version, refused) in [(2, 5), (3, 4), (4, 0)] {
        let table = HiveTable::create(version, &scratch, shape);
        for (number, (_, content)) in files.iter().enumerate() {
            scratch.write(
                &format!("out{version}/{}", name(&table.name, &format!("m{number}"), "count=1.parquet")),
                content,
            );
        }
        let command = format!("move out{version} {}", table.flags());
        let told = scratch.run(&command).exits((refused > 0).into()).stdout;
        for (what, _) in &files[..refused] {
            assert!(told.contains(&format!("it has {what}, on which Hive {version} fails")), "{told}");
        }
        assert_eq!(table.ask("select * from $t").len(), files.len() - refused);
        if version == 2 {
            scratch.run(&format!("{command} --oldest-hive 4")).succeeds();
            assert!(table.hive().try_query(&format!("select * from {}", table.name)).is_err());
        }
    }
}

/// fastavro and pyarrow wrote the two files, each of one row with a `bigint`.
#[test]
fn zstd_in_avro_and_orc_needs_hive_4_too() {
    let scratch = Scratch::new();
    scratch.write(&format!("out/{}", name("a", "a", "count=1.avro")), include_bytes!("../fixtures/zstd/one.avro"));
    scratch.write(&format!("out/{}", name("o", "a", "count=1.orc")), include_bytes!("../fixtures/zstd/one.orc"));
    let command = |flags: &str| scratch.command(&format!("move out {flags}")).flag("--columns", "v bigint").run();
    let told = command("--oldest-hive 3").exits(1).stdout;
    assert_eq!(told.matches("it has zstd compression, on which Hive 3 fails").count(), 2, "{told}");
    command("--oldest-hive 4").succeeds();
    assert_eq!(waiting(&scratch), 0);
}
