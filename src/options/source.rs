//! Where records come from.

use std::sync::Arc;

use crate::batch_source::BatchSource;
use crate::commit_log::TopicPosition;
use crate::error::{Error, Result};
use crate::kafka::Connection;
use crate::model::Location;
use crate::source::FileInput;

/// It has no `Debug`, since properties hold passwords.
#[derive(Clone, Default)]
pub struct SourceOptions {
    pub brokers: Option<String>,
    /// Set where just one is named.
    pub topic: Option<String>,
    pub has_many_topics: bool,
    pub kafka_properties: Vec<(String, String)>,
    /// None stands for standard input.
    pub files: Vec<Option<Location>>,
    pub batches: Option<Arc<dyn BatchSource>>,
    pub source_id: Option<String>,
}

impl SourceOptions {
    /// Any `brokers` but those of the settings get no login.
    pub fn connection(&self, brokers: &str) -> Connection {
        let is_remembered = self.brokers.as_deref() != Some(brokers);
        Connection { is_remembered, ..Connection::new(brokers, self.kafka_properties.clone()) }
    }

    /// To the brokers that the settings name.
    pub fn stated_connection(&self) -> Result<Connection> {
        let lacking = || Error::usage("a topic needs --brokers").next("add --brokers HOST:PORT");
        self.brokers.as_deref().map(|brokers| self.connection(brokers)).ok_or_else(lacking)
    }

    /// To the brokers that the settings name, or else those from which the topic was last loaded.
    pub fn connection_for(&self, known: &TopicPosition) -> Connection {
        self.connection(self.brokers.as_ref().unwrap_or(&known.brokers))
    }

    /// Whether both reach the same brokers in the same way.
    pub fn is_same_client(&self, other: &Self) -> bool {
        (&self.brokers, &self.kafka_properties) == (&other.brokers, &other.kafka_properties)
    }

    pub fn file_inputs(&self) -> Vec<FileInput> {
        let standard_input = || FileInput::StandardInput { source_id: self.source_id.clone() };
        self.files.iter().map(|file| file.clone().map_or_else(standard_input, FileInput::Path)).collect()
    }
}
