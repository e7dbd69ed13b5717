//! Stages the rows of small files again, as large ones, on all cores and within the memory budget.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::StageOptions;
use super::files::{Files, PartitionFile};
use super::plan::Plan;
use crate::control::Control;
use crate::error::{Error, ErrorCode, Result};
use crate::events::Event;
use crate::format::{Encoder, gather};
use crate::model::{Bucket, Encoding, HivePartitionName, Location, Period, StagedFile, Summaries};
use crate::pipeline::data_files::{Rewriting, files_fault};
use crate::pipeline::parallel::each;
use crate::pipeline::sorter::{SharedColumns, Target};
use crate::table::DataFile;

/// With more, one thread would be left to open all the files of a Hive partition that has few rows.
const FILES_A_PORTION: usize = 500;
const ROWS_AN_EVENT: u64 = 10_000;

/// Files whose rows go together. With none, the result is one file of no rows.
pub struct Sources<'a> {
    pub partition: &'a HivePartitionName,
    pub period: Option<Period>,
    pub bucket: Option<Bucket>,
    pub folder: &'a Location,
    pub files: Vec<&'a DataFile>,
}

/// A file that could not be merged.
pub struct Fault {
    pub partition: HivePartitionName,
    pub name: String,
    pub reason: String,
    /// The dotted path of a value that the table's type cannot hold exactly, if that is the reason.
    pub inexact: Option<String>,
    /// Whether some of its rows are in the new files even so, which then must not be committed.
    pub spoils: bool,
}

pub struct Merged {
    pub files: Vec<StagedFile>,
    pub summaries: Summaries,
    pub faults: Vec<Fault>,
}

pub struct Merge<'a> {
    pub source: Rewriting<'a>,
    pub options: &'a StageOptions,
    pub staging: &'a Location,
    pub control: &'a Control,
}

struct Output {
    file: PartitionFile,
    portions_left: AtomicUsize,
}

/// What one thread does at a time: about one chunk's worth of files.
struct Portion<'a> {
    merge: &'a Merge<'a>,
    files: &'a Files<'a>,
    columns: &'a SharedColumns,
    chunk_size: usize,
    output: &'a Output,
    encoder: Encoder,
    rows: Vec<u8>,
}

impl Merge<'_> {
    pub fn run(&self, all: &[Sources]) -> Result<Merged> {
        let (definition, storage) = (self.source.definition, self.source.scanner.reader.storage);
        let (mut plan, encoding) = (Plan::new(self.options, self.staging), Arc::new(definition.encoding()));
        if all.iter().flat_map(|it| &it.files).any(|file| file.raw_size / file.rows.max(1) > plan.large_row as u64) {
            plan.threads = 1;
        }
        let (files, columns) =
            (Files::new(storage, self.staging, self.options, plan), SharedColumns::new(&definition.columns));
        let cuts = Vec::from_iter(all.iter().map(|sources| cut(&sources.files, plan.chunk as u64 * 3 / 4)));
        let outputs =
            Vec::from_iter(all.iter().zip(&cuts).map(|(sources, cuts)| Output::new(sources, &encoding, cuts.len())));
        let portions = (0..all.len()).flat_map(|index| cuts[index].iter().map(move |inputs| (index, *inputs)));
        let faults = each(&Vec::from_iter(portions), plan.threads, |&(index, inputs)| {
            let portion = Portion {
                merge: self,
                files: &files,
                columns: &columns,
                chunk_size: plan.chunk,
                output: &outputs[index],
                encoder: Encoder::new(plan.chunk, self.options.statistics_columns),
                rows: Vec::new(),
            };
            portion.run(all[index].folder, inputs)
        })?;
        storage.sync_folders(std::slice::from_ref(self.staging))?;
        Ok(Merged {
            files: files.take_durable(),
            summaries: files.take_summaries(),
            faults: faults.into_iter().flatten().collect(),
        })
    }
}

impl Output {
    fn new(sources: &Sources, encoding: &Arc<Encoding>, portions: usize) -> Self {
        let Sources { partition, period, bucket, .. } = *sources;
        let target = Target { partition: partition.clone(), period, bucket, encoding: encoding.clone() };
        Self { file: PartitionFile::new(target, 0), portions_left: portions.into() }
    }
}

/// At least one stretch, each with about `raw_size` of rows at most, or with one file.
fn cut<'a>(mut files: &'a [&'a DataFile], raw_size: u64) -> Vec<&'a [&'a DataFile]> {
    let mut stretches = Vec::new();
    while stretches.is_empty() || !files.is_empty() {
        let sums =
            files.iter().take(FILES_A_PORTION).scan(0, |sum, file| Some(std::mem::replace(sum, *sum + file.raw_size)));
        let (stretch, rest) = files.split_at(sums.take_while(|before| *before < raw_size).count());
        stretches.push(stretch);
        files = rest;
    }
    stretches
}

impl Portion<'_> {
    fn run(mut self, folder: &Location, inputs: &[&DataFile]) -> Result<Vec<Fault>> {
        let mut faults = Vec::new();
        for input in inputs {
            if self.rows.len() >= self.chunk_size {
                self.write()?;
            }
            let (start, mut has_written) = (self.rows.len(), false);
            if let Err(error) = self.take_in(folder, input, &mut has_written)? {
                self.rows.truncate(if has_written { 0 } else { start });
                let reason = Vec::from_iter([error.message()].into_iter().chain(error.next_step())).join("; ");
                let inexact = match error.code() {
                    Some(ErrorCode::Inexact { path }) => Some(path.clone()),
                    _ => None,
                };
                let (partition, name) = (input.partition.clone(), input.name.clone());
                faults.push(Fault { partition, name, reason, inexact, spoils: has_written });
            }
        }
        let is_bucket = self.output.file.target.bucket.is_some();
        if !self.rows.is_empty() || (is_bucket && faults.is_empty()) {
            self.write()?;
        }
        if self.output.portions_left.fetch_sub(1, Ordering::AcqRel) == 1 {
            self.files
                .complete(&self.output.file, self.columns)?
                .map_or(Ok(()), |file| self.files.make_durable(file))?;
        }
        Ok(faults)
    }

    /// The inner error is the file's fault.
    fn take_in(&mut self, folder: &Location, input: &DataFile, has_written: &mut bool) -> Result<Result<()>> {
        let Merge { source: table, control, .. } = self.merge;
        let mut source = match files_fault(table.open(folder, input))? {
            Ok(source) => source,
            Err(error) => return Ok(Err(error)),
        };
        let (mut count, mut start, mut shown) = (0, self.rows.len(), (0, 0));
        loop {
            let has_more = match files_fault(source.read(&mut self.rows))? {
                Ok(has_more) => has_more,
                Err(error) => return Ok(Err(error)),
            };
            count += gather(&table.definition.columns, &self.rows[start..], &mut []);
            if !has_more || count >= shown.0 + ROWS_AN_EVENT {
                let size = (input.size as f64 * ((count + 1) as f64 / (input.rows + 1) as f64).min(1.0)) as u64;
                control.events.emit(Event::Read { records: count - shown.0, progress: size - shown.1 });
                shown = (count, size);
            }
            if !has_more {
                let miscounted = || Error::failed(format!("it has {count} rows, and the log says {}", input.rows));
                return Ok(if count == input.rows { Ok(()) } else { Err(miscounted()) });
            }
            if self.rows.len() >= self.chunk_size && count < input.rows {
                // Once some of its rows are written, a file can no longer be left alone.
                if !*has_written
                    && source.may_refuse()
                    && let Err(error) = files_fault(table.check(folder, input))?
                {
                    return Ok(Err(error));
                }
                *has_written = true;
                self.write()?;
            }
            start = self.rows.len();
        }
    }

    fn write(&mut self) -> Result<()> {
        let file = &self.output.file;
        let chunk =
            self.encoder.encode(&file.target.encoding, &self.columns.of(file.era), std::iter::once(&self.rows[..]))?;
        self.rows.clear();
        self.files.append(file, chunk, self.columns)
    }
}
