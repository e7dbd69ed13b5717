//! Decides of each waiting file whether it is new, and stages a checked copy of those that are.

use std::collections::BTreeMap;

use super::check::{Verdict, check_content, check_ends, check_exclusions, check_readable, judged};
use super::options::MoveOptions;
use super::outcome::Stay;
use super::waiting::Waiting;
use crate::error::Result;
use crate::model::{Definition, HivePartitionName, Summary};
use crate::pipeline::data_files::{DataReader, open};
use crate::pipeline::readers::oldest_hive;
use crate::table::hive::Folders;
use crate::table::{DataFile, HeldClaim, Listing, Table};

/// The files that the log has had, each with whether it is still in its Hive partition as such.
pub type Logged<'a> = BTreeMap<(&'a HivePartitionName, &'a str), (&'a DataFile, bool)>;

pub struct Stager<'a> {
    table: &'a Table,
    claim: Option<&'a HeldClaim>,
    definition: &'a Definition,
    reader: DataReader<'a>,
    oldest_hive: Option<u8>,
    logged: &'a Logged<'a>,
    listings: BTreeMap<&'a HivePartitionName, Listing>,
}

impl<'a> Stager<'a> {
    pub fn new(
        table: &'a Table,
        claim: Option<&'a HeldClaim>,
        definition: &'a Definition,
        options: &'a MoveOptions,
        logged: &'a Logged,
        folders: &Folders,
        names: &'a [HivePartitionName],
    ) -> Result<Self> {
        let storage = table.context.storage.as_ref();
        let listings = folders.list(&table.context, names)?;
        let reader = DataReader::new(storage, definition, &options.pipeline);
        let oldest_hive = oldest_hive(&table.context, options.oldest_hive)?;
        Ok(Self { table, claim, definition, reader, oldest_hive, logged, listings })
    }

    /// None for a file that is in the table already.
    pub fn stage(&self, file: &Waiting, partition: &HivePartitionName) -> Verdict<Option<(DataFile, Summary)>> {
        let (context, scanner) = (&self.table.context, self.reader.until(&self.table.context.stop));
        scanner.go_on()?;
        let (name, size) = (file.info.name.as_str(), file.info.size);
        let size_there = self.listings[partition].files.get(name);
        let taken = || (Stay::Refused, format!("{partition} already has another file of this name"));
        match self.logged.get(&(partition, name)) {
            Some((known, true)) if size_there != Some(&known.size) => {
                let forget = self.table.context.command("repair --forget-lost");
                return Ok(Err((
                    Stay::Refused,
                    format!("it was moved before, and has gone from {partition}; run {forget} first"),
                )));
            }
            Some((known, _)) => {
                let found = judged(open(self.reader.storage, &file.location).and_then(|it| scanner.checksum(it)))?;
                return Ok(
                    found.and_then(|found| if found == (known.checksum, size) { Ok(None) } else { Err(taken()) })
                );
            }
            None if size_there.is_some() => return Ok(Err(taken())),
            None => {}
        }
        if let Err(stay) = check_ends(self.reader.storage, file)? {
            return Ok(Err(stay));
        }
        if let Err(stay) = check_readable(self.reader, self.oldest_hive, file)? {
            return Ok(Err(stay));
        }
        // Before the copy too, since that lies in the table's directory.
        if let Err(stay) = check_exclusions(scanner, context, self.definition, file, &file.location)? {
            return Ok(Err(stay));
        }
        // The copy is what is checked, since the original may still change.
        let copy = self.claim.map(|claim| self.table.stage_copy(claim, &file.location)).transpose()?;
        let (handle, content) = match self.claim.zip(copy) {
            None => (String::new(), file.location.clone()),
            Some((claim, Some((handle, copied)))) if copied == size => (handle.clone(), claim.staging.join(&handle)),
            Some(_) => return Ok(Err((Stay::Unfinished, "it is still changing".into()))),
        };
        if self.claim.is_some()
            && let Err(stay) = check_exclusions(scanner, context, self.definition, file, &content)?
        {
            return Ok(Err(stay));
        }
        let checked = check_content(scanner, self.definition, file, partition, &content)?;
        Ok(checked.map(|(file, summary)| Some((DataFile { handle, ..file }, summary))))
    }
}
