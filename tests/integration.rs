//! The tests of beekeep as its users run it. They are one binary, since each would be linked anew and start its own Hive.
//!
//! A test that needs a server or Java is marked `#[ignore = "needs servers"]`, and `tests/run` runs it.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a panic is how a test fails")]

mod cluster;
mod guarantee;
mod lifecycle;
mod load;
mod product;
mod repair;
mod s3;
mod secure_hadoop;
mod secure_kafka;
mod small_files;
mod support;
