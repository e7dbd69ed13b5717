//! Reads the plain kinds of values. An error is a phrase about the value.

use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use crate::model::Location;

/// Keeps sums of times and durations far from overflow.
const LONGEST: Duration = Duration::from_secs(1000 * 365 * 86_400);

pub fn text(value: &str) -> Result<String, String> {
    if value.trim().is_empty() { Err("it is empty".into()) } else { Ok(value.into()) }
}

pub fn location(value: &str) -> Result<Location, String> {
    if value == "~" || value.starts_with("~/") {
        return Err(format!("only a shell expands the `~` in `{value}`; write the whole path"));
    }
    value.parse()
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

pub fn duration(value: &str, least: Duration) -> Result<Duration, String> {
    match humantime::parse_duration(value.trim()) {
        Err(_) => Err(format!("`{value}` is not a duration such as 30s, 5m, 1h or 7d")),
        Ok(duration) if duration < least => {
            Err(format!("`{value}` is below the least, {}", humantime::format_duration(least)))
        }
        Ok(duration) => Ok(duration.min(LONGEST)),
    }
}
