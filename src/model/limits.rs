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

impl Limits {
    /// The reason to reject a record whose row is past `most` bytes.
    pub fn too_large(most: usize) -> String {
        format!("as a row it takes more than the limit of {most} bytes; raise --memory, or --max-record-size")
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { record_bytes: 64 << 20, depth: 100, columns: 10_000, new_partitions: 10_000 }
    }
}
