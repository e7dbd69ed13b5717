use std::path::Path;

use serde_json::json;

use crate::support::fixture::{HiveTable, Scratch};
use crate::support::schemas::{datum, framed, record_schema, register};
use crate::support::{HdfsFolder, Record, Stack, Topic, brokers, data_files, metastore, unique_name};

/// 2014-01-10 23:06 in Los Angeles, which is Camus's own zone.
const TIME: i64 = 1_389_423_960_000;
const CODERS: &str = "com.linkedin.camus.etl.kafka.coders";

fn click(id: i64, time: i64) -> String {
    json!({ "id": id, "timestamp": time }).to_string()
}

fn properties(scratch: &Scratch, rest: &str) {
    let root = scratch.path("").display().to_string();
    let common = format!(
        "\u{feff}# Nightly\r\nroot={root}\nkafka.brokers = {}\netl.destination.path=${{root}}/topics\n\
         etl.execution.base.path:${{root}}/exec\netl.execution.history.path=${{root}}/exec/history\n",
        brokers()
    );
    scratch.write("camus.properties", common + rest);
}

#[test]
#[ignore = "needs servers"]
fn a_load_goes_on_where_camus_stopped_in_its_folders() {
    let scratch = Scratch::new();
    let topic = Topic::create_on(Stack::shared(), "camus.clicks", 3, &[]);
    let _blacklisted = Topic::create_on(Stack::shared(), "camus.private", 1, &[]);
    // Camus has stored the offsets 3 and 1, and none for the last partition.
    let sent = [(0, 0), (0, 1), (0, 2), (1, 3), (0, 4), (1, 5), (2, 6)];
    topic.produce(sent.map(|(partition, id)| Record::from(click(id, TIME + id / 6 * 3_600_000)).partition(partition)));
    let folder = "topics/camus_clicks/hourly/2014/01/10";
    scratch.write_lines(&format!("{folder}/23/camus_clicks.1.0.4.3.1389423600000"), (0..4).map(|id| click(id, TIME)));
    scratch.write_lines(&format!("{folder}/07/camus_clicks.1.0.1.0.1389366000000"), [click(-1, TIME - 16 * 3_600_000)]);
    for name in ["offsets-previous", "offsets-m-00000"] {
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/offsets/camus").join(name);
        scratch.write(&format!("exec/history/2014-01-11-07-10-00/{name}"), std::fs::read(file).unwrap());
    }
    scratch.write("exec/history/2014-01-11-06-10-00/offsets-m-00000", "an older run is not read");
    properties(
        &scratch,
        &format!(
            "kafka.whitelist.topics=camus\\\\..*,absent\nkafka.blacklist.topics=.*private\n\
             camus.message.decoder.class={CODERS}.JsonStringMessageDecoder\ncamus.message.timestamp.format=unix_milliseconds\n\
             etl.record.writer.provider.class=com.linkedin.camus.etl.kafka.common.StringRecordWriterProvider\n\
             kafka.max.pull.hrs=1\nkafka.max.pull.minutes.per.task=-1\nkafka.max.historical.days=3\nkafka.monitor.tier=1\n\
             etl.counts.path=\n\
             beekeep.metastore={}\n",
            metastore(4)
        ),
    );
    let table = HiveTable::named(4, "camus");
    let command = |words: &str| scratch.run(&format!("{words} --config camus.properties --table {}", table.name));

    scratch.write("exec/2014-01-11-08-10-00/requests.previous", "");
    command("load").exits(1).says("2014-01-11-08-10-00 has not finished");
    std::fs::remove_dir_all(scratch.path("exec/2014-01-11-08-10-00")).unwrap();
    command("load").succeeds().says("have no effect: kafka.max.historical.days, kafka.monitor.tier\n");
    topic.produce([click(7, TIME)]);
    command("load").succeeds();
    let rows = ["0|10|23", "1|10|23", "2|10|23", "3|10|23", "4|10|23", "5|10|23", "6|11|00", "7|10|23"];
    assert_eq!(table.ask("select id, substr(partitiondate, 9), hr from $t where `timestamp` > 0"), rows);
    let folders = Vec::from_iter(data_files(scratch.path("topics")).into_iter().map(|file| file.partition));
    assert!(folders.iter().all(|folder| folder.starts_with("camus_clicks/hourly/2014/01/1")), "{folders:?}");

    command("repair --scan").succeeds();
    assert_eq!(table.ask("select id from $t where hr = '07'"), ["-1"]);
    assert_eq!(table.parameters("partitiondate='2014-01-10', hr='23'")["numRows"], "7");
    command("verify").succeeds();
}

#[test]
#[ignore = "needs servers"]
fn avro_joins_the_files_that_camus_wrote_by_day() {
    let (scratch, topic) = (Scratch::new(), Topic::create("camus", 1));
    let header = json!({ "type": "record", "name": "Header", "fields": [{ "name": "time", "type": "long" }] });
    let schema = record_schema(json!([["memberId", "long"], ["header", header]]));
    let record = |id: i64| json!({ "memberId": id, "header": { "time": TIME } });
    let parsed = apache_avro::Schema::parse_str(&schema).unwrap();
    let mut old = apache_avro::Writer::new(&parsed, Vec::new()).unwrap();
    old.append_value(apache_avro::types::Value::try_from(record(1)).unwrap().resolve(&parsed).unwrap()).unwrap();
    scratch.write(&format!("topics/{}/daily/2014/01/11/old.avro", topic.name), old.into_inner().unwrap());
    let id = register(&format!("{}-value", topic.name), "AVRO", &schema, &[]);
    topic.produce([framed(id, datum(&schema, record(2)))]);
    properties(
        &scratch,
        &format!(
            "kafka.whitelist.topics={0}\ncamus.message.decoder.class={CODERS}.JsonStringMessageDecoder\n\
             camus.message.decoder.class.{0}=io.confluent.camus.etl.kafka.coders.AvroMessageDecoder\n\
             schema.registry.url={1}\netl.default.timezone=UTC\netl.partitioner.class=a.b.DailyPartitioner\n",
            topic.name,
            Stack::shared().registry()
        ),
    );
    let table = HiveTable::named(3, "camus");
    let load = format!("load --config camus.properties {}", table.flags());
    scratch.run(&load).exits(1).says("whose records the table's files may hold");
    scratch.run(&format!("{load} --start earliest")).succeeds();
    topic.produce([framed(id, datum(&schema, record(3)))]);
    scratch.run(&load).succeeds();
    assert_eq!(table.ask("select memberid, partitiondate from $t"), ["1|2014-01-11", "2|2014-01-11", "3|2014-01-11"]);

    let city = json!({ "name": "city", "type": ["null", "string"], "default": null });
    let mut wider: serde_json::Value = serde_json::from_str(&schema).unwrap();
    wider["fields"].as_array_mut().unwrap().push(city);
    let wider = wider.to_string();
    let id = register(&format!("{}-value", topic.name), "AVRO", &wider, &[]);
    topic.produce([framed(id, datum(&wider, json!({ "memberId": 4, "header": { "time": TIME }, "city": "Oslo" })))]);
    scratch.run(&load).succeeds().says("1 reject").says("city");
    table.ask(&format!("alter table $t set tblproperties ('avro.schema.literal'='{wider}')"));
    let replayed = scratch.run(&format!("rejects --replay --json {}", table.flags())).succeeds();
    assert_eq!(replayed.report()["tables"][0]["rows"], 1, "{replayed}");
    assert_eq!(table.ask("select memberid, city from $t"), ["1|NULL", "2|NULL", "3|NULL", "4|Oslo"]);
}

#[test]
#[ignore = "needs servers"]
fn paths_are_on_hadoops_file_system_and_times_in_javas_patterns() {
    let (scratch, hdfs, topic) = (Scratch::new(), HdfsFolder::create(), Topic::create("camus", 1));
    topic.produce([r#"{"id":1,"at":"[10/Jan/2014:23:06:22 -0800]"}"#, r#"{"id":2,"at":"2014-01-11T08:00:00Z"}"#]);
    let site = format!(
        "<configuration><property><name>fs.defaultFS</name><value>{}</value></property></configuration>",
        Stack::shared().hdfs()
    );
    scratch.write("conf/core-site.xml", site);
    let common = format!(
        "kafka.brokers={}\nkafka.whitelist.topics={}\netl.destination.path={}\ncamus.message.timestamp.field=at\n\
         camus.message.decoder.class={CODERS}.JsonStringMessageDecoder\n",
        brokers(),
        topic.name,
        hdfs.path
    );
    let load = |rest: &str| {
        scratch.write("c.properties", format!("{common}{rest}"));
        scratch.command("load --config c.properties").env("HADOOP_CONF_DIR", scratch.path("conf")).run()
    };
    let own = unique_name("Partitioner");
    load(&format!("etl.partitioner.class=com.example.{own}")).exits(2).says(&own).says("--folder-layout");
    load("etl.record.writer.provider.class=a.SequenceFileRecordWriterProvider").exits(2).says("--format");
    load("beekeep.folder-layout=../%Y/%m/%d/%H").exits(1).says("each name must be");
    load("beekeep.folder-layout=%Y/%m/%d").exits(1).says("must cut time alike");
    topic.produce(["not JSON"]);
    load("etl.max.percent.skipped.other=0").exits(1).says("past --max-rejects");
    load("etl.partitioner.class=a.TimeBasedPartitioner\netl.destination.path.topic.sub.dirformat='at'/YYYY-MM-dd/HH")
        .succeeds();
    let folders = Vec::from_iter(data_files(hdfs.join(&topic.name)).into_iter().map(|file| file.partition));
    assert_eq!(folders, ["at/2014-01-10/23", "at/2014-01-11/00"]);
}
