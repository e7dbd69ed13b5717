//! The checks that the simulation and the property tests remove, one at a time, to show that they notice.
//! Outside tests all are always on.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Safeguard {
    /// A fenced writer may not commit.
    Epoch,
    /// No offset is committed twice.
    Overlap,
    /// A writer looks for its own id in a slot that it finds taken.
    LostReply,
    /// A writer does not trust a slot that may have been pruned.
    Floor,
    /// What has no room in a column is kept beside it.
    Rescue,
    /// An inferred column takes only what it gives back unchanged.
    Exactness,
    /// Excluded fields are taken out of rejects.
    #[cfg(test)]
    Cleaning,
    /// An exclusion outlasts the run that gave it.
    Exclusions,
}

#[cfg(test)]
thread_local! {
    pub static REMOVED: std::cell::Cell<Option<Safeguard>> = const { std::cell::Cell::new(None) };
}

#[cfg(test)]
pub fn is_on(safeguard: Safeguard) -> bool {
    REMOVED.get() != Some(safeguard)
}

#[cfg(not(test))]
pub fn is_on(_: Safeguard) -> bool {
    true
}
