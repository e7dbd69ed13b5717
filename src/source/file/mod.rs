//! Reads records from files, folders and pipes, resuming where an earlier run stopped.

mod container;
mod content;
mod copies;
mod csv;
mod directories;
mod json;
mod layout;
mod listing;
mod pieces;
mod renames;
mod rest;
mod skipped;
mod stream;
#[cfg(test)]
mod tests;
mod whole;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io::{self, Seek};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;
use std::{fs, mem};

use content::{Content, Meter, unreadable};
use copies::RotatedCopy;
use layout::Cutter;
use listing::{Input, Listed};
use renames::Positions;
use rest::{Watch, Writers};
use stream::Stream;

use super::{BATCH_RECORDS, IDLE_WAIT, Read, ReadOptions, Source};
use crate::error::{Error, Result};
use crate::model::{Batch, Consumed, FilePosition, FileSpan, Location};
use crate::storage::{self, Storage};

#[derive(Clone, Debug)]
pub enum FileInput {
    /// A file, a folder or a named pipe.
    Path(Location),
    /// Only with an id does it have a position.
    StandardInput { source_id: Option<String> },
}

impl FileInput {
    /// Whether it can be read only once.
    pub fn is_pipe(&self) -> bool {
        let Self::Path(location) = self else { return true };
        let path = location.path();
        let is_descriptor = path == "/dev/stdin" || path.starts_with("/dev/fd/") || path.starts_with("/proc/self/fd/");
        location.scheme() == "file"
            && fs::metadata(path).is_ok_and(|it| !it.is_dir() && (is_descriptor || !it.is_file()))
    }
}

pub struct FileSource {
    storage: Arc<dyn Storage>,
    waiting: VecDeque<Input>,
    current: Option<(Input, Stream, Option<Cutter>)>,
    /// What the log holds once everything taken so far is committed.
    taken: Positions,
    /// Positions that have moved since.
    moved: Positions,
    /// Those of files that are yet to be opened.
    copies: Vec<RotatedCopy>,
    writers: Writers,
    has_positions: bool,
    allow_duplicates: bool,
    options: ReadOptions,
    records_left: u64,
    meter: Meter,
    total: Option<u64>,
    error: Option<Error>,
}

impl FileSource {
    /// `known` is what the log holds. `allow_duplicates` lets a rewritten file be read from its start.
    pub fn open(
        inputs: &[FileInput],
        known: &BTreeMap<String, FilePosition>,
        allow_duplicates: bool,
        options: &ReadOptions,
    ) -> Result<Self> {
        Self::open_without(&BTreeSet::new(), &Arc::default(), inputs, known, allow_duplicates, options)
    }

    /// Like [`Self::open`], and leaves the files at `passed_over` for another time. Once `stop` is set, passing over
    /// what was loaded before ends early.
    pub fn open_without(
        passed_over: &BTreeSet<String>,
        stop: &Arc<AtomicBool>,
        inputs: &[FileInput],
        known: &BTreeMap<String, FilePosition>,
        allow_duplicates: bool,
        options: &ReadOptions,
    ) -> Result<Self> {
        let (storage, is_whole) = (storage::read_only(), options.decoding.is_of_whole_files());
        let mut inputs = listing::list(inputs, is_whole, &*storage)?;
        if inputs.is_empty() {
            options.events.warn("--file names no file to read; names that start with `.` or `_` are passed over");
        }
        let has_positions = inputs.is_empty() || inputs.iter().any(Input::is_tracked);
        inputs.retain(|input| !passed_over.contains(&input.uri()));
        // A whole file's path is part of its row, so the same content under another name is another row.
        let (moved, copies) = match is_whole {
            true => Default::default(),
            false => follow_rotation(&mut inputs, known, &*storage, &Meter::new(stop), options)?,
        };
        inputs.retain(|input| {
            let position = moved.get(&input.uri()).or_else(|| known.get(&input.uri()));
            !input.file().zip(position).is_some_and(|(file, position)| file.is_as_read(position))
        });
        if is_whole {
            whole::admit(&mut inputs, options)?;
        }
        let work = |file: &Listed| if is_whole { whole::work(file) } else { file.size };
        Ok(Self {
            storage,
            total: inputs.iter().map(|input| input.file().map(work)).sum(),
            waiting: inputs.into(),
            current: None,
            taken: known.clone(),
            moved,
            copies,
            writers: Writers::default(),
            has_positions,
            allow_duplicates,
            options: options.clone(),
            records_left: options.limit.unwrap_or(u64::MAX),
            meter: Meter::new(stop),
            error: None,
        })
    }

    /// Passes over the rest of the file that is being read.
    pub fn skip_file(&mut self) {
        self.current = None;
    }

    fn fill(&mut self, batch: &mut Batch) -> Result<Read> {
        let began = Instant::now();
        while self.records_left > 0 {
            let Some((input, stream, cutter)) = &mut self.current else {
                let Some(input) = self.waiting.pop_front() else { break };
                if let Some(file) = input.file().filter(|_| self.options.decoding.is_of_whole_files()) {
                    match self.take_whole(file, batch)? {
                        true => return Ok(Read::Batch { progress: whole::work(file) }),
                        false if self.meter.is_stopped() => return Ok(Read::Idle),
                        false => continue,
                    }
                }
                match self.begin(&input) {
                    Ok(stream) => self.current = Some((input, stream, None)),
                    // What was read from other files is still to be committed.
                    Err(_) if self.meter.is_stopped() => {
                        self.waiting.push_front(input);
                        return Ok(Read::Idle);
                    }
                    Err(error) => return Err(error),
                }
                continue;
            };
            batch.clear();
            (batch.source, batch.is_kafka) = (stream.uri.clone(), false);
            batch.directory_fields = input.file().map(|file| file.directory_fields.clone()).unwrap_or_default();
            if cutter.is_none() {
                *cutter = Cutter::choose(stream, &self.options)?;
            }
            let most = self.records_left.min(BATCH_RECORDS as u64) as usize;
            if !cutter.as_mut().map_or(Ok(false), |cutter| cutter.read(stream, batch, most, &self.options))? {
                return Ok(Read::Idle);
            }
            let has_left_some = stream.has_left_a_line || stream.has_ended_short();
            if input.is_tracked() {
                let inode = input.file().and_then(|file| file.inode);
                let read_whole = input.file().filter(|_| stream.is_finished() && !has_left_some).map(Listed::stamp);
                self.moved.insert(stream.uri.to_string(), FilePosition { inode, read_whole, ..stream.position() });
                self.moved.extend(stream.copies_passed.drain(..).map(|copy| (copy.uri, copy.position)));
            }
            if has_left_some && self.options.is_passing_on {
                return Err(Error::failed(format!("{} is being written, and its last line has no end", stream.uri))
                    .next("send files once they are complete"));
            } else if has_left_some && !self.options.is_following {
                self.options.events.warn(format!("{} is being written; its end is left for the next load", stream.uri));
            }
            if stream.is_finished() {
                self.current = None;
            }
            if !batch.records.is_empty() {
                self.records_left -= batch.records.len() as u64;
                return Ok(Read::Batch { progress: self.meter.take_count() });
            }
            // The caller gets its turn in a long run of blank lines, too.
            if began.elapsed() >= IDLE_WAIT {
                batch.clear();
                return Ok(Read::Idle);
            }
        }
        Ok(Read::End)
    }

    fn begin(&self, input: &Input) -> Result<Stream> {
        let mut stream = self.resume(input)?;
        if let Some(file) = input.file().cloned() {
            if let Some((key, _)) = file.directory_fields.first().filter(|_| self.options.is_passing_on) {
                self.options.events.warn(format!("the directory's `{key}` is in no message from {}", stream.uri));
            }
            let (storage, writers) = (self.storage.clone(), self.writers.clone());
            stream.watch(Watch { file, is_following: self.options.is_following, storage, writers });
        }
        Ok(stream)
    }

    /// The lines of `input` that no earlier run has read.
    fn resume(&self, input: &Input) -> Result<Stream> {
        let uri = input.uri();
        let mut stream = Stream::new(uri.as_str().into(), self.content(input)?);
        stream.copies_ahead.extend(self.copies.iter().filter(|it| it.position.copy_of.as_ref() == Some(&uri)).cloned());
        let position = self.moved.get(&uri).or_else(|| self.taken.get(&uri));
        let Some(position) = position.filter(|_| input.is_tracked()) else { return Ok(stream) };
        let stream = if input.file().is_none() && self.allow_duplicates {
            // A pipe cannot be opened again, so what is skipped is kept until it is known to match.
            let mut skipped = tempfile::tempfile().map_err(|error| unreadable(&uri, error))?;
            if stream.skip_to(position, &mut skipped, &self.meter)? {
                return Ok(stream);
            }
            skipped.rewind().map_err(|error| unreadable(&uri, error))?;
            stream.rewound(skipped)
        } else if stream.skip_to(position, &mut io::sink(), &self.meter)? {
            return Ok(stream);
        } else if input.file().is_some_and(Listed::has_shrunk) {
            return Err(Error::unavailable(format!("{uri} was truncated during the run")).next("run this again"));
        } else if self.allow_duplicates {
            Stream::new(stream.uri, self.content(input)?)
        } else {
            return Err(rewritten(input, position));
        };
        self.options.events.warn(format!("{uri} has changed since it was loaded, and is read again from its start"));
        Ok(stream)
    }

    fn content(&self, input: &Input) -> Result<Content> {
        match input {
            Input::File(file) => content::of_file(file, &*self.storage, &self.meter),
            Input::Pipe { path, uri, .. } => {
                content::of_pipe(path.clone(), &self.meter).map_err(|error| unreadable(uri, error))
            }
        }
    }
}

impl Source for FileSource {
    fn read(&mut self, batch: &mut Batch) -> Result<Read> {
        batch.clear();
        if let Some(error) = &self.error {
            return Err(error.clone());
        }
        self.fill(batch).inspect_err(|error| self.error = Some(error.clone()))
    }

    fn take_consumed(&mut self) -> Result<Consumed> {
        if !self.has_positions {
            return Ok(Consumed::Untracked);
        }
        let spans = mem::take(&mut self.moved).into_iter().filter_map(|(uri, to)| {
            let from = self.taken.insert(uri.clone(), to.clone());
            (from.as_ref() != Some(&to)).then_some(FileSpan { uri, from, to })
        });
        Ok(Consumed::Files(spans.collect()))
    }

    fn total(&self) -> Option<u64> {
        self.total
    }
}

/// Leaves copies out of `inputs`. Gives the positions that rotation changes, and the copies that get theirs once their
/// originals are read.
fn follow_rotation(
    inputs: &mut Vec<Input>,
    known: &Positions,
    storage: &dyn Storage,
    meter: &Meter,
    options: &ReadOptions,
) -> Result<(Positions, Vec<RotatedCopy>)> {
    copies::drop_packed_copies(inputs, storage, &options.events)?;
    let files = Vec::from_iter(inputs.iter().filter_map(Input::file));
    let loaded = |file: &Listed| known.get(&file.location.to_string()).filter(|own| file.is_as_read(own));
    // In this order, so that a log which is truncated between the two is noticed by one of them.
    let mut copies = copies::rotated_copies(&files, |file| loaded(file).is_some(), storage, meter)?;
    let mut moved = renames::follow(&files, known, storage, meter, &options.events)?;
    copies.retain(|copy| moved.get(&copy.uri).is_none_or(|taken_over| taken_over.offset == 0));
    for RotatedCopy { uri, position } in &copies {
        let original = position.copy_of.as_deref().unwrap_or_default();
        options.events.warn(format!(
            "{uri} is passed over, since {original} begins with all of it; if it is other data, copy it to another name"
        ));
        let read = files.iter().find(|file| file.location.to_string() == original).and_then(|file| loaded(file));
        if read.is_some_and(|read| read.offset >= position.offset) {
            moved.insert(uri.clone(), position.clone());
        }
    }
    inputs.retain(|input| copies.iter().all(|copy| copy.uri != input.uri()));
    Ok((moved, copies))
}

fn rewritten(input: &Input, position: &FilePosition) -> Error {
    let other_way = match input {
        Input::File(_) => "if it was rotated, name the renamed file too",
        Input::Pipe { .. } => "if this is other data, give it its own --source-id",
    };
    Error::failed(format!(
        "{} no longer begins with the {} bytes that were loaded from it",
        input.uri(),
        position.offset
    ))
    .next(format!("{other_way}; or read it from its start with --allow-duplicates"))
}
