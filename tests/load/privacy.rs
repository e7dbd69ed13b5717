//! Fields that were excluded, and columns that were dropped or renamed.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::fixture::{HiveTable, Scratch, from_topic};
use crate::support::scene::paths_in;
use crate::support::schemas::{container, record_schema};
use crate::support::{Record, Topic};

const CARD: &str = "4111-1111";

fn with_card(id: impl Into<serde_json::Value>) -> String {
    json!({ "id": id.into(), "card": CARD, "pin": "pin-7", "EventDate": "2024-03-10" }).to_string()
}

/// The files under `folder` that have `text`, packed or not.
fn files_with(folder: &Path, text: &str) -> Vec<PathBuf> {
    let has_it = |file: &PathBuf| {
        let mut bytes = std::fs::read(file).unwrap();
        let _not_gzip = flate2::read::MultiGzDecoder::new(&bytes.clone()[..]).read_to_end(&mut bytes);
        String::from_utf8_lossy(&bytes).contains(text)
    };
    let (folders, files): (Vec<_>, Vec<_>) = paths_in(folder).into_iter().partition(|path| path.is_dir());
    files.into_iter().filter(has_it).chain(folders.iter().flat_map(|it| files_with(it, text))).collect()
}

#[test]
#[ignore = "needs servers"]
fn an_exclusion_holds_for_every_source_and_after_a_reset_until_it_is_lifted_by_name() {
    let (scratch, [first, second]) =
        (Scratch::with([with_card(3)]), ["first", "second"].map(|stem| Topic::create(stem, 1)));
    let load = |topic: &Topic, id: i64, flags: &str| {
        topic.produce([with_card(id)]);
        scratch.load(&format!("{} --table t --format json {flags}", from_topic(topic)))
    };
    load(&first, 1, "--exclude card");
    load(&second, 2, "");
    scratch.load("--file t.jsonl");
    load(&first, 4, "--exclude pin");
    scratch.run("reset --table t").succeeds();
    load(&second, 5, "--start earliest");
    assert_eq!(files_with(&scratch.table("t"), CARD), [] as [PathBuf; 0]);

    assert_eq!(load(&second, 6, "--unexclude card")["new_columns"], json!(["card"]));
    load(&first, 7, "");
    let last = scratch.rows("t").pop().unwrap();
    assert_eq!((&last["card"], last.get("pin")), (&json!(CARD), None));
}

#[test]
#[ignore = "needs servers"]
fn a_reject_is_cleaned_or_else_kept_for_the_owner_alone() {
    let (scratch, topic) = (Scratch::new(), Topic::create("private", 1));
    let broken = format!("card {CARD}-broken");
    topic.produce([broken.clone().into(), Record::from(with_card("x")).key(CARD), with_card(2).into()]);
    let columns = ["--columns", "id int, eventdate timestamp"];
    let load = scratch
        .command(&format!("load {} --table t --exclude card", from_topic(&topic)))
        .args(columns)
        .run()
        .succeeds();
    let listed = scratch.run("rejects --table t").succeeds().says("--reveal");
    assert!(!format!("{load}{listed}").contains(CARD), "{load}{listed}");
    let [withheld, cleaned] = &listed.json_lines()[..] else { panic!("{listed}") };
    assert_eq!(json!([withheld["withheld"], withheld["reason"]]), json!([true, "not a JSON object"]));
    assert_eq!(cleaned["value"], r#"{"EventDate":"2024-03-10","id":"x","pin":"pin-7"}"#);

    let revealed = scratch.run("rejects --table t --reveal").succeeds();
    assert_eq!((&revealed.json_lines()[0]["value"], revealed.stdout.matches(CARD).count()), (&json!(broken), 1));
    let [file] = &files_with(&scratch.table("t"), CARD)[..] else { panic!("not just the rejects have it") };
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
#[ignore = "needs servers"]
fn rejects_of_every_input_are_cleaned_and_can_be_replayed() {
    let change = |id| json!({ "op": "u", "before": { "id": 0, "card": CARD }, "after": { "id": id, "card": CARD }, "patch": CARD });
    let scratch = Scratch::with([change("x1")]);
    scratch.write_lines("c.csv", ["id,card".into(), format!("x1,{CARD}")]);
    let schema = record_schema(json!([["id", "string"], ["card", "string"]]));
    scratch.write("a.avro", container(&schema, [json!({ "id": "x1", "card": CARD })]));
    for flags in [
        "t.jsonl --record-path after --exclude after.card",
        "t.jsonl --record-path after --include id",
        "c.csv --exclude card",
        "a.avro --exclude card",
    ] {
        let table = HiveTable::named(4, "cleaned");
        let load = scratch.command(&format!("load --file {flags} --partition-by none --evolve {}", table.new_flags()));
        load.flag("--columns", "id int").run().succeeds().says("1 reject");
        assert_eq!(files_with(&scratch.table(&table.name), CARD), [] as [PathBuf; 0], "{flags}");
        table.ask("alter table $t change id id string");
        scratch.run(&format!("rejects --replay {}", table.flags())).succeeds();
        assert_eq!(table.ask("select id from $t"), ["x1"], "{flags}");
    }
}

#[test]
fn a_later_exclusion_says_what_still_holds_the_field_and_those_commands_erase_it() {
    let scratch = Scratch::with((0..30).map(with_card).chain([with_card("x")]));
    scratch.load("--file t.jsonl --format json");
    scratch.write_lines("u.jsonl", [with_card(30)]);
    scratch
        .run("load --file u.jsonl --table t --exclude card")
        .succeeds()
        .says("repair --rewrite")
        .says("rejects --replay");
    assert!(!scratch.run("rejects --table t").succeeds().stdout.contains(CARD));
    scratch.run("repair --rewrite --in-place --table t").succeeds();
    scratch.run("rejects --replay --table t").succeeds();
    assert_eq!(files_with(&scratch.table("t"), CARD), [] as [PathBuf; 0]);
    assert_eq!((scratch.rows("t").len(), scratch.reasons("--table t").len()), (31, 1));
}

#[test]
#[ignore = "needs servers"]
fn a_dropped_column_stays_dropped_and_one_command_erases_it() {
    // Hive lets a column go only if those that move up have its type.
    let (scratch, table) = (Scratch::with([with_card("a")]), HiveTable::named(4, "dropped"));
    scratch.load(&format!("--file t.jsonl {}", table.new_flags()));
    table.ask("alter table $t replace columns (eventdate timestamp, id string, pin string) cascade");
    scratch.write_lines("u.jsonl", [with_card("b")]);
    assert_eq!(scratch.load(&format!("--file u.jsonl {}", table.flags()))["new_columns"], json!([]));
    assert_eq!(table.columns(), "eventdate timestamp, id string, pin string, partitiondate string");
    assert_eq!(files_with(&scratch.table(&table.name), CARD).len(), 1);

    scratch.run(&format!("repair --rewrite {}", table.flags())).exits(1).says("`card`");
    scratch.run(&format!("repair --rewrite --exclude card --grace 0s {}", table.flags())).succeeds();
    assert_eq!(files_with(&scratch.table(&table.name), CARD), [] as [PathBuf; 0]);
    assert_eq!(table.ask("select id, pin from $t"), ["a|pin-7", "b|pin-7"]);
}

#[test]
#[ignore = "needs servers"]
fn a_renamed_column_stops_the_load_until_it_is_told_what_happened() {
    let (scratch, table) = (Scratch::with([with_card(1)]), HiveTable::named(4, "renamed"));
    scratch.load(&format!("--file t.jsonl {}", table.new_flags()));
    table.ask("alter table $t change pin code string cascade");
    scratch.write_lines("u.jsonl", [with_card(2)]);
    let load = format!("load --file u.jsonl {}", table.flags());
    scratch.run(&load).exits(1).says("--rename pin=code");
    scratch.run(&format!("{load} --rename pin=code")).succeeds();
    assert_eq!(table.columns(), "eventdate timestamp, card string, id bigint, code string, partitiondate string");
    assert_eq!(table.ask("select code from $t where id = 2"), ["pin-7"]);
}
