//! Which folder holds the files of each partition.

use std::collections::{BTreeMap, BTreeSet};

use super::HiveTable;
use super::layout::laid_out;
use super::paths::path_of;
use crate::catalog::CatalogPartition;
use crate::error::Result;
use crate::model::{ByPartition, Location, PartitionName};
use crate::table::interface::LiveFiles;
use crate::table::{Listing, TableContext};

/// The folder of a rewritten partition's generation; else where the metastore says; else the default one.
pub struct Folders {
    defaults: BTreeMap<PartitionName, Location>,
    table: Location,
    pub registered: BTreeMap<PartitionName, CatalogPartition>,
    generations: BTreeMap<PartitionName, Location>,
}

impl Folders {
    pub fn of(&self, name: &PartitionName) -> Location {
        let known = self.generations.get(name).or_else(|| Some(&self.registered.get(name)?.location));
        known.or_else(|| self.defaults.get(name)).cloned().unwrap_or_else(|| self.table.join(&path_of(name)))
    }

    pub fn list<'a>(
        &self,
        context: &TableContext,
        names: &'a [PartitionName],
    ) -> Result<BTreeMap<&'a PartitionName, Listing>> {
        names.iter().map(|name| Ok((name, context.list(&self.of(name))?))).collect()
    }

    /// Whether the metastore sends readers to a folder that the partition has left.
    pub fn is_misplaced(&self, name: &PartitionName) -> bool {
        self.registered.contains_key(name) && self.generations.contains_key(name)
    }
}

impl HiveTable<'_> {
    pub fn default_folder(&self, name: &PartitionName) -> Location {
        let path = self.state.definition.as_ref().and_then(|definition| laid_out(definition, name));
        self.context.location.join(&path.unwrap_or_else(|| path_of(name)))
    }

    pub fn folders(&self, names: &[PartitionName]) -> Result<Folders> {
        let catalog = self.context.catalog.as_ref().filter(|_| !names.is_empty());
        let registered = catalog.map(|catalog| catalog.partitions(&self.context.name, names)).transpose()?;
        self.folders_given(names, registered.unwrap_or_default())
    }

    pub(super) fn live_files(&self, names: &[PartitionName]) -> Result<ByPartition<LiveFiles>> {
        let (folders, mut live) = (self.folders(names)?, ByPartition::new());
        for name in names {
            // Its files lie in its folder for their grace, but no new query finds that.
            let is_expired = self.state.has_trash_in_place(name) && !folders.registered.contains_key(name);
            let folder = folders.of(name);
            let sizes = if is_expired { BTreeMap::new() } else { self.context.list(&folder)?.files };
            live.insert(name.clone(), LiveFiles { folder, sizes });
        }
        Ok(live)
    }

    /// The folders of all registered partitions but `except`, which is sorted. Two partitions may have one folder.
    pub fn paths_in_use(&self, except: &[PartitionName]) -> Result<BTreeSet<String>> {
        let mut others = self.context.registered_names()?;
        others.retain(|name| except.binary_search(name).is_err());
        Ok(self.folders(&others)?.registered.into_values().map(|it| it.location.path().into()).collect())
    }

    /// `registered` are those of `names` that the metastore has.
    pub fn folders_given(&self, names: &[PartitionName], registered: Vec<CatalogPartition>) -> Result<Folders> {
        let registered: BTreeMap<_, _> = registered.into_iter().map(|it| (it.name.clone(), it)).collect();
        let (mut generations, mut ahead) = (BTreeMap::new(), None);
        for name in names {
            let Some(known) = self.state.partitions.get(name) else { continue };
            let Some((generation, _)) = &known.moved else {
                let home = known.home.as_ref().map(|home| self.context.logged_folder(home));
                // Rows that come after an expiry start afresh in the default folder.
                let is_left = |generation| {
                    generation <= known.left_generation
                        || (self.state.reset_at + 1..=self.state.expired_at(name)).contains(&generation)
                };
                match registered.get(name).map(|partition| self.context.generation_at(&partition.location)) {
                    Some(Some(generation)) if is_left(generation) => {
                        generations.insert(name.clone(), home.unwrap_or_else(|| self.default_folder(name)));
                    }
                    None => generations.extend(home.map(|home| (name.clone(), home))),
                    Some(_) => {}
                }
                continue;
            };
            let folder = self.context.generation_folder(*generation, name);
            if let Some(partition) = registered.get(name) {
                if !self.has_left(partition, &folder)? {
                    continue;
                }
                // The metastore may tell of a homecoming that this run has not read of yet.
                let (ahead, _) = match &ahead {
                    Some(ahead) => ahead,
                    None => ahead.insert(self.log.look_ahead()?),
                };
                if ahead.generation_of(name) != *generation {
                    continue;
                }
            }
            generations.insert(name.clone(), folder);
        }
        let is_laid_out = self.state.definition.as_ref().is_some_and(|definition| definition.folders.is_some());
        let defaults =
            names.iter().filter(|_| is_laid_out).map(|name| (name.clone(), self.default_folder(name))).collect();
        Ok(Folders { defaults, table: self.context.location.clone(), registered, generations })
    }

    /// Tells a switch that is still to come, or that a paused run has undone, from a person's moving the files.
    fn has_left(&self, partition: &CatalogPartition, generation: &Location) -> Result<bool> {
        let (CatalogPartition { name, location, .. }, context) = (partition, &self.context);
        let (state, known) = (self.state, &self.state.partitions[name]);
        if context.generation_at(location).is_some_and(|other| other >= state.generation_of(name)) {
            return Ok(false);
        }
        let mut moving = state.pending_replaces().filter(|it| it.generation.is_some());
        if moving.any(|replace| replace.partitions.contains_key(name)) {
            return Ok(true);
        }
        let is_former = location.is_same(&self.default_folder(name))
            || context.generation_at(location).is_some()
            || known.moved.as_ref().is_some_and(|(_, left)| location.is_same(&context.logged_folder(left)));
        let unfinished = state.pending.values().flat_map(|it| &it.files).filter(|file| file.partition == *name);
        let was_emptied = known.ours.totals.files == unfinished.count() as u64;
        Ok(is_former && (was_emptied || !context.list(generation)?.files.is_empty()))
    }

    /// The partitions that have a `KEY=VALUE` folder.
    pub fn partitions_on_storage(&self) -> Result<Vec<PartitionName>> {
        let mut folders = vec![self.context.location.clone()];
        for _ in self.state.definition.iter().flat_map(|definition| &definition.partitioning.keys) {
            for folder in std::mem::take(&mut folders) {
                let names = self.context.list(&folder)?.subfolders;
                folders.extend(names.iter().filter(|name| name.contains('=')).map(|name| folder.join(name)));
            }
        }
        Ok(folders.iter().filter_map(|it| it.below(&self.context.location)).map(PartitionName::from_escaped).collect())
    }

    /// The generations' folders from before the last reset, or of a log that is gone.
    pub fn forgotten_generations(&self) -> Result<Vec<Location>> {
        let (root, state) = (self.context.generations_root(), self.state);
        let folders = self.context.list(&root)?.subfolders.into_iter().map(|name| root.join(&name));
        let is_forgotten = |generation| state.number == 0 || generation <= state.reset_at;
        Ok(folders.filter(|folder| self.context.generation_at(folder).is_some_and(is_forgotten)).collect())
    }
}
