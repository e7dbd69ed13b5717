//! The settings of commands other than `load`.

use std::time::Duration;

use super::cluster::table_folder;
use super::given::Given;
use super::values::{self, duration, number, switch, text};
use crate::model::Location;

#[derive(Clone)]
pub struct Task {
    pub dry_run: bool,
    pub deep: bool,
    pub partition: Option<String>,
    pub timeout: Option<Duration>,
    pub allow_undated: bool,
    pub replay: bool,
    pub reveal: bool,
    pub purge: bool,
    pub older_than: Option<Duration>,
    pub generate: Option<u64>,
    pub seed: u64,
    pub partitions: Option<i32>,
    pub key_field: Option<String>,
    pub stdout: bool,
    pub folder: Option<Location>,
    pub to: Option<Location>,
    pub database: Option<String>,
    pub tasks: Option<usize>,
    pub envelope: bool,
}

#[derive(Clone)]
pub struct Repair {
    pub drop_missing: bool,
    pub scan: bool,
    pub adopt: bool,
    pub forget_lost: bool,
    pub rebuild: Option<String>,
    pub rewrite: bool,
    pub repartition: bool,
    pub in_place: bool,
    pub grace: Duration,
    /// That of the command line, which also cuts short the graces of earlier rewrites.
    pub longest_grace: Option<Duration>,
    /// The inner None says that the table is a copy.
    pub moved_from: Option<Option<Location>>,
}

impl Task {
    pub(super) fn read(given: &mut Given) -> Self {
        Self {
            dry_run: given.value("dry-run", switch),
            deep: given.value("deep", switch),
            partition: given.optional("partition", text),
            timeout: given.optional("timeout", |value| duration(value, Duration::ZERO)),
            allow_undated: given.value("allow-undated", switch),
            replay: given.value("replay", switch),
            reveal: given.value("reveal", switch),
            purge: given.value("purge", switch),
            older_than: given.optional("older-than", |value| duration(value, Duration::ZERO)),
            generate: given.optional("generate", |value| number(value, 0..=u64::MAX)),
            seed: given.value("seed", |value| number(value, 0..=u64::MAX)),
            partitions: given.optional("partitions", |value| number(value, 1..=100_000)),
            key_field: given.optional("key-field", text),
            stdout: given.value("stdout", switch),
            folder: given.optional("folder", values::location),
            to: given.optional("to", values::location),
            database: given.optional("database", values::database),
            tasks: given.optional("tasks", |value| number(value, 1..=100_000)),
            envelope: given.value("envelope", switch),
        }
    }
}

impl Repair {
    pub(super) fn read(given: &mut Given) -> Self {
        let grace = given.value("grace", |value| duration(value, Duration::ZERO));
        Self {
            drop_missing: given.value("drop-missing", switch),
            scan: given.value("scan", switch),
            adopt: given.value("adopt", switch),
            forget_lost: given.value("forget-lost", switch),
            rebuild: given.optional("rebuild", text),
            rewrite: given.value("rewrite", switch),
            repartition: given.value("repartition", switch),
            in_place: given.value("in-place", switch),
            grace,
            longest_grace: given.is_flag("grace").then_some(grace),
            moved_from: given.optional("moved-from", |old| (old != "none").then(|| table_folder(old)).transpose()),
        }
    }
}
