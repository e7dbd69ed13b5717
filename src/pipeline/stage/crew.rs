//! Threads that all end when one fails.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::thread::{self, Scope};

use crate::error::{Error, Result};
use crate::pipeline::parallel::STACK_SIZE;

#[derive(Default)]
pub struct Crew {
    failure: OnceLock<Error>,
}

impl Crew {
    /// `work` should return soon after [`Self::has_failed`] says so.
    pub fn spawn<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        work: impl FnOnce() -> Result<()> + Send + 'scope,
    ) {
        let guarded = move || {
            let panicked = |_| Err(Error::failed("a thread that stages rows panicked").next("report this as a bug"));
            self.note(catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(panicked));
        };
        let started = thread::Builder::new().name("stage".into()).stack_size(STACK_SIZE).spawn_scoped(scope, guarded);
        self.note(started.map(drop).map_err(|error| {
            Error::failed(format!("cannot start a thread: {error}")).next("raise the limit on processes (ulimit -u)")
        }));
    }

    fn note(&self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.failure.get_or_init(|| error);
        }
    }

    pub fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    /// The first failure.
    pub fn outcome(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }
}
