//! What `repair` is told.

use crate::commands::common::change::Change;
use crate::options::{DefinitionOptions, LoaderOptions, PipelineOptions, SourceOptions, Tolerance};

pub struct RepairOptions {
    pub drop_missing: bool,
    pub scan: bool,
    pub adopt: bool,
    pub forget_lost: bool,
    pub pipeline: PipelineOptions,
    pub change: Change,
    // The rest is for writing partitions anew.
    pub source: SourceOptions,
    pub loader: LoaderOptions,
    pub definition: DefinitionOptions,
    pub max_defaulted: Tolerance,
}
