//! CSV, TSV, lines of text, and JSON that is not in lines.

use serde_json::{Value, json};

use super::files::gzip;
use crate::support::fixture::{HiveTable, Scratch, assert_each_has, from_topic, reported};
use crate::support::{Record, Topic, public_data};

const CLEAN: &str = "id,When,Unit Price,ok,zip,note\n1,2024-03-10 08:00:00,1234.5,true,01234,\"a, \"\"b\"\"\"\n2,2024-03-11,-0.25,false,90210,\n";

#[test]
#[ignore = "needs servers"]
fn a_file_as_people_save_it_loads_like_a_clean_one() {
    let (scratch, table) = (Scratch::new(), HiveTable::named(4, "csv"));
    scratch.write("clean.csv", CLEAN);
    scratch.load(&format!("--file clean.csv --time-field when {}", table.new_flags()));
    assert_eq!(
        table.columns(),
        "id bigint, when timestamp, unit_price double, ok boolean, zip string, note string, partitiondate string"
    );
    assert_eq!(
        table.ask("select * from $t"),
        [
            "1|2024-03-10 08:00:00|1234.5|true|01234|a, \"b\"|2024-03-10",
            "2|2024-03-11 00:00:00|-0.25|false|90210|NULL|2024-03-11"
        ]
    );
    scratch.load("--file clean.csv --time-field when --format json");
    for (name, content, flags) in [
        (
            "excel.CSV",
            "\u{feff}Orders;;;;;\r\n\r\nID;WHEN;UNIT PRICE;OK;ZIP;NOTE\r\n1;10.03.2024 08:00;1.234,5;TRUE;01234;\"a, \"\"b\"\"\"\r\n;;;;;\r\n2;11.03.2024 00:00;−0,25;FALSE;90210;\r\n",
            "%d.%m.%Y %H:%M",
        ),
        (
            "dump.tsv",
            "id\twhen\tunit_price\tok\tzip\tnote\n1\t2024-03-10T08:00Z\t1234.5\ttrue\t01234\ta, \"b\"\n2\t2024/03/11\t-0.25\tfalse\t90210\t\\N\n",
            "auto",
        ),
        (
            "spaced.csv",
            "id, when , unit price, ok, zip, note,\n1, 2024-03-10 08:00, \"1,234.5\", true, 01234, \"a, \"\"b\"\"\",\n2, 2024-03-11, -0.25, false, 90210, ,\n",
            "auto",
        ),
    ] {
        scratch.write(name, content);
        let report = reported(
            scratch.command(&format!("load --file {name} --time-field when --format json --time-format")).args([flags]),
        );
        assert_eq!(report["rejected"], 0, "{name}");
        assert_eq!(scratch.rows(name.split('.').next().unwrap()), scratch.rows("clean"), "{name}");
    }
}

#[test]
fn what_is_ambiguous_gets_a_message_that_names_the_cause() {
    let scratch = Scratch::new();
    let load = |content: &str, flags: &str| {
        scratch.write("t.csv", content);
        scratch.run(&format!("ddl --file t.csv {flags}"))
    };
    load("id,price\n1,\"1,234\"\n", "--partition-by none").exits(2).says("`1,234`").says("--csv-decimal");
    assert!(
        load("id,price\n1,\"1,234\"\n", "--partition-by none --csv-decimal comma")
            .succeeds()
            .stdout
            .contains("`price` double")
    );
    load("id,day\n1,03/04/2024\n", "--time-field day").exits(2).says("03/04/2024").says("--time-format");
    load("id,day\n1,2024-03-04\n", "").exits(2).says("--time-field day");
    load("1,a\n", "--partition-by none").exits(2).says("--csv-header");
    load("id,mass\n1,2 kg\n2,3 kg\n", "--partition-by none").succeeds().says("`2 kg` is not a number");
}

/// The values of the column `v` in a new table.
#[track_caller]
fn values(name: &str, content: &str, flags: &str) -> Value {
    let scratch = Scratch::new();
    scratch.write(name, content);
    let report = scratch.load(&format!("--file {name} --table t --partition-by none {flags}"));
    assert_eq!(report["rejected"], 0, "{content}");
    scratch.rows("t").iter().map(|row| row["v"].clone()).collect()
}

#[test]
fn only_a_column_of_numbers_decides_how_another_is_read() {
    let addresses = "ip\tv\n192.168.100.201\t1.250\n192.168.100.202\t2.500\n";
    assert_eq!(values("t.tsv", addresses, ""), json!([1.25, 2.5]));
    assert_eq!(values("t.tsv", "v\tn\n192.168.100.201\t1.234,5\n", ""), json!(["192.168.100.201"]));
    assert_eq!(values("t.tsv", "tags\tv\n1,2\t1.250\n1,2,3\t2\n", ""), json!([1.25, 2.0]));
    assert_eq!(values("t.csv", "a;v\n12,5;1.250\n0,5;7\n", ""), json!([1250, 7]));
    assert_eq!(values("t.csv", "a;v\n12,5;1.5\n0,5;1.250\n", ""), json!([1.5, 1.25]));
    assert_eq!(values("t.csv", "a,v\n1.5,\"1,250\"\n", ""), json!([1250]));
    assert_eq!(values("t.csv", "a,v\nx,\"1,234,567\"\ny,\"1,250\"\n", ""), json!([1234567, 1250]));
    let scratch = Scratch::new();
    for content in ["tags\tv\n1,2\t1.250\n", "a|v\n1.2|1,250\n", "a;v\nx;1.250\n", "a,v\nx,\"100,200,300\"\n"] {
        scratch.write("t.csv", content);
        scratch.run("ddl --file t.csv --partition-by none").exits(2).says("--csv-decimal");
    }
}

#[test]
fn a_cell_keeps_its_text_unless_the_file_or_a_flag_shows_another_meaning() {
    for (cells, flags, expected) in [
        (" x |y ", "", json!([" x ", "y "])),
        (" 1|2 |NULL", "", json!([1, 2, null])),
        ("1|NA|none", "", json!(["1", "NA", "none"])),
        ("1|NA|n/a", "--csv-null NA,n/a", json!([1, null, null])),
        ("2.5|(1)|7-", "", json!(["2.5", "(1)", "7-"])),
        ("2.5|(1.50)", "", json!([2.5, -1.5])),
        ("12E3|45E1", "", json!(["12E3", "45E1"])),
        ("1.2E3|1e-02", "", json!([1200.0, 0.01])),
        ("01.02|11.10", "", json!(["01.02", "11.10"])),
        ("Nan", "", json!(["Nan"])),
    ] {
        let rows = String::from_iter(cells.split('|').zip(1..).map(|(cell, id)| format!("{id},{cell}\n")));
        assert_eq!(values("t.csv", &format!("id,v\n{rows}"), flags), expected, "{cells}");
    }
}

#[test]
#[ignore = "needs servers"]
fn escapes_are_read_in_files_and_in_messages() {
    let dump = "1\t\\N\n2\ta\\tb\n3\tc\\\\d\n";
    assert_eq!(values("t.txt", dump, "--input tsv --csv-header id,v"), json!([null, "a\tb", r"c\d"]));
    assert_eq!(values("t.tsv", dump, "--csv-header id,v --csv-escape none"), json!([r"\N", r"a\tb", r"c\\d"]));
    assert_eq!(values("t.csv", "id,v\n1,\"a \\\"b\\\" c\"\n", ""), json!(["a \"b\" c"]));

    let (scratch, topic) = (Scratch::new(), Topic::create("escapes", 1));
    topic.produce(["1\t\"a \\\"b\\\"\"\tx", "2\ta\\tb\t\\N"]);
    scratch.load(&format!("{} --table t --partition-by none --input tsv --csv-header id,v,w", from_topic(&topic)));
    assert_each_has(&scratch.reasons("--table t"), &["--csv-escape"]);
    scratch.run("rejects --replay --table t --csv-escape backslash").succeeds();
    assert_eq!(
        scratch.rows("t"),
        [json!({"id": 1, "v": "a \"b\"", "w": "x"}), json!({"id": 2, "v": "a\tb", "w": null})]
    );
}

#[test]
fn logs_name_their_own_columns() {
    let scratch = Scratch::new();
    let first = "#Version: 1.0\n#Fields: date time status\n2024-03-10\t08:15:30\t200\n2024-03-10\t08:15:31\t-\n";
    scratch
        .write("web/E2.2024-03-10-08.gz", gzip(&format!("{first}#Fields: status date cs(Host)\n404 2024-03-11 a\n")));
    let report = scratch.load("--file web --time-field date");
    assert_eq!(report["partitions"], json!(["partitiondate=2024-03-10", "partitiondate=2024-03-11"]));
    let mut rows =
        Vec::from_iter(scratch.rows("web").iter().map(|row| json!([row["time"], row["status"], row["cs_host_"]])));
    rows.sort_by_key(Value::to_string);
    assert_eq!(json!(rows), json!([["08:15:30", 200, null], ["08:15:31", null, null], [null, 404, "a"]]));

    let zeek = "#separator \\x09\n#fields\tts\tv\tid.p\n#types\ttime\tstring\tport\n1710058530.486539\t1234\t53\n";
    scratch.write("conn.log", zeek);
    assert_eq!(scratch.load("--file conn.log --time-field ts")["partitions"], json!(["partitiondate=2024-03-10"]));
    assert_eq!(json!([scratch.rows("conn")[0]["v"], scratch.rows("conn")[0]["id_p"]]), json!(["1234", 53]));
}

#[test]
fn the_event_time_of_a_w3c_log_is_its_date_and_its_time_in_utc() {
    let scratch = Scratch::new();
    let rows = "2024-03-10 08:15:30 1\n2024-03-10 23:30:00.250 2\n2024-03-12 - 3\n2024-03-13 teatime 4\n";
    scratch.write("u_ex.log", format!("#Fields: date time id\n{rows}"));
    let by_hour = "--partition-by at=time(%d-%H)";
    for (flags, hours) in [
        ("--table utc", &["at=10-08", "at=10-23", "at=12-00", "at=13-00"][..]),
        ("--table oslo --timezone Europe/Oslo", &["at=10-09", "at=11-00", "at=12-00", "at=13-00"]),
        ("--table private --exclude time", &["at=10-00", "at=12-00", "at=13-00"]),
    ] {
        let report = scratch.load(&format!("--file u_ex.log --time-field date {by_hour} {flags}"));
        assert_eq!(report["partitions"], json!(hours), "{flags}");
    }
    let first = scratch.rows("utc").into_iter().find(|row| row["id"] == 1).unwrap();
    assert!(first["date"].as_str().unwrap().contains("08:15:30") && first["time"] == "08:15:30", "{first}");
}

#[test]
fn rows_that_do_not_fit_are_kept_and_replayed_with_their_header() {
    let scratch = Scratch::new();
    scratch.write("t.csv", "n;id\nkg;\n1;1\n2;2\n");
    scratch.write("u.csv", "id,n\n3,300\n4\n5,1,1\n6,\"x\"y\n7,NULL\nTotal,\n");
    let report = reported(
        scratch.command("load --file t.csv u.csv --table t --partition-by none").flag("--columns", "id int, n tinyint"),
    );
    assert_eq!(json!([report["rows"], report["rejected"]]), json!([3, 6]));
    let mut reasons = scratch.reasons("--table t");
    reasons.sort();
    assert_each_has(
        &reasons,
        &[
            "column `n`: 300 does not fit",
            "text after its closing quote",
            "1 fields",
            "3 fields",
            "the totals",
            "like units",
        ],
    );
    std::fs::remove_file(scratch.path("u.csv")).unwrap();
    scratch.run("rejects --replay --evolve --table t").succeeds();
    assert_eq!(scratch.rows("t")[2], json!({ "id": 3, "n": 300 }));
}

#[test]
#[ignore = "needs servers"]
fn messages_take_their_fields_from_a_header_or_from_the_tables_columns() {
    let (scratch, topic) = (Scratch::new(), Topic::create("csv", 1));
    topic.produce(["id,at,tags", "1,2024-03-10,\"[\"\"a\"\"]\"\n", "2,2024-03-10,\n3,2024-03-10,"]);
    let load = format!("{} --input csv --time-field at", from_topic(&topic));
    scratch.run(&format!("load {load}")).exits(2).says("--csv-header");
    scratch.load(&format!("{load} --csv-header id,at,tags --table named --format json"));
    assert_eq!(scratch.rows("named"), [json!({ "id": 1, "at": "2024-03-10 00:00:00", "tags": "[\"a\"]" })]);
    let table = HiveTable::create(
        4,
        &scratch,
        "(id int, `at` date, tags array<string>) partitioned by (partitiondate string) stored as parquet",
    );
    scratch.load(&format!("{load} {}", table.flags()));
    assert_eq!(table.ask("select * from $t"), [r#"1|2024-03-10|["a"]|2024-03-10"#]);
    assert_each_has(&scratch.reasons(&table.flags()), &["repeats the header", "several lines"]);
}

#[test]
#[ignore = "needs servers"]
fn lines_of_text_and_json_in_any_layout_reach_hive() {
    let (scratch, topic, lines, array) =
        (Scratch::new(), Topic::create("text", 1), HiveTable::named(4, "lines"), HiveTable::named(4, "array"));
    topic.produce([Record::from("GET /a, \"b\"").timestamp(1_710_028_800_000)]);
    scratch.load(&format!("{} --input text {}", from_topic(&topic), lines.new_flags()));
    assert_eq!(lines.ask("select line, partitiondate from $t"), ["GET /a, \"b\"|2024-03-10"]);
    scratch.write("log.txt", "one\r\n\n three");
    scratch.load("--file log.txt --input text --partition-by none --format json");
    assert_eq!(scratch.rows("log"), ["one", "", " three"].map(|line| json!({ "line": line })));
    scratch.write("a.json", format!("{:#}", json!([{ "id": 1, "v": { "w": "]" } }, { "id": 2 }])));
    scratch.write("b.json", format!("{:#}\n{:#}", json!({ "id": 3 }), json!({ "id": 4 })));
    scratch.load(&format!("--file a.json b.json --partition-by none {}", array.new_flags()));
    assert_eq!(array.ask("select id, v.w from $t"), ["1|]", "2|NULL", "3|NULL", "4|NULL"]);
}

#[test]
#[ignore = "needs public data"]
fn public_data_bird_strikes_load_whole() {
    let file = public_data("birdstrikes.csv");
    let (scratch, table) = (Scratch::new(), HiveTable::named(4, "birds"));
    let load = scratch
        .command(&format!("load --partition-by year=time(%Y) {}", table.new_flags()))
        .flag("--time-field", "Flight Date");
    let report = reported(load.flag("--file", &file));
    assert_eq!(json!([report["rows"], report["rejected"], report["defaulted_time"]]), json!([10_000, 0, 0]));
    let rows = table.ask("select flight_date, cost_total__, speed_ias_in_knots from $t");
    assert_eq!(
        (rows.len(), rows.iter().filter(|row| row.ends_with("|NULL")).count(), &*rows[0]),
        (10_000, 2836, "1990-01-08 00:00:00|0|300")
    );
}

#[test]
fn a_row_that_is_taken_for_units_or_totals_loads_once_the_header_is_stated() {
    let scratch = Scratch::new();
    scratch.write("t.csv", "sku,size\nshirt,XL\nshoe,40\nboot,42\n");
    scratch.write("u.csv", "sku,size\nhat,7\ntotal,\n");
    let load = |flags: &str| {
        let command = scratch.command(&format!("load --file t.csv u.csv --partition-by none {flags}"));
        reported(command.flag("--columns", "sku string, size string"))["rows"].clone()
    };
    assert_eq!([load("--table stated --csv-skip 0"), load("--table t")], [5, 3]);
    assert_each_has(&scratch.reasons("--table t"), &["--csv-skip"; 2]);
    let replay = |flags| reported(scratch.command(&format!("rejects --replay --table t {flags}")))["rows"].clone();
    assert_eq!([replay(""), replay("--csv-skip 0")], [0, 2]);
}

#[test]
fn a_replay_keeps_the_decimal_mark_and_the_null_of_its_load() {
    let scratch = Scratch::new();
    scratch.write("t.csv", "id;v;n\n1;1.234;-999\n3000000000;1.234;-999\n");
    let load =
        scratch.command("load --file t.csv --partition-by none --format json --csv-decimal comma --csv-null=-999");
    reported(load.flag("--columns", "id int, v double, n int"));
    scratch.run("rejects --replay --evolve --table t").succeeds();
    let rows = scratch.rows("t");
    assert_eq!((rows[1]["v"].as_f64(), &rows[1]["n"]), (Some(1234.0), &json!(null)));
}

#[test]
fn a_later_cell_is_converted_only_for_a_column_that_was_declared() {
    let scratch = Scratch::new();
    scratch.write("t.csv", "id,n,ok\n1,90210,true\n");
    scratch.write("u.csv", "id,n,ok\n2,02134,\n3,12E3,\n4,(5),\n5,,no\n6,0,FALSE\n7,NA,\n8,\"1,250\",\n");
    let declared = scratch.command("load --file u.csv --partition-by none");
    reported(declared.flag("--columns", "id int, n int, ok boolean"));
    let pairs = |table| Value::from_iter(scratch.rows(table).iter().map(|row| json!([row["n"], row["ok"]])));
    assert_eq!(pairs("u"), json!([[2134, null], [12000, null], [-5, null], [null, false], [0, false]]));
    assert_each_has(&scratch.reasons("--table u"), &["--csv-null", "--csv-decimal"]);

    scratch.load("--file t.csv --partition-by none");
    scratch.load("--file u.csv --table t");
    let rejects = scratch.run("rejects --table t").succeeds().stdout;
    let kept = format!("{} {rejects}", pairs("t"));
    for text in ["02134", "12E3", "(5)", "NA", "1,250"] {
        assert!(kept.contains(text), "{text} in {kept}");
    }
    assert!(scratch.rows("t").iter().all(|row| row["id"] != 5 || row["ok"] == "no"));
}

#[test]
fn a_reject_loses_its_excluded_cells_and_is_replayed_as_it_was_read() {
    let scratch = Scratch::new();
    scratch.write("t.csv", "id;card;v\n3000000000;\"4111;x\";1.234,5\n");
    reported(
        scratch.command("load --file t.csv --partition-by none --exclude card").flag("--columns", "id int, v double"),
    );
    assert_eq!(scratch.run("rejects --table t").succeeds().json_lines()[0]["value"], "3000000000;\"\";1.234,5");
    scratch.run("rejects --replay --evolve --table t").succeeds();
    assert_eq!(scratch.rows("t")[0]["v"], 1234.5);
    scratch.run("ddl --file t.csv --table u --partition-by none --exclude card.pin").exits(2).says("cannot reach pin");
}

#[test]
fn the_time_field_may_be_spelled_otherwise_in_a_later_file() {
    let scratch = Scratch::new();
    scratch.write("t.csv", "id,EventDate\n1,2024-03-10\n");
    scratch.write("u.csv", "id,Event Date\n2,2024-03-10\n");
    scratch.load("--file t.csv");
    scratch.load("--file u.csv --table t");
    assert_eq!(scratch.ids("t"), json!({ "partitiondate=2024-03-10": [1, 2] }));
    assert_eq!(scratch.rows("t")[0]["eventdate"], scratch.rows("t")[1]["eventdate"]);
}

#[test]
fn a_record_path_and_a_new_name_that_is_taken_are_refused() {
    let scratch = Scratch::new();
    scratch.write("t.csv", "a,b\n1,2\n");
    scratch.run("ddl --file t.csv --partition-by none --record-path a").exits(2).says("--record-path");
    scratch.run("ddl --file t.csv --partition-by none --rename a=b").exits(2).says("would go there");
}

#[test]
fn a_move_of_text_with_no_table_does_not_advise_columns() {
    let scratch = Scratch::with([json!({ "id": 1 })]);
    scratch.load("--file t.jsonl --warehouse here --stage-only out --format text --partition-by none");
    let outcome = scratch.run("move out").to_string();
    assert!(outcome.contains("delimiters") && !outcome.contains("--columns"), "{outcome}");
}
