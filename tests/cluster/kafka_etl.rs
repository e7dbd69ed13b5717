use crate::support::fixture::{HiveTable, Scratch};
use crate::support::{Record, Topic, brokers};

fn properties(scratch: &Scratch, topic: &Topic, rest: &str) {
    let common =
        format!("kafka.etl.topic={}\nkafka.server.uri=tcp://{}\nhadoop.job.ugi=kafka,hadoop\n", topic.name, brokers());
    scratch.write("etl.properties", common + rest);
}

#[test]
#[ignore = "needs servers"]
fn generated_events_are_loaded_and_the_output_gets_their_offsets() {
    let (scratch, topic) = (Scratch::new(), Topic::create("etl", 1));
    let table = HiveTable::named(4, "etl");
    let load = format!("load --config etl.properties {}", table.flags());
    properties(&scratch, &topic, "input=data\noutput=out\nevent.count=1000\nkafka.request.limit=-1\n");
    scratch.run(&load).exits(2).says("there is no offset file at");
    scratch.run("produce --config etl.properties").succeeds();
    scratch.run(&load).succeeds().says("have no effect: hadoop.job.ugi");
    scratch.run(&load).succeeds();
    assert_eq!(table.ask("select count(line), count(distinct line) from $t"), ["1000|1000"]);

    topic.produce(["late"]);
    properties(&scratch, &topic, "input=out/offsets*\noutput=next\n");
    assert_eq!(scratch.run("plan --config etl.properties").succeeds().stdout, format!("{}:0:1000..1001\n", topic.name));
}

#[test]
#[ignore = "needs servers"]
fn each_offset_file_is_a_task_with_a_limit() {
    let (scratch, topic) = (Scratch::new(), Topic::create("etl", 4));
    let name = &topic.name;
    topic.produce((0..20).map(|id| Record::from(id.to_string()).partition(id % 4)));
    scratch.write("in/1.dat", format!("tcp://old:9092\t{name}\t0\t-1\ntcp://old:9092\t{name}\t1\t4\n"));
    scratch.write("in/2.dat", format!("tcp://old:9092\t{name}\t2\t5\n"));
    properties(&scratch, &topic, "input=in\noutput=out\nkafka.request.limit=3\n");
    let lines = scratch.run("plan --config etl.properties").succeeds().stdout;
    assert_eq!(lines, format!("{name}:0:0..3,{name}:1:4..5\n{name}:2:5..5\n"));
    for line in lines.lines().chain(lines.lines()) {
        scratch.run(&format!("load --config etl.properties --task {line}")).succeeds();
    }
    let loaded = |folder: &str| {
        let rows = crate::support::table_rows(scratch.path(folder).join(name));
        let mut ids = Vec::from_iter(rows.iter().map(|row| row["line"].as_str().unwrap().parse::<i32>().unwrap()));
        ids.sort_unstable();
        ids
    };
    assert_eq!(loaded("out"), [0, 4, 8, 17]);

    topic.produce([Record::from("20").partition(2)]);
    properties(&scratch, &topic, "input=out\noutput=next\n");
    scratch.run("load --config etl.properties").succeeds();
    assert_eq!(loaded("next"), [12, 16, 20]);

    scratch.write("last.dat", format!("tcp://old:9092 {name} 3 4"));
    scratch.run("load --config etl.properties --offsets-in last.dat").succeeds();
    scratch.run(&format!("load --brokers {} --topic {name} --warehouse next", brokers())).succeeds();
    assert_eq!(loaded("next"), [12, 16, 19, 20]);
}
