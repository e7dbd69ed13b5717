//! What a run is to do, as small values that never change. `config` makes them from the settings, and each part of the
//! program takes only those that it needs.

mod definition;
mod job;
mod offsets;
pub mod parse;
mod pipeline;
mod source;
mod table;
mod tolerance;
mod valid_times;

pub use definition::{DefinitionOptions, USUAL_TIME_FIELD};
pub use job::{Job, LoadOptions};
pub use offsets::{OffsetFiles, OffsetOptions, Place, Places, Predecessor, Share};
pub use pipeline::{LoaderOptions, PipelineOptions, ReplaceOptions};
pub use source::SourceOptions;
pub use table::TableOptions;
pub use tolerance::Tolerance;
pub use valid_times::ValidTimes;
