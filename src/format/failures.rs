//! The errors that all formats share.

use std::io;

use crate::error::{Error, ErrorCode};

pub fn damaged(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    Error::failed("the file is damaged").because(cause)
}

pub fn cannot_compress(cause: snap::Error) -> Error {
    Error::failed("cannot compress a block").because(cause)
}

/// Storage's own error if that is what stopped a read; anything else is the fault of the content.
pub fn read_failure(error: io::Error) -> Error {
    error.downcast().unwrap_or_else(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => damaged(error).with_code(ErrorCode::CutShort),
        _ => damaged(error),
    })
}
