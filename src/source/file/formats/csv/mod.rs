//! Recognizes delimited files as people and programs save them, and cuts them into rows.

mod dialect;
mod header;
mod log;
mod notation;
mod rows;
mod table;

pub use log::LogFramer;
pub use table::CsvFramer;
