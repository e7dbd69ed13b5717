use super::deal;
use crate::support::Topic;
use crate::support::fixture::{HiveTable, Scratch, from_topic};

#[test]
#[ignore = "needs servers"]
fn a_load_goes_on_at_the_offsets_in_the_names_of_the_sinks_files() {
    let (scratch, topic) = (Scratch::new(), Topic::create("connect", 3));
    let name = &topic.name;
    deal(&topic, 0..9, 3);
    let written = |file: &str, ids: &[i64]| {
        let rows = ids.iter().map(|id| format!(r#"{{"id":{id}}}"#));
        scratch.write_lines(&format!("topics/{name}/year=2014/month=01/day=10/{name}+{file}.json"), rows);
    };
    written("0+0000000000+0000000000", &[0]);

    written("1+0000000000+0000000000", &[1]);
    let table = HiveTable::named(4, "connect");
    table.ask(&format!(
        "create external table $t (id bigint) partitioned by (year string, month string, day string) \
         row format serde 'org.apache.hive.hcatalog.data.JsonSerDe' location 'file:{}'",
        scratch.path("topics").join(name).display()
    ));
    let keys = "--partition-by year=time(%Y),month=time(%m),day=time(%d)";
    let load = format!("load {} {} --start connect:topics {keys}", from_topic(&topic), table.flags());

    let unfinished = format!("topics/+tmp/{name}/year=2014/month=01/day=09/1f_tmp.json");
    scratch.write(&unfinished, "{}");
    scratch.run(&load).exits(1).says("1f_tmp.json").says("let it recover");
    std::fs::remove_file(scratch.path(&unfinished)).unwrap();
    scratch.run(&load.replace(":topics", ":absent")).exits(2).says("topics.dir");
    scratch.run(&load.replace(":topics", &format!(":topics/{name}"))).exits(2).says("the folder of one topic");
    scratch.run(&load.replacen("load", "plan --tasks 1", 1)).succeeds();
    written("0+0000000001+0000000001", &[3]);
    topic.delete_records_before(1, 2);
    scratch.run(&load).exits(1).says("partition 1, offsets 1").says("--skip-expired");
    scratch.run(&format!("{load} --skip-expired")).succeeds();
    deal(&topic, 9..10, 1);
    scratch.run(&load).succeeds();
    assert_eq!(table.ask("select id from $t"), ["0", "1", "2", "3", "5", "6", "7", "8", "9"]);
}
