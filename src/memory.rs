//! How the memory budget of the process is shared out.

const MIB: usize = 1 << 20;

/// The budget that `--memory` gives.
#[derive(Clone, Copy, Debug)]
pub struct MemoryBudget {
    bytes: usize,
}

impl Default for MemoryBudget {
    fn default() -> Self {
        Self::new(Self::MINIMUM)
    }
}

impl MemoryBudget {
    /// Below this the program's code and the clients' own buffers leave no room for rows.
    pub const MINIMUM: usize = 128 * MIB;
    /// Code, stacks, connections and the allocator's slack.
    const FIXED: usize = 48 * MIB;

    pub fn new(bytes: usize) -> Self {
        Self { bytes: bytes.max(Self::MINIMUM) }
    }

    pub fn bytes(self) -> usize {
        self.bytes
    }

    /// The default of `--max-record-size`.
    pub fn longest_record(self) -> usize {
        self.room_for_a_record().min(64 * MIB)
    }

    /// The most that one row may take, packed or in its file's format. Encoding it takes over three times as much.
    /// A `--max-record-size` that is past what the budget allows raises it.
    pub fn largest_row(self, record_bytes: usize) -> usize {
        self.room_for_a_record().max(record_bytes).saturating_mul(3) / 2
    }

    /// A record on its way has nearly seven copies, with those that the allocator has yet to give back, beside the
    /// program itself. That makes 8 MiB of the least budget, and 64 MiB of the default.
    fn room_for_a_record(self) -> usize {
        (self.bytes / MIB - 73).saturating_mul(7) / 48 * MIB
    }

    /// How many loads fit side by side, each with no less than the least.
    pub fn room_for_loads(self) -> usize {
        self.shared() / (Self::MINIMUM - Self::FIXED)
    }

    /// What each of `loads` side by side may use.
    pub fn divided(self, loads: usize) -> Self {
        Self::new(Self::FIXED + self.shared() / loads.max(1))
    }

    fn shared(self) -> usize {
        self.bytes - Self::FIXED
    }

    /// For what a source has fetched and not yet handed out.
    pub fn for_source(self) -> usize {
        (self.shared() / 4).min(256 * MIB)
    }

    /// For batches being decoded, buffered rows and encoders.
    pub fn for_staging(self) -> usize {
        self.shared() - self.for_source()
    }
}
