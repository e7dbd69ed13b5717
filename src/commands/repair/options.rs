//! What `repair` is told.

use crate::options::{DefinitionOptions, LoaderOptions, PipelineOptions, SourceOptions, Tolerance};
use std::time::Duration;

/// For making the metastore match the files.
pub struct SurveyOptions {
    pub drop_missing: bool,
    pub scan: bool,
    pub pipeline: PipelineOptions,
    pub claim_timeout: Duration,
    pub dry_run: bool,
}

/// For writing partitions anew.
pub struct RewriteOptions {
    pub source: SourceOptions,
    pub pipeline: PipelineOptions,
    pub loader: LoaderOptions,
    pub definition: DefinitionOptions,
    pub max_defaulted: Tolerance,
    pub claim_timeout: Duration,
    pub dry_run: bool,
}
