//! Brings rewritten Hive partitions back to their own folders, for those who read by path.
//!
//! Once no query can still be reading the folder that a partition left, one entry makes that folder hold copies of the
//! generation's files and switches readers to it. The generation then has a grace of its own. No name that is in use
//! is ever deleted there, so a paused run that deletes late does no harm.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::home::Home;
use super::{Folders, HeldClaim, Listing, Table, as_millis};
use crate::error::{ErrorKind, Result};
use crate::log::{Action, DataFile, Ledger, Refusal, Replace, Replacement, Tally, is_generation};
use crate::model::{HivePartitionName, Location};

const PARTITIONS_A_COMMIT: usize = 100;
/// How often a load may get in first. The next sweep tries again.
const TRIES: usize = 20;
/// For a generation whose rewrite the log has forgotten.
const USUAL_GRACE: Duration = Duration::from_secs(6 * 60 * 60);

/// One Hive partition's way home.
struct Way {
    name: HivePartitionName,
    generation: Location,
    listing: Listing,
    home: Home,
    /// What the files of others add up to, which is said again since their copies are newer than that count.
    foreign: Option<Tally>,
}

#[derive(Default)]
struct Homecoming {
    /// Taken when there is first something to commit.
    claim: Option<HeldClaim>,
    /// The handles of staged copies, kept from try to try.
    copies: BTreeMap<(Location, u64), String>,
}

impl Table {
    /// What keeps a Hive partition away is a warning: its rows are safe where they are.
    pub(super) fn bring_home(&mut self) -> Result<()> {
        let mut homecoming = Homecoming::default();
        match homecoming.run(self) {
            Err(_) if self.site.check_not_stopped().is_err() => {}
            Err(error) if error.kind() == ErrorKind::Unavailable => return Err(error),
            Err(error) => {
                self.site.events.warn(format!("rewritten partitions stay in {}: {error}", self.site.generations_root()))
            }
            Ok(()) => {}
        }
        let Some(claim) = homecoming.claim else { return Ok(()) };
        self.record(None, vec![Action::Release { epoch: claim.epoch }])?;
        self.clean_staging()
    }

    /// The rewritten Hive partitions whose own folders no query can still be reading.
    fn due_home(&self) -> Result<Vec<HivePartitionName>> {
        let state = self.state();
        let waiting = state.retired.values().filter(|retired| !self.is_past_grace(retired));
        let waiting = waiting.flat_map(|(_, replace)| &replace.partitions).filter(|(_, it)| !is_generation(&it.folder));
        let mut busy = state.pending_partitions();
        busy.extend(waiting.map(|(name, _)| name));
        let moved = state.partitions.iter().filter(|(_, known)| known.moved.is_some()).map(|(name, _)| name.clone());
        let names = BTreeSet::from_iter(moved.chain(self.in_forgotten_generations()?));
        Ok(names.into_iter().filter(|name| !busy.contains(name)).collect())
    }

    fn in_forgotten_generations(&self) -> Result<Vec<HivePartitionName>> {
        if self.state().reset_at == 0 || self.forgotten_generations()?.is_empty() {
            return Ok(Vec::new());
        }
        let mut registered = self.all_registered()?;
        registered.retain(|_, it| self.site.generation_at(&it.location).is_some_and(|it| it <= self.state().reset_at));
        Ok(registered.into_keys().collect())
    }

    /// The inner error says why it has to stay away. `listing` is of the folder that it is in.
    fn way_home(
        &self,
        (name, listing): (&HivePartitionName, Listing),
        folders: &Folders,
        (ledger, logged): (&Ledger, &[&DataFile]),
        in_use: &BTreeMap<String, Vec<HivePartitionName>>,
    ) -> Result<Result<Way, String>> {
        let (folder, partition) = (folders.of(name), folders.registered.get(name));
        if self.site.generation_at(&folder).is_none() {
            return self.way_already_gone(name, folder, &listing);
        }
        let home = self.home(ledger, name, &folder, &listing.files)?;
        let readers = [&folder, &home.folder].into_iter().filter_map(|folder| in_use.get(folder.path()));
        let sharing = readers.flatten().find(|other| *other != name);
        let is_lost = |file: &&DataFile| listing.files.get(&file.name) != Some(&file.size);
        // A managed table's partition loses its files when it is dropped.
        let was_deleted = partition.is_none() && listing.files.is_empty();
        let obstacle = if let Some(other) = sharing {
            format!("partition {other} has the same directory; drop one of the two in Hive")
        } else if !was_deleted && (!listing.exists || logged.iter().any(is_lost)) {
            format!("files are missing or changed; {} says what to do", self.site.command("verify"))
        } else if let Some(subfolder) = listing.subfolders.first() {
            format!("it holds the directory {subfolder}; move that one's files up")
        } else if let Some(file) = home.doubtful.first() {
            format!("{} may repeat its rows; delete that file, or move it away", home.folder.join(file))
        } else {
            let known = self.state().partitions.get(name).filter(|known| listing.is_as_logged(known));
            let foreign = match known {
                Some(known) => known.others_counted_at.map(|_| known.foreign),
                None => partition.map(|partition| self.foreign_files(partition)).transpose()?.flatten(),
            };
            return Ok(Ok(Way { name: name.clone(), generation: folder, listing, home, foreign }));
        };
        Ok(Err(obstacle))
    }

    /// For one that a person has given another folder, which is then its home.
    fn way_already_gone(
        &self,
        name: &HivePartitionName,
        folder: Location,
        there: &Listing,
    ) -> Result<Result<Way, String>> {
        let generation = self.site.generation_folder(self.state().generation_of(name), name);
        let listing = Listing::of(self.site.storage.as_ref(), &generation)?;
        if let Some((file, _)) = listing.files.iter().find(|(file, size)| there.files.get(*file) != Some(size)) {
            return Ok(Err(format!("{} was left behind; move it to {folder}, or delete it", generation.join(file))));
        }
        let current = listing.files.keys().cloned().collect();
        let home = Home { folder, current, replaced: Vec::new(), doubtful: Vec::new(), last_reusable: None };
        Ok(Ok(Way { name: name.clone(), generation, listing, home, foreign: None }))
    }

    /// Takes the replaced files out of the folder, which is never left without rows. For one step it may have those
    /// of its smallest file twice. `first` is a staged file that is on its way in, and its name.
    pub(super) fn clear_home(
        &self,
        folder: &Location,
        old: &Replacement,
        first: Option<(Location, &str)>,
    ) -> Result<()> {
        let Some((smallest, others)) = old.originals.split_first() else { return Ok(()) };
        self.delete_unless_rewritten(folder, others, old.last_reusable)?;
        if let Some((staged, name)) = first
            && Listing::of(self.site.storage.as_ref(), folder)?.files.keys().all(|file| file == smallest)
        {
            self.site.storage.move_file(&staged, &folder.join(name))?;
        }
        self.delete_unless_rewritten(folder, std::slice::from_ref(smallest), old.last_reusable)
    }
}

impl Homecoming {
    fn run(&mut self, table: &mut Table) -> Result<()> {
        table.site.check_not_stopped()?;
        let names = table.due_home()?;
        if names.is_empty() || table.is_homecoming_claimed()? {
            return Ok(());
        }
        let (mut ledger, mut in_use) = (table.ledger()?, BTreeMap::<_, Vec<_>>::new());
        for (name, partition) in table.all_registered()? {
            in_use.entry(partition.location.path().to_owned()).or_default().push(name);
        }
        for names in names.chunks(PARTITIONS_A_COMMIT) {
            for _ in 0..TRIES {
                match self.try_once(table, &mut ledger, names, &in_use)? {
                    Ok(()) => break,
                    Err(Refusal::Outdated) => {}
                    Err(_) => return Ok(()),
                }
            }
            self.copies.clear();
        }
        Ok(())
    }

    fn try_once(
        &mut self,
        table: &mut Table,
        ledger: &mut Ledger,
        names: &[HivePartitionName],
        in_use: &BTreeMap<String, Vec<HivePartitionName>>,
    ) -> Result<Result<(), Refusal>> {
        table.refresh()?;
        table.finish()?;
        let (as_of, mut due) = (table.state().number, table.due_home()?);
        due.retain(|name| names.contains(name));
        let folders = table.mend(due.clone())?;
        let listings = folders.list(table.site.storage.as_ref(), &due)?;
        table.log.refresh_ledger(ledger)?;
        if !ledger.state.is_settled(&due, as_of) || due.iter().any(|name| folders.is_misplaced(name)) {
            return Ok(Err(Refusal::Outdated));
        }
        let (files, mut ways, mut obstacles) = (ledger.by_partition(), Vec::new(), Vec::new());
        for (name, listing) in listings {
            let logged = Vec::from_iter(files.get(name).into_iter().flatten().map(|(_, file)| *file));
            match table.way_home((name, listing), &folders, (ledger, &logged), in_use)? {
                Ok(way) => ways.push(way),
                Err(obstacle) => obstacles.push((name, obstacle)),
            }
        }
        let outcome = if ways.is_empty() { Ok(()) } else { self.commit(table, ledger, as_of, ways)? };
        for (name, obstacle) in obstacles.into_iter().filter(|_| outcome.is_ok()) {
            let table_name = &table.site.name;
            table
                .site
                .events
                .warn(format!("partition {name} of {table_name} cannot return to its directory: {obstacle}"));
        }
        Ok(outcome)
    }

    fn commit(
        &mut self,
        table: &mut Table,
        ledger: &Ledger,
        as_of: u64,
        ways: Vec<Way>,
    ) -> Result<Result<(), Refusal>> {
        if self.claim.is_none() {
            self.claim = table.claim_homecoming()?;
        }
        let Some(claim) = &self.claim else { return Ok(Err(Refusal::Claimed)) };
        let (mut actions, mut partitions, mut in_the_way, mut grace_millis) =
            (Vec::new(), BTreeMap::new(), Vec::new(), 0);
        for Way { name, generation, listing, home, foreign } in ways {
            let mut copies = BTreeMap::new();
            for (file, &size) in listing.files.iter().filter(|(file, _)| !home.current.contains(*file)) {
                let key = (generation.join(file), size);
                if !self.copies.contains_key(&key) {
                    table.heartbeat(claim).beat();
                    match table.stage_copy(claim, &key.0)? {
                        Some((handle, copied)) if copied == size => self.copies.insert(key.clone(), handle),
                        _ => return Ok(Err(Refusal::Outdated)),
                    };
                }
                copies.insert(file.clone(), self.copies[&key].clone());
            }
            let (clashing, originals): (Vec<_>, _) =
                home.replaced.into_iter().partition(|file| copies.contains_key(file));
            in_the_way.push((home.folder.clone(), clashing, home.last_reusable));
            actions.extend(foreign.map(|foreign| Action::Baseline { partition: name.clone(), foreign }));
            grace_millis =
                grace_millis.max(ledger.departures.get(&name).map_or(as_millis(USUAL_GRACE), |it| it.grace_millis));
            let replacement = Replacement {
                period: table.state().period_of(&name),
                folder: table.site.as_logged(&generation),
                home: Some(table.site.as_logged(&home.folder)),
                copies,
                originals,
                last_reusable: listing.last_reusable.max(home.last_reusable),
                obsolete: listing.files.into_keys().collect(),
                ..Replacement::default()
            };
            partitions.insert(name, replacement);
        }
        // A name that is to be used again cannot be left to the entry, whose steps may be repeated.
        table.refresh()?;
        if !table.state().is_settled(partitions.keys(), as_of) {
            return Ok(Err(Refusal::Outdated));
        }
        in_the_way
            .iter()
            .try_for_each(|(folder, files, since)| table.delete_unless_rewritten(folder, files, *since))?;
        let grace_millis = table.shortened(grace_millis);
        actions.push(Action::Replace(Replace { as_of, generation: Replace::HOME, grace_millis, partitions }));
        match table.log.commit(Some(claim.epoch), actions)? {
            Ok(_) => table.finish().map(Ok),
            Err(refusal) => Ok(Err(refusal)),
        }
    }
}
