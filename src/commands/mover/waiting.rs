//! A file that waits to be moved.

use crate::model::Location;
use crate::storage::FileInfo;
use crate::table::FileLabel;

/// A file whose name says where it belongs.
pub struct Waiting {
    pub location: Location,
    pub info: FileInfo,
    pub label: FileLabel,
}
