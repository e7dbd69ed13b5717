//! Hadoop's own files: its configuration, its archives and its binary encoding.

mod configuration;
pub mod har;
mod site;
mod variables;
mod writable;

pub use site::SiteFiles;
pub use variables::expanded;
pub use writable::{Reader, write_length};
