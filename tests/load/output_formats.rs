//! Avro, ORC, delimited text and Parquet's options, as each Hive reads them.

use serde_json::json;

use crate::support::Topic;
use crate::support::fixture::{HiveTable, Scratch, assert_each_has, event, from_topic, reported};
use crate::support::schemas::{container, record_schema};

const FLAT: &str = "id int, ok boolean, tiny tinyint, big bigint, f float, d double, price decimal(19,2), note string, code varchar(3), raw binary, day date, ts timestamp";
const NESTED: &str = "item struct<sku:int,parts:array<struct<n:string>>>, tags map<string,array<int>>";

#[test]
#[ignore = "needs servers"]
fn every_hive_reads_the_values_of_every_format() {
    let topic = Topic::create("formats", 1);
    topic.produce([
        r#"{"id":1,"ok":true,"tiny":-128,"big":9007199254740993,"f":1.5,"d":-1e-7,"price":-12345678901234567.89,"note":"é\\N\u0001\t\u0002","code":"abc","raw":"aGk=",
            "day":"2024-02-29","ts":"2024-03-10T08:15:30.125Z","item":{"sku":7,"parts":[{"n":"a\u0003"},{"n":"b"}]},"tags":{"K":[1,null]}}"#,
        r#"{"id":2,"note":"","ts":"2024-03-10"}"#,
    ]);
    for (version, format) in
        [2, 3, 4].into_iter().flat_map(|version| ["avro", "orc", "text"].map(|format| (version, format)))
    {
        let (scratch, table) = (Scratch::new(), HiveTable::named(version, format));
        let (columns, full, empty) = match format {
            "orc" => (FLAT.to_owned(), "", ""),
            _ => (
                format!("{FLAT}, {NESTED}"),
                r#"|{"sku":7,"parts":[{"n":"a\u0003"},{"n":"b"}]}|{"K":[1,null]}"#,
                "|NULL|NULL",
            ),
        };
        let load = format!(
            "load {} --format {format} --time-field ts --kafka-columns {}",
            from_topic(&topic),
            table.new_flags()
        );
        if format == "orc" {
            scratch.command(&load).flag("--columns", FLAT).run().exits(2).says("column `kafka_headers` is array");
        }
        let load = if format == "orc" { load.replace("--kafka-columns", "") } else { load };
        assert_eq!(reported(scratch.command(&load).flag("--columns", &columns))["rows"], 2);
        let names = "id, ok, tiny, big, f, d, price, note, code, raw, `day`, ts".to_owned()
            + if format == "orc" { "" } else { ", item, tags" };
        let rows = [
            format!(
                "1|true|-128|9007199254740993|1.5|-1.0E-7|-12345678901234567.89|é\\N\u{1}\t\u{2}|abc|hi|2024-02-29|2024-03-10 08:15:30.125{full}"
            ),
            format!("2|NULL|NULL|NULL|NULL|NULL|NULL||NULL|NULL|NULL|2024-03-10 00:00:00{empty}"),
        ];
        assert_eq!(table.ask(&format!("select {names} from $t")), rows, "{format} in Hive {version}");
        assert_eq!(table.parameters("partitiondate='2024-03-10'")["numRows"], "2");
        assert_eq!(table.column("partitiondate='2024-03-10'", "big")["max"], "9007199254740993");
        scratch.run(&format!("verify --deep {}", table.flags())).succeeds();
    }
}

#[test]
#[ignore = "needs servers"]
fn rows_of_every_format_are_placed_anew_from_their_files_and_their_ddl_reads_them() {
    for format in ["avro", "orc", "text --text-delimiter tab"] {
        let scratch = Scratch::with([json!({ "id": 1, "note": "a\tb\\", "EventDate": "2024-03-10T20:00:00Z" })]);
        let table = HiveTable::named(4, "replaced");
        scratch.load(&format!("--file t.jsonl --table {} --format {format}", table.name));
        scratch
            .run(&format!("repair --repartition --in-place --timezone Asia/Tokyo --table {}", table.name))
            .succeeds();
        let ddl = scratch.run(&format!("ddl --table {}", table.name)).succeeds().stdout;
        ddl.split_terminator(";\n").for_each(|statement| _ = table.hive().query(statement));
        assert_eq!(
            table.ask("select id, note, eventdate, partitiondate from $t"),
            ["1|a\tb\\|2024-03-10 20:00:00|2024-03-11"],
            "{format}"
        );
    }
}

#[test]
#[ignore = "needs servers"]
fn a_tab_separated_table_keeps_its_own_marks_and_rejects_what_they_cannot_carry() {
    for version in [2, 4] {
        let scratch = Scratch::with(
            [
                json!({ "id": 1, "note": "a,b\\", "tags": ["x", null], "m": { "k": 1 } }),
                json!({ "id": 2, "tags": [] }),
                json!({ "id": 3, "note": "a\tb" }),
                json!({ "id": 4, "note": "a\n5\tb" }),
                json!({ "id": 5, "note": "NULL" }),
                json!({ "id": 6, "tags": ["a,b"] }),
                json!({ "id": 7, "tags": [""] }),
            ]
            .map(|mut record| {
                record["EventDate"] = "2024-03-10".into();
                record
            }),
        );
        let table = HiveTable::create(
            version,
            &scratch,
            r"(id int, note string, tags array<string>, m map<string,int>) partitioned by (partitiondate string) row format delimited
              fields terminated by '\t' collection items terminated by ',' map keys terminated by ':' null defined as 'NULL'",
        );
        let elsewhere = scratch.path("2024/03/10");
        table.ask(&format!(
            "alter table $t add partition (partitiondate='2024-03-10') location 'file:{}'",
            elsewhere.display()
        ));
        scratch.load(&format!("--file t.jsonl {}", table.flags()));
        assert_eq!(table.ask("select id, note, tags, m from $t"), [r#"1|a,b\|["x",null]|{"k":1}"#, "2|NULL|[]|NULL"]);
        let reasons = [
            r"column `note`: it has `\t`",
            "line break",
            "read back as null",
            "column `tags`: it has `,`",
            "one empty item",
        ];
        assert_each_has(&scratch.reasons(&table.flags()), &reasons);
        assert!(
            std::fs::read_dir(elsewhere).unwrap().any(|file| file
                .unwrap()
                .file_name()
                .to_string_lossy()
                .ends_with(".txt.gz"))
        );
    }
}

#[test]
#[ignore = "needs servers"]
fn a_delimiter_that_the_table_and_its_serde_disagree_on_is_refused() {
    let scratch = Scratch::with([json!({ "id": 1, "note": "a", "EventDate": "2024-03-01" })]);
    let shape =
        "(id int, note string) partitioned by (partitiondate string) row format delimited fields terminated by ','";
    let table = HiveTable::create(4, &scratch, shape);
    scratch.load(&format!("--file t.jsonl {}", table.flags()));
    table.ask("alter table $t set tblproperties ('field.delim'='|')");
    assert_eq!(table.ask("select note from $t"), ["a"], "Hive goes by the partition's SerDe");
    scratch.run(&format!("load --file t.jsonl {}", table.flags())).exits(2).says("its field.delim differs");
}

#[test]
#[ignore = "needs servers"]
fn each_partition_is_written_in_its_own_format() {
    // Hive mixes ORC with no other format: it cannot read such a partition, and refuses others in such a table.
    for (version, own) in [(2, "parquet"), (3, "textfile"), (4, "parquet")] {
        let scratch = Scratch::with(
            (1..=5).map(|day| json!({ "id": day, "note": "a|b", "EventDate": format!("2024-03-0{day}") })),
        );
        let table = HiveTable::create(
            version,
            &scratch,
            &format!("(id int, note string) partitioned by (partitiondate string) stored as {own}"),
        );
        for (day, format) in (1..).zip(["parquet", "avro", "textfile", "textfile"]) {
            table.ask(&format!("alter table $t add partition (partitiondate='2024-03-0{day}')"));
            table.ask(&format!("alter table $t partition (partitiondate='2024-03-0{day}') set fileformat {format}"));
        }
        table.ask("alter table $t partition (partitiondate='2024-03-04') set serdeproperties ('field.delim'='|')");
        assert_eq!(scratch.load(&format!("--file t.jsonl {}", table.flags()))["rejected"], 1);
        assert_eq!(table.ask("select id, note from $t"), ["1|a|b", "2|a|b", "3|a|b", "5|a|b"]);
        table.ask(r"alter table $t partition (partitiondate='2024-03-04') set serdeproperties ('escape.delim'='\\')");
        scratch.run(&format!("rejects --replay {}", table.flags())).succeeds();
        assert_eq!(table.ask("select note from $t where id = 4"), ["a|b"]);
        scratch.run(&format!("verify --deep {}", table.flags())).succeeds();
    }
}

#[test]
#[ignore = "needs servers"]
fn an_avro_table_with_a_schema_of_its_own_gets_files_of_that_schema() {
    let schema = record_schema(
        json!([["userId", "long"], ["state", [{ "type": "enum", "name": "State", "symbols": ["NEW", "PAID"] }, "null"]]]),
    );
    for (version, key) in [(2, "url"), (4, "literal")] {
        let scratch = Scratch::with([
            json!({ "userid": 1, "state": "PAID", "more": 1 }),
            json!({ "userid": 2 }),
            json!({ "state": "NEW" }),
            json!({ "userid": 4, "state": "x" }),
        ]);
        scratch.write("s.avsc", &schema);
        let value = if key == "url" { format!("file://{}", scratch.path("s.avsc").display()) } else { schema.clone() };
        let table = HiveTable::named(version, "schema");
        table.ask(&format!(
            "create external table $t stored as avro location 'file:{}' tblproperties ('avro.schema.{key}'='{value}')",
            scratch.table("t").display()
        ));
        scratch
            .run(&format!("load --file t.jsonl --evolve {}", table.flags()))
            .succeeds()
            .says("add them to its Avro schema");
        assert_eq!(table.ask("select * from $t"), ["1|PAID", "2|NULL"]);
        assert_each_has(&scratch.reasons(&table.flags()), &["column `userid`: it is null", "no symbol"]);
    }
}

#[test]
#[ignore = "needs servers"]
fn parquet_takes_other_codecs_and_int64_timestamps() {
    let time = "1969-12-31T23:59:59.999999999Z";
    for (version, flags, read) in [
        (2, "--parquet-compression gzip", "59.999999999"),
        (4, "--parquet-compression zstd --parquet-timestamps millis", "59.999"),
        (4, "--parquet-timestamps micros", "59.999999"),
        (4, "--parquet-timestamps nanos", "59.999999999"),
    ] {
        let (scratch, table) = (
            Scratch::with([json!({ "ts": time, "all": [time, null] }), json!({ "ts": "2300-01-01" })]),
            HiveTable::named(version, "options"),
        );
        let load = scratch.command(&format!("load --file t.jsonl --partition-by none {flags} {}", table.new_flags()));
        assert_eq!(
            reported(load.flag("--columns", "ts timestamp, all array<timestamp>"))["rejected"],
            u8::from(flags.ends_with("nanos"))
        );
        assert_eq!(
            table.ask("select ts, `all`[0] from $t where ts < '2000-01-01 00:00:00'"),
            [format!("1969-12-31 23:59:{read}|1969-12-31 23:59:{read}")],
            "{flags}"
        );
        scratch.run(&format!("verify --deep {}", table.flags())).succeeds();
    }
}

#[test]
#[ignore = "needs servers"]
fn repair_counts_the_rows_that_hive_wrote_as_orc_and_avro() {
    for format in ["orc", "avro"] {
        let scratch = Scratch::new();
        let table = HiveTable::create(4, &scratch, &format!("(id int) stored as {format}"));
        table.ask("insert into $t values (4), (9)");
        table.ask("alter table $t set tblproperties ('numRows'='7')");
        scratch.repair(&table, "--scan");
        assert_eq!((&*table.parameters("")["numRows"], &*table.column("", "id")["max"]), ("2", "9"), "{format}");
    }
}

#[test]
#[ignore = "needs servers"]
fn options_that_the_metastores_hive_cannot_read_are_refused() {
    let scratch = Scratch::with([event(1)]);
    for (version, flag) in [(2, "--parquet-compression zstd"), (3, "--parquet-timestamps micros")] {
        let table = HiveTable::named(version, "too_new");
        let load = format!("--file t.jsonl {flag} {}", table.new_flags());
        scratch.run(&format!("load {load}")).exits(2).says(&format!("Hive {version} fails")).says("--oldest-hive 4");
        assert_eq!(scratch.load(&format!("{load} --oldest-hive 4"))["rows"], 1);
        assert_eq!(scratch.load(&load)["rows"], 0, "a table that has such files goes on");
    }
}

#[test]
fn times_that_lose_digits_are_counted_and_said() {
    let times = ["30.123456789", "30.123456", "30.123"];
    let scratch = Scratch::with(times.map(|seconds| json!({ "at": format!("2024-03-10T08:15:{seconds}Z") })));
    for (table, flags, cut) in [
        ("avro", "--format avro", 2),
        ("millis", "--parquet-timestamps millis", 2),
        ("micros", "--parquet-timestamps micros", 1),
        ("orc", "--format orc", 0),
        ("int96", "", 0),
    ] {
        let outcome =
            scratch.run(&format!("load --file t.jsonl --time-field at --table {table} --json {flags}")).succeeds();
        assert_eq!(outcome.report()["tables"][0]["cut_times"].as_u64().unwrap_or(0), cut);
        let said = outcome.stderr.split("a time is cut short in ").nth(1).filter(|rest| rest.contains("column `at`"));
        assert_eq!(said.map_or(0, |rest| rest[..1].parse().unwrap()), cut, "{outcome}");
    }
}

#[test]
#[ignore = "needs servers"]
fn an_avro_table_whose_schema_counts_finer_units_keeps_them() {
    let counting = |unit: &str| json!({ "type": "long", "logicalType": format!("timestamp-{unit}") });
    let schema = record_schema(json!([["micros", counting("micros")], ["nanos", ["null", counting("nanos")]]]));
    let lines =
        [r#"{"micros":"2024-03-10T08:15:30.123456Z","nanos":"2024-03-10T08:15:30.123456789Z"}"#, r#"{"micros":5}"#];
    for version in [2, 3, 4] {
        let (scratch, table) = (Scratch::with(lines), HiveTable::named(version, "finer"));
        let place = scratch.table("t").display().to_string();
        table.ask(&format!("create external table $t stored as avro location 'file:{place}' tblproperties ('avro.schema.literal'='{schema}')"));
        scratch.write("t.avro", container(&schema, [json!({ "micros": 1_710_058_530_000_001_i64, "nanos": null })]));
        scratch.load(&format!("--file t.jsonl --file t.avro {}", table.flags()));
        scratch.write_lines("more.jsonl", [r#"{"micros":6}"#]);
        scratch.write_lines("more.csv", ["micros,nanos", "7,2024-03-10T08:15:30.000000002Z"]);
        scratch.load(&format!("--file more.jsonl --file more.csv {}", table.flags()));
        scratch.run(&format!("compact --in-place {}", table.flags())).succeeds();
        let rows = [
            "1710058530000001|NULL",
            "1710058530123456|1710058530123456789",
            "5|NULL",
            "6|NULL",
            "7|1710058530000000002",
        ];
        assert_eq!(table.ask("select * from $t"), rows, "Hive {version} shows the count");
    }
}
