//! Generators, fixtures and assertions that unit tests share.

mod promises;
mod relay;
#[allow(dead_code, reason = "shared with the integration tests")]
#[path = "../tests/support/s3.rs"]
pub mod s3;
#[allow(dead_code, reason = "shared with the integration tests")]
#[path = "../tests/support/s3_relay.rs"]
pub mod s3_relay;
#[allow(dead_code, reason = "shared with the integration tests")]
#[path = "../tests/support/stack.rs"]
mod stack;
#[path = "../tests/support/tls.rs"]
mod tls;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub use self::relay::{Relay, closed_port, listen};
pub use self::stack::{PrivateStack, Stack};
pub use self::tls::self_signed;
use crate::error::{Error, ErrorKind};
use crate::model::{Column, HiveType};

/// It is of that kind, has the words in its text, and says what to do next.
#[track_caller]
pub fn assert_error(error: &Error, kind: ErrorKind, words: &str) {
    assert!(error.kind() == kind && error.to_string().contains(words) && error.next_step().is_some(), "{error:?}");
}

/// What each of so many callers gets, who start together.
pub fn at_once<T: Send>(callers: usize, call: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (start, call) = (&std::sync::Barrier::new(callers), &call);
    let run = move |caller| {
        start.wait();
        call(caller)
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..callers).map(|caller| scope.spawn(move || run(caller))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// The same cases on every run, so that a failure can be repeated.
pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

pub fn any_hive_type() -> impl Strategy<Value = HiveType> {
    use HiveType::*;
    let plain = vec![Boolean, TinyInt, SmallInt, Int, BigInt, Float, Double, String, Binary, Date, Timestamp];
    let primitive = prop_oneof![
        8 => proptest::sample::select(plain),
        1 => (1..=38u8, 0..=38u8).prop_map(|(precision, scale)| Decimal { precision, scale: scale.min(precision) }),
        1 => (1..=20u8).prop_flat_map(|length| prop_oneof![Just(Char(length)), Just(Varchar(length.into()))]),
    ];
    primitive.clone().prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            inner.clone().prop_map(|element| Array(element.into())),
            (primitive.clone(), inner.clone()).prop_map(|(key, value)| Map(key.into(), value.into())),
            proptest::collection::vec(inner, 1..4).prop_map(|types| {
                Struct(types.into_iter().enumerate().map(|(at, field)| Column::new(format!("f{at}"), field)).collect())
            }),
        ]
    })
}
