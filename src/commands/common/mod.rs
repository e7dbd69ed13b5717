//! What several commands do alike: find the jobs and the table, open the input, work out the table's definition, and
//! decide which offsets to read.

pub mod definition;
pub mod foreign;
pub mod input;
pub mod jobs;
pub mod locate;
pub mod offsets;
pub mod selection;
