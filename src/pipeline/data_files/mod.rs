//! Reads data files of any writer as Hive would read them in a table.

mod conversion;
mod excluded;
mod foreign;
mod reader;
mod rewriting;
mod rows;
mod scanner;
mod source;
mod strict;

pub use reader::{DataReader, open};
pub use rewriting::RewriteReader;
pub use rows::Rows;
pub use scanner::Scanner;
pub use source::StoredRows;
