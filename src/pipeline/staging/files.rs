//! The data files of a round, from their first chunk until they are durable.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::Mutex;

use super::memory_plan::MemoryPlan;
use crate::error::{Error, Result};
use crate::format::{Chunk, FileWriter, Written};
use crate::model::{Location, StagedFile};
use crate::options::PipelineOptions;
use crate::pipeline::rows::{ColumnsVersion, FileTarget, SharedColumns};
use crate::statistics::{Summaries, Summary};
use crate::storage::{Storage, Upload};

/// Where the chunks of one target go, for one version of the columns.
pub struct PartitionFile {
    pub target: FileTarget,
    pub version: ColumnsVersion,
    open: Mutex<Option<OpenFile>>,
}

impl PartitionFile {
    pub fn new(target: FileTarget, version: ColumnsVersion) -> Self {
        Self { target, version, open: Mutex::new(None) }
    }
}

struct OpenFile {
    handle: String,
    writer: FileWriter,
}

/// A file that has all its content, and is not yet durable.
pub struct CompleteFile {
    file: StagedFile,
    upload: Box<dyn Upload>,
}

pub struct Files<'a> {
    storage: &'a dyn Storage,
    staging: &'a Location,
    pub columns: &'a SharedColumns,
    options: &'a PipelineOptions,
    plan: MemoryPlan,
    /// How far past its size a file may grow before it is closed.
    pub overshoot: u64,
    footer_memory: AtomicUsize,
    has_full_file: AtomicBool,
    durable: Mutex<Vec<StagedFile>>,
    summaries: Mutex<Summaries>,
}

impl<'a> Files<'a> {
    pub fn new(
        (storage, staging): (&'a dyn Storage, &'a Location),
        columns: &'a SharedColumns,
        options: &'a PipelineOptions,
        plan: MemoryPlan,
    ) -> Self {
        let (overshoot, footer_memory, has_full_file, durable, summaries) = Default::default();
        Self { storage, staging, columns, options, plan, overshoot, footer_memory, has_full_file, durable, summaries }
    }

    pub fn has_full_file(&self) -> bool {
        self.has_full_file.load(Relaxed)
    }

    pub fn has_room_for_footers(&self) -> bool {
        self.footer_memory.load(Relaxed) < self.plan.footers
    }

    pub fn append(&self, partition: &PartitionFile, chunk: &Chunk) -> Result<()> {
        let mut open = partition.open.lock();
        if let Some(file) = open.take_if(|file| !file.writer.accepts(chunk)) {
            self.make_durable(self.end_content(partition, file)?)?;
        }
        let footer_before = open.as_ref().map_or(0, |file| file.writer.footer_memory());
        let writer = match &mut *open {
            Some(file) => file.writer.append(chunk).map(|()| &file.writer)?,
            None => {
                let (handle, upload) = create(self.storage, self.staging, false)?;
                &open.insert(OpenFile { handle, writer: FileWriter::new(upload, chunk)? }).writer
            }
        };
        self.footer_memory.fetch_add(writer.footer_memory().wrapping_sub(footer_before), Relaxed);

        if writer.size() >= self.options.file_size {
            self.has_full_file.store(true, Relaxed);
        }
        let must_close = writer.size() >= self.options.file_size.saturating_add(self.overshoot)
            || writer.footer_memory() > self.plan.footers / self.plan.threads;
        match open.take_if(|_| must_close) {
            // Under the lock, so that a partition never has two files open.
            Some(file) => self.make_durable(self.end_content(partition, file)?),
            None => Ok(()),
        }
    }

    /// None if the partition has no open file.
    pub fn complete(&self, partition: &PartitionFile) -> Result<Option<CompleteFile>> {
        partition.open.lock().take().map(|file| self.end_content(partition, file)).transpose()
    }

    fn end_content(&self, partition: &PartitionFile, OpenFile { handle, writer }: OpenFile) -> Result<CompleteFile> {
        self.footer_memory.fetch_sub(writer.footer_memory(), Relaxed);
        let (Written { size, checksum, rows, raw_size, values }, upload) = writer.finish()?;
        if let gathered @ 1.. = self.options.statistics_columns {
            let summary = Summary::new(rows, &self.columns.of(partition.version), gathered, values).stored()?;
            self.summaries.lock().add(&partition.target.partition, &summary)?;
        }
        let FileTarget { period, bucket, ref encoding, .. } = partition.target;
        let (partition, format) = (partition.target.partition.clone(), encoding.format);
        Ok(CompleteFile {
            file: StagedFile { partition, period, bucket, format, handle, size, checksum, rows, raw_size },
            upload,
        })
    }

    pub fn make_durable(&self, complete: CompleteFile) -> Result<()> {
        complete.upload.finish()?;
        self.durable.lock().push(complete.file);
        Ok(())
    }

    /// Makes the partition's open file durable, if it has one.
    pub fn close(&self, partition: &PartitionFile) -> Result<()> {
        self.complete(partition)?.map_or(Ok(()), |file| self.make_durable(file))
    }

    /// In the order of their partitions.
    pub fn take_durable(&self) -> (Vec<StagedFile>, Summaries) {
        let mut files = std::mem::take(&mut *self.durable.lock());
        files.sort_by(|left, right| left.partition.cmp(&right.partition));
        (files, std::mem::take(&mut *self.summaries.lock()))
    }
}

/// Starts a file in the staging folder, and gives its name there.
pub fn create(storage: &dyn Storage, staging: &Location, is_private: bool) -> Result<(String, Box<dyn Upload>)> {
    let random = getrandom::u64().map_err(|error| Error::failed("cannot get a random file name").because(error))?;
    let handle = format!("{random:016x}");
    let file = staging.join(&handle);
    let upload = if is_private { storage.create_private(&file) } else { storage.create(&file) }?;
    Ok((handle, upload))
}
