//! What each thread of a round does: first it reads, sorts and makes room; then it finishes partitions.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::buffers::{Block, Buffer, Buffers, Job};
use super::crew::Crew;
use super::files::{Complete, Files, PartitionFile};
use super::intake::Intake;
use super::plan::Plan;
use super::rejects::Rejects;
use super::spill::{Gathered, Spill, Spilled};
use super::{Round, Staged};
use crate::error::Result;
use crate::format::Encoder;
use crate::model::{Batch, Bucket, Encoding, HivePartitionName};
use crate::pipeline::sorter::{Era, SharedColumns, SharedEncodings, Slot, SortedBatch, Sorter};

/// Buffers that one large record has stretched past this are given back.
const KEPT_BATCH_MEMORY: usize = 4 << 20;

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
    numbers: Mutex<HashMap<FileKey, usize>>,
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
            numbers: Mutex::default(),
        }
    }
}

pub struct Worker<'a> {
    shared: &'a Shared<'a>,
    sorter: Sorter<'a>,
    /// The round's number for each of the sorter's slots that has had a row in `era`.
    numbers: Vec<usize>,
    era: Era,
    encoder: Encoder,
    gathered: Gathered,
}

impl<'a> Worker<'a> {
    const UNKNOWN: usize = usize::MAX;
    const PASSED_OVER: usize = usize::MAX - 1;

    pub fn new(shared: &'a Shared<'a>) -> Result<Self> {
        let Round { definition, options, .. } = shared.round;
        Ok(Self {
            shared,
            sorter: Sorter::new(definition, &shared.columns, &shared.encodings, options)?,
            numbers: Vec::new(),
            era: 0,
            encoder: Encoder::new(shared.plan.chunk, options.statistics_columns),
            gathered: Gathered::default(),
        })
    }

    pub fn read(&mut self, intake: &Mutex<Intake>) -> Result<()> {
        let (mut batch, mut sorted) = (Batch::default(), SortedBatch::default());
        loop {
            let Some(turn) = intake.lock().next(self.shared, &mut batch)? else { return Ok(()) };
            self.sorter.sort(&batch, &mut sorted)?;
            if !sorted.rejects.is_empty() {
                let mut rejects = self.shared.rejects.lock();
                for (index, reason) in sorted.rejects.drain(..) {
                    rejects.keep(self.shared.round, turn, &batch, index, reason)?;
                }
                self.shared.has_many_rejects.store(rejects.is_full(), Ordering::Relaxed);
            }
            batch.clear();
            batch.bytes.shrink_to(KEPT_BATCH_MEMORY);
            self.number_partitions(&sorted)?;
            self.buffer(&sorted);
            sorted.rows.clear();
            sorted.rows.shrink_to(KEPT_BATCH_MEMORY);
            self.make_room()?;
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

    fn buffer(&self, sorted: &SortedBatch) {
        let mut buffers = self.shared.buffers.lock();
        let mut start = 0;
        for placement in &sorted.placements {
            let number = self.numbers[placement.slot as usize];
            if number != Self::PASSED_OVER {
                buffers.push(number, &sorted.rows[start..placement.end]);
            }
            start = placement.end;
        }
    }

    fn make_room(&mut self) -> Result<()> {
        let Shared { buffers, files, columns, spill, crew, .. } = self.shared;
        while !crew.has_failed() {
            let Some(job) = buffers.lock().next_job(files.has_room_for_footers()) else { break };
            match job {
                Job::Encode(file, blocks) => {
                    // The columns are looked up after the rows are taken, so they have all that the rows use.
                    let chunk = self.encoder.encode(
                        &file.target.encoding,
                        &columns.of(file.era),
                        blocks.iter().map(Block::as_slice),
                    )?;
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
            files.append(
                &buffer.file,
                self.encoder.encode(&buffer.file.target.encoding, &columns.of(buffer.file.era), rows)?,
                columns,
            )?;
        }
        Ok(None)
    }

    pub fn report(self, staged: &mut Staged) {
        self.sorter.finish(staged);
    }
}
