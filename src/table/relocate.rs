//! Carries a table over to the location that a person has given it in the metastore.
//!
//! What the new folder lacks is copied, the log last, and then the partitions are pointed at their copies. No data
//! file in the old folder is changed. Every step can be repeated.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Listing, OWN_FOLDER, Site, TABLE_ID_PROPERTY, Table};
use crate::catalog::{Registration, Standing};
use crate::error::{Error, ErrorCode, Result};
use crate::log::{Action, Scope};
use crate::model::Location;

/// The folders of the log itself. Until all of `log` has been copied, the copy does not open.
const LOG_FOLDERS: [&str; 3] = ["log", "history", "checkpoints"];

/// What was carried over, or would be.
#[derive(Default)]
pub struct Carried {
    pub files: u64,
    pub partitions: u64,
}

impl Site {
    /// Whether `folder` lies in the `old` location, and not in the table's own.
    pub(super) fn is_left_in(&self, old: &Location, folder: &Location) -> bool {
        let is_within = |outer: &Location| folder.is_same(outer) || folder.below(outer).is_some();
        folder.below(old).is_some() && (!is_within(&self.location) || old.below(&self.location).is_some())
    }
}

struct Carrier<'a> {
    site: &'a Site,
    old: Site,
    dry_run: bool,
    carried: Carried,
}

impl Table {
    /// For a copy of a table that lives on where it was.
    pub fn settle_here(&mut self) -> Result<()> {
        self.record(None, vec![Action::Locate { location: self.site.location.clone(), from: None }])
    }

    pub fn relocate(site: &Site, old: &Location, timeout: Duration, dry_run: bool) -> Result<Carried> {
        let refusal = |problem: String| Error::usage(problem).next("check --table, --metastore and --moved-from");
        let found = site.catalog.as_ref().map(|catalog| catalog.table(&site.name)).transpose()?.flatten();
        let id = found.as_ref().and_then(|table| table.properties.get(TABLE_ID_PROPERTY));
        let id =
            id.ok_or_else(|| refusal(format!("no metastore has a table {} that beekeep has loaded", site.name)))?;
        if old.is_same(&site.location) {
            return Err(refusal(format!("{old} is where {} is now", site.name)));
        }
        if let Some(other) = site.other_table_at(old, id)? {
            return Err(refusal(format!("{old} is the folder of {other}")));
        }
        let here = match Self::open(site.clone()) {
            Ok(table) => Some(table).filter(|table| table.state().number > 0),
            Err(error) if error.code() == Some(&ErrorCode::DamagedLog) => None,
            Err(error) => return Err(error),
        };
        if here.as_ref().is_some_and(|here| here.state().table_id.as_ref() != Some(id)) {
            return Err(refusal(format!("{} has the log of another table", site.location)));
        }
        let there = site.log_at(old, id)?;
        if here.is_none() && there.is_none() {
            return Err(refusal(format!("{old} has no log of {}", site.name)));
        }
        let mut carrier = Carrier { site, old: site.at(old)?, dry_run, carried: Carried::default() };
        // The log that is further on is the table's.
        let is_ahead = |there: &Self| here.as_ref().is_none_or(|here| there.state().number >= here.state().number);
        match there.filter(is_ahead) {
            Some(there) => carrier.carry_all(there, timeout)?,
            None => carrier.carry_partitions()?,
        }
        if dry_run {
            let left = site.catalog.as_ref().map(|it| it.partitions(&site.name, &it.partition_names(&site.name)?));
            let left = left.transpose()?.into_iter().flatten().filter(|it| site.is_left_in(old, &it.location));
            return Ok(Carried { partitions: left.count() as u64, ..carrier.carried });
        }
        let mut table = Self::open(site.clone())?;
        carrier.carried.partitions = table.repoint(old)?;
        table.register_definition(found.as_ref())?;
        table.settle_here().map(|()| carrier.carried)
    }

    /// Gives how many Hive partitions it has pointed at their copies.
    fn repoint(&self, old: &Location) -> Result<u64> {
        let mut registrations = Vec::new();
        for (name, partition) in
            self.all_registered()?.into_iter().filter(|(_, it)| self.site.is_left_in(old, &it.location))
        {
            let location = self.site.location.join(partition.location.below(old).unwrap_or_default());
            let statistics = Listing::of(self.site.storage.as_ref(), &location)?.statistics(None);
            registrations.push(Registration {
                name,
                location,
                standing: Standing::Moved,
                statistics,
                columns: Vec::new(),
            });
        }
        self.send_registrations(&registrations).map(|()| registrations.len() as u64)
    }
}

impl Carrier<'_> {
    /// The claim on the whole table ends every load in the old folder, and the entry after it lets none begin there.
    fn carry_all(&mut self, mut there: Table, timeout: Duration) -> Result<()> {
        self.refuse_two_histories()?;
        let is_shut = there.state().moving_from.is_some() && there.state().claims.is_empty();
        if !self.dry_run && !is_shut {
            let epoch = there.claim(Scope::Table, timeout)?.epoch;
            let locate = Action::Locate { location: self.site.location.clone(), from: Some(self.old.location.clone()) };
            there.log.commit(Some(epoch), vec![locate, Action::Release { epoch }])??;
        }
        // A run that was paused may be moving files from here into their partitions.
        self.copy_tree(&format!("{OWN_FOLDER}/staging"))?;
        self.copy_tree("")?;
        self.delete_stale_copies(&there)?;
        LOG_FOLDERS.iter().try_for_each(|folder| self.copy_files(&format!("{OWN_FOLDER}/{folder}")).map(drop))
    }

    fn refuse_two_histories(&self) -> Result<()> {
        for path in ["log", "history"].map(|folder| format!("{OWN_FOLDER}/{folder}")) {
            let (here, there) = (self.site.location.join(&path), self.old.location.join(&path));
            let Some(last) = Listing::of(self.site.storage.as_ref(), &here)?.files.into_keys().next_back() else {
                continue;
            };
            let theirs = self.old.storage.read(&there.join(&last))?;
            if theirs.is_some() && theirs != self.site.storage.read(&here.join(&last))? {
                let (new, old) = (self.site.own_folder(), self.old.own_folder());
                return Err(Error::failed(format!("the logs in {old} and {new} have each gone their own way"))
                    .next("move away the table directory whose loads you do not want, and run the command again"));
            }
        }
        Ok(())
    }

    fn carry_partitions(&mut self) -> Result<()> {
        let Some(catalog) = &self.site.catalog else { return Ok(()) };
        for partition in catalog.partitions(&self.site.name, &catalog.partition_names(&self.site.name)?)? {
            let path = partition.location.below(&self.old.location);
            if let Some(path) = path.filter(|_| self.site.is_left_in(&self.old.location, &partition.location)) {
                self.copy_tree(path)?;
            }
        }
        Ok(())
    }

    /// A copy that a person made earlier may have files that have been replaced or expired since.
    fn delete_stale_copies(&self, there: &Table) -> Result<()> {
        let ledger = there.ledger()?;
        for name in BTreeSet::from_iter(ledger.replaced.iter().map(|file| &file.partition))
            .into_iter()
            .filter(|_| !self.dry_run)
        {
            let old = there.default_folder(name);
            let new = self.site.location.join(old.below(&self.old.location).unwrap_or_default());
            let (kept, copied) =
                (Listing::of(self.old.storage.as_ref(), &old)?, Listing::of(self.site.storage.as_ref(), &new)?);
            let replaced =
                ledger.replaced.iter().filter(|file| file.partition == *name && !kept.files.contains_key(&file.name));
            for file in replaced.filter(|file| copied.files.get(&file.name) == Some(&file.size)) {
                self.site.storage.delete(&new.join(&file.name))?;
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
            if !is_log && !self.old.location.join(&path).is_same(&self.site.location) {
                let below = self.copy_files(&path)?.into_iter();
                paths.extend(below.map(|name| if path.is_empty() { name } else { format!("{path}/{name}") }));
            }
        }
        Ok(())
    }

    /// Copies the files that are lacking, from the last name to the first, and gives the subfolders.
    fn copy_files(&mut self, path: &str) -> Result<Vec<String>> {
        let (from, to, storage) = (self.old.location.join(path), self.site.location.join(path), &self.site.storage);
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
            let staged = self.site.staging(0).join(&self.site.ambient.new_id());
            if !self.dry_run && self.site.copy(&source, &staged)?.is_some() {
                storage.move_file(&staged, &target)?;
            }
        }
        if !self.dry_run {
            storage.sync_folders(&[to])?;
        }
        Ok(folders.into_iter().map(|folder| folder.name).collect())
    }
}
