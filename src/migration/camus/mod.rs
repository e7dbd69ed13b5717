//! Camus: its properties, and the offsets in its execution history.

pub mod date_pattern;
pub mod history;
pub mod offset_file;
pub mod settings;
