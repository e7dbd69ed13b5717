//! KafkaETL: its properties, and its offset files.

pub mod directory;
pub mod offset_file;
pub mod settings;
