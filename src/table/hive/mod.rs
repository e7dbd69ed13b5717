//! Hive's own table format: a folder for each partition, whose files are its rows.
//!
//! Readers take whatever lies in a folder, so a file is published by moving it there. The metastore has the folders
//! and their statistics, and `_SUCCESS` is the signal. Commands that are about folders as such, like `repair` and
//! `verify`, reach them through [`Table::hive`](super::Table::hive).

mod delete;
mod expire;
mod file_name;
mod fit;
mod folders;
mod format;
mod home;
mod homecoming;
mod layout;
mod paths;
mod publish;
mod register;
mod relocate;
mod replace;
mod restore;
mod statistics;
mod success;
mod sweep;
mod trash;
mod view;

pub use fit::misreading;
pub use folders::Folders;
pub(super) use format::Hive;
pub use layout::{check_layout, values_at};
pub use paths::{SUCCESS_MARKER, folder_value, path_of};
pub use register::STATISTICS_WRITES;
pub use relocate::relocate;
pub use statistics::KnownFiles;
pub use success::note_drops;
use view::HiveTable;
