//! The `beekeep` program.

mod cli;

/// The system's allocator is slow when one thread frees what another made, as the Kafka client does for each record.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::run()
}
