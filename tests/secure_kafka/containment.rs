//! Values and names that look like paths. Tables lie deep in the scratch folder, so that an escape would land in it.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::broker::everything_in;
use crate::support::fixture::{HiveTable, Scratch, event};
use crate::support::scene::ids_in;
use crate::support::{Stack, Topic, gzip, metastore, unique_name};

const WAREHOUSE: &str = "a/b/c/d/w";
const VALUES: [&str; 14] = [
    ".",
    "..",
    "...",
    "/",
    "../..",
    "/../../x",
    "x/../../../y",
    r"..\..",
    "%2F",
    "%2E%2E%2F%2E%2E",
    "%252F..",
    "../.beekeep",
    "a\nb",
    "\0/..",
];

/// All in the scratch folder that is not in `table`, with its content.
fn outside(scratch: &Scratch, table: &Path) -> Vec<(PathBuf, Option<Vec<u8>>)> {
    let others = everything_in(&scratch.path("")).into_iter().filter(|path| !path.starts_with(table));
    others.map(|path| (path.clone(), std::fs::read(path).ok())).collect()
}

fn with_values() -> Scratch {
    let scratch = Scratch::with(VALUES.iter().zip(0..).map(|(value, id)| json!({ "id": id, "k": value, "j": ".." })));
    scratch.write(&format!("{WAREHOUSE}/neighbour/file"), "kept");
    scratch
}

/// The ids of all values but the one with a NUL, which is a reject.
fn loadable() -> Vec<i64> {
    (0..VALUES.len() as i64 - 1).collect()
}

#[test]
#[ignore = "needs servers"]
fn partition_values_stay_in_their_table_through_loads_and_rewrites() {
    let (scratch, table) = (with_values(), HiveTable::named(4, "contained"));
    let folder = scratch.path(WAREHOUSE).join(&table.name);
    std::fs::copy(scratch.path("t.jsonl"), scratch.path("again.jsonl")).unwrap();
    let (before, flags) = (outside(&scratch, &folder), format!("{} --warehouse {WAREHOUSE}", table.flags()));
    let load = format!("--file t.jsonl --partition-by k=field(k),j=field(j) {flags}");
    assert_eq!(scratch.load(&load)["rejected"], 1);
    assert_eq!(ids_in(&folder), loadable());
    scratch.load(&load.replace("t.jsonl", "again.jsonl"));
    for words in [
        "repair --scan",
        "compact",
        "repair --repartition --partition-by j=field(j),k=field(k) --grace 0s",
        "repair --repartition --partition-by k=field(k),j=field(j) --in-place",
        "rejects --purge --older-than 0s",
        "verify --deep",
        "reset",
    ] {
        scratch.run(&format!("{words} {flags}")).succeeds();
        assert!(outside(&scratch, &folder) == before, "{words}");
    }
}

#[test]
fn a_programs_partitioner_cannot_leave_the_table() {
    struct AsSent;
    impl beekeep::Partitioner for AsSent {
        fn value(&self, _: &str, row: &beekeep::Row) -> Result<String, String> {
            Ok(row.get("k").unwrap_or_default().into())
        }
    }
    let scratch = with_values();
    let (folder, path) = (scratch.path(WAREHOUSE).join("t"), |name| scratch.path(name).to_str().unwrap().to_owned());
    let before = outside(&scratch, &folder);
    let pairs = [("file", path("t.jsonl")), ("warehouse", path(WAREHOUSE)), ("partition-by", "p=program".into())];
    beekeep::load(&beekeep::Settings::new(pairs).unwrap().with_partitioner(AsSent), &Default::default()).unwrap();
    assert_eq!(ids_in(&folder), loadable());
    assert!(outside(&scratch, &folder) == before);
}

#[test]
#[ignore = "needs servers"]
fn topics_and_layouts_name_no_other_folder() {
    let scratch = with_values();
    let (warehouse, stem) = (scratch.path(WAREHOUSE), unique_name("dots"));
    let before = outside(&scratch, &warehouse);
    let topic = Topic::create_on(Stack::shared(), &format!("...{stem}.."), 1, &[]);
    topic.produce([event(1)]);
    let load = |topic: &str, flags: &str| {
        scratch.run(&format!("load --brokers {} --topic {topic} {flags}", Stack::shared().brokers()))
    };
    let by_location = format!("--location {WAREHOUSE}/{{topic}}");
    load(&topic.name, &by_location).succeeds();
    load(&topic.name, &format!("--warehouse {WAREHOUSE} --table {{topic}}.{{topic}}")).succeeds();
    for folder in [format!("___{stem}__"), format!("{stem}__.db/{stem}__")] {
        assert_eq!(ids_in(warehouse.join(folder)), [1]);
    }
    let loaded = everything_in(&warehouse);
    for name in [".", "..", "../../x", "neighbour/x", "%2E%2E"] {
        load(name, &by_location).exits(2).says("not a valid topic name");
    }
    for layout in ["../%Y/%m/%d", "/%Y/%m/%d", "%Y/../../%m/%d", ".beekeep/%Y%m%d"] {
        load(&topic.name, &format!("--warehouse {WAREHOUSE} --table t --folder-layout {layout}"))
            .exits(2)
            .says("--folder-layout");
    }
    assert_eq!(everything_in(&warehouse), loaded);
    load(&topic.name, &format!("--warehouse {WAREHOUSE} --table t --partition-by k=time(../../%Y)")).succeeds();
    assert_eq!(ids_in(warehouse.join("t/k=..%2F..%2F2024")), [1]);
    assert!(outside(&scratch, &warehouse) == before);
}

#[test]
fn a_files_name_cannot_move_it_out_of_its_table() {
    let scratch = with_values();
    let heads =
        ["t__k=..", "t__k=..%2F..%2Fx", "t__k=%2Fx", "t__k=%00", "t__..=x", "t__k=a__..=..", "..__k=a", "-..-t__k=b"];
    for (head, id) in heads.iter().zip(0..) {
        let name = format!("in/{head}__start=2014.01.10_14.36.08__mapper=..__count=1.json.gz");
        scratch.write(&name, gzip(json!({ "id": id }).to_string() + "\n"));
    }
    let folder = scratch.path(WAREHOUSE).join("t");
    let others = || {
        Vec::from_iter(outside(&scratch, &folder).into_iter().filter(|(path, _)| !path.starts_with(scratch.path("in"))))
    };
    let before = others();
    scratch.run(&format!("move in --warehouse {WAREHOUSE}")).exits(1);
    assert_eq!(ids_in(&folder), [0, 1, 2, 7]);
    assert_eq!(everything_in(&scratch.path("in")).len(), 4);
    assert!(others() == before);
}

#[test]
#[ignore = "needs servers"]
fn odd_partitions_of_a_metastore_lead_nowhere_else() {
    let scratch = with_values();
    let table = HiveTable::named(4, "odd");
    let folder = scratch.path(WAREHOUSE).join(&table.name);
    table.ask(&format!(
        "create external table $t (id bigint, j string) partitioned by (k string) stored as parquet location 'file:{}'",
        folder.display()
    ));
    table.ask(
        "alter table $t add partition (k='..') partition (k='../..') partition (k='/../../x') partition (k='%2F')",
    );
    let before = outside(&scratch, &folder);
    let flags = format!("--table {} --metastore {}", table.name, metastore(4));
    scratch.run(&format!("repair --scan --adopt --drop-missing {flags}")).succeeds();
    scratch.load(&format!("--file t.jsonl --partition-by k=field(k) {flags}"));
    assert_eq!(ids_in(&folder), loadable());
    assert_eq!(table.ask("select k from $t where id in (1, 4, 5, 8)"), ["%2F", "..", "../..", "/../../x"]);
    assert!(outside(&scratch, &folder) == before);
}
