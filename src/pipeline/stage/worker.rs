//! What each thread of a round does: first it reads, sorts and makes room; then it finishes partitions.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, MutexGuard};

use super::buffers::{Block, Buffer, Buffers, Job};
use super::crew::Crew;
use super::files::{Complete, Files, PartitionFile};
use super::intake::Intake;
use super::large::{LargeRow, Scales};
use super::plan::Plan;
use super::rejects::Rejects;
use super::spill::{Gathered, Spill, Spilled};
use super::{Round, Staged};
use crate::error::Result;
use crate::format::{Chunk, Encoder, TimeCuts};
use crate::model::{Batch, Bucket, Encoding, HivePartitionName, Limits};
use crate::pipeline::sorter::{Era, SharedColumns, SharedEncodings, Slot, SortedBatch, Sorter};

/// Buffers that one large record has stretched past this are given back.
const KEPT_BATCH_MEMORY: usize = 4 << 20;

/// Only a large record makes a batch longer than this. No other batch is read until it is sorted.
const LARGE_BATCH: usize = 2 << 20;
/// How many times its size a large batch or row may take on its way.
const COPIES: usize = 5;

/// Rows that agree in this can share a file.
type FileKey = (HivePartitionName, Option<Bucket>, Era);

/// What the workers of a round have in common.
pub struct Shared<'a> {
    pub round: &'a Round<'a>,
    pub plan: Plan,
    pub crew: Crew,
    pub columns: SharedColumns,
    pub encodings: SharedEncodings<'a>,
    pub buffers: Mutex<Buffers>,
    pub spill: Mutex<Spill>,
    pub files: Files<'a>,
    pub rejects: Mutex<Rejects>,
    pub has_many_rejects: AtomicBool,
    /// How many rows had a time with more digits than their file keeps, and where the first had.
    pub cut_times: Mutex<(u64, Option<String>)>,
    numbers: Mutex<HashMap<FileKey, usize>>,
    /// One for each worker. Whichever has a large row takes them all.
    encoders: Vec<Mutex<Encoder>>,
}

impl<'a> Shared<'a> {
    pub fn new(round: &'a Round<'a>, plan: Plan) -> Self {
        Self {
            round,
            plan,
            crew: Crew::default(),
            columns: SharedColumns::new(&round.definition.columns),
            encodings: SharedEncodings::new(
                Encoding { supplied: round.options.inputs.program.format.clone(), ..round.definition.encoding() },
                round.destination,
            ),
            buffers: Mutex::new(Buffers::new(plan)),
            spill: Mutex::default(),
            files: Files::new(round.storage, round.staging, round.options, plan),
            rejects: Mutex::default(),
            has_many_rejects: false.into(),
            cut_times: Mutex::default(),
            numbers: Mutex::default(),
            encoders: (0..plan.threads)
                .map(|_| Encoder::new(plan.chunk, round.options.statistics_columns).into())
                .collect(),
        }
    }

    /// Waits until no worker is encoding, frees what they keep for that, and holds them up.
    fn halt_encoders(&self) -> Vec<MutexGuard<'_, Encoder>> {
        let mut all = Vec::from_iter(self.encoders.iter().map(Mutex::lock));
        all.iter_mut()
            .for_each(|encoder| **encoder = Encoder::new(self.plan.chunk, self.round.options.statistics_columns));
        all
    }

    fn encode<'e, 'r>(
        &self,
        encoder: &'e mut Encoder,
        file: &PartitionFile,
        runs: impl Iterator<Item = &'r [u8]>,
    ) -> Result<&'e Chunk> {
        // The columns are looked up after the rows are taken, so they have all that the rows use.
        let (columns, encoding) = (self.columns.of(file.era), &file.target.encoding);
        let cuts = TimeCuts::new(encoding, &columns);
        let count_cuts = |rows: &&[u8]| {
            if let Some((count @ 1.., first)) = cuts.as_ref().map(|cuts| cuts.count(rows)) {
                let mut all = self.cut_times.lock();
                *all = (all.0 + count, all.1.take().or(first));
            }
        };
        encoder.encode(encoding, &columns, runs.inspect(count_cuts))
    }
}

pub struct Worker<'a> {
    shared: &'a Shared<'a>,
    sorter: Sorter<'a>,
    /// The round's number for each of the sorter's slots that has had a row in `era`.
    numbers: Vec<usize>,
    era: Era,
    encoder: &'a Mutex<Encoder>,
    scales: Scales,
    gathered: Gathered,
}

impl<'a> Worker<'a> {
    const UNKNOWN: usize = usize::MAX;
    const PASSED_OVER: usize = usize::MAX - 1;

    pub fn new(shared: &'a Shared<'a>, number: usize) -> Result<Self> {
        let Round { definition, options, .. } = shared.round;
        Ok(Self {
            shared,
            sorter: Sorter::new(definition, &shared.columns, &shared.encodings, options)?,
            numbers: Vec::new(),
            era: 0,
            encoder: &shared.encoders[number],
            scales: Scales::default(),
            gathered: Gathered::default(),
        })
    }

    pub fn read(&mut self, intake: &Mutex<Intake>) -> Result<()> {
        let largest_row = self.shared.round.options.inputs.row_bytes;
        let (mut batch, mut sorted) = (Batch::default(), SortedBatch::default());
        loop {
            let mut reading = intake.lock();
            let Some(turn) = reading.next(self.shared, &mut batch)? else { return Ok(()) };
            let reading = (batch.bytes.len() > LARGE_BATCH).then_some(reading);
            if reading.is_some() {
                self.make_room_for(batch.bytes.len())?;
                // Pages that are never touched cost nothing, while a buffer that doubles leaves copies behind.
                let _ = sorted.rows.try_reserve(largest_row.min(COPIES * batch.bytes.len()) + batch.bytes.len());
            }
            self.sorter.sort(&batch, &mut sorted)?;
            let large = self.scales.large_rows(self.shared, &sorted);
            let refused = large.iter().filter(|row| row.footprint > largest_row);
            let refused = Vec::from_iter(refused.map(|row| row.record(sorted.rejects.iter().map(|reject| reject.0))));
            sorted.rejects.extend(refused.into_iter().map(|index| (index, Limits::too_large(largest_row))));
            if reading.is_some() && large.is_empty() {
                sorted.rows.shrink_to_fit();
            }
            if !sorted.rejects.is_empty() {
                let mut rejects = self.shared.rejects.lock();
                for (index, reason) in sorted.rejects.drain(..) {
                    rejects.keep(self.shared.round, turn, &batch, index, &self.sorter.reject(&batch, index, reason))?;
                }
                self.shared.has_many_rejects.store(rejects.is_full(), Ordering::Relaxed);
            }
            batch.clear();
            batch.bytes.shrink_to(KEPT_BATCH_MEMORY);
            self.number_partitions(&sorted)?;
            self.buffer(&sorted, &large);
            for row in large.iter().filter(|row| row.footprint <= largest_row) {
                self.write_alone(row, &sorted)?;
            }
            sorted.rows.clear();
            sorted.rows.shrink_to(KEPT_BATCH_MEMORY);
            drop(reading);
            self.make_room(0)?;
        }
    }

    fn number_partitions(&mut self, sorted: &SortedBatch) -> Result<()> {
        if std::mem::replace(&mut self.era, sorted.era) != sorted.era {
            self.numbers.clear();
        }
        for placement in &sorted.placements {
            let own = placement.slot as usize;
            if self.numbers.get(own).is_none_or(|number| *number == Self::UNKNOWN) {
                self.numbers.resize(self.numbers.len().max(own + 1), Self::UNKNOWN);
                self.numbers[own] = self.number_of(placement.slot)?;
            }
        }
        Ok(())
    }

    fn number_of(&self, slot: Slot) -> Result<usize> {
        let target = self.sorter.target(slot);
        let key = (target.partition.clone(), target.bucket, self.era);
        if self.shared.round.options.only.as_ref().is_some_and(|only| !only.contains(&key.0)) {
            return Ok(Self::PASSED_OVER);
        }
        let mut numbers = self.shared.numbers.lock();
        if let Some(number) = numbers.get(&key) {
            return Ok(*number);
        }
        self.shared.round.destination.admit(&key.0)?;
        let number = self.shared.buffers.lock().add_partition(PartitionFile::new(target, self.era));
        numbers.insert(key, number);
        Ok(number)
    }

    fn buffer(&self, sorted: &SortedBatch, mut large: &[LargeRow]) {
        let mut buffers = self.shared.buffers.lock();
        let mut start = 0;
        for placement in &sorted.placements {
            let number = self.numbers[placement.slot as usize];
            if large.first().is_some_and(|row| row.bytes.start == start) {
                large = &large[1..];
            } else if number != Self::PASSED_OVER {
                buffers.push(number, &sorted.rows[start..placement.end]);
            }
            start = placement.end;
        }
    }

    fn write_alone(&self, row: &LargeRow, sorted: &SortedBatch) -> Result<()> {
        let (Shared { buffers, files, columns, round, .. }, number) = (self.shared, self.numbers[row.slot as usize]);
        if number == Self::PASSED_OVER {
            return Ok(());
        }
        self.make_room(COPIES * row.footprint)?;
        let _alone = self.shared.halt_encoders();
        let (file, may_stay_open) = buffers.lock().open(number);
        let gathered = round.options.statistics_columns;
        let mut encoder =
            Encoder::for_large_row(&file.target.encoding, &columns.of(file.era), row.footprint, gathered)?;
        let chunk = self.shared.encode(&mut encoder, &file, std::iter::once(&sorted.rows[row.bytes.clone()]))?;
        files.append(&file, chunk, columns)?;
        if !may_stay_open && let Some(complete) = files.complete(&file, columns)? {
            files.make_durable(complete)?;
        }
        Ok(())
    }

    fn make_room_for(&self, batch_bytes: usize) -> Result<()> {
        self.make_room(COPIES * batch_bytes)?;
        if COPIES * batch_bytes > self.shared.plan.buffers {
            drop(self.shared.halt_encoders());
        }
        Ok(())
    }

    /// Until the buffers leave `wanted` bytes of their budget free.
    fn make_room(&self, wanted: usize) -> Result<()> {
        let Shared { buffers, files, columns, spill, crew, .. } = self.shared;
        while !crew.has_failed() {
            // Taken first, so that no rows are held while a large one is encoded.
            let mut encoder = self.encoder.lock();
            let Some(job) = buffers.lock().next_job(files.has_room_for_footers(), wanted) else { break };
            match job {
                Job::Encode(file, blocks) => {
                    let chunk = self.shared.encode(&mut encoder, &file, blocks.iter().map(Block::as_slice))?;
                    buffers.lock().recycle(blocks);
                    files.append(&file, chunk, columns)?;
                }
                Job::Spill(blocks) => {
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
    pub fn finish_partition(&mut self, mut buffer: Buffer, spilled: &Spilled) -> Result<Option<Complete>> {
        let Shared { plan, files, columns, crew, .. } = self.shared;
        let mut chain = spilled.chain(buffer.number);
        while !crew.has_failed() {
            let blocks = buffer.take(plan.chunk);
            let room = plan.chunk.saturating_sub(blocks.iter().map(Block::len).sum());
            spilled.gather(&mut chain, room, &mut self.gathered)?;
            if blocks.is_empty() && self.gathered.is_empty() {
                return files.complete(&buffer.file, columns);
            }
            let rows = self.gathered.blocks().chain(blocks.iter().map(Block::as_slice));
            files.append(&buffer.file, self.shared.encode(&mut self.encoder.lock(), &buffer.file, rows)?, columns)?;
        }
        Ok(None)
    }

    pub fn report(self, staged: &mut Staged) {
        self.sorter.finish(staged);
    }
}
