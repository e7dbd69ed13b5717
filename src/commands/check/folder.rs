//! Tries on a few hidden files what a load does in a folder, and takes them away again.

use std::io::Write;

use super::checklist::Checklist;
use crate::ambient::random_id;
use crate::error::{Error, Result};
use crate::model::Location;
use crate::storage::{self, Moved, Storage, from_io};
use crate::table::OWN_FOLDER;

pub const ALL: &str = "list, create, create if absent, move and delete";
const CONTENT: &[u8] = b"beekeep check";

pub fn check(folder: &Location, subject: &str, list: &mut Checklist) {
    let Some(storage) = list.note_failure(subject, "connect", storage::for_table(folder)) else { return };
    let (storage, service) = (storage.as_ref(), folder.file_system());
    let Some(entries) = list.through(service, subject, "connect and list", || storage.list(folder)) else {
        return list.skip(subject, "create, create if absent, move and delete", "it cannot be listed");
    };
    // Writing makes the folders that are missing, so they have to go again too.
    let above = std::iter::successors(folder.parent(), Location::parent);
    let mut made = Vec::from_iter(entries.is_none().then(|| folder.clone()));
    made.extend(above.take_while(|it| entries.is_none() && matches!(storage.list(it), Ok(None))));
    // A file or a broken link lists as nothing too, and is not ours.
    let is_link = |it: &Location| it.scheme() == "file" && std::path::Path::new(it.path()).is_symlink();
    made.retain(|it| !is_link(it) && matches!(storage.open(it), Ok(None)));

    // As in a load, files are written in the table's own folder, and moved to where readers look.
    let name = format!("{OWN_FOLDER}-check-{}", random_id());
    let has_log = entries.iter().flatten().any(|entry| entry.name == OWN_FOLDER);
    let target = folder.join(&name);
    let staging = if has_log { folder.join(OWN_FOLDER).join(&name) } else { target.join("staging") };
    let (file, entry, moved) = (staging.join("file"), staging.join("entry"), target.join("file"));

    let is_created = list.through(service, subject, "create", || create(storage, &file)).is_some();
    if is_created {
        list.through(service, subject, "create if absent", || create_if_absent(storage, &entry));
        list.through(service, subject, "move", || move_file(storage, &file, &moved));
    } else {
        list.skip(subject, "create if absent, move and delete", "nothing can be created");
    }
    let ours = [file, entry, moved, staging, target.clone()].into_iter().chain(made);
    if is_created {
        let deleted = delete(storage, ours).map_err(|error| error.noting(format!("{name} may be left in {folder}")));
        list.note(subject, "delete", deleted);
    } else if !list.is_broken(service) {
        // There may be nothing, and no right to delete it.
        let _ = delete(storage, ours);
    }
}

fn create(storage: &dyn Storage, file: &Location) -> Result<()> {
    let mut upload = storage.create(file)?;
    upload.write_all(CONTENT).map_err(from_io)?;
    upload.finish()
}

fn create_if_absent(storage: &dyn Storage, file: &Location) -> Result<()> {
    if storage.put_if_absent(file, CONTENT)? && !storage.put_if_absent(file, b"second")? {
        return holds_content(storage, file);
    }
    Err(Error::failed(format!("{file} could be created twice, so two loads could both commit"))
        .next("use a file system that refuses a name that is taken"))
}

fn move_file(storage: &dyn Storage, from: &Location, to: &Location) -> Result<()> {
    let folder = Vec::from_iter(to.parent());
    let is_listed = |folder| Ok::<_, Error>(storage.list(folder)?.into_iter().flatten().any(|it| it.name == to.name()));
    if storage.move_file(from, to)? == Moved::Arrived && folder.first().map_or(Ok(false), is_listed)? {
        return storage.sync_folders(&folder).and_then(|()| holds_content(storage, to));
    }
    Err(Error::failed(format!("{to} is not listed after {from} was moved there"))
        .next("use a file system whose listings are up to date"))
}

fn holds_content(storage: &dyn Storage, file: &Location) -> Result<()> {
    match storage.read(file)?.as_deref() {
        Some(CONTENT) => Ok(()),
        _ => Err(Error::failed(format!("{file} does not hold what was written")).next("check that file system")),
    }
}

/// Goes on after a failure, and gives the first.
fn delete(storage: &dyn Storage, locations: impl Iterator<Item = Location>) -> Result<()> {
    let mut outcome = Ok(());
    for location in locations {
        match storage.delete(&location) {
            Err(error) if error.is_transient() => return Err(error),
            deleted => outcome = outcome.and(deleted),
        }
    }
    outcome
}
