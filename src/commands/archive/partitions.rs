//! Finds the closed Hive partitions that are to be archived.

use super::tree::Root;
use crate::commands::common::locate::{locate_any, registered_layout};
use crate::commands::common::selection::{distinct, selection};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::model::PartitionName;
use crate::options::TableOptions;
use crate::table::Table;
use crate::table::hive::{self, SUCCESS_MARKER};

pub struct ClosedPartitions {
    pub table: Table,
    names: Vec<PartitionName>,
    /// The log's last entry when they were found closed.
    as_of: u64,
}

/// What readers see in a partition's folder, and its marker.
pub fn is_copied(name: &str) -> bool {
    !name.starts_with(['.', '_']) || name == SUCCESS_MARKER
}

impl ClosedPartitions {
    /// One partition that is named in full is the archive's root. Those of a range each get a folder.
    pub fn find(text: &str, options: &TableOptions, control: &Control) -> Result<(Self, Vec<Root>)> {
        let table = Table::open(locate_any(options, &control.events)?)?;
        let (context, state) = (&table.context, table.snapshot());
        let (keys, all) = match registered_layout(context)? {
            Some(layout) if layout.partition_keys.is_empty() => (Vec::new(), vec![PartitionName::default()]),
            Some(layout) => (layout.partition_keys, context.registered_names()?),
            None => (table.definition()?.partitioning.key_columns(), state.partition_names().cloned().collect()),
        };
        let selection = selection("--partition", Some(text), &keys)?;
        let names = distinct(all.iter().filter(|name| selection.has(name)));
        if names.is_empty() {
            return Err(Error::usage(format!("--partition picks no partition of {}", context.name))
                .next("write it as the partition's folder is named"));
        }
        let is_one = selection.names_one() && names.len() == 1;
        let folders = table.hive().folders(if keys.is_empty() { &[] } else { &names })?;
        let mut roots = Vec::new();
        for name in &names {
            let location = if keys.is_empty() { context.location.clone() } else { folders.of(name) };
            let is_sealed = state.partition(name).is_some_and(|known| known.is_sealed);
            if !is_sealed && context.storage.open(&location.join(SUCCESS_MARKER))?.is_none() {
                let reason = format!("its period is not complete, and it holds no {SUCCESS_MARKER}");
                let wait = context.command_on("wait --partition", name);
                return Err(Error::unavailable(format!("{location} is not closed: {reason}"))
                    .next(format!("wait for it with {wait}; or archive its folder as it is")));
            }
            roots.push(Root { location, path: if is_one { String::new() } else { hive::path_of(name) } });
        }
        let mut closed = Self { as_of: state.version(), table, names };
        closed.check_unchanged().map(|()| (closed, roots))
    }

    /// A load or a rewrite may be half way through moving files in or out.
    pub fn check_unchanged(&mut self) -> Result<()> {
        self.table.refresh()?;
        if self.table.snapshot().is_settled(&self.names, self.as_of) {
            return Ok(());
        }
        let context = &self.table.context;
        Err(Error::unavailable(format!("another run is changing these partitions of {}", context.name))
            .next(format!("run this again when it has ended; if it has died, first run {}", context.command("repair"))))
    }
}
