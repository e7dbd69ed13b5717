//! The `parquet` and `orc-rust` crates panic on some kinds of damage.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, set_hook, take_hook};
use std::sync::Once;

use super::damaged;
use crate::error::Result;

thread_local! {
    static IS_READING: Cell<bool> = const { Cell::new(false) };
}

/// Makes a panic in `read` an error. Its message is not printed, since it may quote the file. Any other panic reaches
/// the hook that the process had.
pub fn as_damage<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    static QUIETED: Once = Once::new();
    QUIETED.call_once(|| {
        let report = take_hook();
        set_hook(Box::new(move |panic| {
            if !IS_READING.get() {
                report(panic);
            }
        }));
    });
    let was_reading = IS_READING.replace(true);
    let outcome = catch_unwind(AssertUnwindSafe(read));
    IS_READING.set(was_reading);
    outcome.unwrap_or_else(|_| Err(damaged("its content does not agree with its footer")))
}
