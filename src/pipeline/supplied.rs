//! Holds a table that a program has loaded to the parts which that program supplied.

use crate::error::{Error, Result};
use crate::model::{Definition, Dialect};
use crate::plugins::{FileStorage, Program};

/// Leaves room for the rest of a file's name.
const LONGEST_EXTENSION: usize = 16;

pub fn check_supplied(definition: &Definition, program: &Program) -> Result<()> {
    let writes =
        |own: &FileStorage| program.format.as_ref().is_some_and(|format| format.0.storage().serde == own.serde);
    let lacking = match &definition.dialect {
        _ if definition.supplied.decoder && program.decoder.is_none() => "decoder",
        _ if definition.supplied.schemas && program.schemas.is_none() => "schema source",
        _ if definition.partitioning.uses_program() && program.partitioner.is_none() => "partitioner",
        Dialect::Program(own) if !writes(own) => "file format",
        Dialect::Program(own) => return check_extension(&own.extension),
        _ => return Ok(()),
    };
    Err(Error::usage(format!("{} needs a program's own {lacking}, which this run lacks", definition.name))
        .next("run the program that has it"))
}

fn check_extension(extension: &str) -> Result<()> {
    let is_plain = extension.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'.');
    if is_plain && (1..=LONGEST_EXTENSION).contains(&extension.len()) {
        return Ok(());
    }
    Err(Error::usage(format!("`{}` cannot end the name of a data file", extension.escape_debug()))
        .next(format!("use up to {LONGEST_EXTENSION} letters, digits and dots")))
}
