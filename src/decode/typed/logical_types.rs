//! The logical types of Avro, Kafka Connect and Debezium: what a number, some bytes or a text stands for.

use std::fmt::Write;

use num_bigint::{BigInt, Sign};
use serde_json::Value;

use crate::avro::{AvroType, Node};
use crate::decode::row::Infinity;
use crate::model::row::{Cursor, end_fields, pack_bytes, pack_integer, pack_text, pack_timestamp};
use crate::model::{Column, HIVE_YEARS, HiveType, SECONDS_PER_DAY, Timestamp};
use crate::number::unscaled;
use crate::spelling::write_time_of_day;
use crate::time_formats::TimeReader;

pub const VARIABLE_DECIMAL: &str = "io.debezium.data.VariableScaleDecimal";
/// Stands for a time outside Hive's years, which matters only if a column wants it.
const NO_DAY: i32 = i32::MAX;
/// Spelling a number takes the square of its length.
const LONGEST_DECIMAL: usize = 1 << 10;
const MILLIS: i64 = 1000;
const MICROS: i64 = 1_000_000;
const NANOS: i64 = 1_000_000_000;

/// Of an integer. Each time has its units a second.
#[derive(Clone)]
pub enum Count {
    Narrow(HiveType),
    Days,
    Instant(i64),
    WallClock(i64),
    /// A wall clock whose least and greatest values stand for the infinities.
    DebeziumNanos,
    TimeOfDay(i64),
}

#[derive(Clone, Copy)]
pub enum Blob {
    /// With no precision, it is beyond Hive's decimals and becomes text.
    Decimal {
        precision: Option<u8>,
        scale: i32,
    },
    Uuid,
    Duration,
}

#[derive(Clone, Copy)]
pub enum Spelled {
    Instant,
    WallClock,
    Date,
}

#[derive(Clone)]
pub enum LogicalType {
    Count(Count),
    Blob(Blob),
    Spelled(Spelled),
}

impl LogicalType {
    pub fn of_connect(name: &str, parameters: &Value) -> Option<Self> {
        let number = |name: &str| parameters[name].as_str()?.parse::<i32>().ok();
        let short = name.strip_prefix("io.debezium.time.");
        Some(match (short, name.strip_prefix("org.apache.kafka.connect.data.")) {
            (_, Some("Decimal")) => {
                Self::decimal(number("connect.decimal.precision").unwrap_or(38).into(), number("scale")?)
            }
            (Some("Date"), _) | (_, Some("Date")) => Self::Count(Count::Days),
            (Some("Time"), _) | (_, Some("Time")) => Self::Count(Count::TimeOfDay(MILLIS)),
            (_, Some("Timestamp")) => Self::Count(Count::Instant(MILLIS)),
            (Some("MicroTime"), _) => Self::Count(Count::TimeOfDay(MICROS)),
            (Some("NanoTime"), _) => Self::Count(Count::TimeOfDay(NANOS)),
            (Some("Timestamp"), _) => Self::Count(Count::WallClock(MILLIS)),
            (Some("MicroTimestamp"), _) => Self::Count(Count::WallClock(MICROS)),
            (Some("NanoTimestamp"), _) => Self::Count(Count::DebeziumNanos),
            (Some("ZonedTimestamp"), _) => Self::Spelled(Spelled::Instant),
            (Some("IsoTimestamp"), _) => Self::Spelled(Spelled::WallClock),
            (Some("IsoDate"), _) => Self::Spelled(Spelled::Date),
            _ => return None,
        })
    }

    /// As Avro's rules have it, a logical type on the wrong kind of type means nothing.
    pub fn of_avro(node: &Node) -> Option<Self> {
        let parameters = node.properties.get("connect.parameters").unwrap_or(&Value::Null);
        let by_connect = node.text("connect.name").and_then(|name| Self::of_connect(name, parameters));
        let logical = by_connect.or_else(|| {
            let name = node.text("logicalType").or(node.text("connect.type"))?;
            let (kind, unit) = name.rsplit_once('-').unwrap_or((name, ""));
            let units = [("millis", MILLIS), ("micros", MICROS), ("nanos", NANOS)];
            let unit = units.into_iter().find_map(|(known, per_second)| (known == unit).then_some(per_second));
            Some(match (kind, unit, &node.kind) {
                ("decimal", ..) => Self::decimal(
                    node.number("precision")?.try_into().ok()?,
                    node.number("scale").unwrap_or(0).try_into().ok()?,
                ),
                ("uuid", _, AvroType::Fixed(16)) => Self::Blob(Blob::Uuid),
                ("duration", _, AvroType::Fixed(12)) => Self::Blob(Blob::Duration),
                ("int8", ..) => Self::Count(Count::Narrow(HiveType::TinyInt)),
                ("int16", ..) => Self::Count(Count::Narrow(HiveType::SmallInt)),
                ("date", ..) => Self::Count(Count::Days),
                ("time", Some(unit), _) => Self::Count(Count::TimeOfDay(unit)),
                ("timestamp", Some(unit), _) => Self::Count(Count::Instant(unit)),
                ("local-timestamp", Some(unit), _) => Self::Count(Count::WallClock(unit)),
                _ => return None,
            })
        })?;
        matches!(
            (&logical, &node.kind),
            (Self::Count(_), AvroType::Int | AvroType::Long)
                | (Self::Blob(_), AvroType::Bytes | AvroType::Fixed(_))
                | (Self::Spelled(_), AvroType::String)
        )
        .then_some(logical)
    }

    fn decimal(precision: i64, scale: i32) -> Self {
        let fits = (1..=38).contains(&precision) && (0..=precision).contains(&scale.into());
        Self::Blob(Blob::Decimal { precision: fits.then_some(precision as u8), scale })
    }

    pub fn hive_type(&self) -> HiveType {
        match *self {
            Self::Count(Count::Narrow(ref narrow)) => narrow.clone(),
            Self::Count(Count::Days) | Self::Spelled(Spelled::Date) => HiveType::Date,
            Self::Count(Count::Instant(_) | Count::WallClock(_) | Count::DebeziumNanos) | Self::Spelled(_) => {
                HiveType::Timestamp
            }
            Self::Blob(Blob::Decimal { precision: Some(precision), scale }) => {
                HiveType::Decimal { precision, scale: scale as u8 }
            }
            Self::Blob(Blob::Duration) => HiveType::Struct(
                ["months", "days", "milliseconds"].map(|name| Column::new(name, HiveType::BigInt)).into(),
            ),
            Self::Count(Count::TimeOfDay(_)) | Self::Blob(_) => HiveType::String,
        }
    }
}

pub fn pack_time(time: Option<Timestamp>, out: &mut Vec<u8>) {
    match time {
        Some(time) => pack_timestamp(time, out),
        None => out.extend(0i64.to_le_bytes().into_iter().chain(NO_DAY.to_le_bytes())),
    }
}

pub fn pack_date(days: Option<i32>, out: &mut Vec<u8>) {
    out.extend(days.unwrap_or(NO_DAY).to_le_bytes());
}

/// Readers pack a time or a decimal that is beyond Hive as one that cannot be, and leave the verdict to this.
#[inline]
pub fn is_possible(primitive: &HiveType, mut value: Cursor) -> bool {
    let is_day = |days: [u8; 4]| HIVE_YEARS.contains(&(i64::from(i32::from_le_bytes(days)) * SECONDS_PER_DAY));
    match primitive {
        HiveType::Date => is_day(value.fixed()),
        HiveType::Timestamp => is_day(Cursor(&value.0[8..]).fixed()),
        HiveType::Decimal { .. } => i128::from_le_bytes(value.fixed()) != i128::MAX,
        _ => true,
    }
}

// Each of these gives None for a value that its type cannot have.

impl Count {
    #[inline]
    pub fn pack(&self, count: i64, times: &TimeReader, out: &mut Vec<u8>) -> Option<()> {
        let split = |unit: i64| (count.div_euclid(unit), (count.rem_euclid(unit) * (NANOS / unit)) as u32);
        let instant = |unit| Timestamp::new(split(unit).0, split(unit).1, 0);
        let on_clock = |unit| times.of_wall_clock(split(unit).0, split(unit).1);
        let infinite = || Infinity::of_count(count).map(Infinity::time);
        match *self {
            Self::Narrow(ref hive_type) => pack_integer(hive_type, count, out)?,
            Self::Days => pack_date(Infinity::of_days(count).map(Infinity::days).or(count.try_into().ok()), out),
            Self::Instant(unit) => pack_time(instant(unit).or_else(infinite), out),
            Self::WallClock(unit) => pack_time(on_clock(unit).or_else(infinite), out),
            Self::DebeziumNanos => {
                pack_time(Infinity::of_nanos(count).map(Infinity::time).or_else(|| on_clock(NANOS)), out)
            }
            Self::TimeOfDay(unit) => {
                // MySQL's times may be negative, and longer than a day.
                let nanos = u128::from(count.unsigned_abs()) * (NANOS / unit) as u128;
                let (an_hour, mut clock) = ((SECONDS_PER_DAY / 24 * NANOS) as u128, Vec::new());
                write_time_of_day((nanos % an_hour) as u64, &mut clock);
                let hours = format!("{}{:02}", if count < 0 { "-" } else { "" }, nanos / an_hour);
                pack_bytes(&[hours.as_bytes(), &clock[3..]].concat(), out)?;
            }
        }
        Some(())
    }
}

impl Blob {
    pub fn pack(self, bytes: &[u8], out: &mut Vec<u8>) -> Option<()> {
        match self {
            Self::Decimal { precision: None, scale } => pack_text(&decimal_text(bytes, scale)?, out)?,
            Self::Decimal { .. } => {
                let (high, low) = bytes.split_at(bytes.len().saturating_sub(16));
                let value = unscaled(low);
                let fits = high.iter().all(|byte| *byte == (value >> 127) as u8);
                out.extend(if fits { value } else { i128::MAX }.to_le_bytes());
            }
            Self::Uuid => {
                let mut text = format!("{:032x}", u128::from_be_bytes(bytes.try_into().ok()?));
                [20, 16, 12, 8].into_iter().for_each(|at| text.insert(at, '-'));
                pack_text(&text, out)?;
            }
            Self::Duration => {
                for (part, index) in bytes.as_chunks().0.iter().zip(0u16..) {
                    out.extend(index.to_le_bytes());
                    out.extend(i64::from(u32::from_le_bytes(*part)).to_le_bytes());
                }
                end_fields(out);
            }
        }
        Some(())
    }
}

impl Spelled {
    pub fn pack(self, text: &str, times: &TimeReader, out: &mut Vec<u8>) {
        // Debezium puts a `Z` after those that have no zone too.
        let bare = text.trim_end_matches('Z');
        let infinity = || Infinity::of_text(text);
        match self {
            Self::Instant => pack_time(times.other_time(text).or_else(|| infinity().map(Infinity::time)), out),
            Self::WallClock => pack_time(times.other_time(bare).or_else(|| infinity().map(Infinity::time)), out),
            Self::Date => pack_date(times.date(bare).or_else(|| infinity().map(Infinity::days)), out),
        }
    }
}

/// The exact text of a decimal of any length, from its two's complement.
pub fn decimal_text(big_endian: &[u8], scale: i32) -> Option<String> {
    let number = (big_endian.len() <= LONGEST_DECIMAL).then(|| BigInt::from_signed_bytes_be(big_endian))?;
    let mut digits = number.magnitude().to_string();
    match usize::try_from(scale) {
        Ok(0) => {}
        Ok(scale @ ..LONGEST_DECIMAL) => {
            digits = format!("{digits:0>width$}", width = scale + 1);
            digits.insert(digits.len() - scale, '.');
        }
        _ => write!(digits, "e{}", -i64::from(scale)).ok()?,
    }
    Some(if number.sign() == Sign::Minus { format!("-{digits}") } else { digits })
}
