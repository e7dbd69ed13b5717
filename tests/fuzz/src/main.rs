//! Fuzzes one of beekeep's own parsers, named by `FUZZ_TARGET`. Start it with `tests/fuzz/run`.
#![no_main]

mod targets;

#[allow(dead_code, unused_imports)]
#[path = "../../../src"]
mod beekeep {
    pub mod avro;
    pub mod decode;
    pub mod error;
    pub mod events;
    pub mod model;
    pub mod partition;
}
#[path = "../../../src/decode/reference.rs"]
mod reference;

use std::sync::LazyLock;

use beekeep::{avro, decode, error, events, model, partition};

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").unwrap_or_default();
    targets::named(&name).unwrap_or_else(|| panic!("FUZZ_TARGET: there is no target `{name}`"))
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));
