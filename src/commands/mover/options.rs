//! What `move` is told.

use crate::commands::common::change::Change;
use crate::model::Column;
use crate::options::{PipelineOptions, TableOptions};

pub struct MoveOptions {
    pub table: TableOptions,
    /// Where the tables are, if not in the default database.
    pub database: Option<String>,
    /// Those of a new table.
    pub columns: Option<Vec<Column>>,
    pub oldest_hive: Option<u8>,
    pub change: Change,
    pub pipeline: PipelineOptions,
}
