//! Starts a table's history afresh.

use super::identity::OWN_PROPERTIES;
use super::{TABLE_ID_PROPERTY, Table, TableContext};
use crate::commit_log::Log;
use crate::error::Result;

impl Table {
    /// Forgets all that the log has, however damaged it is, and fences running loads. The data files stay, and are from
    /// now on someone else's. A dry run only makes the checks.
    pub fn reset(context: &TableContext, dry_run: bool) -> Result<()> {
        let found = context.registered_table()?;
        let found_id = found.as_ref().and_then(|found| found.properties.get(TABLE_ID_PROPERTY));
        if !Self::exists(context)? && found_id.is_none() {
            return Err(context.never_loaded());
        }
        let mut table = Self::open_if_sound(context)?;
        if let Some(table) = &mut table {
            if found_id != table.state().table_id.as_ref() {
                table.refuse_second_table()?;
            }
            if context.catalog.is_none() {
                table.catalog_table()?;
            }
        }
        if dry_run {
            return Ok(());
        }
        context.format().prepare_reset(context, table.as_mut())?;
        context.clear_failures()?;
        Log::reset(context.storage.clone(), context.own_folder(), context.ambient.as_ref())?;
        match &context.catalog {
            Some(catalog) if context.registered_table()?.is_some() => {
                catalog.extend_table(&context.name, &[], &OWN_PROPERTIES.map(|key| (key, None)))
            }
            _ => Ok(()),
        }
    }
}
