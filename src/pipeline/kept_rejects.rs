//! Kept rejects, read again as the records that they were.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::format::read_rejects;
use crate::model::{Batch, Consumed, Offsets, Reject, RejectsFile};
use crate::source::{Read, Source};
use crate::table::Table;

const BATCH_BYTES: usize = 1 << 20;

type Rejects<'a> = Box<dyn Iterator<Item = Result<Reject>> + Send + 'a>;

/// Every reject in `files`. A file that holds fewer than the log says ends with an error.
pub fn read_all(table: &Table, files: Vec<RejectsFile>) -> Rejects<'_> {
    Box::new(files.into_iter().flat_map(move |file| -> Rejects<'_> {
        let location = table.context.rejects_folder().join(&file.handle);
        let mut rejects = match table.open_rejects(&file) {
            Ok(download) => read_rejects(download),
            Err(error) => return Box::new(std::iter::once(Err(error))),
        };
        Box::new((0..file.records).map(move |_| {
            let reject =
                rejects.next().unwrap_or_else(|| Err(Error::failed("it holds fewer rejects than were written")));
            reject.map_err(|error| error.noting(format!("the file is {location}")))
        }))
    }))
}

pub struct RejectsSource<'a> {
    rejects: Peekable<Rejects<'a>>,
    /// The Kafka offsets of those handed out, by their source. A file has none.
    pub read: BTreeMap<Arc<str>, Offsets>,
}

impl<'a> RejectsSource<'a> {
    pub fn new(table: &'a Table, files: Vec<RejectsFile>) -> Self {
        Self { rejects: read_all(table, files).peekable(), read: BTreeMap::new() }
    }
}

impl Source for RejectsSource<'_> {
    fn read(&mut self, batch: &mut Batch) -> Result<Read> {
        batch.clear();
        while batch.bytes.len() + batch.records.len() * size_of::<Reject>() < BATCH_BYTES {
            let belongs = |next: &Result<Reject>| match next {
                Ok(next) if !batch.records.is_empty() => {
                    *next.source == *batch.source
                        && next.layout.as_ref() == batch.layout.as_deref()
                        && next.directory_fields == batch.directory_fields
                }
                _ => true,
            };
            let Some(reject) = self.rejects.next_if(belongs).transpose()? else { break };
            if batch.records.is_empty() {
                (batch.source, batch.is_kafka) = (reject.source.as_str().into(), reject.offset.is_some());
                batch.layout = reject.layout.clone().map(Arc::new);
                batch.directory_fields.clone_from(&reject.directory_fields);
            }
            let read = self.read.entry(batch.source.clone()).or_default();
            if let Some((id, offset)) = reject.partition.zip(reject.offset) {
                read.entry(id).or_default().insert(offset..offset.saturating_add(1));
            }
            reject.restore(batch).map_err(|error| Error::failed("a kept reject is damaged").because(error))?;
        }
        Ok(if batch.records.is_empty() { Read::End } else { Read::Batch { progress: batch.records.len() as u64 } })
    }

    fn take_consumed(&mut self) -> Result<Consumed> {
        Ok(Consumed::Untracked)
    }

    fn total(&self) -> Option<u64> {
        None
    }
}
