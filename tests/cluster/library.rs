use beekeep::{Control, Decoder, ErrorKind, FileFormat, FileStorage, Partitioner, Row, Schema, SchemaSource, Settings};
use serde_json::json;

use crate::support::fixture::{HiveTable, Scratch, from_topic};
use crate::support::schemas::{datum, framed, record_schema};
use crate::support::{Topic, metastore};

/// Reads `ID:WORD`, partitions by the word's first letter, and writes `ID=WORD;` and the like for a pattern to read.
struct Words;

impl Decoder for Words {
    fn decode(&self, record: &[u8]) -> Result<String, String> {
        let text = String::from_utf8_lossy(record);
        let (id, word) = text.split_once(':').ok_or("it has no colon")?;
        Ok(json!({ "id": id, "word": word }).to_string())
    }
}

impl Partitioner for Words {
    fn value(&self, key: &str, row: &Row) -> Result<String, String> {
        row.get("word").and_then(|word| word.get(..1)).map(String::from).ok_or(format!("it has no {key}"))
    }
}

impl FileFormat for Words {
    fn storage(&self) -> FileStorage {
        FileStorage::new("words", "org.apache.hadoop.hive.serde2.RegexSerDe").with_property("input.regex", "(.*)=(.*);")
    }

    fn write(&self, row: &Row, out: &mut Vec<u8>) -> Result<(), String> {
        let values = Vec::from_iter(row.iter().map(|(_, value)| value.unwrap_or_default()));
        out.extend(format!("{};\n", values.join("=")).bytes());
        if values.concat().contains('=') { Err("a value has an equals sign".into()) } else { Ok(()) }
    }
}

fn settings(scratch: &Scratch, topic: &Topic, table: &HiveTable, own: &[(&str, &str)]) -> Settings {
    let (warehouse, metastore) = (scratch.path("warehouse").display().to_string(), metastore(4));
    let usual = [
        ("brokers", &topic.brokers),
        ("topic", &topic.name),
        ("table", &table.name),
        ("warehouse", &warehouse),
        ("metastore", &metastore),
    ];
    Settings::new(usual.map(|(name, value)| (name, value.as_str())).iter().chain(own).copied()).unwrap()
}

#[test]
#[ignore = "needs servers"]
fn a_program_decodes_partitions_and_writes_in_its_own_way() {
    let (scratch, topic, table) = (Scratch::new(), Topic::create("library", 1), HiveTable::named(4, "library"));
    topic.produce(["1:ant", "2:bee", "3:ape", "no colon", "5:", "6:a=b"]);
    let plain =
        settings(&scratch, &topic, &table, &[("columns", "id int, word string"), ("partition-by", "initial=program")]);
    let whole = plain.clone().with_decoder(Words).with_partitioner(Words).with_format(Words);
    let load = |settings: &Settings| beekeep::load(settings, &Control::default());
    assert_eq!(load(&whole).unwrap().tables[0].rows, 3);
    topic.produce(["7:bug"]);
    assert_eq!(load(&whole).unwrap().tables[0].rows, 1);
    assert_eq!(table.ask("select * from $t"), ["1|ant|a", "2|bee|b", "3|ape|a", "7|bug|b"]);
    assert_eq!(table.parameters("initial='b'")["numRows"], "2");
    assert_eq!(scratch.reasons(&table.flags()), ["it has no colon", "it has no initial", "a value has an equals sign"]);
    scratch.run(&format!("verify --deep {}", table.flags())).succeeds();

    scratch.run(&format!("load {} {}", from_topic(&topic), table.flags())).exits(2).says("a program's own decoder");
    scratch.run(&format!("rejects --replay {}", table.flags())).exits(2).says("a program's own decoder");
    let partly = plain.with_decoder(Words);
    for (settings, lacking) in [(partly.clone(), "partitioner"), (partly.with_partitioner(Words), "file format")] {
        assert!(load(&settings).unwrap_err().message().contains(lacking));
    }
}

/// Lines that only Hadoop's reader of keys and values makes sense of.
struct Keyed;

impl FileFormat for Keyed {
    fn storage(&self) -> FileStorage {
        FileStorage::new("keyed", "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe").with_formats(
            "org.apache.hadoop.mapred.KeyValueTextInputFormat",
            "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat",
        )
    }

    fn write(&self, row: &Row, out: &mut Vec<u8>) -> Result<(), String> {
        out.extend(format!("key\t{}\n", row.get("id").ok_or("it has no id")?).bytes());
        Ok(())
    }
}

#[test]
#[ignore = "needs servers"]
fn hive_reads_a_programs_files_with_the_input_format_that_it_names() {
    let (scratch, topic, table) = (Scratch::new(), Topic::create("keyed", 1), HiveTable::named(4, "keyed"));
    topic.produce([r#"{"id":1}"#, r#"{"id":2}"#]);
    let settings = settings(&scratch, &topic, &table, &[("columns", "id int"), ("partition-by", "none")]);
    beekeep::load(&settings.with_format(Keyed), &Control::default()).unwrap();
    assert_eq!(table.ask("select id from $t"), ["1", "2"]);
}

struct Schemas {
    is_up: bool,
}

impl SchemaSource for Schemas {
    fn schema(&self, _: &str, id: Option<u32>) -> Result<Option<Schema>, String> {
        let found = (id == Some(7)).then(|| Schema::avro(record_schema(json!([["id", "long"]]))));
        if self.is_up { Ok(found) } else { Err("it is down".into()) }
    }
}

#[test]
#[ignore = "needs servers"]
fn a_program_supplies_schemas() {
    let (scratch, topic, table) = (Scratch::new(), Topic::create("library", 1), HiveTable::named(4, "library"));
    topic.produce([7, 8].map(|id| framed(id, datum(&record_schema(json!([["id", "long"]])), json!({ "id": id })))));
    let settings = settings(&scratch, &topic, &table, &[("framing", "confluent"), ("partition-by", "none")]);
    let load = |is_up| beekeep::load(&settings.clone().with_schemas(Schemas { is_up }), &Control::default());
    assert_eq!(load(false).unwrap_err().kind(), ErrorKind::Unavailable);
    assert_eq!(load(true).unwrap().tables[0].rejected, 1);
    assert_eq!(table.ask("select id from $t"), ["7"]);
    scratch.run(&format!("load {} {}", from_topic(&topic), table.flags())).exits(2).says("own schema source");
}
