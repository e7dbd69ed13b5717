//! Decides of each waiting file whether it is new, and stages a checked copy of those that are.

use std::collections::BTreeMap;

use super::check::{check_content, check_ends, check_exclusions, check_readable};
use super::outcome::{NotMoved, NotMovedReason};
use super::waiting::Waiting;
use crate::error::Result;
use crate::model::{Definition, PartitionName};
use crate::pipeline::data_files::{DataReader, open};
use crate::statistics::Summary;
use crate::table::{DataFile, HeldClaim, Listing, Table};

/// The files that the log has had, each with whether it is still in its Hive partition as such.
pub type Logged<'a> = BTreeMap<(&'a PartitionName, &'a str), (&'a DataFile, bool)>;

/// None for a file that is in the table already.
type Staged = Option<(DataFile, Summary)>;

pub struct Stager<'a> {
    pub table: &'a Table,
    pub claim: Option<&'a HeldClaim>,
    pub definition: &'a Definition,
    pub reader: DataReader<'a>,
    pub oldest_hive: Option<u8>,
    pub logged: &'a Logged<'a>,
    pub listings: BTreeMap<&'a PartitionName, Listing>,
}

impl Stager<'_> {
    pub fn stage(&self, file: &Waiting, partition: &PartitionName) -> Result<Staged, NotMoved> {
        let (context, scanner) = (&self.table.context, self.reader.until(&self.table.context.stop));
        scanner.go_on()?;
        let (name, size) = (file.info.name.as_str(), file.info.size);
        let size_there = self.listings[partition].files.get(name);
        let taken = || NotMovedReason::Refused.because(format!("{partition} already has another file of this name"));
        match self.logged.get(&(partition, name)) {
            Some((known, true)) if size_there != Some(&known.size) => {
                let forget = context.command("repair --forget-lost");
                let reason = format!("it was moved before, and has gone from {partition}; run {forget} first");
                return Err(NotMovedReason::Refused.because(reason));
            }
            Some((known, _)) => {
                let found = open(self.reader.storage, &file.location).and_then(|it| scanner.checksum(it));
                let is_same = found.map_err(NotMoved::unreadable)? == (known.checksum, size);
                return if is_same { Ok(None) } else { Err(taken()) };
            }
            None if size_there.is_some() => return Err(taken()),
            None => {}
        }
        check_ends(self.reader.storage, file)?;
        check_readable(self.reader, self.oldest_hive, file)?;
        // Before the copy too, since that lies in the table's directory.
        check_exclusions(scanner, context, self.definition, file, &file.location)?;
        let (mut handle, mut content) = (String::new(), file.location.clone());
        // The copy is what is checked, since the original may still change.
        if let Some(claim) = self.claim {
            let copy = self.table.stage_copy(claim, &file.location)?.filter(|(_, copied)| *copied == size);
            (handle, _) = copy.ok_or_else(|| NotMovedReason::Unfinished.because("it is still changing"))?;
            content = claim.staging.join(&handle);
            check_exclusions(scanner, context, self.definition, file, &content)?;
        }
        let (file, summary) = check_content(scanner, self.definition, file, partition, &content)?;
        Ok(Some((DataFile { handle, ..file }, summary)))
    }
}
