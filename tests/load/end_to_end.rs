//! From `produce` through Kafka onto HDFS, and back out of each Hive.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::fixture::{HiveTable, Scratch, from_topic, reported};
use crate::support::{HdfsFolder, Topic, data_files, public_data};

struct Journey<'a> {
    file: &'a Path,
    time_field: &'a str,
    rows_by_date: &'a [(&'a str, usize)],
    /// Pairs of a HiveQL expression and the JSON pointer to the same value in a record.
    cells: &'a [(&'a str, &'a str)],
}

impl Journey<'_> {
    fn make(&self, version: u8) {
        let (scratch, topic, warehouse) = (Scratch::new(), Topic::create("journey", 3), HdfsFolder::create());
        scratch.command(&format!("produce {}", from_topic(&topic))).flag("--file", self.file).run().succeeds();
        for format in ["parquet", "json"] {
            let table = HiveTable::named(version, "journey");
            let load = || {
                let flags = format!("load {} {} --format {format}", from_topic(&topic), table.flags());
                reported(
                    scratch.command(&flags).flag("--warehouse", &warehouse.uri).flag("--time-field", self.time_field),
                )
            };
            assert_eq!(load()["rows"], self.rows_by_date.iter().map(|(_, rows)| rows).sum::<usize>());
            let files = data_files(warehouse.join(&table.name));
            assert!(files.iter().all(|file| file.name.contains(&format!(".{format}"))), "{files:?}");
            assert_eq!(load()["rows"], 0);
            assert_eq!(data_files(warehouse.join(&table.name)), files);
            self.check_rows(&table);
            for (date, rows) in self.rows_by_date {
                let files: Vec<_> = files.iter().filter(|file| file.partition.ends_with(date)).collect();
                let shown = table.hive().parameters(&format!("{} partition (partitiondate='{date}')", table.name));
                let size = files.iter().map(|file| file.bytes.len()).sum();
                for (name, value) in [("numRows", *rows), ("numFiles", files.len()), ("totalSize", size)] {
                    assert_eq!(shown[name], value.to_string(), "{name} of {date} as {format}");
                }
                assert!(shown["rawDataSize"].parse::<u64>().unwrap() > 0);
                assert!(shown["COLUMN_STATS_ACCURATE"].contains(r#""BASIC_STATS":"true""#), "{shown:?}");
            }
        }
    }

    fn check_rows(&self, table: &HiveTable) {
        let expressions: Vec<_> = self.cells.iter().map(|(expression, _)| *expression).collect();
        let rows = table.hive().query(&format!("select partitiondate, {} from {}", expressions.join(", "), table.name));
        let mut by_date = BTreeMap::new();
        rows.iter().for_each(|row| *by_date.entry(row[0].as_str()).or_default() += 1);
        assert_eq!(Vec::from_iter(by_date), self.rows_by_date);

        let as_sent = |line: &str| {
            let record: Value = serde_json::from_str(line).unwrap();
            let cell = |(_, pointer): &(_, &str)| match record.pointer(pointer).unwrap_or(&Value::Null) {
                Value::Null => "NULL".into(),
                Value::String(text) => comparable(text),
                other => comparable(&other.to_string()),
            };
            self.cells.iter().map(cell).collect()
        };
        let mut sent: Vec<Vec<_>> = std::fs::read_to_string(self.file).unwrap().lines().map(as_sent).collect();
        let mut read: Vec<Vec<_>> =
            rows.iter().map(|row| row[1..].iter().map(|cell| comparable(cell)).collect()).collect();
        sent.sort();
        read.sort();
        read.iter().zip(&sent).for_each(|(read, sent)| assert_eq!(read, sent));
    }
}

/// Hive prints the double 2 as `2.0`.
fn comparable(cell: &str) -> String {
    cell.parse::<f64>().map_or_else(|_| cell.into(), |number| number.to_string())
}

fn earthquakes(version: u8) {
    let file = public_data("usgs-earthquakes.jsonl");
    let rows_by_date = &[
        ("2018-01-31", 198),
        ("2018-02-01", 231),
        ("2018-02-02", 242),
        ("2018-02-03", 259),
        ("2018-02-04", 301),
        ("2018-02-05", 249),
        ("2018-02-06", 213),
        ("2018-02-07", 14),
    ];
    let cells = &[
        ("id", "/id"),
        ("properties.mag", "/properties/mag"),
        ("properties.magtype", "/properties/magType"),
        ("properties.place", "/properties/place"),
        ("properties.felt", "/properties/felt"),
        ("properties.alert", "/properties/alert"),
        ("properties.`time`", "/properties/time"),
        ("geometry.coordinates[0]", "/geometry/coordinates/0"),
        ("geometry.coordinates[2]", "/geometry/coordinates/2"),
    ];
    Journey { file: &file, time_field: "properties.time", rows_by_date, cells }.make(version);
}

fn inspections(version: u8) {
    let scratch = Scratch::with((0..300_i64).map(|id| {
        let queen = (id % 7 > 0).then(|| json!({ "markColour": format!("grün \"{id}\"") }));
        let colony = json!({ "seen": 1_710_028_800_000 + id * 600_000, "weight": id as f64 / 4.0, "queen": queen });
        json!({ "id": id, "colony": colony, "frames": [{ "brood": id % 2 == 0 }, null] })
    }));
    let cells = &[
        ("id", "/id"),
        ("colony.seen", "/colony/seen"),
        ("colony.weight", "/colony/weight"),
        ("colony.queen.markcolour", "/colony/queen/markColour"),
        ("frames[0].brood", "/frames/0/brood"),
        ("frames[1].brood", "/frames/1/brood"),
    ];
    let rows_by_date = &[("2024-03-10", 144), ("2024-03-11", 144), ("2024-03-12", 12)];
    Journey { file: &scratch.path("t.jsonl"), time_field: "colony.seen", rows_by_date, cells }.make(version);
}

macro_rules! in_each_hive {
    ($($module:ident: $version:literal),*) => {$(
        mod $module {
            #[test]
            #[ignore = "needs public data"]
            fn public_data_reads_every_earthquake_once_with_true_statistics() {
                super::earthquakes($version);
            }

            #[test]
            #[ignore = "needs servers"]
            fn reads_every_nested_record_once_with_true_statistics() {
                super::inspections($version);
            }
        }
    )*};
}

in_each_hive!(hive_2: 2, hive_3: 3, hive_4: 4);
