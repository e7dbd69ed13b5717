//! The `archive` command.

mod draft;
mod partitions;
mod parts;
mod tree;

use draft::Draft;
use indicatif::HumanBytes;
use partitions::ClosedPartitions;
use serde_json::json;
use tree::{File, Root, Tree};

use super::command::{Command, KAFKA, MEMORY, TABLE};
use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::events::Event;
use crate::hadoop::har;
use crate::model::Location;
use crate::options::TableOptions;
use crate::pipeline::parallel::{WAITING_THREADS, each};
use crate::report::{Report, counted};

pub const COMMAND: Command = Command::new(
    "archive",
    "Pack a folder of small files, or a copy of a closed partition, into a Hadoop archive",
    &[KAFKA, TABLE, MEMORY, "folder to partition dry-run location"],
    |settings, control, _| archive(settings, control).map(Some),
);

/// Packs `folder`, or a copy of the closed partitions that `partition` picks, into a Hadoop archive at `to`. The
/// archive appears whole or not at all, and the source is left as it is.
pub fn archive(settings: &Settings, control: &Control) -> Result<Report> {
    let (values, job) = (&settings.values, settings.job());
    let target = values.to.as_ref().filter(|target| target.name().ends_with(har::EXTENSION));
    let target = target.ok_or_else(|| {
        Error::usage("an archive needs a name that ends in .har").next("give one, as in --to /archives/2014-01.har")
    })?;
    let mut source = ArchiveInput::find(values.folder.as_ref(), values.partition.as_deref(), &job.table, control)?;
    source.refuse_inside(target)?;
    let draft = Draft::new(target)?;
    let tree = source.list(&draft)?;
    tree.warn_of_inner_archives(&control.events);
    let (parts, entries) = parts::plan(&tree);
    if !job.load.dry_run {
        control.events.emit(Event::Started { table: target.name().into(), total: Some(tree.bytes()) });
        let numbered = Vec::from_iter(parts.iter().enumerate());
        let write =
            |(number, files): &(usize, &Vec<_>)| parts::write(&draft.part(*number), files, &*draft.storage, control);
        let outcome = each(&numbered, WAITING_THREADS, write).and_then(|_| {
            let (index, master_index) = har::indexes(entries, &whoami::username().unwrap_or_else(|_| "nobody".into()));
            source.check_unchanged(&tree, &draft, control)?;
            draft.publish(parts.len(), &index, &master_index)
        });
        if let Err(error) = if outcome.is_ok() { draft.discard_all() } else { draft.discard() } {
            control.events.warn(format!("a hidden draft is left beside {target}: {}", error.message()));
        }
        outcome?;
    }
    Ok(report(target, &tree, parts.len(), job.load.dry_run))
}

struct ArchiveInput {
    roots: Vec<Root>,
    /// None for a plain folder.
    closed: Option<ClosedPartitions>,
}

impl ArchiveInput {
    fn find(
        folder: Option<&Location>,
        partition: Option<&str>,
        table: &TableOptions,
        control: &Control,
    ) -> Result<Self> {
        match (folder.cloned(), partition) {
            (Some(location), None) => Ok(Self { roots: vec![Root { location, path: String::new() }], closed: None }),
            (None, Some(text)) => {
                ClosedPartitions::find(text, table, control).map(|(closed, roots)| Self { roots, closed: Some(closed) })
            }
            _ => Err(Error::usage("an archive is of either a folder or partitions")
                .next("give DIR, or else --table NAME --partition NAME")),
        }
    }

    fn refuse_inside(&self, target: &Location) -> Result<()> {
        let table = self.closed.as_ref().map(|closed| &closed.table.context.location);
        // Links are only seen through in folders that exist, as the archive's does not yet.
        let places = Vec::from_iter(std::iter::successors(Some(target.clone()), Location::parent));
        let mut folders = self.roots.iter().map(|root| &root.location).chain(table);
        match folders.find(|folder| places.iter().any(|place| place.lies_in(folder))) {
            Some(folder) => Err(Error::usage(format!("{target} lies in {folder}, which is not to be changed"))
                .next("choose a --to outside it")),
            None => Ok(()),
        }
    }

    fn list(&self, draft: &Draft) -> Result<Tree> {
        Tree::list(&self.roots, if self.closed.is_some() { partitions::is_copied } else { |_| true }, &*draft.storage)
    }

    fn check_unchanged(&mut self, tree: &Tree, draft: &Draft, control: &Control) -> Result<()> {
        let later = self.list(draft)?;
        self.closed.as_mut().map_or(Ok(()), ClosedPartitions::check_unchanged)?;
        let Some(File { location, .. }) = tree.compare(&later)? else { return Ok(()) };
        if self.closed.is_some() {
            return Err(tree::changed(location));
        }
        control.events.warn(format!("files that came during the run, such as {location}, are not in the archive"));
        Ok(())
    }
}

fn report(target: &Location, tree: &Tree, parts: usize, dry_run: bool) -> Report {
    let (files, folders, bytes) = (tree.files.len() as u64, tree.folders.len() as u64 - 1, tree.bytes());
    let host = target.file_system().split_once("://").map_or("localhost", |(_, host)| host);
    let authority = if host.is_empty() { String::new() } else { format!("{}-{host}", target.scheme()) };
    let (uri, verb) = (format!("har://{authority}{}", target.path()), if dry_run { "would pack" } else { "packed" });
    let what = format!("{} and {}, {}", counted(files, "file"), counted(folders, "folder"), HumanBytes(bytes));
    let json = json!({
        "archive": target, "uri": uri, "files": files, "folders": folders, "bytes": bytes, "parts": parts,
        "dry_run": dry_run,
    });
    Report::new(format!("{verb} {what}, as {uri}\n"), json)
}
