//! Where each duty of a table format is done for Hive.

use super::file_name::data_file_name;
use super::{publish, replace, success, sweep, trash};
use crate::catalog::CatalogTable;
use crate::commit_log::{Action, CommitOutcome, Tally};
use crate::error::Result;
use crate::evolution::has_grown_from;
use crate::model::{
    ByPartition, Definition, Dialect, Encoding, FileFormat, Location, Millis, PartitionName, StagedFile,
};
use crate::table::interface::{LiveFiles, Moves, Publication, TableFormat};
use crate::table::replace::Scan;
use crate::table::{ExpiryPlan, HeldClaim, Ledger, RestorePlan, Rewrite, StagedBatch, Table, TableContext};

pub struct Hive;

impl TableFormat for Hive {
    fn publish_definition(
        &self,
        context: &TableContext,
        definition: &Definition,
        found: Option<&CatalogTable>,
        properties: &[(&str, &str)],
    ) -> Result<()> {
        let Some(catalog) = &context.catalog else { return Ok(()) };
        let Some(table) = found else { return catalog.create_table(definition, &context.location, properties) };
        if !has_grown_from(&definition.columns, &table.columns) {
            catalog.retype_table(&definition.name, &definition.columns)?;
        }
        let properties = Vec::from_iter(properties.iter().map(|&(key, value)| (key, Some(value))));
        catalog.extend_table(&definition.name, &definition.columns, &properties)
    }

    /// Grows the metastore's table before the log's, since it may refuse a type, or someone else may take the place
    /// that a new column has in our files. If this run then dies, the next takes it for a person's change.
    fn prepare_growth(&self, table: &mut Table, grown: &Definition, batch: &StagedBatch) -> Result<bool> {
        let is_positional = grown.format.is_positional() || batch.files.iter().any(|file| file.format.is_positional());
        let must_go_first = is_positional || !grown.columns.starts_with(&table.definition()?.columns);
        let catalog = table.context.catalog.clone().filter(|_| must_go_first && table.snapshot().is_in_metastore());
        let Some(catalog) = catalog else { return Ok(true) };
        table.refresh()?;
        if table.state().definition_version != batch.definition_version {
            return Ok(false);
        }
        catalog.extend_table(&table.context.name, &grown.columns, &[])?;
        Ok(table.catalog_table()?.is_some_and(|found| has_grown_from(&found.columns, &grown.columns)))
    }

    fn refused_partitions(&self, table: &Table, names: &[PartitionName]) -> Result<ByPartition<String>> {
        table.hive().unregistrable(names)
    }

    fn own_encodings(
        &self,
        table: &Table,
        definition: &Definition,
        names: &[PartitionName],
    ) -> Result<ByPartition<Encoding>> {
        table.hive().own_encodings(definition, names)
    }

    fn prepare_append(
        &self,
        table: &Table,
        definition: &Definition,
        encodings: &ByPartition<Encoding>,
        names: &[PartitionName],
    ) -> Result<ByPartition<Tally>> {
        table.hive().inspect_targets(definition, encodings, names)
    }

    fn file_name(&self, table: &Table, source: &str, file: &StagedFile, started: Millis) -> String {
        let name = data_file_name(source, file, started, &table.context.ambient.this_process().host);
        match table.snapshot().definition().map(|definition| &definition.dialect) {
            Some(Dialect::Program(own)) if file.format == FileFormat::Program => format!("{name}.{}", own.extension),
            _ => name,
        }
    }

    fn replace(
        &self,
        table: &mut Table,
        claim: &HeldClaim,
        ledger: &mut Ledger,
        rewrite: Rewrite,
        scan: Scan,
    ) -> Result<CommitOutcome<usize>> {
        replace::replace(table, claim, ledger, rewrite, scan)
    }

    fn plan_expiry(&self, table: &Table, names: &[PartitionName], with_foreign: bool) -> Result<Vec<ExpiryPlan>> {
        table.hive().plan_expiry(&table.ledger()?, names, with_foreign)
    }

    fn plan_restore(
        &self,
        table: &Table,
        definition: &Definition,
        is_wanted: &dyn Fn(&PartitionName) -> bool,
    ) -> Result<Vec<RestorePlan>> {
        table.hive().plan_restore(&table.ledger()?, definition, is_wanted)
    }

    fn begin_publishing(&self, table: &mut Table, moves: &mut Moves) -> Result<Box<dyn Publication>> {
        Ok(Box::new(publish::begin(table, moves)?))
    }

    fn signal(&self, table: &Table) -> Result<Vec<Action>> {
        table.hive().seal()
    }

    fn live_files(&self, table: &Table, names: &[PartitionName]) -> Result<ByPartition<LiveFiles>> {
        table.hive().live_files(names)
    }

    fn any_data_file(&self, table: &mut Table) -> Result<Option<Location>> {
        let mut folders = vec![table.context.generations_root(), table.context.location.clone()];
        if table.catalog_table()?.is_some() {
            folders.extend(table.context.registered_partitions()?.into_iter().map(|partition| partition.location));
        }
        table.context.last_data_file(folders)
    }

    fn correct_catalog(&self, table: &Table) -> Result<()> {
        table.hive().correct_recent_partitions()
    }

    fn empty_trash(&self, table: &mut Table, is_unwanted: &dyn Fn(&PartitionName) -> bool) -> Result<()> {
        trash::empty(table, is_unwanted)
    }

    fn sweep(&self, table: &mut Table) -> Result<()> {
        sweep::sweep(table)
    }

    fn prepare_reset(&self, context: &TableContext, mut table: Option<&mut Table>) -> Result<()> {
        table.as_deref_mut().map_or(Ok(()), sweep::wind_up)?;
        success::unmark_all(context, table.as_deref().map(Table::hive))
    }
}
