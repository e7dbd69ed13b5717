//! Takes over from Camus, KafkaETL and Kafka Connect: their settings, and the offsets that they have stored.
//!
//! Only `config` calls this module. The commands see its results as ordinary options.

mod camus;
mod connect;
mod kafka_etl;
mod properties;
mod sequence_file;
mod stored;
mod takeover;
#[cfg(test)]
mod tests;
mod translate;

pub use properties::Translation;
pub use takeover::{offset_files, predecessor};
pub use translate::translate;
