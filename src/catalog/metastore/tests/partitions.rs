//! Partitions and their statistics.

use super::*;

on_each_metastore! {
    statistics_are_stored_as_sent,
    statistics_that_are_unknown_stay_absent,
    a_table_without_partitions_holds_the_statistics_itself,
    a_change_keeps_what_is_not_ours,
    keys_may_be_typed_and_several,
    awkward_values_come_back,
    values_that_the_metastore_confuses_are_refused,
    a_partition_that_cannot_be_written_is_named_and_left_alone,
    calls_grow_with_the_partitions_touched,
    racing_loaders_all_succeed,
    a_metastore_that_cannot_reach_hdfs_is_unavailable,
}

fn stored_statistics(fixture: &Fixture, name: &str) -> [String; 5] {
    let parameters = fixture.stored_partition(name).parameters;
    ["numFiles", "totalSize", "numRows", "rawDataSize", "COLUMN_STATS_ACCURATE"]
        .map(|key| parameters.get(key).map_or("absent".into(), String::clone))
}

fn load_twice(fixture: &Fixture, name: &str) {
    const FLAG: &str = r#"{"BASIC_STATS":"true"}"#;
    fixture.put_file(&format!("{name}/first"), "{}");
    fixture.register(name, counted(2));
    assert_eq!(stored_statistics(fixture, name), ["12", "22", "2", "32", FLAG]);

    let opened = fixture.catalog.prepare_partitions(&fixture.name, &[partition(name), partition("day=none")]).unwrap();
    assert_eq!(Vec::from_iter(opened.iter().map(|opened| opened.name.as_str())), [name]);
    assert_eq!(stored_statistics(fixture, name), ["12", "22", "absent", "absent", "absent"]);

    fixture.put_file(&format!("{name}/second"), "{}");
    for _ in 0..2 {
        fixture.register(name, counted(5));
        assert_eq!(stored_statistics(fixture, name), ["15", "25", "5", "35", FLAG]);
    }
    fixture.catalog.extend_table(&fixture.name, &columns("more int"), &[("a", Some("b"))]).unwrap();
    assert_eq!(fixture.described(name).statistics, counted(5));
}

fn statistics_are_stored_as_sent(fixture: &Fixture) {
    fixture.create("day string");
    load_twice(fixture, "day=1");
}

fn a_table_without_partitions_holds_the_statistics_itself(fixture: &Fixture) {
    fixture.create("");
    assert_eq!(fixture.described("").statistics.rows, None);
    load_twice(fixture, "");
    assert_eq!(fixture.catalog.partition_names(&fixture.name).unwrap(), [partition("")]);
    assert_eq!(fixture.described("").location, fixture.folder);
    assert_eq!(fixture.stored_table().parameters["EXTERNAL"], "TRUE");
}

fn statistics_that_are_unknown_stay_absent(fixture: &Fixture) {
    fixture.create("day string");
    let uncounted = Statistics { files: Some(7), size: Some(8), ..Statistics::default() };
    let doubtful = Statistics { accurate: false, ..counted(1) };
    for (name, statistics) in [("day=1", Statistics::default()), ("day=2", uncounted), ("day=3", doubtful)] {
        fixture.put_file(&format!("{name}/foreign"), "{}");
        fixture.register(name, statistics);
        assert_eq!(fixture.described(name).statistics, statistics);
        fixture.register(name, counted(1));
        fixture.register(name, statistics);
        assert_eq!(fixture.described(name).statistics, statistics);
    }
}

fn a_change_keeps_what_is_not_ours(fixture: &Fixture) {
    fixture.create("day string");
    let elsewhere = fixture.folder.join("else where/50%25");
    let custom = |rows| Registration { location: elsewhere.clone(), ..fixture.registration("day=1", counted(rows)) };
    fixture.register_all(&[custom(1)]);
    fixture.change_partition("day=1", |stored| {
        stored.parameters.extend(conversion::parameters(&[
            ("theirs", "kept"),
            ("spark.sql.statistics.numRows", "1"),
            ("COLUMN_STATS_ACCURATE", r#"{"BASIC_STATS":"true","COLUMN_STATS":{"id":"true"}}"#),
        ]));
        stored.storage.serde.parameters.insert("theirs".into(), "kept".into());
        stored.storage.columns[0].unknown = vec![(3, wire::Value::Bytes("a comment".into()))];
    });
    let mut expected = fixture.stored_partition("day=1");
    fixture.catalog.extend_table(&fixture.name, &columns("more int"), &[]).unwrap();
    fixture.catalog.prepare_partitions(&fixture.name, &[partition("day=1")]).unwrap();
    fixture.register_all(&[custom(2)]);
    fixture.register("day=1", counted(3));
    assert_eq!(fixture.described("day=1").statistics, counted(2), "the last were those of another folder");

    let stored = fixture.stored_partition("day=1");
    expected.storage.columns.push(conversion::field("more", &"int".parse().unwrap()));
    assert_eq!((&stored.storage, &stored.unknown), (&expected.storage, &expected.unknown));
    assert_eq!(stored.parameters["theirs"], "kept");
    assert_eq!(stored.parameters["COLUMN_STATS_ACCURATE"], r#"{"BASIC_STATS":"true"}"#);
    assert!(!stored.parameters.contains_key("spark.sql.statistics.numRows"));
    assert_eq!(fixture.described("day=1").location, elsewhere);
}

/// Registers each of `names` as new and then as existing, and finds each under its own name and folder.
fn round_trip(fixture: &Fixture, mut names: Vec<PartitionName>) {
    names.sort();
    for offset in [0, 100] {
        let numbered = names.iter().zip(offset..);
        let wanted = Vec::from_iter(numbered.map(|(name, rows)| fixture.registration(name.as_str(), counted(rows))));
        fixture.register_all(&wanted);
        let found = fixture.catalog.partitions(&fixture.name, &names).unwrap();
        assert_eq!(
            Vec::from_iter(found.into_iter().map(|found| (found.name, found.location, found.statistics))),
            Vec::from_iter(wanted.into_iter().map(|wanted| (wanted.name, wanted.location, wanted.statistics))),
        );
    }
    let mut listed = fixture.catalog.partition_names(&fixture.name).unwrap();
    listed.sort();
    assert_eq!(listed, names);
}

fn keys_may_be_typed_and_several(fixture: &Fixture) {
    let keys = "day date, hr int, live boolean, site varchar(9), at timestamp, price decimal(5,2)";
    fixture.create(keys);
    assert_eq!(fixture.catalog.table(&fixture.name).unwrap().unwrap().partition_keys, columns(keys));
    let name =
        |values: [&str; 6]| PartitionName::new(["day", "hr", "live", "site", "at", "price"].into_iter().zip(values));
    round_trip(
        fixture,
        vec![
            name(["2014-01-10", "7", "true", "A/b", "2014-01-10 23:06:22", "1.5"]),
            name(["2014-01-10", "-7", "false", "07", "2014-01-10 00:00:00", "2"]),
            name(["2014-01-11", "08", "false", "x", "2014-01-10 00:00:00.5", "2.50"]),
            name([""; 6]),
        ],
    );
}

fn awkward_values_come_back(fixture: &Fixture) {
    fixture.create("k string");
    let signs = ["a/b", "10:30", "50%", "%41", "k=v", "it's \"so\"", "a\\b", "*?[]{}^#", "+<>|&;,$"];
    let blanks = ["x y", " x", "", "a\nb\t", "\x7f"];
    let lookalikes = ["null", "NULL", ".", "..", "_x", "07", "7"];
    let wide = ["größe", "日本", "🐝", &"x".repeat(253)];
    let values = [&signs[..], &blanks, &lookalikes, &wide].concat();
    round_trip(fixture, values.into_iter().map(|value| PartitionName::new([("k", value)])).collect());
}

fn values_that_the_metastore_confuses_are_refused(fixture: &Fixture) {
    fixture.create("k string");
    fixture.register("k=a", counted(1));
    assert!(fixture.catalog.prepare_partitions(&fixture.name, &[partition("k=a ")]).unwrap().is_empty());
    let error =
        fixture.catalog.register_partitions(&fixture.name, &[fixture.registration("k=a ", counted(2))]).unwrap_err();
    assert_error(&error, ErrorKind::Usage, "takes the partition k=a  for k=a");
    assert_eq!(fixture.described("k=a").statistics, counted(1));
}

fn a_partition_that_cannot_be_written_is_named_and_left_alone(fixture: &Fixture) {
    fixture.create("day string");
    type Change = fn(&mut Partition);
    let changes: [(&str, Change); 2] = [
        ("archived", |stored| {
            stored.parameters.insert("is_archived".into(), "true".into());
            stored.storage.location =
                stored.storage.location.as_ref().map(|at| at.replace("hdfs://", "har://hdfs-") + "/data.har");
        }),
        ("RegexSerDe", |stored| {
            stored.storage.serde.class_name = Some("org.apache.hadoop.hive.serde2.RegexSerDe".into())
        }),
    ];
    for (reason, change) in changes {
        let name = format!("day={reason}");
        fixture.register(&name, counted(1));
        fixture.change_partition(&name, change);
        let before = fixture.stored_partition(&name);
        let opened = fixture.catalog.prepare_partitions(&fixture.name, &[partition(&name)]).unwrap().remove(0);
        assert!(opened.format.unwrap_err().contains(reason));
        assert_eq!(fixture.stored_partition(&name), before);
    }
}

fn calls_grow_with_the_partitions_touched(fixture: &Fixture) {
    fixture.create("n string");
    let relay = Relay::to(&fixture.uri);
    let catalog = patient_client(&relay.uri);
    let load = |numbers: std::ops::Range<u64>, rows| {
        let wanted = Vec::from_iter(numbers.map(|n| fixture.registration(&format!("n={n:03}"), counted(rows))));
        catalog.prepare_partitions(&fixture.name, &Vec::from_iter(wanted.iter().map(|one| one.name.clone()))).unwrap();
        assert_complete(catalog.register_partitions(&fixture.name, &wanted));
        let traffic = relay.take_traffic();
        let count = |bytes: &[u8], text: &str| memchr::memmem::find_iter(bytes, text).count();
        let methods =
            ["get_table", "get_partitions_by_names", "add_partitions", "alter_partitions", "get_partition_names"];
        (methods.map(|method| count(&traffic.requests, method)), count(&traffic.replies, "/n="))
    };
    load(0..1, 1);
    let in_a_small_table = load(0..2, 2);
    assert_eq!(in_a_small_table, ([2, 2, 1, 2, 0], 3));
    assert_eq!(load(2..122, 1), ([2, 4, 2, 0, 0], 120));
    assert_eq!(load(121..123, 2), in_a_small_table);
    let names = catalog.partition_names(&fixture.name).unwrap();
    let all = catalog.all_partitions(&fixture.name).unwrap().unwrap();
    assert_eq!(
        (names.len(), BTreeSet::from_iter(all.into_iter().map(|it| it.name))),
        (123, BTreeSet::from_iter(names))
    );
}

fn racing_loaders_all_succeed(fixture: &Fixture) {
    let names = ["day=1", "day=2", "day=3"];
    fixture.put_file("day=1/rows", "{}");
    at_once(3, |_| {
        fixture.create("day string");
        for name in names {
            fixture.catalog.prepare_partitions(&fixture.name, &[partition(name)]).unwrap();
            fixture.register(name, counted(4));
        }
    });
    assert_eq!(fixture.catalog.partition_names(&fixture.name).unwrap(), names.map(partition));
    assert_eq!(names.map(|name| fixture.described(name).statistics), [counted(4); 3]);
    assert!(crate::storage::read_only().read(&fixture.folder.join("day=1/rows")).unwrap().is_some());
}

fn a_metastore_that_cannot_reach_hdfs_is_unavailable(fixture: &Fixture) {
    fixture.create("day string");
    let (name_node, _port) = closed_port("hdfs");
    let location = format!("{name_node}/t/day=1").parse().unwrap();
    let wanted = Registration { location, ..fixture.registration("day=1", counted(1)) };
    let error = fixture.catalog.register_partitions(&fixture.name, &[wanted]).unwrap_err();
    assert_error(&error, ErrorKind::Unavailable, "cannot reach HDFS");
    assert_eq!(fixture.catalog.partition_names(&fixture.name).unwrap(), []);
}
