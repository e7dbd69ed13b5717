//! How files count time.

pub const NANOS_PER_DAY: i64 = crate::model::SECONDS_PER_DAY * 1_000_000_000;
/// INT96 counts its days from the start of the Julian period.
pub const JULIAN_DAY_OF_1970: i32 = 2_440_588;

/// Without it Spark 3 refuses times before 1900, since it does not know their calendar.
pub const SPARK_KEY: (&str, &str) = ("org.apache.spark.version", "3.1.0");

/// What a file says of who wrote it, which decides the zone and the calendar of its times.
#[derive(Clone)]
pub enum Writer {
    Beekeep,
    /// With the zone to which Hive shifts its timestamps, where it names one.
    Other(Option<String>),
}
