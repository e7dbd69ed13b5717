//! The values that stages hand to each other. Those that derive `Serialize` are stored in the log, so their
//! serialized form must stay readable.

mod batch;
mod buckets;
mod column_statistics;
mod csv_layout;
mod decoding;
mod definition;
mod encoding;
mod files;
mod intervals;
mod limits;
mod location;
mod names;
mod partition_name;
mod partitioning;
mod position;
mod provenance;
mod reject;
pub mod row;
mod schema;
mod stored;
mod timestamp;
mod type_parser;
mod types;

pub use batch::*;
pub use buckets::*;
pub use column_statistics::*;
pub use csv_layout::*;
pub use decoding::*;
pub use definition::*;
pub use encoding::*;
pub use files::*;
pub use intervals::*;
pub use limits::*;
pub use location::*;
pub use names::*;
pub use partition_name::*;
pub use partitioning::*;
pub use position::*;
pub use provenance::*;
pub use reject::*;
pub use schema::*;
pub use stored::*;
pub use timestamp::*;
pub use types::*;
