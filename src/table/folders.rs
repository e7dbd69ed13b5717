//! Which folder holds the files of each Hive partition.

use std::collections::{BTreeMap, BTreeSet};

use super::{Listing, Site, Table};
use crate::catalog::CatalogPartition;
use crate::error::{Error, Result};
use crate::model::{Definition, Encoding, FileFormat, HivePartitionName, Location};
use crate::storage::Storage;

/// The folder of a rewritten Hive partition's generation; else where the metastore says; else the default one.
pub struct Folders {
    defaults: BTreeMap<HivePartitionName, Location>,
    table: Location,
    pub registered: BTreeMap<HivePartitionName, CatalogPartition>,
    generations: BTreeMap<HivePartitionName, Location>,
}

impl Folders {
    pub fn of(&self, name: &HivePartitionName) -> Location {
        let known = self.generations.get(name).or_else(|| Some(&self.registered.get(name)?.location));
        known.or_else(|| self.defaults.get(name)).cloned().unwrap_or_else(|| self.table.join(name.as_str()))
    }

    pub fn list<'a>(
        &self,
        storage: &dyn Storage,
        names: &'a [HivePartitionName],
    ) -> Result<BTreeMap<&'a HivePartitionName, Listing>> {
        names.iter().map(|name| Ok((name, Listing::of(storage, &self.of(name))?))).collect()
    }

    /// Whether the metastore sends readers to a folder that the Hive partition has left.
    pub fn is_misplaced(&self, name: &HivePartitionName) -> bool {
        self.registered.contains_key(name) && self.generations.contains_key(name)
    }
}

impl Site {
    /// Files that wait to be moved into the table must not be in it already.
    pub fn refuse_inside(&self, folder: &Location) -> Result<()> {
        if folder.lies_in(&self.location) {
            return Err(Error::usage(format!("{folder} lies in the folder of {}", self.name))
                .next("name a folder outside the table"));
        }
        Ok(())
    }

    pub(super) fn generations_root(&self) -> Location {
        self.own_folder().join("data")
    }

    pub(super) fn generation_folder(&self, generation: u64, name: &HivePartitionName) -> Location {
        self.generations_root().join(&format!("g{generation}/{name}"))
    }

    pub fn generation_at(&self, folder: &Location) -> Option<u64> {
        folder.below(&self.generations_root())?.split('/').next()?.strip_prefix('g')?.parse().ok()
    }

    /// How the log names a folder, so that the table can be moved as a whole.
    pub(super) fn as_logged(&self, folder: &Location) -> String {
        match folder.below(&self.location) {
            Some(path) => format!("/{path}"),
            None => folder.to_string(),
        }
    }

    pub fn logged_folder(&self, logged: &str) -> Location {
        let outside = (!logged.starts_with('/')).then(|| logged.parse().ok().map(Location::remembered)).flatten();
        outside.unwrap_or_else(|| self.location.join(logged.trim_start_matches('/')))
    }
}

impl Table {
    pub fn default_folder(&self, name: &HivePartitionName) -> Location {
        self.site
            .location
            .join(&self.state().definition.as_ref().map_or_else(|| name.to_string(), |it| it.folder_of(name)))
    }

    pub fn folders(&self, names: &[HivePartitionName]) -> Result<Folders> {
        let catalog = self.site.catalog.as_ref().filter(|_| !names.is_empty());
        let registered = catalog.map(|catalog| catalog.partitions(&self.site.name, names)).transpose()?;
        self.folders_given(names, registered.unwrap_or_default())
    }

    pub(super) fn all_registered(&self) -> Result<BTreeMap<HivePartitionName, CatalogPartition>> {
        let Some(catalog) = &self.site.catalog else { return Ok(BTreeMap::new()) };
        let all = catalog.partitions(&self.site.name, &catalog.partition_names(&self.site.name)?)?;
        Ok(all.into_iter().map(|partition| (partition.name.clone(), partition)).collect())
    }

    /// The folders of all registered partitions but `except`, which is sorted. Two partitions may have one folder.
    pub fn paths_in_use(&self, except: &[HivePartitionName]) -> Result<BTreeSet<String>> {
        let Some(catalog) = &self.site.catalog else { return Ok(BTreeSet::new()) };
        let mut others = catalog.partition_names(&self.site.name)?;
        others.retain(|name| except.binary_search(name).is_err());
        Ok(self.folders(&others)?.registered.into_values().map(|it| it.location.path().into()).collect())
    }

    /// For each of `names`, how files for it are to be written, if that is not as for the table.
    pub fn own_encodings(
        &self,
        definition: &Definition,
        names: &[HivePartitionName],
    ) -> Result<BTreeMap<HivePartitionName, Encoding>> {
        if self.state().metastore_version.is_none() {
            return Ok(BTreeMap::new());
        }
        let folders = self.folders(names)?;
        let own = |(name, partition): (&HivePartitionName, &CatalogPartition)| {
            let format = *partition.format.as_ref().ok().filter(|_| !folders.is_misplaced(name))?;
            let is_alike =
                format == definition.format && (format != FileFormat::Text || partition.dialect == definition.dialect);
            (!is_alike).then(|| (name.clone(), definition.encoding_as(format, &partition.dialect)))
        };
        Ok(folders.registered.iter().filter_map(own).collect())
    }

    /// `registered` are those of `names` that the metastore has.
    pub fn folders_given(&self, names: &[HivePartitionName], registered: Vec<CatalogPartition>) -> Result<Folders> {
        let registered: BTreeMap<_, _> = registered.into_iter().map(|it| (it.name.clone(), it)).collect();
        let (mut generations, mut ahead) = (BTreeMap::new(), None);
        for name in names {
            let Some(known) = self.state().partitions.get(name) else { continue };
            let Some((generation, _)) = &known.moved else {
                let home = known.home.as_ref().map(|home| self.site.logged_folder(home));
                // Rows that come after an expiry start afresh in the default folder.
                let is_left = |generation| {
                    generation <= known.left_generation
                        || (self.state().reset_at + 1..=self.state().expired_at(name)).contains(&generation)
                };
                match registered.get(name).map(|partition| self.site.generation_at(&partition.location)) {
                    Some(Some(generation)) if is_left(generation) => {
                        generations.insert(name.clone(), home.unwrap_or_else(|| self.default_folder(name)));
                    }
                    None => generations.extend(home.map(|home| (name.clone(), home))),
                    Some(_) => {}
                }
                continue;
            };
            let folder = self.site.generation_folder(*generation, name);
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
        let is_laid_out = self.state().definition.as_ref().is_some_and(|definition| definition.folders.is_some());
        let defaults =
            names.iter().filter(|_| is_laid_out).map(|name| (name.clone(), self.default_folder(name))).collect();
        Ok(Folders { defaults, table: self.site.location.clone(), registered, generations })
    }

    /// Tells a switch that is still to come, or that a paused run has undone, from a person's moving the files.
    fn has_left(&self, partition: &CatalogPartition, generation: &Location) -> Result<bool> {
        let (CatalogPartition { name, location, .. }, site) = (partition, &self.site);
        let (state, known) = (self.state(), &self.state().partitions[name]);
        if site.generation_at(location).is_some_and(|other| other >= state.generation_of(name)) {
            return Ok(false);
        }
        let mut moving = state.pending.values().flat_map(|it| &it.replace).filter(|it| it.generation.is_some());
        if moving.any(|replace| replace.partitions.contains_key(name)) {
            return Ok(true);
        }
        let is_former = location.is_same(&self.default_folder(name))
            || site.generation_at(location).is_some()
            || known.moved.as_ref().is_some_and(|(_, left)| location.is_same(&site.logged_folder(left)));
        let unfinished = state.pending.values().flat_map(|it| &it.files).filter(|file| file.partition == *name);
        let was_emptied = known.ours.totals.files == unfinished.count() as u64;
        Ok(is_former && (was_emptied || !Listing::of(site.storage.as_ref(), generation)?.files.is_empty()))
    }

    /// The generations' folders from before the last reset, or of a log that is gone.
    pub fn forgotten_generations(&self) -> Result<Vec<Location>> {
        let (root, state) = (self.site.generations_root(), self.state());
        let folders =
            Listing::of(self.site.storage.as_ref(), &root)?.subfolders.into_iter().map(|name| root.join(&name));
        let is_forgotten = |generation| state.number == 0 || generation <= state.reset_at;
        Ok(folders.filter(|folder| self.site.generation_at(folder).is_some_and(is_forgotten)).collect())
    }
}
