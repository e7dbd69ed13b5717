//! Replaces files of partitions, beside running loads. The files that stay, late ones and those of others too, go
//! along to the new folder as copies, since readers use the old folder until they are switched.

use std::collections::BTreeMap;

use super::Folders;
use crate::commit_log::CommitOutcome::Refused;
use crate::commit_log::{Action, CommitOutcome, DataFile, Refusal, Replace, Replacement, Tally};
use crate::error::{Error, Result};
use crate::model::{Definition, FileFormat, Location, PartitionName, Totals};
use crate::statistics::Summaries;
use crate::table::context::as_millis;
use crate::table::ledger::FilesByName;
use crate::table::replace::Scan;
use crate::table::{HeldClaim, Ledger, Listing, Rewrite, Scanned, Table};

/// How often a load may get in first.
const TRIES: usize = 50;
const MOVE_IT_OUT: &str = "move it out of the table, run `beekeep repair --forget-lost`, and load its records again";

/// A file that stays.
struct KeptFile {
    size: u64,
    copy: Option<String>,
    /// With its stored summary. None if it cannot be read with the table's columns.
    scanned: Option<(Totals, Vec<u8>)>,
}

struct Replacing<'a> {
    claim: &'a HeldClaim,
    rewrite: Rewrite,
    scan: Scan<'a>,
    folders: Folders,
    /// Kept from try to try.
    carried: BTreeMap<(PartitionName, String), KeptFile>,
}

pub fn replace(
    table: &mut Table,
    claim: &HeldClaim,
    ledger: &mut Ledger,
    rewrite: Rewrite,
    scan: Scan,
) -> Result<CommitOutcome<usize>> {
    let names: Vec<_> = rewrite.partitions.keys().cloned().collect();
    let generations = |ledger: &Ledger| Vec::from_iter(names.iter().map(|name| ledger.state.generation_of(name)));
    let (mut planned_in, planned_at) = (generations(ledger), ledger.state.number);
    let mut replacing =
        Replacing { claim, rewrite, scan, folders: table.hive().folders(&names)?, carried: BTreeMap::new() };
    for _ in 0..TRIES {
        table.refresh()?;
        let as_of = table.state().number;
        table.publish()?;
        let list = |name| table.context.list(&replacing.folders.of(name));
        let listings = names.iter().map(list).collect::<Result<Vec<_>>>()?;
        ledger.read_on(&table.log)?;
        let found_in = generations(ledger);
        if found_in.iter().zip(&planned_in).any(|(found, planned)| found != planned && *found > 0) {
            break;
        }
        if replacing.rewrite.is_repartition && ledger.state.has_changed_at_all_since(planned_at) {
            break;
        }
        if found_in != planned_in {
            // Those that have come home have the same files, in another folder.
            table.refresh()?;
            (planned_in, replacing.folders) = (found_in, table.hive().folders(&names)?);
            continue;
        }
        if !ledger.state.is_settled(&names, as_of) {
            continue;
        }
        match replacing.commit(table, ledger, as_of, &listings)? {
            Some(Refused(Refusal::Outdated | Refusal::DefinitionChanged)) => {}
            Some(outcome) => return Ok(outcome.map(|_| replacing.carried.len())),
            None => break,
        }
    }
    Ok(Refused(Refusal::Outdated))
}

impl Replacing<'_> {
    /// None if what the rewrite was worked out from no longer holds.
    fn commit(
        &mut self,
        table: &mut Table,
        ledger: &Ledger,
        as_of: u64,
        listings: &[Listing],
    ) -> Result<Option<CommitOutcome>> {
        let (mut files, mut summaries) = (ledger.by_name(), Summaries::default());
        let (mut actions, mut partitions) = (Vec::new(), BTreeMap::new());
        for (name, listing) in Vec::from_iter(self.rewrite.partitions.keys().cloned()).into_iter().zip(listings) {
            let own = files.remove(&name).unwrap_or_default();
            let Some((replacement, foreign)) = self.replacement(table, &name, &own, listing, &mut summaries)? else {
                return Ok(None);
            };
            actions.extend(foreign.map(|foreign| Action::Baseline { partition: name.clone(), foreign }));
            partitions.insert(name, replacement);
        }
        let grace = self.rewrite.grace;
        let replace = Replace {
            as_of,
            generation: grace.map(|_| as_of + 1),
            grace_millis: grace.map_or(0, as_millis),
            partitions,
        };
        table.commit_rewrite(self.claim, &self.rewrite, actions, replace, &mut summaries)
    }

    /// With what the files of others there add up to, if that is known.
    fn replacement(
        &mut self,
        table: &Table,
        name: &PartitionName,
        own: &FilesByName,
        listing: &Listing,
        summaries: &mut Summaries,
    ) -> Result<Option<(Replacement, Option<Tally>)>> {
        let (folder, (period, removed)) = (self.folders.of(name), self.rewrite.partitions[name].clone());
        // Rows that a person has meanwhile dropped or overwritten must not come back.
        let is_as_read = |read: &Listing| {
            (table.context.catalog.is_none() || self.folders.registered.contains_key(name))
                && read.last_reusable == listing.last_reusable
                && removed.iter().all(|file| listing.files.get(file) == read.files.get(file))
        };
        if !removed.iter().all(|name| own.contains_key(name.as_str()))
            || !self.rewrite.merged_from.get(name).is_none_or(is_as_read)
        {
            return Ok(None);
        }
        let staying = || own.values().filter(|file| !removed.contains(&file.name));
        refuse_losses(table, &folder, listing, staying().copied(), self.rewrite.grace.is_some())?;
        let (names, mut foreign) = (Vec::from_iter(removed.iter().cloned()), Some(Tally::default()));
        let (is_own_folder, folder) =
            (table.context.generation_at(&folder).is_some(), table.context.as_logged(&folder));
        let mut replacement = Replacement {
            period,
            folder,
            obsolete: names.clone(),
            removed: names,
            last_reusable: listing.last_reusable,
            ..Replacement::default()
        };
        staying().for_each(|file| replacement.kept += file.tally());
        summaries.add(name, &self.rewrite.summaries.merged(name, None)?)?;
        for (file, &size) in listing.files.iter().filter(|(file, _)| !removed.contains(*file)) {
            let KeptFile { copy, scanned, .. } = self.carry(table, name, file, size)?;
            replacement.copies.extend(copy.clone().map(|handle| (file.clone(), handle)));
            scanned.iter().try_for_each(|(_, summary)| summaries.add(name, summary))?;
            // A file of others stays where they put it, unless that is in a generation's folder.
            let leaves = copy.is_some() && (is_own_folder || own.contains_key(file.as_str()));
            replacement.obsolete.extend(leaves.then(|| file.clone()));
            if let Some(logged) = own.get(file.as_str()) {
                // A file that was adopted may have been overwritten under its name.
                replacement.kept.totals.rows -= logged.rows;
                replacement.kept.totals.rows += scanned.as_ref().map_or(logged.rows, |(totals, _)| totals.rows);
            } else if let (Some(sum), Some((totals, _))) = (&mut foreign, scanned) {
                *sum += Tally { totals: *totals, digest: Tally::digest_of(file, size) };
            } else {
                foreign = None;
            }
        }
        Ok(Some((replacement, foreign)))
    }

    fn carry(&mut self, table: &Table, name: &PartitionName, file: &str, size: u64) -> Result<&KeptFile> {
        let (key, original) = ((name.clone(), file.to_owned()), self.folders.of(name).join(file));
        if self.carried.get(&key).is_none_or(|carried| carried.size != size) {
            let copy = self.rewrite.grace.map(|_| table.stage_copy(self.claim, &original)).transpose()?;
            if copy.as_ref().is_some_and(|copy| copy.as_ref().is_none_or(|(_, copied)| *copied != size)) {
                return Err(Error::unavailable(format!("{original} changed while it was being copied"))
                    .next("run the command again when the job that writes it has ended"));
            }
            self.refuse_unlike(name, &original)?;
            let scanned = match (self.scan)(&original, file, size)? {
                Scanned::Read(totals, summary) => Some((totals, summary.stored()?)),
                Scanned::Unreadable(reason) => self.refuse_misreading(name, &original, &reason).map(|()| None)?,
            };
            self.carried
                .insert(key.clone(), KeptFile { size, copy: copy.flatten().map(|(handle, _)| handle), scanned });
        }
        Ok(&self.carried[&key])
    }

    /// A rewritten partition takes its table's delimiters and buckets, so a file that stays must have those.
    fn refuse_unlike(&self, name: &PartitionName, file: &Location) -> Result<()> {
        let Some(partition) = self.folders.registered.get(name) else { return Ok(()) };
        let definition = &self.rewrite.definition;
        let problem = if partition.format == Ok(FileFormat::Text) && partition.dialect != definition.dialect {
            "has other delimiters than its table"
        } else if definition.buckets.is_some() && !partition.is_bucketed_as(definition) {
            "is not bucketed as its table is"
        } else {
            return Ok(());
        };
        Err(Error::failed(format!("{file} cannot be written anew, and {problem}")).next(MOVE_IT_OUT))
    }

    /// A rewritten partition takes its table's format and columns, which must not spoil a file that stays.
    fn refuse_misreading(&self, name: &PartitionName, file: &Location, reason: &str) -> Result<()> {
        let Definition { format, columns, .. } = &self.rewrite.definition;
        match self.folders.registered.get(name) {
            Some(partition) if partition.format != Ok(*format) || !columns.starts_with(&partition.typed_columns()) => {
                Err(Error::failed(format!(
                    "{file} cannot be written anew, and does not fit the table as it now is: {reason}"
                ))
                .next(MOVE_IT_OUT))
            }
            _ => Ok(()),
        }
    }
}

/// Refuses to go on without rows that the partition should keep.
fn refuse_losses<'a>(
    table: &Table,
    folder: &Location,
    listing: &Listing,
    mut staying: impl Iterator<Item = &'a DataFile>,
    is_moving: bool,
) -> Result<()> {
    if let Some(file) = staying.find(|file| !listing.has(file)) {
        let forget = table.context.command("repair --forget-lost");
        return Err(Error::failed(format!(
            "{} is missing or changed, and its rows are not in Kafka",
            folder.join(&file.name)
        ))
        .next(format!("restore it, or give its rows up with {forget}")));
    }
    match listing.subfolders.first().filter(|_| is_moving) {
        Some(subfolder) => {
            Err(Error::failed(format!("{folder} holds the folder {subfolder}, which cannot go along to a new one"))
                .next("move its files up, or add --in-place"))
        }
        None => Ok(()),
    }
}
