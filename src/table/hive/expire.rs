//! Takes partitions out of the log, then out of the metastore. Their files go to the [trash](super::trash).

use std::collections::{BTreeMap, BTreeSet};

use super::HiveTable;
use super::paths::{KEEPER, SUCCESS_MARKER, up_to};
use crate::commit_log::Expired;
use crate::error::Result;
use crate::model::PartitionName;
use crate::table::{ExpiryPlan, Ledger};

impl HiveTable<'_> {
    pub(super) fn plan_expiry(
        &self,
        ledger: &Ledger,
        names: &[PartitionName],
        with_foreign: bool,
    ) -> Result<Vec<ExpiryPlan>> {
        let (folders, mut files, mut plans) = (self.folders(names)?, ledger.by_name(), Vec::new());
        let pending = self.state.pending_partitions();
        for name in names.iter().filter(|name| !pending.contains(*name)) {
            let (own, folder) = (files.remove(name).unwrap_or_default(), folders.of(name));
            let listing = self.context.list(&folder)?;
            let mut deleted = listing.files.clone();
            // A file that was adopted may have been overwritten under its name.
            deleted.retain(|name, size| with_foreign || own.get(name.as_str()).is_some_and(|it| it.size == *size));
            let spared = listing.files.len() - deleted.len() + listing.subfolders.len();
            let mut expired = Expired {
                stays: spared > 0,
                folder: self.context.as_logged(&folder),
                is_set_aside: spared > 0 || self.context.catalog.is_none(),
                last_reusable: listing.last_reusable,
                files: BTreeMap::new(),
            };
            if self.context.generation_at(&folder).is_some() {
                let home = self.home(ledger, name, &folder, &listing.files)?;
                let copies = home.current.into_iter().filter(|file| deleted.contains_key(file));
                expired.files.insert(self.context.as_logged(&home.folder), copies.chain(home.replaced).collect());
                expired.last_reusable = expired.last_reusable.max(home.last_reusable);
            }
            // Its marker goes too.
            expired.files.entry(self.context.as_logged(&self.default_folder(name))).or_default();
            expired.files.entry(self.context.as_logged(&folder)).or_default().extend(deleted.keys().cloned());
            let rows = deleted.keys().filter_map(|name| own.get(name.as_str())).map(|file| file.rows).sum();
            if spared == 0 || !deleted.is_empty() {
                plans.push(ExpiryPlan { name: name.clone(), folder, deleted, rows, spared, expired });
            }
        }
        Ok(plans)
    }

    /// Unregisters, and gives, the partitions that pending entries have expired and that have had no row since.
    pub(super) fn unregister_expired(&self) -> Result<BTreeSet<PartitionName>> {
        let expired = self.state.pending.values().flat_map(|pending| pending.expired.keys());
        let gone = BTreeSet::from_iter(expired.filter(|name| !self.state.partitions.contains_key(name)).cloned());
        if let Some(catalog) = self.context.catalog.as_ref().filter(|_| !gone.is_empty()) {
            catalog.drop_partitions(&self.context.name, &Vec::from_iter(gone.iter().cloned()))?;
        }
        Ok(gone)
    }

    pub(super) fn delete_expired(&self, name: &PartitionName, expired: &Expired) -> Result<()> {
        let (storage, is_gone) = (&self.context.storage, !self.state.partitions.contains_key(name));
        for (folder, files) in expired.files.iter().map(|(folder, files)| (self.context.logged_folder(folder), files)) {
            self.context.delete_unless_rewritten(&folder, files, expired.last_reusable)?;
            if is_gone {
                [KEEPER, SUCCESS_MARKER, "._SUCCESS.crc"]
                    .iter()
                    .try_for_each(|file| storage.delete(&folder.join(file)))?;
                // `MSCK` would register an empty folder, and fails on an empty one above that.
                let above = folder.parent().into_iter().flat_map(|parent| up_to(parent, &self.context.location));
                let own = Some(folder.clone()).filter(|folder| !folder.is_same(&self.context.location));
                own.into_iter().chain(above).try_for_each(|folder| storage.delete(&folder))?;
            }
        }
        Ok(())
    }
}
