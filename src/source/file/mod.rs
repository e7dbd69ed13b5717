//! Reads records from files, directories and pipes, resuming where an earlier run stopped.
//!
//! [`listing`] finds the files, and [`rotation`] their positions. [`content`] opens and unpacks each, and its [`stream`]
//! passes over what was loaded. One of the [`formats`] then cuts the rest into records, and fills batches with them.

mod at_rest;
mod content;
mod directives;
mod directory_fields;
mod formats;
mod listing;
mod rotation;
mod skipped;
mod stream;
#[cfg(test)]
mod tests;
mod whole_files;

use std::collections::{BTreeSet, VecDeque};
use std::io::{self, Seek};
use std::mem;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use at_rest::{RestWatch, Writer, Writers};
use content::{Opener, unreadable};
use formats::RecordReader;
pub use listing::FileInput;
use listing::{Input, ListedFile};
use rotation::Rotation;
use stream::{Positions, Stream};

use super::{BATCH_RECORDS, IDLE_WAIT, Read, ReadOptions, Source};
use crate::error::{Error, Result};
use crate::model::{Batch, Consumed, FilePosition, FileSpan};

pub struct FileSource {
    opener: Opener,
    waiting: VecDeque<Input>,
    current: Option<OpenInput>,
    /// What the log holds once everything taken so far is committed.
    taken: Positions,
    /// Positions that have moved since.
    moved: Positions,
    /// As in [`Rotation`].
    copies: Positions,
    writers: Writers,
    has_positions: bool,
    allow_duplicates: bool,
    options: ReadOptions,
    records_left: u64,
    total: Option<u64>,
    error: Option<Error>,
}

struct OpenInput {
    input: Input,
    stream: Stream,
    /// None until its first bytes have shown its format.
    reader: Option<Box<dyn RecordReader>>,
}

impl FileSource {
    /// `known` is what the log holds. `allow_duplicates` lets a rewritten file be read from its start.
    pub fn open(
        inputs: &[FileInput],
        known: &Positions,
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
        known: &Positions,
        allow_duplicates: bool,
        options: &ReadOptions,
    ) -> Result<Self> {
        let (opener, is_whole) = (Opener::new(stop), options.decoding.is_of_whole_files());
        let mut inputs = listing::list(inputs, is_whole, &*opener.storage)?;
        if inputs.is_empty() {
            options.events.warn("--file names no file to read; names that start with `.` or `_` are passed over");
        }
        let has_positions = inputs.is_empty() || inputs.iter().any(Input::is_tracked);
        inputs.retain(|input| !passed_over.contains(&input.uri()));
        // A whole file's path is part of its row, so the same content under another name is another row.
        let Rotation { moved, copies } = match is_whole {
            true => Rotation::default(),
            false => rotation::follow(&mut inputs, known, &opener, &options.events)?,
        };
        // What was read to compare files is no progress.
        opener.take_count();
        inputs.retain(|input| {
            let position = moved.get(&input.uri()).or_else(|| known.get(&input.uri()));
            !input.file().zip(position).is_some_and(|(file, position)| file.is_as_read(position))
        });
        if is_whole {
            whole_files::admit(&mut inputs, options)?;
        }
        tracing::debug!(known = known.len(), to_read = inputs.len(), "listed the files");
        let work = |file: &ListedFile| if is_whole { whole_files::work(file) } else { file.size };
        Ok(Self {
            opener,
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
            let Some(OpenInput { input, stream, reader }) = &mut self.current else {
                let Some(input) = self.waiting.pop_front() else { break };
                if let Some(file) = input.file().filter(|_| self.options.decoding.is_of_whole_files()) {
                    match self.take_whole(file, batch)? {
                        true => return Ok(Read::Batch { progress: whole_files::work(file) }),
                        false if self.opener.is_stopped() => return Ok(Read::Idle),
                        false => continue,
                    }
                }
                match self.begin(&input) {
                    Ok(stream) => self.current = Some(OpenInput { input, stream, reader: None }),
                    // What was read from other files is still to be committed.
                    Err(_) if self.opener.is_stopped() => {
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
            if reader.is_none() {
                *reader = formats::reader_for(stream, &self.options)?;
            }
            let most = self.records_left.min(BATCH_RECORDS as u64) as usize;
            if !reader.as_mut().map_or(Ok(false), |reader| reader.read(stream, batch, most, &self.options))? {
                return Ok(Read::Idle);
            }
            let has_left_some = stream.has_left_a_line || stream.has_ended_short();
            if input.is_tracked() {
                let inode = input.file().and_then(|file| file.inode);
                let read_whole = input.file().filter(|_| stream.is_finished() && !has_left_some).map(ListedFile::stamp);
                self.moved.insert(stream.uri.to_string(), FilePosition { inode, read_whole, ..stream.position() });
                self.moved.extend(mem::take(&mut stream.copies_passed));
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
                return Ok(Read::Batch { progress: self.opener.take_count() });
            }
            // The caller gets its turn in a long run of blank lines, too.
            if began.elapsed() >= IDLE_WAIT {
                batch.clear();
                return Ok(Read::Idle);
            }
        }
        Ok(Read::End)
    }

    /// Makes `batch` the record of `file`, unless that is loaded already or has to wait.
    fn take_whole(&mut self, file: &ListedFile, batch: &mut Batch) -> Result<bool> {
        let (uri, events) = (file.location.to_string(), &self.options.events);
        batch.clear();
        if self.writers.of(file) == Some(Writer::Other) {
            events.warn(format!("{uri} is being written, and is left for the next load"));
            return Ok(false);
        }
        let Some(position) = whole_files::read(file, &self.opener, batch)? else {
            events.warn(format!("{uri} changed or went during the run, and is left for the next load"));
            return Ok(false);
        };
        let loaded = self.taken.get(&uri).map(|loaded| (loaded.offset, loaded.hash));
        let is_new = loaded != Some((position.offset, position.hash));
        if !is_new {
            batch.clear();
        } else if loaded.is_some() && self.allow_duplicates {
            events.warn(format!("{uri} has changed since it was loaded, and gets another row"));
        } else if loaded.is_some() {
            return Err(Error::failed(format!("{uri} has changed since it was loaded"))
                .next("give it another name; or add a second row for it with --allow-duplicates"));
        }
        self.records_left -= u64::from(is_new);
        self.moved.insert(uri, position);
        Ok(is_new)
    }

    fn begin(&self, input: &Input) -> Result<Stream> {
        let (began, mut stream) = (Instant::now(), self.resume(input)?);
        tracing::debug!(uri = &*stream.uri, offset = stream.offset, elapsed = ?began.elapsed(), "opened a file");
        if let Some(file) = input.file().cloned() {
            if let Some((key, _)) = file.directory_fields.first().filter(|_| self.options.is_passing_on) {
                self.options.events.warn(format!("the directory's `{key}` is in no message from {}", stream.uri));
            }
            let (storage, writers) = (self.opener.storage.clone(), self.writers.clone());
            stream.watch(RestWatch { file, is_following: self.options.is_following, storage, writers });
        }
        Ok(stream)
    }

    /// The lines of `input` that no earlier run has read.
    fn resume(&self, input: &Input) -> Result<Stream> {
        let uri = input.uri();
        let mut stream = self.stream(input)?;
        let copies = self.copies.iter().filter(|(_, copy)| copy.copy_of.as_ref() == Some(&uri));
        stream.copies_ahead.extend(copies.map(|(uri, copy)| (uri.clone(), copy.clone())));
        let position = self.moved.get(&uri).or_else(|| self.taken.get(&uri));
        let Some(position) = position.filter(|_| input.is_tracked()) else { return Ok(stream) };
        let stream = if input.file().is_none() && self.allow_duplicates {
            // A pipe cannot be opened again, so what is skipped is kept until it is known to match.
            let mut skipped = tempfile::tempfile().map_err(|error| unreadable(&uri, error))?;
            if stream.skip_to(position, &mut skipped, &self.opener)? {
                return Ok(stream);
            }
            skipped.rewind().map_err(|error| unreadable(&uri, error))?;
            stream.rewound(skipped)
        } else if stream.skip_to(position, &mut io::sink(), &self.opener)? {
            return Ok(stream);
        } else if input.file().is_some_and(ListedFile::has_shrunk) {
            return Err(Error::unavailable(format!("{uri} was truncated during the run")).next("run this again"));
        } else if self.allow_duplicates {
            self.stream(input)?
        } else {
            return Err(rewritten(input, position));
        };
        self.options.events.warn(format!("{uri} has changed since it was loaded, and is read again from its start"));
        Ok(stream)
    }

    fn stream(&self, input: &Input) -> Result<Stream> {
        match input {
            Input::File(file) => Stream::of_file(file, &self.opener),
            Input::Pipe { path, uri, .. } => {
                Ok(Stream::new(uri, self.opener.open_pipe(path.clone()).map_err(|it| unreadable(uri, it))?))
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

fn rewritten(input: &Input, position: &FilePosition) -> Error {
    let other_way = match input {
        Input::File(_) => "if it was rotated, name the renamed file too",
        Input::Pipe { .. } => "if this is other data, give it its own --source-id",
    };
    let (uri, length) = (input.uri(), position.offset);
    Error::failed(format!("{uri} no longer begins with the {length} bytes that were loaded from it"))
        .next(format!("{other_way}; or read it from its start with --allow-duplicates"))
}
