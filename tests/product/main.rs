//! What a user sees of beekeep beside the rows: metrics, logs, status, dry runs and the manual.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a panic is how a test fails")]

#[path = "../support/mod.rs"]
mod support;

mod dry_run;
mod logs;
mod manual;
mod metrics;
mod prometheus;
mod signals;
mod status;

use support::{fixture, scene};

/// `name` is a path from the top of the project.
fn in_project(name: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

fn project_text(name: &str) -> String {
    std::fs::read_to_string(in_project(name)).unwrap()
}
