use proptest::prelude::*;
use proptest::sample::select;

use super::{Partitioner, parse_keys, period_at};
use crate::model::{HiveType, KeyExpression, PartitionKey, Partitioning, Timestamp, Zone};
use crate::quoting::format_time;
use crate::time_formats::parse_time;

pub fn partitioning(keys: &str, zone: &str) -> Partitioning {
    let (keys, zone) = (parse_keys(keys).unwrap(), zone.parse().unwrap());
    Partitioning { keys, time_field: "ts".into(), time_format: None, zone }
}

fn typed(keys: &str, hive_type: &str) -> Partitioning {
    let mut partitioning = partitioning(keys, "UTC");
    partitioning.keys[0].hive_type = hive_type.parse().unwrap();
    partitioning
}

fn name_for(partitioning: &Partitioning, values: &[&str]) -> Result<String, String> {
    let mut partitioner = Partitioner::new(partitioning).unwrap();
    let id = partitioner.place(None, &Vec::from_iter(values.iter().map(|value| value.to_string())))?;
    Ok(partitioner.partition(id).0.to_string())
}

#[test]
fn reads_keys_as_people_write_them() {
    let keys = parse_keys(" DT = Date, h=hour,m=time(%b, %Y) , site=field( Geo.size (m) )").unwrap();
    let spelled = Vec::from_iter(keys.iter().map(ToString::to_string));
    assert_eq!(spelled, ["dt=date", "h=hour", "m=time(%b, %Y)", "site=field(Geo.size (m))"]);
    assert_eq!(parse_keys("None"), Ok(vec![]));
}

#[test]
fn names_what_is_wrong_with_keys() {
    for (text, problem) in [
        ("", "is not KEY=date"),
        ("dt", "is not KEY=date"),
        ("dt=date,", "is not KEY=date"),
        ("a=field()", "is not KEY=date"),
        ("a=field(x) b=field(y)", "is not KEY=date"),
        ("a=field(x,b=field(y)", "is not KEY=date"),
        ("dt=date,DT=hour", "twice"),
        ("_dt=date", "cannot name"),
        ("event-date=date", "cannot name"),
        ("m=time(yyyy-MM)", "no strftime code"),
        ("m=time(%F %z)", "may only have"),
        ("m=time(%T%.3f)", "may only have"),
    ] {
        assert!(parse_keys(text).unwrap_err().contains(problem), "{text}");
    }
}

#[test]
fn values_take_the_spelling_of_their_keys_type() {
    for (hive_type, value, expected) in [
        ("int", "07", Ok("k=7")),
        ("string", " a b", Ok("k= a b")),
        ("int", "", Ok("k=__HIVE_DEFAULT_PARTITION__")),
        ("boolean", "TRUE", Ok("k=true")),
        ("date", "2024/3/9", Ok("k=2024-03-09")),
        ("tinyint", "128", Err(r#"partition key `k`: "128" does not fit tinyint"#)),
        ("varchar(2)", "abc", Err(r#"partition key `k`: "abc" does not fit varchar(2)"#)),
    ] {
        assert_eq!(name_for(&typed("k=field(k)", hive_type), &[value]), expected.map(Into::into).map_err(Into::into));
    }
    assert_eq!(name_for(&typed("h=hour", "int"), &[]), Ok("h=0".into()));
    assert!(Partitioner::new(&typed("dt=date", "int")).is_err());
    assert!(Partitioner::new(&typed("k=field(k)", "double")).is_err());
}

#[test]
fn values_that_storage_or_a_metastore_cannot_hold_are_refused() {
    let one = partitioning("k=field(k)", "UTC");
    assert!(name_for(&one, &[&"x".repeat(253)]).is_ok());
    for (value, problem) in [
        ("x".repeat(254), "255 bytes"),
        ("/".repeat(85), "255 bytes"),
        ("a\0".into(), "NUL"),
        ("a ".into(), "ends in a space"),
        ("__HIVE_DEFAULT_PARTITION__".into(), "null"),
    ] {
        assert!(name_for(&one, &[&value]).unwrap_err().contains(problem));
    }
    let four = partitioning("a=field(a),b=field(b),c=field(c),d=field(d)", "UTC");
    assert!(name_for(&four, &[&*"x".repeat(200); 4]).unwrap_err().contains("767 bytes"));
}

#[test]
fn values_that_join_to_the_same_text_stay_apart() {
    let partitioning = partitioning("a=field(a),b=field(b)", "UTC");
    let mut partitioner = Partitioner::new(&partitioning).unwrap();
    let ids = [["xy", ""], ["x", "y"], ["xy", ""]].map(|values| partitioner.place(None, &values.map(String::from)));
    assert_eq!(ids, [Ok(0), Ok(1), Ok(0)]);
}

#[test]
fn a_period_is_the_one_stretch_that_the_keys_pin() {
    for (keys, zone, expected) in [
        ("dt=date,k=field(k)", "UTC", Some("2018-11-04T00:00:00Z 2018-11-05T00:00:00Z")),
        ("dt=date", "America/Sao_Paulo", Some("2018-11-04T03:00:00Z 2018-11-05T02:00:00Z")),
        ("dt=date", "as-written", Some("2018-11-03T10:00:00Z 2018-11-05T12:00:00Z")),
        ("dt=date,h=hour", "America/New_York", Some("2018-11-04T05:00:00Z 2018-11-04T07:00:00Z")),
        ("dt=date,h=hour", "Asia/Kolkata", Some("2018-11-04T05:30:00Z 2018-11-04T06:30:00Z")),
        ("y=time(%Y),m=time(%m)", "UTC", Some("2018-11-01T00:00:00Z 2018-12-01T00:00:00Z")),
        ("w=time(%G-W%V)", "UTC", Some("2018-10-29T00:00:00Z 2018-11-05T00:00:00Z")),
        ("h=hour", "UTC", None),
        ("d=time(%Y-%d)", "UTC", None),
        ("k=field(k)", "UTC", None),
        ("none", "UTC", None),
    ] {
        let period = period_at(&partitioning(keys, zone), parse_time("2018-11-04T05:45Z", Zone::UTC).unwrap());
        let shown = period.map(|period| format!("{} {}", format_time(period.start), format_time(period.end)));
        assert_eq!(shown.as_deref(), expected, "{keys} in {zone}");
    }
}

#[test]
fn rows_with_no_time_go_to_1970_in_every_zone_and_it_is_never_complete() {
    let partitioning = partitioning("dt=date,h=hour", "America/Los_Angeles");
    let mut partitioner = Partitioner::new(&partitioning).unwrap();
    let id = partitioner.place(None, &[]).unwrap();
    let (name, period) = partitioner.partition(id);
    assert_eq!((name.to_string(), period), ("dt=1970-01-01/h=00".into(), None));
}

fn any_expression() -> impl Strategy<Value = KeyExpression> {
    prop_oneof![
        Just(KeyExpression::Date),
        Just(KeyExpression::Hour),
        "%[YmdH]([-,=]%[YmdH]){0,2}".prop_map(KeyExpression::Time),
        r"[A-Za-z.,=é]{1,6}(\([a-z,]{0,3}\))?".prop_map(KeyExpression::Field),
    ]
}

proptest! {
    #![proptest_config(crate::testing::seeded(300))]

    #[test]
    fn keys_read_back(named in proptest::collection::btree_map("[a-z][a-z0-9_]{0,5}", any_expression(), 1..4)) {
        let key = |(name, expression)| PartitionKey { name, hive_type: HiveType::String, expression };
        let keys = Vec::from_iter(named.into_iter().map(key));
        prop_assert_eq!(parse_keys(&Vec::from_iter(keys.iter().map(ToString::to_string)).join(",")), Ok(keys));
    }

    /// Each zone is taken around a change of its clocks: by half an hour, at midnight, or by a whole day.
    #[test]
    fn a_time_is_in_the_period_of_the_partition_that_chrono_names(
        (zone, change) in select(vec![
            ("Australia/Lord_Howe", "2024-04-06T15:00Z"),
            ("America/Sao_Paulo", "2018-11-04T03:00Z"),
            ("America/Sao_Paulo", "2018-02-18T02:00Z"),
            ("Pacific/Apia", "2011-12-30T10:00Z"),
            ("UTC", "1900-01-01T00:00Z"),
        ]),
        pattern in select(vec!["%Y", "%Y-%m", "%G-%V", "%F", "%F-%p", "%F-%H", "%Y%j%H%M"]),
        distances in proptest::collection::vec(prop_oneof![-4_000_000..4_000_000i64, -99_000_000..99_000_000i64], 20),
    ) {
        let partitioning = partitioning(&format!("t=time({pattern})"), zone);
        let mut partitioner = Partitioner::new(&partitioning).unwrap();
        for time in distances.into_iter().map(|distance| parse_time(change, Zone::UTC).unwrap() + distance) {
            let id = partitioner.place(Timestamp::from_millis(time), &[]).unwrap();
            let (name, period) = partitioner.partition(id);
            let local = chrono::DateTime::from_timestamp_millis(time).unwrap().with_timezone(&zone.parse::<chrono_tz::Tz>().unwrap());
            prop_assert_eq!(name.values(), [local.format(pattern).to_string()]);
            prop_assert_eq!(period, period_at(&partitioning, time));
            prop_assert!(period.is_some_and(|period| (period.start..period.end).contains(&time)));
        }
    }
}
