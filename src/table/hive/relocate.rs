//! Carries a table over to the location that a person has given it in the metastore.
//!
//! What the new folder lacks is copied, the log last, and then the partitions are pointed at their copies. No data
//! file in the old folder is changed. Every step can be repeated.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::catalog::{CatalogPartition, Registration, RegistrationState};
use crate::commit_log::{Action, ClaimScope};
use crate::error::{Error, Result};
use crate::model::Location;
use crate::table::{Listing, OWN_FOLDER, TABLE_ID_PROPERTY, Table, TableContext};

/// The folders of the log itself. Until all of `log` has been copied, the copy does not open.
const LOG_FOLDERS: [&str; 3] = ["log", "history", "checkpoints"];

/// What was carried over, or would be.
#[derive(Default)]
pub struct Relocated {
    pub files: u64,
    pub partitions: u64,
}

struct Relocation<'a> {
    context: &'a TableContext,
    old: TableContext,
    dry_run: bool,
    carried: Relocated,
}

pub fn relocate(context: &TableContext, old: &Location, timeout: Duration, dry_run: bool) -> Result<Relocated> {
    let refusal = |problem: String| Error::usage(problem).next("check --table, --metastore and --moved-from");
    let found = context.registered_table()?;
    let id = found.as_ref().and_then(|table| table.properties.get(TABLE_ID_PROPERTY));
    let id = id.ok_or_else(|| refusal(format!("no metastore has a table {} that beekeep has loaded", context.name)))?;
    if old.is_same(&context.location) {
        return Err(refusal(format!("{old} is where {} is now", context.name)));
    }
    if let Some(other) = context.other_table_at(old, id)? {
        return Err(refusal(format!("{old} is the folder of {other}")));
    }
    let here = Table::open_if_sound(context)?.filter(|table| table.state().number > 0);
    if here.as_ref().is_some_and(|here| here.state().table_id.as_ref() != Some(id)) {
        return Err(refusal(format!("{} has the log of another table", context.location)));
    }
    let there = context.log_at(old, id)?;
    if here.is_none() && there.is_none() {
        return Err(refusal(format!("{old} has no log of {}", context.name)));
    }
    let mut relocation = Relocation { context, old: context.at(old)?, dry_run, carried: Relocated::default() };
    // The log that is further on is the table's.
    let is_ahead = |there: &Table| here.as_ref().is_none_or(|here| there.state().number >= here.state().number);
    match there.filter(is_ahead) {
        Some(there) => relocation.carry_all(there, timeout)?,
        None => relocation.carry_partitions()?,
    }
    if dry_run {
        return Ok(Relocated { partitions: relocation.left_behind()?.len() as u64, ..relocation.carried });
    }
    let mut table = Table::open(context.clone())?;
    relocation.carried.partitions = relocation.repoint(&table)?;
    table.publish_definition(found.as_ref())?;
    table.settle_here().map(|()| relocation.carried)
}

impl Relocation<'_> {
    /// The claim on the whole table ends every load in the old folder, and the entry after it lets none begin there.
    fn carry_all(&mut self, mut there: Table, timeout: Duration) -> Result<()> {
        self.refuse_two_histories()?;
        let is_shut = there.state().moving_from.is_some() && there.state().claims.is_empty();
        if !self.dry_run && !is_shut {
            let epoch = there.claim(ClaimScope::Table, timeout)?.epoch;
            let locate =
                Action::Locate { location: self.context.location.clone(), from: Some(self.old.location.clone()) };
            there.log.commit(Some(epoch), vec![locate, Action::Release { epoch }])?.or_fail()?;
        }
        // A run that was paused may be moving files from here into their partitions.
        self.copy_tree(&format!("{OWN_FOLDER}/staging"))?;
        self.copy_tree("")?;
        self.delete_stale_copies(&there)?;
        LOG_FOLDERS.iter().try_for_each(|folder| self.copy_files(&format!("{OWN_FOLDER}/{folder}")).map(drop))
    }

    fn refuse_two_histories(&self) -> Result<()> {
        for path in ["log", "history"].map(|folder| format!("{OWN_FOLDER}/{folder}")) {
            let (here, there) = (self.context.location.join(&path), self.old.location.join(&path));
            let Some(last) = self.context.list(&here)?.files.into_keys().next_back() else {
                continue;
            };
            let theirs = self.old.storage.read(&there.join(&last))?;
            if theirs.is_some() && theirs != self.context.storage.read(&here.join(&last))? {
                let (new, old) = (self.context.own_folder(), self.old.own_folder());
                return Err(Error::failed(format!("the logs in {old} and {new} have each gone their own way"))
                    .next("move away the table directory whose loads you do not want, and run the command again"));
            }
        }
        Ok(())
    }

    /// The partitions that the metastore still has in the old location, each with its path from there.
    fn left_behind(&self) -> Result<Vec<(CatalogPartition, String)>> {
        let (old, all) = (&self.old.location, self.context.registered_partitions()?.into_iter());
        let left = all.filter(|partition| self.context.is_left_in(old, &partition.location));
        Ok(left.filter_map(|it| it.location.below(old).map(String::from).map(|path| (it, path))).collect())
    }

    fn carry_partitions(&mut self) -> Result<()> {
        self.left_behind()?.iter().try_for_each(|(_, path)| self.copy_tree(path))
    }

    /// Gives how many partitions it has pointed at their copies.
    fn repoint(&self, table: &Table) -> Result<u64> {
        let mut registrations = Vec::new();
        for (CatalogPartition { name, .. }, path) in self.left_behind()? {
            let (location, standing) = (self.context.location.join(&path), RegistrationState::Moved);
            let statistics = self.context.list(&location)?.statistics(None);
            registrations.push(Registration { name, location, standing, statistics, columns: Vec::new() });
        }
        table.hive().send_registrations(&registrations).map(|()| registrations.len() as u64)
    }

    /// A copy that a person made earlier may have files that have been replaced or expired since.
    fn delete_stale_copies(&self, there: &Table) -> Result<()> {
        let ledger = there.ledger()?;
        let names = BTreeSet::from_iter(ledger.replaced.iter().map(|file| &file.partition));
        for name in names.into_iter().filter(|_| !self.dry_run) {
            let old = there.hive().default_folder(name);
            let new = self.context.location.join(old.below(&self.old.location).unwrap_or_default());
            let (kept, copied) = (self.old.list(&old)?, self.context.list(&new)?);
            let replaced =
                ledger.replaced.iter().filter(|file| file.partition == *name && !kept.files.contains_key(&file.name));
            for file in replaced.filter(|file| copied.has(file)) {
                self.context.storage.delete(&new.join(&file.name))?;
            }
        }
        Ok(())
    }

    /// All below `path` but the log.
    fn copy_tree(&mut self, path: &str) -> Result<()> {
        let mut paths = vec![path.to_owned()];
        while let Some(path) = paths.pop() {
            let is_log =
                path.strip_prefix(OWN_FOLDER).is_some_and(|rest| LOG_FOLDERS.contains(&rest.trim_start_matches('/')));
            if !is_log && !self.old.location.join(&path).is_same(&self.context.location) {
                let below = self.copy_files(&path)?.into_iter();
                paths.extend(below.map(|name| if path.is_empty() { name } else { format!("{path}/{name}") }));
            }
        }
        Ok(())
    }

    /// Copies the files that are lacking, from the last name to the first, and gives the subfolders.
    fn copy_files(&mut self, path: &str) -> Result<Vec<String>> {
        let (from, to, storage) =
            (self.old.location.join(path), self.context.location.join(path), &self.context.storage);
        let (folders, mut files): (Vec<_>, Vec<_>) =
            storage.list(&from)?.into_iter().flatten().partition(|it| it.is_folder);
        let present = BTreeMap::from_iter(storage.list(&to)?.into_iter().flatten().map(|it| (it.name, it.size)));
        files.sort_by(|one, other| other.name.cmp(&one.name));
        for file in files {
            let (source, target) = (from.join(&file.name), to.join(&file.name));
            match present.get(&file.name) {
                Some(size) if *size != file.size && Listing::shows(&file.name) && !path.starts_with(OWN_FOLDER) => {
                    return Err(Error::failed(format!("{target} differs from {source}"))
                        .next("delete the one that is wrong, and run the command again"));
                }
                Some(_) => continue,
                None => self.carried.files += u64::from(Listing::shows(&file.name) && !path.starts_with(OWN_FOLDER)),
            }
            // Cleaning takes what a crash leaves there, since no claim has this number.
            let staged = self.context.staging(0).join(&self.context.ambient.new_id());
            if !self.dry_run && self.context.copy(&source, &staged)?.is_some() {
                storage.move_file(&staged, &target)?;
            }
        }
        if !self.dry_run {
            storage.sync_folders(&[to])?;
        }
        Ok(folders.into_iter().map(|folder| folder.name).collect())
    }
}
