//! Shares out the memory and the file descriptors of a round.

use crate::model::Location;
use crate::options::PipelineOptions;

const MIB: usize = 1 << 20;
/// With the rejects file, 64.
const OPEN_DATA_FILES: usize = 63;
/// With the threads that close files, this stays below the open files.
const MOST_THREADS: usize = 32;
const LARGEST_CHUNK: usize = 16 * MIB;
/// Fewer threads are better than chunks below this.
const SMALL_CHUNK: usize = 4 * MIB;
/// A worker holds the rows that it is encoding, and its encoder three times as much.
const CHUNKS_A_WORKER: usize = 4;
/// A batch as records and as rows, and the buffers of gzip.
const BATCH_MEMORY: usize = 4 * MIB;
/// What uploads to HDFS hold until the DataNodes confirm it. Those to S3 hold less.
const REMOTE_UPLOADS: usize = 48 * MIB;
const LOCAL_UPLOADS: usize = 4 * MIB;

/// Sizes are in bytes, and those of rows are before encoding.
#[derive(Clone, Copy, Debug)]
pub struct MemoryPlan {
    pub threads: usize,
    /// For rows that wait, in all Hive partitions.
    pub buffers: usize,
    /// Rows wait in blocks of this size.
    pub block: usize,
    /// The rows that are encoded at a time.
    pub chunk: usize,
    /// Fewer rows than this are spilled rather than encoded, unless they are a partition's last.
    pub smallest_chunk: usize,
    /// How much memory one spill frees.
    pub spill: usize,
    /// A row that takes more to encode never waits, and is encoded while no other is.
    pub large_row: usize,
    /// For the footers of all open Parquet files.
    pub footers: usize,
    /// Data files that may be open while the source is being read.
    pub open_files: usize,
}

impl MemoryPlan {
    pub fn new(options: &PipelineOptions, staging: &Location) -> Self {
        let whole = options.memory.for_staging();
        let uploads = if staging.scheme() == "file" { LOCAL_UPLOADS } else { REMOTE_UPLOADS };
        let budget = whole - uploads.min(whole / 2);
        let affordable = budget / 2 / (CHUNKS_A_WORKER * SMALL_CHUNK + BATCH_MEMORY);
        let wanted = options.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        let threads = wanted.clamp(1, affordable.clamp(2, MOST_THREADS));
        let in_hand = ((budget / 2 / threads).saturating_sub(BATCH_MEMORY) / CHUNKS_A_WORKER).clamp(MIB, LARGEST_CHUNK);
        // A file can end only between chunks.
        let chunk = (options.file_size / 2).clamp(4 << 10, in_hand as u64) as usize;
        let footers = budget / 12;
        Self {
            threads,
            buffers: budget - footers - threads * (CHUNKS_A_WORKER * in_hand + BATCH_MEMORY),
            block: (chunk / 8).min(64 << 10),
            chunk,
            smallest_chunk: (chunk / 4).max(MIB).min(chunk),
            spill: in_hand,
            large_row: in_hand / 2,
            footers,
            open_files: OPEN_DATA_FILES,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::MemoryBudget;

    #[test]
    fn every_budget_leaves_a_third_for_waiting_rows() {
        let usual = crate::pipeline::staging::fixture::options();
        for mebibytes in (128..1024).chain([1 << 12, 1 << 16]) {
            for (threads, staging) in [0, 1, 2, 3, 8, 256].into_iter().flat_map(|n| [(n, "/s"), (n, "hdfs://nn/s")]) {
                let memory = MemoryBudget::new(mebibytes * MIB);
                let options = PipelineOptions { memory, threads: Some(threads), ..usual.clone() };
                let plan = MemoryPlan::new(&options, &staging.parse().unwrap());
                let workers = plan.threads * (CHUNKS_A_WORKER * plan.chunk + BATCH_MEMORY);
                assert!(workers + plan.buffers + plan.footers <= memory.for_staging(), "{plan:?}");
                assert!(plan.buffers * 3 >= workers + plan.buffers + plan.footers, "{plan:?}");
                assert!(plan.threads >= threads.clamp(1, 2), "{plan:?}");
            }
        }
    }
}
