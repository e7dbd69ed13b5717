//! Takes expired files back into their partitions. No file is copied.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::HiveTable;
use super::file_name::restored_name;
use crate::commit_log::{DataFile, Restoration, Tally, Trashed};
use crate::error::Result;
use crate::evolution::has_grown_from;
use crate::model::{Column, Definition, PartitionName};
use crate::table::{Ledger, RestorePlan};

impl HiveTable<'_> {
    pub(super) fn plan_restore(
        &self,
        ledger: &Ledger,
        definition: &Definition,
        is_wanted: impl Fn(&PartitionName) -> bool,
    ) -> Result<Vec<RestorePlan>> {
        let mut wanted = Vec::from_iter(ledger.state.trashed().filter(|it| !it.is_final && is_wanted(&it.id.0)));
        // Those that lie in place are the latest, and would be set aside for any that came back before them.
        wanted.sort_by_key(|trashed| (&trashed.id.0, Reverse(trashed.id.1)));
        wanted.into_iter().map(|trashed| self.restoring(ledger, definition, trashed)).collect()
    }

    fn restoring(&self, ledger: &Ledger, definition: &Definition, trashed: &Trashed) -> Result<RestorePlan> {
        let Trashed { id, expired, until, .. } = trashed;
        let folder = if expired.is_set_aside {
            self.context.trash_folder(id)
        } else {
            self.context.logged_folder(&expired.folder)
        };
        let present = self.context.list(&folder)?.files;
        let sizes = Vec::from_iter(trashed.files().iter().filter_map(|file| present.get(file)));
        let moving = trashed.files().iter().filter(|_| expired.is_set_aside);
        let renamed = BTreeMap::from_iter(moving.map(|file| (file.clone(), restored_name(file, id.1))));
        let mut ours = Tally::default();
        for file in ledger.trashed_files(id) {
            ours += DataFile { name: renamed.get(&file.name).unwrap_or(&file.name).clone(), ..file.clone() }.tally();
        }
        let earlier = ledger.expired_under.get(&id.1).unwrap_or(definition);
        let obstacle = if sizes.is_empty() && !trashed.files().is_empty() {
            Some("its files have been deleted".into())
        } else if ledger.trashed_files(id).any(|file| file.format != definition.format) {
            Some("it is in another format than its table".into())
        } else {
            misreading(earlier, definition)
        };
        let rule =
            |it: &Definition| (it.partitioning.keys.clone(), it.partitioning.time_field.clone(), it.partitioning.zone);
        Ok(RestorePlan {
            name: id.0.clone(),
            folder,
            until: *until,
            files: sizes.len() as u64,
            bytes: sizes.into_iter().sum(),
            rows: ours.totals.rows,
            obstacle,
            is_placed_otherwise: rule(earlier) != rule(definition),
            restoration: Restoration { id: id.clone(), renamed, ours },
        })
    }
}

/// Why a partition that is made like the table `now` would misread files of the table as it was `earlier`.
fn misreading(earlier: &Definition, now: &Definition) -> Option<String> {
    if (earlier.format, &earlier.dialect, &earlier.buckets) != (now.format, &now.dialect, &now.buckets) {
        return Some("the table's format or buckets have changed since".into());
    }
    let is_retyped =
        |old: &&Column| now.columns.iter().any(|it| it.name == old.name && !it.hive_type.covers(&old.hive_type));
    match earlier.columns.iter().find(is_retyped) {
        Some(Column { name, hive_type }) => {
            Some(format!("its column {name} is {hive_type}, and the table's no longer is"))
        }
        None => (now.format.is_positional() && !has_grown_from(&now.columns, &earlier.columns))
            .then(|| "the table's columns have changed places since".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{FileFormat, TableName};
    use crate::partition::tests::partitioning;

    #[test]
    fn only_a_change_that_old_files_cannot_follow_is_an_obstacle() {
        let table = |columns| {
            let columns = Column::parse_list(columns).unwrap();
            Definition::new(TableName::for_source("t"), FileFormat::Parquet, columns, partitioning("d=date", "UTC"))
        };
        let after = |columns| misreading(&table("n int"), &table(columns));
        assert_eq!([after("n bigint"), after("added string, n int")], [None, None]);
        assert_eq!(after("n double").unwrap(), "its column n is int, and the table's no longer is");
    }
}
