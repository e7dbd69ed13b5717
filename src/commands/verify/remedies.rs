//! The commands that repair what `verify` finds.

use super::survey::Survey;
use crate::model::{Location, PartitionName};
use crate::table::{Commit, DataFile, Table};

pub fn repair(table: &Table) -> String {
    format!("run {}", table.context.command("repair"))
}

/// For a data file that is missing or changed.
pub fn bad_file(survey: &Survey, commit: &Commit, file: &DataFile) -> String {
    let (table, partition) = (survey.table, &file.partition);
    let (usual, folder) = (table.hive().default_folder(partition), survey.folders.of(partition));
    let command = |arguments| table.context.command_on(arguments, partition);
    if usual != folder && survey.listings.get(&usual).and_then(|it| it.files.get(&file.name)) == Some(&file.size) {
        format!("copy it from {usual}, or point the partition back there; then {}", repair(table))
    } else if survey.overwritten.contains(&folder) {
        let keep = command("repair --forget-lost --adopt --partition");
        format!("if the extra file has taken its place, as by INSERT OVERWRITE, run {keep}; else move that away")
    } else if !commit.is_repeatable() {
        let forget = command("repair --forget-lost --partition");
        format!("restore it; or, to give its rows up, move away what has its name, and run {forget}")
    } else {
        let can_switch = table.snapshot().is_in_metastore() && !partition.is_whole_table();
        format!("run {}", command(if can_switch { "repair --rebuild" } else { "repair --in-place --rebuild" }))
    }
}

pub fn bad_rejects(table: &Table) -> String {
    format!("restore it, or forget all rejects with {}", table.context.command("rejects --purge --older-than 0s"))
}

/// `left` is the Hive partition that has moved away from the file's folder, and where it is now.
pub fn extra_file(table: &Table, left: Option<(&PartitionName, Location)>) -> String {
    let Some((name, folder)) = left else {
        return format!(
            "keep it with {}; or move it away, and {}",
            table.context.command("repair --adopt"),
            repair(table)
        );
    };
    let adopt = table.context.command_on("repair --adopt --partition", name);
    format!("readers do not see it: move it to {folder}, and run {adopt}")
}

/// For records that the log itself has too few or too many of.
pub fn load_anew(topic: &str) -> String {
    format!("for each record once, load a new table: `beekeep load --brokers HOST:PORT --topic {topic} --table NAME`")
}
