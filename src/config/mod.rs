//! The settings as text, from flags and files. They are validated all at once, and turned into options.

mod conflicts;
mod derived;
mod file;
mod given;
mod jobs;
mod list;
mod parse;
mod program;
mod secrets;
mod setting;
mod settings;
#[cfg(test)]
mod tests;
mod topics;

pub use parse::SplitBy;
pub use setting::Setting;
pub use settings::Settings;
