//! Tables and files on S3 as a user meets them, against real Kafka, SeaweedFS and Hive.

mod access;
mod files;
mod tables;

use crate::support::fixture::Scratch;
use crate::support::s3::{S3Folder, s3_variables};
use crate::support::{Beekeep, data_files_on};

/// A working directory, and a folder on S3.
struct Place {
    scratch: Scratch,
    s3: S3Folder,
}

impl Place {
    fn new() -> Self {
        Self { scratch: Scratch::new(), s3: S3Folder::create() }
    }

    /// `$s3` in `words` stands for the folder.
    fn command(&self, words: &str) -> Beekeep {
        self.scratch.command(&words.replace("$s3", &self.s3.uri)).envs(&s3_variables(&self.s3.endpoint))
    }

    fn ids(&self, table: &str) -> Vec<i64> {
        crate::support::scene::ids_of(&data_files_on(&self.s3, table))
    }
}
