//! Reads the values of settings.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use crate::model::{Bound, Compression, FileFormat, Location, OnMissingTime, TimestampStorage, Zone, parse_time};

/// Keeps sums of times and durations far from overflow.
const LONGEST: Duration = Duration::from_secs(1000 * 365 * 86_400);

pub fn text(value: &str) -> Result<String, String> {
    if value.trim().is_empty() { Err("it is empty".into()) } else { Ok(value.into()) }
}

pub fn database(text: &str) -> Result<String, String> {
    let name = text.to_lowercase();
    crate::model::is_valid_name(&name)
        .then_some(name)
        .ok_or_else(|| format!("`{text}` is not a name in letters, digits and `_`"))
}

pub fn location(value: &str) -> Result<Location, String> {
    if value == "~" || value.starts_with("~/") {
        return Err(format!("only a shell expands the `~` in `{value}`; write the whole path"));
    }
    value.parse()
}

pub fn switch(value: &str) -> Result<bool, String> {
    choice(value, &[("true", true), ("false", false), ("1", true), ("0", false)])
}

pub fn format(value: &str) -> Result<FileFormat, String> {
    choice(value, &FileFormat::ALL.map(|format| (format.name(), format)))
}

pub fn compression(value: &str) -> Result<Compression, String> {
    choice(value, &[("snappy", Compression::Snappy), ("gzip", Compression::Gzip), ("zstd", Compression::Zstd)])
}

pub fn timestamps(value: &str) -> Result<TimestampStorage, String> {
    use TimestampStorage::*;
    choice(value, &[("int96", Int96), ("millis", Millis), ("micros", Micros), ("nanos", Nanos), ("int64", Micros)])
}

/// A delimiter.
pub fn character(value: &str) -> Result<u8, String> {
    match value.as_bytes() {
        b"tab" | br"\t" => Ok(b'\t'),
        [byte] if !byte.is_ascii_alphanumeric() && !b"\"\\\r\n".contains(byte) => Ok(*byte),
        _ => Err(format!("`{value}` is not `tab`, nor one sign such as `;`")),
    }
}

pub fn on_missing_time(value: &str) -> Result<OnMissingTime, String> {
    use OnMissingTime::*;
    choice(value, &[("epoch", Epoch), ("kafka", Kafka), ("now", Now), ("reject", Reject)])
}

pub fn choice<T: Copy>(value: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(value.trim()));
    found.map(|(_, choice)| *choice).ok_or_else(|| {
        format!("`{value}` is not one of: {}", choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", "))
    })
}

pub fn number<T: FromStr + PartialOrd + std::fmt::Display>(value: &str, range: RangeInclusive<T>) -> Result<T, String> {
    let number = value.trim().parse().ok().filter(|number| range.contains(number));
    number.ok_or_else(|| format!("`{value}` is not a whole number from {} to {}", range.start(), range.end()))
}

pub fn size(value: &str, least: usize) -> Result<usize, String> {
    let size = parse_size::parse_size(value.trim()).ok().and_then(|size| usize::try_from(size).ok());
    match size {
        None => Err(format!("`{value}` is not a size such as 256MiB or 2GB")),
        Some(size) if size < least => {
            Err(format!("`{value}` is below the least, {}", indicatif::HumanBytes(least as u64)))
        }
        Some(size) => Ok(size),
    }
}

pub fn duration(value: &str, least: Duration) -> Result<Duration, String> {
    match humantime::parse_duration(value.trim()) {
        Err(_) => Err(format!("`{value}` is not a duration such as 30s, 5m, 1h or 7d")),
        Ok(duration) if duration < least => {
            Err(format!("`{value}` is below the least, {}", humantime::format_duration(least)))
        }
        Ok(duration) => Ok(duration.min(LONGEST)),
    }
}

/// How many of a batch's records may be of some bad kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    Count(u64),
    Percent(f64),
}

impl Tolerance {
    /// A share of so few records says nothing about their producer.
    const ALWAYS_WITHIN_A_SHARE: u64 = 100;

    pub fn allows(self, bad: u64, all: u64) -> bool {
        match self {
            Self::Count(most) => bad <= most,
            Self::Percent(0.0) => bad == 0,
            Self::Percent(most) => bad <= Self::ALWAYS_WITHIN_A_SHARE || bad as f64 * 100.0 <= most * all as f64,
        }
    }
}

impl Default for Tolerance {
    fn default() -> Self {
        Self::Count(0)
    }
}

impl FromStr for Tolerance {
    type Err = String;

    fn from_str(value: &str) -> Result<Self, String> {
        let tolerance = match value.trim().strip_suffix('%') {
            Some(share) => share.parse().ok().filter(|share| (0.0..=100.0).contains(share)).map(Self::Percent),
            None => value.trim().parse().ok().map(Self::Count),
        };
        tolerance.ok_or_else(|| format!("`{value}` is not a count such as 500, nor a share from 0% to 100%"))
    }
}

/// A value of `--start` or `--until`. It stays text until the table's zone is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place(String);

/// A loader whose stored offsets say where a table's first load starts.
pub enum Predecessor {
    /// With the folders of its finished runs, and of those that are not.
    Camus(Location, Option<Location>),
    Connect(Location),
    KafkaEtl(Location),
}

impl Place {
    pub fn of_offset_files(files: &Location) -> Self {
        Self(format!("kafka-etl:{files}"))
    }

    pub fn predecessor(&self) -> Result<Option<Predecessor>, String> {
        let folder = |path| text(path).and_then(|path| location(&path));
        Ok(Some(match self.0.split_once(':') {
            Some(("camus", paths)) => match paths.split_once(',') {
                Some((history, base)) => Predecessor::Camus(folder(history)?, Some(folder(base)?)),
                None => Predecessor::Camus(folder(paths)?, None),
            },
            Some(("connect", path)) => Predecessor::Connect(folder(path)?),
            Some(("kafka-etl", path)) => Predecessor::KafkaEtl(folder(path)?),
            _ => return Ok(None),
        }))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn bound(&self, zone: Zone) -> Result<Bound, String> {
        let text = self.as_str();
        if let Ok(end) = choice(text, &[("earliest", &Bound::Earliest), ("latest", &Bound::Latest)]) {
            return Ok(end.clone());
        }
        if let Some(group) = text.strip_prefix("group:").filter(|group| !group.is_empty()) {
            return Ok(Bound::Group(group.into()));
        }
        let pair = |pair: &str| {
            let (id, offset) = pair.trim().split_once(':')?;
            Some((number(id, 0..=i32::MAX).ok()?, number(offset, 0..=i64::MAX - 1).ok()?))
        };
        if let Some(pairs) = text.split(',').map(pair).collect::<Option<Vec<_>>>() {
            let offsets = BTreeMap::from_iter(pairs.iter().copied());
            let is_repeated = offsets.len() < pairs.len();
            return if is_repeated {
                Err(format!("`{text}` names a partition twice"))
            } else {
                Ok(Bound::Offsets(offsets))
            };
        }
        // A bare number may be meant as an offset or as an epoch, and the wrong guess skips or repeats rows.
        let time = parse_time(text, zone).filter(|_| text.parse::<f64>().is_err());
        time.map(Bound::Time).ok_or_else(|| {
            format!(
                "`{text}` is not earliest, latest, a time such as 2014-01-10T23:00, PARTITION:OFFSET,... or group:NAME"
            )
        })
    }
}

impl FromStr for Place {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let place = Self(text.trim().into());
        if place.predecessor()?.is_some() { Ok(place) } else { place.bound(Zone::UTC).map(|_| place) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn bound(text: &str) -> Result<Bound, String> {
        text.parse::<Place>()?.bound("America/Sao_Paulo".parse()?)
    }

    #[test]
    fn reads_each_kind_of_place() {
        assert_eq!(bound("Earliest"), Ok(Bound::Earliest));
        assert_eq!(bound("group:a:b"), Ok(Bound::Group("a:b".into())));
        assert_eq!(bound("0:10, 2:7"), Ok(Bound::Offsets([(0, 10), (2, 7)].into())));
        assert_eq!(bound("2024-03-10"), Ok(Bound::Time(1_710_039_600_000)));
        for unclear in ["100", "1710028800", "0:1,0:2", "0:-1", "group:", "", "yesterday"] {
            assert!(bound(unclear).is_err(), "{unclear}");
        }
    }

    #[test]
    fn a_share_counts_only_past_a_hundred_records() {
        let allows = |limit: &str, bad, all| limit.parse::<Tolerance>().unwrap().allows(bad, all);
        assert!(allows("1%", 100, 100) && allows("1%", 101, 10_100) && !allows("1%", 101, 10_099));
        assert!(allows("100%", 500, 500) && !allows("0%", 1, 1000));
        assert!(allows("3", 3, 3) && !allows("3", 4, 1_000_000));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn offsets_come_back_from_their_text(offsets in prop::collection::btree_map(0..i32::MAX, 0..i64::MAX, 1..6)) {
            let pairs: Vec<_> = offsets.iter().map(|(id, offset)| format!("{id}:{offset}")).collect();
            prop_assert_eq!(bound(&pairs.join(",")), Ok(Bound::Offsets(offsets)));
        }
    }
}
