//! Keeps out of a table the files that its Hive cannot read.

use crate::error::{Error, Result};
use crate::format::HiveRequirement;
use crate::model::ParquetOptions;
use crate::table::TableContext;

/// The oldest major release of Hive that reads the table. None where it has no metastore, and none is named.
pub fn oldest_hive(context: &TableContext, stated: Option<u8>) -> Result<Option<u8>> {
    match stated {
        None => context.catalog.as_ref().map(|catalog| catalog.hive_release()).transpose(),
        named => Ok(named),
    }
}

/// The reason to refuse files that use `hive_requirement`, if there is one.
pub fn unreadable(hive_requirement: HiveRequirement, oldest_hive: u8) -> Option<String> {
    let HiveRequirement { release, what } = hive_requirement;
    match release {
        HiveRequirement::NO_RELEASE => Some(format!("{what}, on which Hive fails")),
        _ if release <= oldest_hive => None,
        _ => Some(format!(
            "{what}, on which Hive {oldest_hive} fails; if no Hive before {release} reads the table, add --oldest-hive {release}"
        )),
    }
}

/// A table that already writes its files so may go on.
pub fn check_parquet_options(
    context: &TableContext,
    options: ParquetOptions,
    earlier: ParquetOptions,
    stated_hive: Option<u8>,
) -> Result<()> {
    let Some(hive_requirement) = HiveRequirement::of_options(options, earlier) else { return Ok(()) };
    match oldest_hive(context, stated_hive)?.and_then(|oldest| unreadable(hive_requirement, oldest)) {
        Some(reason) => Err(Error::usage(format!("the files of {} would have {reason}", context.name))
            .next("otherwise leave out --parquet-compression zstd and --parquet-timestamps")),
        None => Ok(()),
    }
}
