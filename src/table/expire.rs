//! Takes Hive partitions out of the log, then out of the metastore. Their files go to the [trash](super::trash).

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::seal::MARKER;
use super::sweep::KEEPER;
use super::{HeldClaim, Listing, Table, as_millis};
use crate::error::Result;
use crate::log::{Action, Expired, Expiry, Ledger, Refusal};
use crate::model::{HivePartitionName, Location};

/// What expiring one Hive partition would do.
pub struct Expiring {
    pub name: HivePartitionName,
    pub folder: Location,
    /// The sizes of the data files to delete there, by name.
    pub deleted: BTreeMap<String, u64>,
    /// Of those files that the log knows.
    pub rows: u64,
    /// How many files and folders of others stay.
    pub spared: usize,
    expired: Expired,
}

impl Table {
    /// The Hive partitions that were expired, and have been neither restored nor let in again.
    pub fn expired_partitions(&self) -> BTreeSet<HivePartitionName> {
        self.state().expired.keys().filter(|name| !self.state().partitions.contains_key(name)).cloned().collect()
    }

    /// `with_foreign` says whether the files of others go too. What has a pending entry is left out.
    pub fn plan_expiry(
        &self,
        ledger: &Ledger,
        names: &[HivePartitionName],
        with_foreign: bool,
    ) -> Result<Vec<Expiring>> {
        let (folders, files, mut plans) = (self.folders(names)?, ledger.by_partition(), Vec::new());
        let pending = self.state().pending_partitions();
        for name in names.iter().filter(|name| !pending.contains(*name)) {
            let own = files.get(name).into_iter().flatten().map(|(_, file)| (file.name.as_str(), *file));
            let (own, folder) = (BTreeMap::from_iter(own), folders.of(name));
            let listing = Listing::of(self.site.storage.as_ref(), &folder)?;
            let mut deleted = listing.files.clone();
            // A file that was adopted may have been overwritten under its name.
            deleted.retain(|name, size| with_foreign || own.get(name.as_str()).is_some_and(|it| it.size == *size));
            let spared = listing.files.len() - deleted.len() + listing.subfolders.len();
            let mut expired = Expired {
                stays: spared > 0,
                folder: self.site.as_logged(&folder),
                is_set_aside: spared > 0 || self.site.catalog.is_none(),
                last_reusable: listing.last_reusable,
                files: BTreeMap::new(),
            };
            if self.site.generation_at(&folder).is_some() {
                let home = self.home(ledger, name, &folder, &listing.files)?;
                let copies = home.current.into_iter().filter(|file| deleted.contains_key(file));
                expired.files.insert(self.site.as_logged(&home.folder), copies.chain(home.replaced).collect());
                expired.last_reusable = expired.last_reusable.max(home.last_reusable);
            }
            // Its marker goes too.
            expired.files.entry(self.site.as_logged(&self.default_folder(name))).or_default();
            expired.files.entry(self.site.as_logged(&folder)).or_default().extend(deleted.keys().cloned());
            let rows = deleted.keys().filter_map(|name| own.get(name.as_str())).map(|file| file.rows).sum();
            if spared == 0 || !deleted.is_empty() {
                plans.push(Expiring { name: name.clone(), folder, deleted, rows, spared, expired });
            }
        }
        Ok(plans)
    }

    /// `plans` were made when the log ended at entry `as_of`. Readers see them until [`Table::finish`].
    pub fn expire(
        &mut self,
        claim: &HeldClaim,
        as_of: u64,
        plans: &[Expiring],
        grace: Duration,
    ) -> Result<Result<u64, Refusal>> {
        let partitions = plans.iter().map(|plan| (plan.name.clone(), plan.expired.clone())).collect();
        self.log.commit(
            Some(claim.epoch),
            vec![Action::Expire(Expiry { as_of, grace_millis: as_millis(grace), partitions })],
        )
    }

    /// Unregisters, and gives, the Hive partitions that pending entries have expired and that have had no row since.
    pub(super) fn unregister_expired(&self) -> Result<BTreeSet<HivePartitionName>> {
        let expired = self.state().pending.values().flat_map(|pending| pending.expired.keys());
        let gone = BTreeSet::from_iter(expired.filter(|name| !self.state().partitions.contains_key(name)).cloned());
        if let Some(catalog) = self.site.catalog.as_ref().filter(|_| !gone.is_empty()) {
            catalog.drop_partitions(&self.site.name, &Vec::from_iter(gone.iter().cloned()))?;
        }
        Ok(gone)
    }

    pub(super) fn delete_expired(&self, name: &HivePartitionName, expired: &Expired) -> Result<()> {
        let (storage, is_gone) = (&self.site.storage, !self.state().partitions.contains_key(name));
        for (folder, files) in expired.files.iter().map(|(folder, files)| (self.site.logged_folder(folder), files)) {
            self.delete_unless_rewritten(&folder, files, expired.last_reusable)?;
            if is_gone {
                [KEEPER, MARKER, "._SUCCESS.crc"].iter().try_for_each(|file| storage.delete(&folder.join(file)))?;
                // `MSCK` would register an empty folder, and fails on an empty one above that.
                let above = std::iter::successors(folder.parent(), Location::parent);
                let above = above.take_while(|parent| parent.below(&self.site.location).is_some());
                let own = Some(folder.clone()).filter(|folder| !folder.is_same(&self.site.location));
                own.into_iter().chain(above).try_for_each(|folder| storage.delete(&folder))?;
            }
        }
        Ok(())
    }
}
