//! Prints records, one a line. A reader that closes the pipe, as `head` does, is no error.

use std::io::{ErrorKind, Write};

use crate::error::{Error, Result};
use crate::model::Batch;

/// Takes what is in `lines`. False if the reader has gone.
pub fn print(lines: &mut Vec<u8>, out: &mut dyn Write) -> Result<bool> {
    let written = out.write_all(lines).and_then(|()| out.flush());
    lines.clear();
    match written {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(Error::failed("cannot write the records").because(error).next("check where the output goes")),
    }
}

/// The records' values, as they are.
pub fn add_values(batch: &Batch, lines: &mut Vec<u8>) {
    for record in &batch.records {
        lines.extend_from_slice(batch.value(record));
        lines.push(b'\n');
    }
}
