//! What each thread of a round does: first it reads, buffers rows and makes room; then it finishes partitions.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, MutexGuard};

use super::buffers::{Block, Buffer, Buffers, Eviction};
use super::files::{CompleteFile, Files, PartitionFile};
use super::large_rows::{LargeRow, RowSizer};
use super::rejects::Rejects;
use super::round::StagingRound;
use super::source::SharedSource;
use super::spill::{Gathered, Spill, Spilled};
use crate::error::Result;
use crate::format::{Chunk, Encoder, TimeCuts};
use crate::model::{Batch, Bucket, Encoding, Limits, PartitionName};
use crate::pipeline::parallel::ThreadGroup;
use crate::pipeline::rows::{ColumnsVersion, Occurrences, PartitionRules, RowBatch, RowBuilder, SharedColumns, Slot};

/// Buffers that one large record has stretched past this are given back.
const KEPT_BATCH_MEMORY: usize = 4 << 20;

/// Only a large record makes a batch longer than this. No other batch is read until its rows are made.
const LARGE_BATCH: usize = 2 << 20;
/// How many times its size a large batch or row may take on its way.
const COPIES: usize = 5;

/// Rows that agree in this can share a file.
type FileKey = (PartitionName, Option<Bucket>, ColumnsVersion);

/// What the workers of a round have in common.
pub struct Shared<'a> {
    pub round: &'a StagingRound<'a>,
    pub threads: ThreadGroup,
    pub columns: &'a SharedColumns,
    pub rules: PartitionRules<'a>,
    pub buffers: Mutex<Buffers>,
    pub spill: Mutex<Spill>,
    pub files: Files<'a>,
    pub rejects: Mutex<Rejects>,
    has_many_rejects: AtomicBool,
    /// Rows that had a time with more digits than their file keeps.
    pub cut_times: Mutex<Occurrences>,
    numbers: Mutex<HashMap<FileKey, usize>>,
    /// One for each worker. Whichever has a large row takes them all.
    encoders: Vec<Mutex<Encoder>>,
}

impl<'a> Shared<'a> {
    pub fn new(round: &'a StagingRound<'a>, columns: &'a SharedColumns) -> Self {
        let StagingRound { options, plan, .. } = *round;
        let mut files = Files::new((round.storage, round.staging), columns, options, plan);
        // Where a full file ends the round, the few rows still on their way should not make a file of their own.
        files.overshoot = if round.flush_interval.is_some() { options.file_size / 8 } else { 0 };
        let encoding = Encoding { supplied: options.program.format.clone(), ..round.definition.encoding() };
        Self {
            round,
            threads: ThreadGroup::default(),
            columns,
            rules: PartitionRules::new(encoding, round.destination),
            buffers: Mutex::new(Buffers::new(plan)),
            spill: Mutex::default(),
            files,
            rejects: Mutex::default(),
            has_many_rejects: false.into(),
            cut_times: Mutex::default(),
            numbers: Mutex::default(),
            encoders: (0..plan.threads).map(|_| Encoder::new(plan.chunk, options.statistics_columns).into()).collect(),
        }
    }

    /// Whether the round is to end before its source or its time does.
    fn must_end(&self) -> bool {
        let is_full = self.files.has_full_file() || self.has_many_rejects.load(Ordering::Relaxed);
        self.threads.has_failed() || (is_full && self.round.flush_interval.is_some())
    }

    /// Waits until no worker is encoding, frees what they keep for that, and holds them up.
    fn halt_encoders(&self) -> Vec<MutexGuard<'_, Encoder>> {
        let StagingRound { plan, options, .. } = self.round;
        let mut all = Vec::from_iter(self.encoders.iter().map(Mutex::lock));
        all.iter_mut().for_each(|encoder| **encoder = Encoder::new(plan.chunk, options.statistics_columns));
        all
    }

    fn encode<'e, 'r>(
        &self,
        encoder: &'e mut Encoder,
        file: &PartitionFile,
        runs: impl Iterator<Item = &'r [u8]>,
    ) -> Result<&'e Chunk> {
        // The columns are looked up after the rows are taken, so they have all that the rows use.
        let (columns, encoding) = (self.columns.of(file.version), &file.target.encoding);
        let cuts = TimeCuts::new(encoding, &columns);
        let count_cuts = |rows: &&[u8]| {
            if let Some((rows @ 1.., first)) = cuts.as_ref().map(|cuts| cuts.count(rows)) {
                self.cut_times.lock().add(Occurrences { rows, first });
            }
        };
        encoder.encode(encoding, &columns, runs.inspect(count_cuts))
    }
}

pub struct Worker<'a> {
    shared: &'a Shared<'a>,
    pub builder: RowBuilder<'a>,
    /// The round's number for each of the builder's slots that has had a row in this `version` of the columns.
    numbers: Vec<usize>,
    version: ColumnsVersion,
    encoder: &'a Mutex<Encoder>,
    sizer: RowSizer,
    gathered: Gathered,
}

impl<'a> Worker<'a> {
    const UNKNOWN: usize = usize::MAX;
    const PASSED_OVER: usize = usize::MAX - 1;

    pub fn new(shared: &'a Shared<'a>, number: usize) -> Result<Self> {
        Ok(Self {
            shared,
            builder: RowBuilder::new(shared.round.definition, shared.columns, &shared.rules, shared.round.rows)?,
            numbers: Vec::new(),
            version: 0,
            encoder: &shared.encoders[number],
            sizer: RowSizer::default(),
            gathered: Gathered::default(),
        })
    }

    pub fn read(&mut self, source: &Mutex<SharedSource>) -> Result<()> {
        let largest_row = self.shared.round.rows.inputs.row_bytes;
        let (mut batch, mut built) = (Batch::default(), RowBatch::default());
        loop {
            let mut reading = source.lock();
            let Some(turn) = reading.next(&mut batch, || self.shared.must_end())? else { return Ok(()) };
            let reading = (batch.bytes.len() > LARGE_BATCH).then_some(reading);
            if reading.is_some() {
                self.make_room_for(batch.bytes.len())?;
                // Pages that are never touched cost nothing, while a buffer that doubles leaves copies behind.
                let _ = built.rows.try_reserve(largest_row.min(COPIES * batch.bytes.len()) + batch.bytes.len());
            }
            self.builder.build(&batch, &mut built)?;
            let large = self.sizer.large_rows(self.shared.round, self.shared.columns.of(built.version), &built);
            let refused = large.iter().filter(|row| row.footprint > largest_row);
            let refused = Vec::from_iter(refused.map(|row| row.record(built.rejects.iter().map(|reject| reject.0))));
            built.rejects.extend(refused.into_iter().map(|index| (index, Limits::too_large(largest_row))));
            if reading.is_some() && large.is_empty() {
                built.rows.shrink_to_fit();
            }
            if !built.rejects.is_empty() {
                let mut rejects = self.shared.rejects.lock();
                for (index, reason) in built.rejects.drain(..) {
                    let reject = self.builder.reject(&batch, index, reason);
                    rejects.keep(self.shared.round, turn, &batch, index, &reject)?;
                }
                self.shared.has_many_rejects.store(rejects.is_full(), Ordering::Relaxed);
            }
            batch.clear();
            batch.bytes.shrink_to(KEPT_BATCH_MEMORY);
            self.number_partitions(&built)?;
            self.buffer(&built, &large);
            for row in large.iter().filter(|row| row.footprint <= largest_row) {
                self.write_alone(row, &built)?;
            }
            built.rows.clear();
            built.rows.shrink_to(KEPT_BATCH_MEMORY);
            drop(reading);
            self.make_room(0)?;
        }
    }

    fn number_partitions(&mut self, built: &RowBatch) -> Result<()> {
        if std::mem::replace(&mut self.version, built.version) != built.version {
            self.numbers.clear();
        }
        for placement in &built.placements {
            let own = placement.slot as usize;
            if self.numbers.get(own).is_none_or(|number| *number == Self::UNKNOWN) {
                self.numbers.resize(self.numbers.len().max(own + 1), Self::UNKNOWN);
                self.numbers[own] = self.number_of(placement.slot)?;
            }
        }
        Ok(())
    }

    fn number_of(&self, slot: Slot) -> Result<usize> {
        let target = self.builder.target(slot);
        let key = (target.partition.clone(), target.bucket, self.version);
        if self.shared.round.only.is_some_and(|only| !only.contains(&key.0)) {
            return Ok(Self::PASSED_OVER);
        }
        let mut numbers = self.shared.numbers.lock();
        if let Some(number) = numbers.get(&key) {
            return Ok(*number);
        }
        self.shared.round.destination.admit(&key.0)?;
        let number = self.shared.buffers.lock().add_partition(PartitionFile::new(target, self.version));
        numbers.insert(key, number);
        Ok(number)
    }

    fn buffer(&self, built: &RowBatch, mut large: &[LargeRow]) {
        let mut buffers = self.shared.buffers.lock();
        let mut start = 0;
        for placement in &built.placements {
            let number = self.numbers[placement.slot as usize];
            if large.first().is_some_and(|row| row.bytes.start == start) {
                large = &large[1..];
            } else if number != Self::PASSED_OVER {
                buffers.push(number, &built.rows[start..placement.end]);
            }
            start = placement.end;
        }
    }

    fn write_alone(&self, row: &LargeRow, built: &RowBatch) -> Result<()> {
        let (Shared { buffers, files, columns, round, .. }, number) = (self.shared, self.numbers[row.slot as usize]);
        if number == Self::PASSED_OVER {
            return Ok(());
        }
        self.make_room(COPIES * row.footprint)?;
        let _alone = self.shared.halt_encoders();
        let (file, may_stay_open) = buffers.lock().open(number);
        let gathered = round.options.statistics_columns;
        let mut encoder =
            Encoder::for_large_row(&file.target.encoding, &columns.of(file.version), row.footprint, gathered)?;
        let chunk = self.shared.encode(&mut encoder, &file, std::iter::once(&built.rows[row.bytes.clone()]))?;
        files.append(&file, chunk)?;
        if may_stay_open { Ok(()) } else { files.close(&file) }
    }

    fn make_room_for(&self, batch_bytes: usize) -> Result<()> {
        self.make_room(COPIES * batch_bytes)?;
        if COPIES * batch_bytes > self.shared.round.plan.buffers {
            drop(self.shared.halt_encoders());
        }
        Ok(())
    }

    /// Until the buffers leave `wanted` bytes of their budget free.
    fn make_room(&self, wanted: usize) -> Result<()> {
        let Shared { buffers, files, spill, threads, .. } = self.shared;
        while !threads.has_failed() {
            // Taken first, so that no rows are held while a large one is encoded.
            let mut encoder = self.encoder.lock();
            let Some(eviction) = buffers.lock().next_eviction(files.has_room_for_footers(), wanted) else { break };
            match eviction {
                Eviction::Encode(file, blocks) => {
                    let chunk = self.shared.encode(&mut encoder, &file, blocks.iter().map(Block::as_slice))?;
                    buffers.lock().recycle(blocks);
                    files.append(&file, chunk)?;
                }
                Eviction::Spill(blocks) => {
                    let mut spill = spill.lock();
                    blocks.iter().try_for_each(|(partition, block)| spill.write(*partition, block))?;
                    drop(spill);
                    buffers.lock().recycle(blocks.into_iter().map(|(_, block)| block));
                }
            }
        }
        Ok(())
    }

    /// Writes all that is left of a partition. None if no file of it remains to be made durable.
    pub fn finish_partition(&mut self, mut buffer: Buffer, spilled: &Spilled) -> Result<Option<CompleteFile>> {
        let Shared { round: StagingRound { plan, .. }, files, threads, .. } = self.shared;
        let mut chain = spilled.chain(buffer.number);
        while !threads.has_failed() {
            let blocks = buffer.take(plan.chunk);
            let room = plan.chunk.saturating_sub(blocks.iter().map(Block::len).sum());
            spilled.gather(&mut chain, room, &mut self.gathered)?;
            if blocks.is_empty() && self.gathered.is_empty() {
                return files.complete(&buffer.file);
            }
            let rows = self.gathered.blocks().chain(blocks.iter().map(Block::as_slice));
            files.append(&buffer.file, self.shared.encode(&mut self.encoder.lock(), &buffer.file, rows)?)?;
        }
        Ok(None)
    }
}
