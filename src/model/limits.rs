//! The sizes past which input is refused.

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// `--max-record-size`: a longer record stops the load.
    pub record_bytes: usize,
    /// `--max-depth`: a record nested deeper is rejected.
    pub depth: usize,
    /// `--max-columns`, counting the fields of structs: a table that would have more stops the load.
    pub columns: usize,
    /// `--max-new-partitions`: a run that would make more stops.
    pub new_partitions: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { record_bytes: 64 << 20, depth: 100, columns: 10_000, new_partitions: 10_000 }
    }
}
