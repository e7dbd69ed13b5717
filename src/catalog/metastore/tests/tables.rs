//! Creating, extending and refusing tables.

use std::io::Seek;

use super::wire::{Call, Value, Wire};
use super::*;

on_each_metastore! {
    a_new_table_reads_back_as_defined,
    what_is_missing_is_named,
    types_widen_as_far_as_the_release_allows,
    an_insert_event_is_understood,
    tables_of_other_kinds_are_refused_by_name,
    transactional_tables_are_refused_by_name,
    hive_and_beekeep_understand_each_other,
}

fn a_new_table_reads_back_as_defined(fixture: &Fixture) {
    let Fixture { catalog, name, folder, .. } = fixture;
    let all = "a tinyint, b decimal(38,2), c varchar(5), d binary, e array<struct<f:timestamp,g:map<string,date>>>";
    let definition =
        Definition { format: FileFormat::Parquet, columns: columns(all), ..fixture.definition("day string") };
    catalog.create_table(&definition, folder, &[("id", "größe 1"), ("old", "x")]).unwrap();
    catalog.create_table(&fixture.definition(""), &folder.join("other"), &[("id", "2")]).unwrap();
    catalog.extend_table(name, &columns("a string, h int"), &[("old", None), ("new", Some("y"))]).unwrap();

    let table = catalog.table(name).unwrap().unwrap();
    assert_eq!((&table.location, table.format), (folder, FileFormat::Parquet));
    assert_eq!((table.columns, table.partition_keys), (columns(&format!("{all}, h int")), columns("day string")));
    let properties = ["id", "old", "new", "EXTERNAL", "external.table.purge"].map(|key| table.properties.get(key));
    assert_eq!(
        properties.map(|value| value.map(String::as_str)),
        [Some("größe 1"), None, Some("y"), Some("TRUE"), None]
    );
    assert_eq!(fixture.stored_table().table_type.unwrap(), "EXTERNAL_TABLE");
    assert_error(&catalog.extend_table(name, &columns("day int"), &[]).unwrap_err(), ErrorKind::Usage, "partition key");
}

fn types_widen_as_far_as_the_release_allows(fixture: &Fixture) {
    let Fixture { catalog, name, version, .. } = fixture;
    assert_eq!((catalog.hive_release().unwrap(), catalog.grows_nested_types().unwrap()), (*version, *version > 2));
    fixture.create("day string");
    catalog.extend_table(name, &columns("inner array<struct<n:bigint>>"), &[]).unwrap();
    // From a client that has not turned the check off.
    let retype = |at: usize, type_name: &str| {
        let mut table = fixture.stored_table();
        table.storage.columns[at].type_name = type_name.into();
        patient_client(&fixture.uri).alter_table(table).is_ok()
    };
    assert!(retype(0, "double") && retype(0, "string"));
    assert_eq!(retype(1, "array<struct<n:string,more:int>>"), *version > 2);
    assert_eq!(catalog.allow_type_changes().unwrap(), *version > 2);
}

/// These metastores have no listener, but they do refuse an event in another release's form.
fn an_insert_event_is_understood(fixture: &Fixture) {
    for (keys, name) in [("day string", "day=1"), ("", "")] {
        let fixture = Fixture::new(fixture.version);
        fixture.create(keys);
        fixture.register(name, counted(1));
        let insert = Insert { partition: partition(name), files: vec![fixture.folder.join("rows")], replaces: false };
        fixture.catalog.fire(&fixture.stored_table(), &insert).unwrap();
    }
}

fn what_is_missing_is_named(fixture: &Fixture) {
    let Fixture { catalog, name, folder, .. } = fixture;
    assert!(catalog.table(name).unwrap().is_none());
    assert_error(&catalog.partition_names(name).unwrap_err(), ErrorKind::Failed, "no longer in the metastore");
    assert_eq!(catalog.database_location("default").unwrap().name(), "warehouse");
    let homeless = Definition { name: "nowhere.t".parse().unwrap(), ..fixture.definition("") };
    assert!(catalog.table(&homeless.name).unwrap().is_none());
    assert_error(&catalog.create_table(&homeless, folder, &[]).unwrap_err(), ErrorKind::Usage, "no database `nowhere`");
}

/// These need jars that the test servers lack, so they get just the marks of their kind.
fn tables_of_other_kinds_are_refused_by_name(fixture: &Fixture) {
    for (reason, marks) in [
        ("Iceberg", &[("table_type", "ICEBERG")][..]),
        ("Delta Lake", &[("spark.sql.sources.provider", "delta")]),
        ("storage handler a.Handler", &[("storage_handler", "a.Handler")]),
        ("bucketed by Spark", &[("spark.sql.sources.schema.numBuckets", "4")]),
        ("skip.header.line.count", &[("skip.header.line.count", "1")]),
    ] {
        let Fixture { catalog, name, folder, .. } = &Fixture::new(fixture.version);
        catalog.create_table(&Definition { name: name.clone(), ..fixture.definition("") }, folder, marks).unwrap();
        assert_error(&catalog.table(name).unwrap_err(), ErrorKind::Usage, reason);
    }
}

fn transactional_tables_are_refused_by_name(fixture: &Fixture) {
    let mut table = conversion::new_table(&fixture.definition(""), &fixture.folder, &[], "owner");
    table.table_type = Some("MANAGED_TABLE".into());
    table.storage.location = None;
    table.parameters =
        conversion::parameters(&[("transactional", "true"), ("transactional_properties", "insert_only")]);
    if fixture.version == 2 {
        table.parameters.remove("transactional_properties");
        (table.storage.bucket_count, table.storage.bucket_columns) = (2, vec!["id".into()]);
        table.storage.input_format = Some("org.apache.hadoop.hive.ql.io.orc.OrcInputFormat".into());
        table.storage.output_format = Some("org.apache.hadoop.hive.ql.io.orc.OrcOutputFormat".into());
    }
    let call = if fixture.version < 4 {
        wire::create_table_with_environment_context(table, wire::EnvironmentContext::default())
    } else {
        let capabilities = vec!["HIVEMANAGEDINSERTWRITE".to_owned()];
        let request = vec![(1, table.into_value()), (9, capabilities.into_value())];
        Call::new("create_table_req", vec![(1, Value::Struct(request))], &[])
    };
    fixture.catalog.client.require("make it", &call).unwrap();
    assert_error(&fixture.catalog.table(&fixture.name).unwrap_err(), ErrorKind::Usage, "it is transactional");
}

/// The output of Hive's own driver.
fn run_hive(version: u8, script: &str) -> String {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(script.as_bytes()).and_then(|()| input.rewind()).unwrap();
    let output = Stack::shared().command().args(["hive", &version.to_string()]).stdin(input).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{printed}");
    printed
}

fn hive_and_beekeep_understand_each_other(ours: &Fixture) {
    let theirs = Fixture::new(ours.version);
    let (catalog, name, folder) = (&theirs.catalog, &theirs.name, &theirs.folder);
    let awkward = PartitionName::new([("k", "a/b 50%:é")]);
    ours.create("k string, hr int");
    ours.put_file(&format!("{awkward}/hr=7/rows"), "{\"id\":41}\n{\"id\":42}\n");
    ours.register(&format!("{awkward}/hr=7"), counted(2));

    let symlink = "stored as inputformat 'org.apache.hadoop.hive.ql.io.SymlinkTextInputFormat' \
                   outputformat 'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat'";
    let refused = [
        ("it is a view", "view", format!("as select id from {name}")),
        (
            "SORTED BY",
            "external table",
            "(id int) clustered by (id) sorted by (id) into 4 buckets stored as parquet".into(),
        ),
        ("symlink", "external table", format!("(id int) {symlink}")),
        ("ColumnarSerDe", "external table", "(id int) stored as rcfile".into()),
        ("SequenceFileInputFormat", "external table", "(id int) stored as sequencefile".into()),
    ];
    let mut script = format!(
        "create external table {name} (id bigint comment 'why') comment 'theirs' partitioned by (k string comment 'key') \
         skewed by (id) on (1) stored as parquet location '{folder}' tblproperties ('a'='b');
         alter table {name} add partition (k='a/b 50%:é') location '{folder}/custom';
         select * from {0};
         describe formatted {0} partition (k='a/b 50%:é', hr=7);\n",
        ours.name
    );
    if ours.version >= 3 {
        script += &format!("alter table {name} set owner role public;\n");
    }
    for (number, (_, kind, rest)) in refused.iter().enumerate() {
        script += &format!("create {kind} {name}_{number} {rest};\n");
    }
    let printed = run_hive(ours.version, &script);
    assert!(printed.contains("41\ta/b 50%:é\t7\n42\ta/b 50%:é\t7\n"), "{printed}");
    let words = printed.split_whitespace().collect::<Vec<_>>().join(" ");
    for shown in ["numFiles 12 ", "totalSize 22 ", "numRows 2 ", "rawDataSize 32 ", "BASIC_STATS"] {
        assert!(words.contains(shown), "{shown}: {printed}");
    }
    for (number, (reason, ..)) in refused.iter().enumerate() {
        assert_error(
            &catalog.table(&format!("{name}_{number}").parse().unwrap()).unwrap_err(),
            ErrorKind::Usage,
            reason,
        );
    }

    let mut expected = theirs.stored_table();
    catalog.extend_table(name, &columns("more int"), &[("c", Some("d"))]).unwrap();
    let stored = theirs.stored_table();
    expected.storage.columns.push(conversion::field("more", &"int".parse().unwrap()));
    expected.parameters.insert("c".into(), "d".into());
    expected.parameters.insert("transient_lastDdlTime".into(), stored.parameters["transient_lastDdlTime"].clone());
    assert_eq!(stored, expected);

    let at_custom =
        Registration { location: folder.join("custom"), ..theirs.registration(awkward.as_str(), counted(3)) };
    assert_complete(catalog.register_partitions(name, &[at_custom]));
    theirs.register("k=new", counted(1));
    let custom = theirs.described(awkward.as_str());
    assert_eq!(
        (custom.location, custom.format, custom.statistics),
        (folder.join("custom"), Ok(FileFormat::Parquet), counted(3))
    );
}
