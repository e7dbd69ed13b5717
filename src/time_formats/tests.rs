use chrono::{DateTime, FixedOffset, SecondsFormat};
use proptest::prelude::*;
use proptest::sample::select;

use super::epochs::{likelier_format, read_by_size};
use super::*;
use crate::model::{HIVE_YEARS, SECONDS_PER_DAY, Timestamp, Zone};

const EPOCH_UNITS: [(&str, u8); 4] = [("seconds", 9), ("millis", 6), ("micros", 3), ("nanos", 0)];

fn read(zone: &str, format: Option<&str>, text: &str) -> Option<String> {
    let time = TimeReader::new(zone.parse().unwrap(), format).unwrap().event_time(text)?;
    Some(DateTime::from_timestamp(time.seconds, time.nanos)?.to_rfc3339_opts(SecondsFormat::AutoSi, true))
}

#[test]
fn reads_times_as_people_and_programs_write_them() {
    let spellings: [(&str, &[&str]); 7] = [
        (
            "2024-03-09T08:05:30Z",
            &[
                "2024-03-09T08:05:30Z",
                "2024-03-09t08:05:30z",
                " 2024-03-09 08:05:30\n",
                "2024/03/09 08:05:30",
                "2024-3-9 8:05:30",
                "20240309T080530Z",
                "2024-03-09 08:05:30 UTC",
                "2024-03-09 08:05:30+00",
                "2024-03-09T08:05:30-00:00",
                "2024-03-09T13:35:30+05:30",
                "2024-03-09T13:35:30+5:30",
                "2024-03-08 22:05:30 -1000",
                "2024-03-09 09:05:30 GMT+01:00",
                "2024-03-09 09:05:30 UTC+1",
                "2024-03-09 09:05:30 +0100 CET",
                "2024-03-09 08:58:58+00:53:28",
                "2024-03-09T09:05:30+01:00[Europe/Paris]",
                "2024-03-09T08:05:30Z[UTC]",
                "1709971530",
                "1709971530000",
                "1709971530000000",
                "1709971530000000000",
                "1.70997153E9",
            ],
        ),
        ("2024-03-09T08:05:30.250Z", &["2024-03-09 08:05:30,25", "2024-03-09T05:05:30.250-0300", "1709971530.25"]),
        ("2024-03-09T08:00:00Z", &["2024-03-09T08:00", "2024-03-09T09:00+01:00", "2024-03-09T08", "2024-03-09T08Z"]),
        ("2024-03-09T00:00:00Z", &["2024-03-09", "2024/3/9"]),
        ("2016-12-31T23:59:59.999999999Z", &["2016-12-31T23:59:59.9999999999Z", "2016-12-31T23:59:60.999999999Z"]),
        ("0001-01-01T00:00:00Z", &["0001-01-01T00:00:00"]),
        ("9999-12-31T23:59:59.999999900Z", &["9999-12-31T23:59:59.9999999"]),
    ];
    for (expected, texts) in spellings {
        for text in texts {
            assert_eq!(read("UTC", None, text).as_deref(), Some(expected), "{text}");
        }
    }
}

#[test]
fn does_not_guess() {
    let dates = ["", "03/04/2024", "24-03-09", "2024-03", "2024-03/09", "2023-02-29", "2024-13-01", "0000-00-00"];
    let numbers = ["0", "-1", "2024", "20240309", "202403091200", "20240309120000", "17099715300", "1e400"];
    let clocks = ["8:05 PM", "08:05:30+01:00 PM", "08:05 CST", "24:00:00", "08:60", "08:05.5", "08-15", "08:05:30."];
    let offsets = ["08:05 01:00", "08:05+19:00", "08:05+530", "08:05+01:", "08:05[Europe/Paris]", "08:05Zulu"];
    let times = clocks.iter().chain(&offsets).map(|clock| format!("2024-03-09 {clock}"));
    let beyond_hive = ["9999-12-31T23:00:00-05:00", "0001-01-01T00:00:00+01:00"];
    for text in dates.iter().chain(&numbers).chain(&beyond_hive).map(|text| text.to_string()).chain(times) {
        assert_eq!(read("UTC", None, &text), None, "{text}");
    }
}

#[test]
fn a_time_with_no_offset_is_in_the_zone() {
    for (zone, text, expected) in [
        ("Asia/Tokyo", "2024-03-09", "2024-03-08T15:00:00Z"),
        ("Asia/Tokyo", "2024-03-09T00:00:00Z", "2024-03-09T00:00:00Z"),
        ("as-written", "2024-03-09 08:00", "2024-03-09T08:00:00Z"),
        // The clocks skipped this midnight, and showed the next time twice.
        ("America/Sao_Paulo", "2018-11-04", "2018-11-04T03:00:00Z"),
        ("America/Sao_Paulo", "2018-02-17 23:30", "2018-02-18T01:30:00Z"),
    ] {
        assert_eq!(read(zone, None, text).as_deref(), Some(expected), "{text}");
    }
}

#[test]
fn a_stated_format_is_followed() {
    for (format, text, expected) in [
        ("seconds", "1710028800", Some("2024-03-10T00:00:00Z")),
        ("seconds", "-0.5", Some("1969-12-31T23:59:59.500Z")),
        ("seconds", "1710028800000", None),
        ("millis", "1710028800", None),
        ("millis", "0", Some("1970-01-01T00:00:00Z")),
        ("millis", "2024-03-10T00:00:00Z", Some("2024-03-10T00:00:00Z")),
        ("%Y%m%d", "20240310", Some("2024-03-09T15:00:00Z")),
        ("%d/%m/%Y", "10/03/24", None),
        ("%m/%d/%Y %I:%M %p", "3/10/2024 9:30 PM", Some("2024-03-10T12:30:00Z")),
        ("%d.%m.%Y %H:%M:%S.%f", "10.03.2024 09:00:00.5", Some("2024-03-10T00:00:00.500Z")),
        ("%d/%b/%Y:%H:%M:%S %z", "10/Mar/2024:01:00:00 +0100", Some("2024-03-10T00:00:00Z")),
        ("%Y-%m-%dT%H:%M:%SZ", "2024-03-10T00:00:00Z", Some("2024-03-10T00:00:00Z")),
        ("%a, %d %b %Y %T GMT", "Sun, 10 Mar 2024 00:00:00 GMT", Some("2024-03-10T00:00:00Z")),
        ("/Date(%s)/", "/Date(1710028800)/", Some("2024-03-10T00:00:00Z")),
    ] {
        assert_eq!(read("Asia/Tokyo", Some(format), text).as_deref(), expected, "{text} as {format}");
    }
}

#[test]
fn formats_that_would_misread_are_refused() {
    for (format, problem) in [
        ("yyyy-MM-dd", "whole date"),
        ("%H:%M", "whole date"),
        ("%Y-%m", "whole date"),
        ("%F %I:%M", "whole date"),
        ("%F %Q", "does not know"),
        ("%F %T %Z", "ambiguous"),
        ("%F %T,%f", "no dot"),
    ] {
        assert!(check_time_format(format).unwrap_err().contains(problem), "{format}");
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(1000))]

    #[test]
    fn reads_what_chrono_writes(
        seconds in HIVE_YEARS.start + SECONDS_PER_DAY..HIVE_YEARS.end - SECONDS_PER_DAY,
        nanos in 0..1_000_000_000u32,
        offset_minutes in -18 * 60..=18 * 60,
        pattern in select(vec!["%FT%T%.f%:z", "%F %T%.9f %z", "%Y%m%dT%H%M%S%.f%z", "%Y/%-m/%-d %-H:%M:%S%.f%::z"]),
    ) {
        let offset = FixedOffset::east_opt(offset_minutes * 60).unwrap();
        let text = DateTime::from_timestamp(seconds, nanos).unwrap().with_timezone(&offset).format(pattern).to_string();
        let time = TimeReader::new(Zone::UTC, None).unwrap().event_time(&text);
        prop_assert_eq!(time, Some(Timestamp { seconds, nanos, written_offset: offset_minutes * 60 }), "{}", text);
    }

    #[test]
    fn has_the_same_calendar_as_chrono(text in "[12][0-9]{3}-[01][0-9]-[0-3][0-9]T[0-2][0-9]:[0-6][0-9]:[0-5][0-9]Z") {
        let expected = DateTime::parse_from_rfc3339(&text).ok().map(|time| time.timestamp_millis());
        prop_assert_eq!(parse_time(&text, Zone::UTC), expected);
    }

    #[test]
    fn an_epoch_is_read_in_its_own_unit_and_no_other(seconds in 315_532_800..7_258_118_400i128, (unit, lacking) in select(&EPOCH_UNITS[..])) {
        let text = format!("{seconds}{}", "0".repeat(usize::from(9 - lacking)));
        for format in EPOCH_UNITS.map(|(name, _)| Some(name)).into_iter().chain([None]) {
            let time = TimeReader::new(Zone::UTC, format).unwrap().event_time(&text);
            let is_doubtful = likelier_format(&text, chrono::Utc::now().timestamp()).is_some_and(|name| name != "cocoa");
            prop_assert!(!is_doubtful || !(946_684_800..1_760_000_000).contains(&seconds));
            let expected = format.map_or(!is_doubtful, |name| name == unit).then_some(seconds);
            prop_assert_eq!(time.map(|time| i128::from(time.seconds)), expected);
        }
    }
}

#[test]
fn reads_the_arrays_of_jackson() {
    assert_eq!(read("UTC", None, "[2024,3,10,8,15,30]").unwrap(), "2024-03-10T08:15:30Z");
    assert_eq!(read("UTC", None, "[ 2024, 3, 10, 8, 15, 30, 250000000 ]").unwrap(), "2024-03-10T08:15:30.250Z");
    assert_eq!(read("Asia/Tokyo", None, "[2024,3,10]").unwrap(), "2024-03-09T15:00:00Z");
    for text in ["[]", "[2024,3]", "[2024,3,10,8]", "[2024,13,10]", "[1,2,3]", "[2024,3,10,8,15,30,0,0]"] {
        assert_eq!(read("UTC", None, text), None, "{text}");
    }
}

#[test]
fn a_number_that_is_likelier_something_else_is_no_epoch() {
    const NOW: i64 = 1_720_000_000;
    for (text, format, time) in [
        ("2024031008", "%Y%m%d%H", "2024-03-10T08:00:00Z"),
        ("2403100815", "%y%m%d%H%M", "2024-03-10T08:15:00Z"),
        ("20240310081530", "%Y%m%d%H%M%S", "2024-03-10T08:15:30Z"),
        ("638456553300000000", "ticks", "2024-03-10T08:15:30Z"),
        ("133545321300000000", "filetime", "2024-03-10T08:15:30Z"),
        ("13354532130000000", "webkit", "2024-03-10T08:15:30Z"),
        ("3919047330", "ntp", "2024-03-10T08:15:30Z"),
        ("763373730000000", "postgres", "2024-03-10T08:15:30Z"),
    ] {
        assert_eq!((read_by_size(text, NOW), likelier_format(text, NOW)), (None, Some(format)), "{text}");
        assert_eq!(read("UTC", Some(format), text).unwrap(), time);
    }
    assert_eq!(likelier_format("731751330", NOW), Some("cocoa"));
    assert_eq!(read("UTC", Some("cocoa"), "731751330").unwrap(), "2024-03-10T08:15:30Z");
    assert_eq!([likelier_format("1710058530", NOW), likelier_format("2099999999", NOW)], [None, None]);
}

#[test]
fn typed_dates_get_the_formats_that_fit_all_of_them() {
    let formats = |texts: &[&str]| {
        let mut unread = UnreadTimes::default();
        texts.iter().for_each(|text| unread.add(text));
        unread.formats()
    };
    assert_eq!(formats(&["14 Mar 2024", "2 April 2024"]), ["%d %B %Y"]);
    assert_eq!(formats(&["03.04.2024", "14.03.2024", "soon"]), ["%d.%m.%Y"]);
    assert_eq!(formats(&["3/14/2024 8:15 PM", "3/4/2024"]), ["%m/%d/%Y||%m/%d/%Y %I:%M %p"]);
    assert_eq!(formats(&["10/Oct/2000:13:55:36 -0700"]), ["%d/%B/%Y:%H:%M:%S%.f %z"]);
    assert_eq!(formats(&["03/04/2024"]), ["%d/%m/%Y", "%m/%d/%Y"]);
    for texts in [&["14/03/2024", "03/14/2024"][..], &["14/03/24"], &["soon", "never", "14.03.2024"], &[]] {
        assert_eq!(formats(texts), [""; 0], "{texts:?}");
    }
    assert!(swaps_day_and_month("auto||%d/%m/%Y", "%m/%d/%Y %H:%M") && !swaps_day_and_month("%d/%m/%Y", "%m.%d.%Y"));
    let gmt = &formats(&["Sun, 10 Mar 2024 08:15:30 GMT"])[0];
    assert_eq!(read("Asia/Tokyo", Some(gmt), "Sun, 10 Mar 2024 08:15:30 GMT").unwrap(), "2024-03-10T08:15:30Z");
}
