//! What lies in the folder that a rewritten partition has left, and will come back to.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, BufReader};

use super::HiveTable;
use crate::commit_log::Replacement;
use crate::error::Result;
use crate::model::{Location, Millis, PartitionName};
use crate::storage::from_io;
use crate::table::ledger::Departure;
use crate::table::{Ledger, Listing};

/// A file of none of these kinds is one that others have put there since.
pub(super) struct Home {
    pub folder: Location,
    /// The files that the partition still has, under the same names.
    pub current: BTreeSet<String>,
    /// Those whose rows it has in other files, or no longer has. The smallest is first.
    pub replaced: Vec<String>,
    /// Those that may or may not repeat its rows.
    pub doubtful: Vec<String>,
    pub last_reusable: Option<Millis>,
}

impl HiveTable<'_> {
    pub(super) fn home_folder(&self, ledger: &Ledger, name: &PartitionName) -> Location {
        let logged = ledger.departures.get(name).and_then(|departure| departure.home.as_ref());
        logged.map_or_else(|| self.default_folder(name), |home| self.context.logged_folder(home))
    }

    /// `files` are those in `generation`, where the partition now is.
    pub(super) fn home(
        &self,
        ledger: &Ledger,
        name: &PartitionName,
        generation: &Location,
        files: &BTreeMap<String, u64>,
    ) -> Result<Home> {
        let (folder, unknown) = (self.home_folder(ledger, name), Departure::default());
        let departure = ledger.departures.get(name).unwrap_or(&unknown);
        let (mut current, mut replaced, mut doubtful) = (BTreeSet::new(), Vec::new(), Vec::new());
        let mut found = self.context.storage.list(&folder)?.unwrap_or_default();
        found.retain(|file| !file.is_folder && Listing::shows(&file.name));
        found.sort_by(|one, other| (one.size, &one.name).cmp(&(other.size, &other.name)));
        let last_reusable = found.iter().filter(|file| Listing::may_recur(&file.name)).map(|file| file.modified).max();
        for file in found {
            let (name, was_its) = (&file.name, departure.files.contains(&file.name));
            if files.get(name) == Some(&file.size)
                && (!Listing::may_recur(name) || self.are_alike(&folder.join(name), &generation.join(name))?)
            {
                current.insert(file.name);
            } else if was_its && (!Listing::may_recur(name) || file.modified <= departure.last_reusable) {
                replaced.push(file.name);
            } else if was_its || files.contains_key(name) || departure.home.is_none() {
                doubtful.push(file.name);
            }
        }
        Ok(Home { folder, current, replaced, doubtful, last_reusable })
    }

    /// Takes the replaced files out of the folder, which is never left without rows. For one step it may have those
    /// of its smallest file twice. `first` is a staged file that is on its way in, and its name.
    pub(super) fn clear_home(
        &self,
        folder: &Location,
        old: &Replacement,
        first: Option<(Location, &String)>,
    ) -> Result<()> {
        let Some((smallest, others)) = old.originals.split_first() else { return Ok(()) };
        self.context.delete_unless_rewritten(folder, others, old.last_reusable)?;
        if let Some((staged, name)) = first
            && self.context.list(folder)?.files.keys().all(|file| file == smallest)
        {
            self.context.storage.move_file(&staged, &folder.join(name))?;
        }
        self.context.delete_unless_rewritten(folder, std::slice::from_ref(smallest), old.last_reusable)
    }

    fn are_alike(&self, one: &Location, other: &Location) -> Result<bool> {
        let (Some(one), Some(other)) = (self.context.storage.open(one)?, self.context.storage.open(other)?) else {
            return Ok(false);
        };
        have_same_bytes(BufReader::new(one), BufReader::new(other)).map_err(from_io)
    }
}

fn have_same_bytes(mut one: impl BufRead, mut other: impl BufRead) -> io::Result<bool> {
    loop {
        let (left, right) = (one.fill_buf()?, other.fill_buf()?);
        let length = left.len().min(right.len());
        if length == 0 || left[..length] != right[..length] {
            return Ok(left.is_empty() && right.is_empty());
        }
        one.consume(length);
        other.consume(length);
    }
}
