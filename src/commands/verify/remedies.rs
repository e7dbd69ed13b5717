//! The commands that mend what `verify` finds.

use super::survey::Survey;
use crate::model::{HivePartitionName, Location};
use crate::table::{Commit, DataFile, Table};

pub fn repair(table: &Table) -> String {
    format!("run {}", table.context.command("repair"))
}

/// For a data file that is missing or changed.
pub fn bad_file(table: &Table, survey: &Survey, commit: &Commit, file: &DataFile) -> String {
    let (usual, folder) = (table.hive().default_folder(&file.partition), survey.folders.of(&file.partition));
    if usual != folder && survey.size(&usual, &file.name) == Some(file.size) {
        return format!("copy it from {usual}, or point the partition back there; then {}", repair(table));
    }
    if survey.overwritten.contains(&survey.folders.of(&file.partition)) {
        let keep = table.context.command_on("repair --forget-lost --adopt --partition", &file.partition);
        return format!(
            "if the extra file has taken its place, as by INSERT OVERWRITE, run {keep}; else move that away"
        );
    }
    if !commit.is_repeatable() {
        let forget = table.context.command_on("repair --forget-lost --partition", &file.partition);
        return format!("restore it; or, to give its rows up, move away what has its name, and run {forget}");
    }
    let can_switch = table.snapshot().is_in_metastore() && !file.partition.is_whole_table();
    let rebuild = if can_switch { "repair --rebuild" } else { "repair --in-place --rebuild" };
    format!("run {}", table.context.command_on(rebuild, &file.partition))
}

pub fn bad_rejects(table: &Table) -> String {
    format!("restore it, or forget all rejects with {}", table.context.command("rejects --purge --older-than 0s"))
}

/// `left` is the Hive partition that has moved away from the file's folder, and where it is now.
pub fn extra_file(table: &Table, left: Option<(&HivePartitionName, Location)>) -> String {
    match left {
        None => {
            format!("keep it with {}; or move it away, and {}", table.context.command("repair --adopt"), repair(table))
        }
        Some((name, folder)) => {
            format!(
                "readers do not see it: move it to {folder}, and run {}",
                table.context.command_on("repair --adopt --partition", name)
            )
        }
    }
}

/// For records that the log itself has too few or too many of.
pub fn load_anew(topic: &str) -> String {
    format!("for each record once, load a new table: `beekeep load --brokers HOST:PORT --topic {topic} --table NAME`")
}
