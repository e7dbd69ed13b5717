//! The `expire` command.

use std::collections::BTreeSet;
use std::time::Duration;

use indicatif::HumanBytes;
use serde_json::json;

use super::command::{Command, KAFKA, TABLE};
use crate::commands::common::change::Change;
use crate::commands::common::locate::open_table;
use crate::commands::common::selection::{selected, selection};
use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::model::{Millis, PartitionName, Partitioning};
use crate::partition::{is_fallback, period_of_partition};
use crate::quoting::format_time;
use crate::report::{Report, counted, lines};
use crate::table::{ClaimScope, ExpiryPlan, Table};

pub const COMMAND: Command = Command::new(
    "expire",
    "Drop old partitions, and delete their files after a grace",
    &[KAFKA, TABLE, "partition older-than dry-run foreign fallback grace location claim-timeout"],
    |settings, control, _| expire(settings, control).map(Some),
);

const PARTITIONS_A_COMMIT: usize = 500;

struct ExpireOptions {
    partition: Option<String>,
    older_than: Option<Duration>,
    fallback: bool,
    foreign: bool,
    grace: Duration,
    change: Change,
}

/// Drops the partitions whose period ended more than `older-than` ago, or that `partition` names, and leaves their
/// files for `grace`. The partition of 1970-01-01 needs `fallback`, and the files of others need `foreign`.
pub fn expire(settings: &Settings, control: &Control) -> Result<Report> {
    let (values, job) = (&settings.values, settings.job());
    let options = &ExpireOptions {
        partition: values.partition.clone(),
        // That of a configuration file may be meant for rejects.
        older_than: values.older_than.filter(|_| settings.is_flag("older-than")),
        fallback: values.fallback,
        foreign: values.foreign,
        grace: job.loader.replace.grace,
        change: Change::of(&job.load),
    };
    let (mut table, change) = (open_table(&job.table, control)?, options.change);
    table.catalog_table()?;
    let partitioning = &table.definition()?.partitioning.clone();
    change.recover(&mut table)?;
    let names = selected(&table, &partitioning.key_columns(), options.partition.as_deref())?;
    let (mut names, fallback) = old(&table, partitioning, names, options)?;
    if !change.dry_run {
        // Asked for again with no grace, those in the trash go at once.
        let trashed = table.snapshot().trashed_partitions().filter(|_| job.table.longest_grace == Some(Duration::ZERO));
        let (unwanted, _) = old(&table, partitioning, trashed.cloned().collect(), options)?;
        table.empty_trash(&|name| unwanted.contains(name))?;
        names.retain(|name| table.snapshot().has_partition(name) || !table.snapshot().has_trash_in_place(name));
    }
    let (shared, mut expired) = (take_sharing(&table, &mut names)?, Vec::new());
    let announce = |plan: &ExpiryPlan| {
        control.events.notice(format!("expiring {}", described(plan)));
        Ok(())
    };
    if !names.is_empty() {
        change.claiming(&mut table, ClaimScope::Shared, |table, claim| {
            let Some(claim) = claim else { return table.plan_expiry(&names, options.foreign).map(|all| expired = all) };
            let expire = |names| table.expire(claim, names, options.foreign, options.grace, announce);
            names.chunks(PARTITIONS_A_COMMIT).map(expire).try_for_each(|done| done.map(|done| expired.extend(done)))
        })?;
    }
    let gone = BTreeSet::from_iter(expired.iter().filter(|it| it.spared == 0).map(|it| &it.name));
    names.retain(|name| !gone.contains(name));
    let reasons = [
        (&names, "it holds files or folders of others; --foreign deletes such files"),
        (&shared, "a partition that stays has the same folder; drop one of the two in Hive"),
        (&fallback, "it holds the rows that have no time; --fallback deletes it"),
    ];
    let spared = reasons.into_iter().flat_map(|(names, reason)| names.iter().map(move |name| (name, reason)));
    Ok(report(&table, &expired, &Vec::from_iter(spared), options))
}

/// Those of `names` to expire, and those that would be but for holding the rows that have no time.
fn old(
    table: &Table,
    partitioning: &Partitioning,
    mut names: Vec<PartitionName>,
    options: &ExpireOptions,
) -> Result<(Vec<PartitionName>, Vec<PartitionName>)> {
    let (name, age) = (&table.context.name, options.older_than);
    if partitioning.keys.is_empty() {
        return Err(Error::usage(format!("{name} has no partitions")).next("only partitions expire"));
    }
    if age.is_none() && options.partition.is_none() {
        return Err(
            Error::usage("expire needs --older-than or --partition").next("give an age, as in --older-than 90d")
        );
    }
    if age.is_some() && !(partitioning.is_known() && partitioning.uses_time()) {
        return Err(Error::usage(format!("beekeep does not know how old the partitions of {name} are"))
            .next("name them in place of --older-than, as in --partition dt=..2014-01-31"));
    }
    let limit = age.map(|age| table.context.ambient.now() - age.as_millis() as Millis);
    let period = |name: &PartitionName| period_of_partition(partitioning, name);
    names.retain(|name| limit.is_none_or(|limit| period(name).is_some_and(|period| period.end <= limit)));
    let text = options.partition.as_deref().unwrap_or("all");
    let selection = selection("--partition", Some(text), &partitioning.key_columns())?;
    names.retain(|name| selection.has(name));
    if let Some(name) = names.iter().find(|name| selection.is_in_doubt(name)) {
        return Err(Error::usage(format!("--partition {text} picks {name}, which it may not be meant to"))
            .next("give the range an end that is written as the values are, and both ends the same keys"));
    }
    Ok(names.into_iter().partition(|name| options.fallback || !is_fallback(partitioning, name)))
}

/// Takes out of `names` those whose files another partition reads too, as it does after a rename in an external table.
fn take_sharing(table: &Table, names: &mut Vec<PartitionName>) -> Result<Vec<PartitionName>> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let (in_use, folders) = (table.hive().paths_in_use(names)?, table.hive().folders(names)?);
    let is_shared = |name: &mut _| {
        [folders.of(name), table.hive().default_folder(name)].iter().any(|it| in_use.contains(it.path()))
    };
    Ok(names.extract_if(.., is_shared).collect())
}

fn described(plan: &ExpiryPlan) -> String {
    let (files, bytes) = (counted(plan.deleted.len() as u64, "file"), HumanBytes(plan.deleted.values().sum()));
    format!("{}: {files}, {bytes}, in {}", plan.name, plan.folder)
}

fn report(table: &Table, expired: &[ExpiryPlan], spared: &[(&PartitionName, &str)], options: &ExpireOptions) -> Report {
    let (name, ExpireOptions { grace, change, .. }) = (&table.context.name, options);
    let until = table.context.ambient.now().saturating_add(grace.as_millis().try_into().unwrap_or(Millis::MAX));
    let until = (!grace.is_zero() && !expired.is_empty() && !change.dry_run).then(|| format_time(until));
    let (verb, way_back) = match &until {
        Some(until) => ("expired", format!("until {until}, {} brings them back\n", table.context.command("restore"))),
        None => (change.verb("deleted", "would delete"), String::new()),
    };
    let files = counted(expired.iter().map(|it| it.deleted.len() as u64).sum(), "file");
    let bytes = HumanBytes(expired.iter().flat_map(|it| it.deleted.values()).sum());
    let text = [
        lines(verb, expired.iter().filter(|_| change.dry_run).map(described)),
        lines("spared", spared.iter().map(|(name, reason)| format!("{name}: {reason}"))),
        format!("{name}: {verb} {files}, {bytes}, of {}\n", counted(expired.len() as u64, "partition")),
        way_back,
    ];
    let expired = expired.iter().map(|it| {
        let bytes: u64 = it.deleted.values().sum();
        json!({ "partition": it.name, "location": it.folder, "files": it.deleted.len(), "bytes": bytes, "rows": it.rows, "dropped": it.spared == 0 })
    });
    let spared = spared.iter().map(|(name, reason)| json!({ "partition": name, "reason": reason }));
    let fields = json!({ "expired": Vec::from_iter(expired), "spared": Vec::from_iter(spared), "kept_until": until });
    change.report(name, text.concat(), fields)
}
