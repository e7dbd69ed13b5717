//! Spreads calls that mostly wait over several threads.

use std::panic::resume_unwind;
use std::thread;

use crate::error::Result;

/// What `work` gives for each item, in their order. Each `share_length` of them get a thread, and the first this one.
pub fn map_in_shares<T: Sync, R: Send>(
    items: &[T],
    share_length: usize,
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let mut shares = items.chunks(share_length.max(1));
    let run = |share: &[T]| share.iter().map(&work).collect::<Result<Vec<R>>>();
    thread::scope(|scope| {
        let own = shares.next().unwrap_or_default();
        let helpers: Vec<_> = shares.map(|share| scope.spawn(move || run(share))).collect();
        let mut outcomes = run(own)?;
        for helper in helpers {
            outcomes.extend(helper.join().unwrap_or_else(|panic| resume_unwind(panic))?);
        }
        Ok(outcomes)
    })
}
