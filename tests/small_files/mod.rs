//! `produce`, `archive` and `--input whole-file` as a user meets them, against real Kafka, PostgreSQL, HDFS and Hive.

mod archive;
mod produce;
mod whole_files;

use std::fs::File;
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::support::Stack;

/// What a client of the launcher prints.
#[track_caller]
fn client(arguments: &[&str]) -> Vec<u8> {
    let mut command = Stack::shared().command();
    let ran = command.args(arguments).env("LC_ALL", "C.UTF-8").env("TZ", "UTC").output().unwrap();
    assert!(ran.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&ran.stderr));
    ran.stdout
}

fn set_time(file: impl AsRef<Path>, since_1970: Duration) {
    File::open(file).unwrap().set_modified(SystemTime::UNIX_EPOCH + since_1970).unwrap();
}
