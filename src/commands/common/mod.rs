//! What several commands do alike: find the jobs and the table, open the input, work out the table's definition,
//! decide which offsets to read, change the table, and print records.

pub mod change;
pub mod definition;
pub mod foreign;
pub mod hive_versions;
pub mod input;
pub mod jobs;
pub mod locate;
pub mod offsets;
pub mod output;
pub mod selection;
