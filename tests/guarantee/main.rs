//! Every record once, with no hand repair: the real binary on real servers, under faults.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a panic is how a test fails")]

mod completeness;
mod crashes;
mod follow;
mod lost_offsets;
mod offsets;
mod overlap;
mod registration;
mod rejects;
mod soak;
#[path = "../support/mod.rs"]
mod support;
mod verify;

use support::{gate, scene};
