//! Metastores that are set up in other ways: framed, compact, with catalogs.

use super::wire::{Call, Value};
use super::*;
use crate::model::TypedStatistics;
use crate::testing::PrivateStack;

const FRAMED: &str = "hive.metastore.thrift.framed.transport.enabled=true";
const COMPACT: &str = "hive.metastore.thrift.compact.protocol.enabled=true";

fn make_every_call(fixture: &Fixture, keys: &str, name: &str) {
    fixture.create(keys);
    fixture.register(name, counted(1));
    fixture.catalog.extend_table(&fixture.name, &columns("more int"), &[]).unwrap();
    assert_eq!(fixture.catalog.prepare_partitions(&fixture.name, &[partition(name)]).unwrap()[0].columns.len(), 2);
    fixture.register(name, counted(2));
    assert_eq!(fixture.catalog.partition_names(&fixture.name).unwrap(), [partition(name)]);
    assert_eq!(fixture.described(name).statistics, counted(2));

    let (names, column) = ([partition(name)], columns("more int").remove(0));
    let more =
        vec![ColumnStatistics { column, nulls: 1, distinct: 1, figures: TypedStatistics::Whole(Some((-7, -7))) }];
    let with_columns = Registration { columns: more.clone(), ..fixture.registration(name, counted(2)) };
    fixture.register_all(&[with_columns]);
    assert_eq!(fixture.catalog.column_statistics(&fixture.name, &names, &["more".into()]).unwrap()[&names[0]], more);
    assert_eq!(fixture.described(name).accurate_columns, ["more".into()].into());
    if !keys.is_empty() {
        let new = Registration { standing: RegistrationState::New, ..fixture.registration("day=dropped", counted(1)) };
        for rows in [1, 2] {
            let new = Registration { statistics: counted(rows), ..new.clone() };
            fixture.register_all(&[new]);
            assert_eq!(fixture.described("day=dropped").statistics, counted(rows));
        }
        assert_eq!(fixture.catalog.all_partitions(&fixture.name).unwrap().unwrap().len(), 2);
        fixture.catalog.drop_partitions(&fixture.name, &[partition("day=dropped")]).unwrap();
        assert_eq!(fixture.catalog.partition_names(&fixture.name).unwrap(), names);
    }
}

/// Returns the URI that leads to it.
fn create_catalog(fixture: &Fixture) -> String {
    let text = |text: &str| Value::Bytes(text.into());
    let catalog = Value::Struct(vec![(1, text(&fixture.name.table)), (3, text(&fixture.folder.to_string()))]);
    let call = Call::<()>::new("create_catalog", vec![(1, Value::Struct(vec![(1, catalog)]))], &[]);
    fixture.catalog.client.require("make it", &call).unwrap();
    format!("{}{}catalog={}", fixture.uri, if fixture.uri.contains('?') { '&' } else { '?' }, fixture.name.table)
}

#[test]
#[ignore = "needs servers"]
fn tables_of_one_name_in_two_catalogs_stay_apart() {
    for version in [3, 4] {
        let home = Fixture::new(version);
        let uri = create_catalog(&home);
        let default = Fixture::new(version);
        default.create("day string");
        default.register("day=1", counted(9));
        let before = (default.stored_table(), default.stored_partition("day=1"));

        let other = Fixture { name: default.name.clone(), ..Fixture::at(version, &uri) };
        assert_eq!(other.catalog.database_location("default").unwrap(), home.folder);
        assert!(other.catalog.table(&other.name).unwrap().is_none());
        make_every_call(&other, "day string", "day=1");
        make_every_call(&Fixture::at(version, &uri), "", "");
        assert_eq!((default.stored_table(), default.stored_partition("day=1")), before);
    }
}

#[test]
#[ignore = "needs servers"]
fn a_catalog_that_is_missing_is_not_taken_for_the_default() {
    for (version, words) in [(2, "catalogs came with Hive 3"), (3, "no catalog `absent`"), (4, "no catalog `absent`")] {
        let catalog = patient_client(&format!("{}?catalog=absent", Stack::shared().metastore(version)));
        assert_error(&catalog.table(&"t".parse().unwrap()).unwrap_err(), ErrorKind::Usage, words);
    }
}

fn start(instance: u8, version: u8, settings: &str, options: &str) -> (PrivateStack, Fixture) {
    let stack = PrivateStack::with_metastore_settings(instance, &[&format!("hms{version}")], settings);
    let fixture = Fixture::at(version, &format!("{}?{options}", stack.metastore(version)));
    make_every_call(&fixture, "day string", "day=1");
    let mismatch = client(&[&stack.metastore(version)]).table(&fixture.name).unwrap_err();
    assert!(mismatch.next_step().unwrap().contains("?transport=framed or ?protocol=compact"), "{mismatch}");
    (stack, fixture)
}

#[test]
#[ignore = "needs servers"]
fn a_framed_metastore_serves_the_same_client_after_a_restart() {
    let (stack, fixture) = start(61, 2, FRAMED, "transport=framed");
    stack.down(&["hms2"]);
    assert_error(&fixture.catalog.table(&fixture.name).unwrap_err(), ErrorKind::Unavailable, "cannot reach");
    stack.up(&["hms2"]);
    assert_eq!(fixture.described("day=1").statistics, counted(2));
}

#[test]
#[ignore = "needs servers"]
fn a_compact_metastore_is_understood() {
    start(62, 3, COMPACT, "protocol=compact");
}

#[test]
#[ignore = "needs servers"]
fn framed_compact_a_catalog_and_a_limit_on_partitions_go_together() {
    let settings = format!("{FRAMED} {COMPACT} metastore.limit.partition.request=2");
    let (_stack, fixture) = start(63, 4, &settings, "transport=framed&protocol=compact");
    make_every_call(&Fixture::at(4, &create_catalog(&fixture)), "day string", "day=1");
    let days = Vec::from_iter((1..=5).map(|day| fixture.registration(&format!("day={day}"), counted(day))));
    fixture.register_all(&days);
    assert!(fixture.catalog.all_partitions(&fixture.name).unwrap().is_none());
    let names = fixture.catalog.partition_names(&fixture.name).unwrap();
    let found = fixture.catalog.partitions(&fixture.name, &names).unwrap();
    assert!(found.iter().map(|partition| partition.statistics).eq((1..=5).map(counted)));
}
