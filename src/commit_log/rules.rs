//! Which entry may come next.

use super::safeguards::{Safeguard, is_on};
use super::{Action, DataFile, Epoch, Expiry, Refusal, Replace, Restoration, State};
use crate::model::PartitionName;

impl State {
    pub(super) fn check(&self, claim: Option<Epoch>, actions: &[Action]) -> Result<(), Refusal> {
        let refuse_if = |broken: bool, refusal| if broken { Err(refusal) } else { Ok(()) };
        let fenced = claim.is_some_and(|epoch| !self.claims.contains_key(&epoch));
        refuse_if(fenced && is_on(Safeguard::Epoch), Refusal::Fenced)?;
        let mut definition_version = self.definition_version;
        for action in actions {
            match action {
                Action::Define { version, .. } => {
                    definition_version += 1;
                    refuse_if(*version != definition_version, Refusal::DefinitionChanged)?;
                }
                Action::Claim { claim, fences } => {
                    let mut rivals = self.claims.iter().filter(|(_, rival)| rival.scope.overlaps(&claim.scope));
                    refuse_if(rivals.any(|(epoch, _)| !fences.contains(epoch)), Refusal::Claimed)?;
                }
                Action::Append(append) => {
                    refuse_if(append.definition_version != definition_version, Refusal::DefinitionChanged)?;
                    if is_on(Safeguard::Overlap) {
                        self.positions.check_unread(&append.consumed)?;
                    }
                }
                Action::Adopt { definition_version: version, files } => {
                    let is_trash = |file: &DataFile| file.handle.is_empty() && self.has_trash_in_place(&file.partition);
                    refuse_if(files.iter().any(is_trash), Refusal::Outdated)?;
                    refuse_if(*version != definition_version, Refusal::DefinitionChanged)?;
                }
                Action::Replace(Replace { partitions, as_of, .. }) => {
                    // A file that came meanwhile, in any partition, was written for the definition before.
                    let redefines = definition_version != self.definition_version;
                    refuse_if(redefines && self.has_changed_at_all_since(*as_of), Refusal::Outdated)?;
                    refuse_if(!self.is_settled(partitions.keys(), *as_of), Refusal::Outdated)?;
                }
                Action::Expire(Expiry { partitions, as_of, .. }) => {
                    refuse_if(!self.is_settled(partitions.keys(), *as_of), Refusal::Outdated)?;
                }
                Action::Restore(restorations) => {
                    let is_as_seen = |it: &Restoration| {
                        let trashed = self.restorable(&it.id);
                        trashed.is_some_and(|trashed| {
                            trashed.files().is_empty() || trashed.expired.is_set_aside != it.renamed.is_empty()
                        })
                    };
                    let is_settled = self.is_settled(restorations.iter().map(|it| &it.id.0), self.number);
                    refuse_if(!is_settled || !restorations.iter().all(is_as_seen), Refusal::Outdated)?;
                }
                Action::Replay(discard) | Action::Purge(discard) => {
                    refuse_if(self.rejects_discarded_at > discard.as_of, Refusal::RejectsChanged)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Whether these partitions have nothing pending, and the files that they had at entry `as_of`.
    pub fn is_settled<'a>(&self, names: impl IntoIterator<Item = &'a PartitionName>, as_of: u64) -> bool {
        let pending = self.pending_partitions();
        names.into_iter().all(|name| !pending.contains(name) && !self.has_changed_since(name, as_of))
    }
}
