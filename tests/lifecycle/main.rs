//! The life of a partition after it is loaded, and buckets.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a panic is how a test fails")]

#[path = "../support/mod.rs"]
mod support;

mod buckets;
mod compact;
mod expire;
mod splits;

use std::path::{Path, PathBuf};

use support::fixture::HiveTable;

/// The ids that Hive reads, in order and with their repeats.
fn ids(table: &HiveTable) -> Vec<i64> {
    let mut ids: Vec<_> = table.ask("select id from $t").iter().map(|id| id.parse().unwrap()).collect();
    ids.sort_unstable();
    ids
}

fn files_in(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let files = support::data_files(&folder);
    files.iter().map(|file| folder.as_ref().join(&file.partition).join(&file.name)).collect()
}
