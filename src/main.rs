//! The `beekeep` command.

fn main() {}
