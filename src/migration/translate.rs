//! Tells whose properties a file holds, and turns them into settings.

use super::camus::settings as camus;
use super::kafka_etl::settings as kafka_etl;
use super::properties::{OWN, Properties, Translation};

/// `is_flag` says which settings the command line gives. No message quotes the file, which may hold passwords.
pub fn translate(
    path: &str,
    is_flag: &dyn Fn(&str) -> bool,
    problems: &mut Vec<String>,
) -> Result<Translation, String> {
    let mut properties = Properties::read(path, is_flag, problems)?;
    let translation = if properties.has(kafka_etl::TOPIC) {
        kafka_etl::settings(&mut properties)
    } else if properties.has(camus::DESTINATION) {
        camus::settings(&mut properties)
    } else {
        return Err(format!("it has neither Camus's {} nor KafkaETL's {}", camus::DESTINATION, kafka_etl::TOPIC));
    };
    Ok(Translation { own: properties.under(OWN), unused: properties.unused(), ..translation })
}
