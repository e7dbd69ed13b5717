//! The data files of a round, from their first chunk until they are durable.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::Mutex;

use super::StageOptions;
use super::plan::Plan;
use crate::error::{Error, Result};
use crate::format::{Chunk, FileWriter, Written};
use crate::model::{Location, StagedFile, Summaries, Summary};
use crate::pipeline::sorter::{Era, SharedColumns, Target};
use crate::storage::{Storage, Upload};

/// Where the chunks of one target and era go.
pub struct PartitionFile {
    pub target: Target,
    pub era: Era,
    open: Mutex<Option<OpenFile>>,
}

impl PartitionFile {
    pub fn new(target: Target, era: Era) -> Self {
        Self { target, era, open: Mutex::new(None) }
    }
}

struct OpenFile {
    handle: String,
    writer: FileWriter,
}

/// A file that has all its content, and is not yet durable.
pub struct Complete {
    file: StagedFile,
    upload: Box<dyn Upload>,
}

pub struct Files<'a> {
    storage: &'a dyn Storage,
    staging: &'a Location,
    options: &'a StageOptions,
    plan: Plan,
    footer_memory: AtomicUsize,
    has_full_file: AtomicBool,
    durable: Mutex<Vec<StagedFile>>,
    summaries: Mutex<Summaries>,
}

impl<'a> Files<'a> {
    pub fn new(storage: &'a dyn Storage, staging: &'a Location, options: &'a StageOptions, plan: Plan) -> Self {
        Self {
            storage,
            staging,
            options,
            plan,
            footer_memory: 0.into(),
            has_full_file: false.into(),
            durable: Mutex::default(),
            summaries: Mutex::default(),
        }
    }

    pub fn has_full_file(&self) -> bool {
        self.has_full_file.load(Relaxed)
    }

    pub fn has_room_for_footers(&self) -> bool {
        self.footer_memory.load(Relaxed) < self.plan.footers
    }

    pub fn append(&self, partition: &PartitionFile, chunk: &Chunk, columns: &SharedColumns) -> Result<()> {
        let mut open = partition.open.lock();
        if let Some(file) = open.take_if(|file| !file.writer.accepts(chunk)) {
            self.make_durable(self.end_content(partition, file, columns)?)?;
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

        let options = self.options;
        if writer.size() >= options.file_size {
            self.has_full_file.store(true, Relaxed);
        }
        // Where a full file ends the round, the few rows still on their way should not make a file of their own.
        let grace = if options.flush_interval.is_some() { options.file_size / 8 } else { 0 };
        let must_close = writer.size() >= options.file_size.saturating_add(grace)
            || writer.footer_memory() > self.plan.footers / self.plan.threads;
        match open.take_if(|_| must_close) {
            // Under the lock, so that a partition never has two files open.
            Some(file) => self.make_durable(self.end_content(partition, file, columns)?),
            None => Ok(()),
        }
    }

    /// None if the partition has no open file.
    pub fn complete(&self, partition: &PartitionFile, columns: &SharedColumns) -> Result<Option<Complete>> {
        partition.open.lock().take().map(|file| self.end_content(partition, file, columns)).transpose()
    }

    fn end_content(
        &self,
        partition: &PartitionFile,
        OpenFile { handle, writer }: OpenFile,
        columns: &SharedColumns,
    ) -> Result<Complete> {
        self.footer_memory.fetch_sub(writer.footer_memory(), Relaxed);
        let (Written { size, checksum, rows, raw_size, values }, upload) = writer.finish()?;
        if let gathered @ 1.. = self.options.statistics_columns {
            let summary = Summary::new(rows, &columns.of(partition.era), gathered, values).stored()?;
            self.summaries.lock().add(&partition.target.partition, &summary)?;
        }
        let Target { period, bucket, ref encoding, .. } = partition.target;
        let (partition, format) = (partition.target.partition.clone(), encoding.format);
        Ok(Complete {
            file: StagedFile { partition, period, bucket, format, handle, size, checksum, rows, raw_size },
            upload,
        })
    }

    pub fn make_durable(&self, complete: Complete) -> Result<()> {
        complete.upload.finish()?;
        self.durable.lock().push(complete.file);
        Ok(())
    }

    pub fn take_summaries(&self) -> Summaries {
        std::mem::take(&mut *self.summaries.lock())
    }

    /// In the order of their partitions.
    pub fn take_durable(&self) -> Vec<StagedFile> {
        let mut files = std::mem::take(&mut *self.durable.lock());
        files.sort_by(|left, right| left.partition.cmp(&right.partition));
        files
    }
}

/// Starts a file in the staging folder, and gives its name there.
pub fn create(storage: &dyn Storage, staging: &Location, is_private: bool) -> Result<(String, Box<dyn Upload>)> {
    let random = getrandom::u64().map_err(|error| Error::failed(format!("cannot get a random file name: {error}")))?;
    let handle = format!("{random:016x}");
    let file = staging.join(&handle);
    let upload = if is_private { storage.create_private(&file) } else { storage.create(&file) }?;
    Ok((handle, upload))
}
