//! The peak memory of a run.

use std::sync::LazyLock;

use super::fixture::{Scratch, event};
use super::{Beekeep, Outcome};

/// Runs its arguments with 256 descriptors, and ends standard error with their peak memory in KiB. A child's peak starts
/// at the size of its parent, which therefore has to be small.
const CONFINED: &str = "
import resource, subprocess, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
status = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
sys.exit(status)
";

/// What `--memory` sets aside for the program itself. A release build takes less, and an unoptimized one more.
const PROGRAM_BYTES: u64 = 48 << 20;

/// With its peak in bytes, in which the program itself counts for no more than is set aside for it.
pub fn measured(command: Beekeep) -> (Outcome, u64) {
    static EXCESS: LazyLock<u64> = LazyLock::new(|| {
        let scratch = Scratch::with([event(1)]);
        let (outcome, peak) = confined(scratch.command("load --file t.jsonl"));
        outcome.succeeds();
        peak.saturating_sub(PROGRAM_BYTES)
    });
    assert!(*EXCESS <= PROGRAM_BYTES, "a load of one record takes {} bytes too many", *EXCESS);
    let (outcome, peak) = confined(command);
    (outcome, peak.saturating_sub(*EXCESS))
}

fn confined(command: Beekeep) -> (Outcome, u64) {
    let outcome = command.through(&["python3", "-c", CONFINED]).run();
    let peak_kib: u64 = outcome.stderr.lines().last().unwrap().parse().unwrap();
    (outcome, peak_kib << 10)
}
