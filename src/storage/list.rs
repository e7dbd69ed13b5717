//! The list of file systems. A new one implements [`FileSystem`] in a module of its own, and is added here.

use super::file_system::FileSystem;
use super::hdfs::{self, Hdfs};
use super::local::LocalDisk;
use super::s3::S3;

/// The next step for a location that none of them serves.
pub const USE_ONE: &str = "use a local path, hdfs://HOST:PORT/PATH or s3a://BUCKET/PATH";

pub fn all() -> Vec<Box<dyn FileSystem>> {
    vec![Box::new(LocalDisk::default()), Box::new(Hdfs::new(hdfs::TIME_LIMIT)), Box::new(S3::default())]
}
