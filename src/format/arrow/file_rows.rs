//! The packed rows of a file that a crate reads as Arrow's arrays.

use super::pack::Packer;
use crate::error::Result;
use crate::format::{Writer, panics};
use crate::model::Column;

pub struct FileRows {
    /// Those in which it is read.
    pub columns: Vec<Column>,
    /// The file's fields that the columns lack.
    pub unpaired: Vec<String>,
    pub writer: Writer,
    next_batch: Box<dyn FnMut() -> Result<Option<Packer>> + Send>,
    batch: Option<Packer>,
}

impl FileRows {
    pub(in crate::format) fn new(
        columns: Vec<Column>,
        unpaired: Vec<String>,
        writer: Writer,
        next_batch: impl FnMut() -> Result<Option<Packer>> + Send + 'static,
    ) -> Self {
        Self { columns, unpaired, writer, next_batch: Box::new(next_batch), batch: None }
    }

    /// Appends some rows to `out`, or nothing if it fails. False at the end of the file.
    pub fn read(&mut self, out: &mut Vec<u8>) -> Result<bool> {
        let start = out.len();
        let outcome = panics::as_damage(|| {
            // The arrays go before the next are read.
            self.batch.take_if(|batch| batch.is_done());
            if self.batch.is_none() {
                self.batch = (self.next_batch)()?;
            }
            self.batch.as_mut().map_or(Ok(false), |batch| batch.step(out).map(|()| true))
        });
        outcome.inspect_err(|_| out.truncate(start))
    }
}
