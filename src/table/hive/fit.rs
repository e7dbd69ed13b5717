//! Whether Hive would read files rightly in a partition.

use std::collections::{BTreeMap, HashMap};

use super::{HiveTable, KnownFiles};
use crate::catalog::CatalogPartition;
use crate::commit_log::Tally;
use crate::error::{Error, Result};
use crate::model::{ByPartition, Column, Definition, Dialect, Encoding, FileFormat, PartitionName};

/// Why Hive would not read rightly, in `partition`, files that have the table's columns and this encoding.
pub fn misreading(partition: &CatalogPartition, definition: &Definition, written: &Encoding) -> Option<String> {
    // A partition from before its table had buckets takes any files.
    if partition.clustering.is_some() && !partition.is_bucketed_as(definition) {
        return Some("it is bucketed otherwise than its table".into());
    }
    match (&partition.format, &written.dialect) {
        (Err(reason), _) => return Some(reason.clone()),
        (Ok(format), _) if *format != written.format => {
            return Some(format!("it holds {}, and the files for it {}", format.name(), written.format.name()));
        }
        // The table's schema holds for all its partitions, whatever columns they list.
        (_, Dialect::AvroSchema(_)) => return None,
        (_, dialect) if *dialect != partition.dialect => {
            return Some("it has other delimiters than the files for it".into());
        }
        _ => {}
    }
    let own: HashMap<_, _> =
        partition.columns.iter().enumerate().map(|(at, (name, own_type))| (name, (at, own_type))).collect();
    definition.columns.iter().enumerate().find_map(|(at, Column { name, hive_type })| {
        let place = own.get(name).map_or(at.max(own.len()), |(place, _)| *place);
        if written.format.is_positional() && place != at {
            return Some(format!("it does not have the column {name} in the place where the table has it"));
        }
        let (_, own_type) = own.get(name)?;
        (!own_type.parse().is_ok_and(|own| hive_type.covers(&own)))
            .then(|| format!("its column {name} is {own_type}, and the table's is {hive_type}"))
    })
}

impl HiveTable<'_> {
    /// For each of `names`, how files for it are to be written, if that is not as for the table.
    pub(super) fn own_encodings(
        &self,
        definition: &Definition,
        names: &[PartitionName],
    ) -> Result<ByPartition<Encoding>> {
        if self.state.metastore_version.is_none() {
            return Ok(BTreeMap::new());
        }
        let folders = self.folders(names)?;
        let own = |(name, partition): (&PartitionName, &CatalogPartition)| {
            let format = *partition.format.as_ref().ok().filter(|_| !folders.is_misplaced(name))?;
            let is_alike =
                format == definition.format && (format != FileFormat::Text || partition.dialect == definition.dialect);
            (!is_alike).then(|| (name.clone(), definition.encoding_as(format, &partition.dialect)))
        };
        Ok(folders.registered.iter().filter_map(own).collect())
    }

    /// Refuses partitions that would misread our files, and notes the counts of those that hold others' files.
    pub(super) fn inspect_targets(
        &self,
        definition: &Definition,
        encodings: &ByPartition<Encoding>,
        names: &[PartitionName],
    ) -> Result<ByPartition<Tally>> {
        let (mut baselines, mut known) = (BTreeMap::new(), KnownFiles::default());
        let folders = self.folders(names)?;
        // One that is being switched is about to become like its table.
        for (name, partition) in folders.registered.iter().filter(|(name, _)| !folders.is_misplaced(name)) {
            let Some(problem) =
                misreading(partition, definition, encodings.get(name).unwrap_or(&definition.encoding()))
            else {
                baselines.extend(self.foreign_files(partition, &mut known)?.map(|foreign| (name.clone(), foreign)));
                continue;
            };
            return Err(Error::failed(format!("cannot write to partition {name} of {}: {problem}", self.context.name))
                .next(format!(
                    "make the partition like its table, as ALTER TABLE ... CASCADE does, or write it anew with {}; \
                     this batch is not committed",
                    self.context.command_on("repair --rebuild", name)
                )));
        }
        Ok(baselines)
    }
}
