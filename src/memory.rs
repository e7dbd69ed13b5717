//! How the memory budget of the process is shared out.

const MIB: usize = 1 << 20;

/// The budget that `--memory` gives.
#[derive(Clone, Copy, Debug)]
pub struct MemoryBudget {
    bytes: usize,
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
