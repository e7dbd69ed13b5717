//! Reads times from text: ISO 8601, epoch numbers and strftime patterns.

mod epochs;
mod iso;
mod reader;
mod spellings;
#[cfg(test)]
mod tests;
mod wall_clock;

pub use reader::{TimeReader, check_time_format, parse_date, parse_time};
pub use spellings::{UnreadTimes, either_format, swaps_day_and_month};
pub use wall_clock::first_moment;
