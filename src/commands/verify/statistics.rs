//! Compares the metastore's statistics with those that the log has for the same files.

use std::collections::{BTreeMap, BTreeSet};

use super::findings::{Difference, Findings};
use super::remedies;
use super::survey::Survey;
use crate::catalog::{CatalogPartition, Statistics};
use crate::error::Result;
use crate::model::PartitionName;
use crate::table::Table;
use crate::table::hive::KnownFiles;

/// Bounds the memory that column statistics take.
const PARTITIONS_AT_A_TIME: usize = 500;

pub fn check(survey: &Survey, findings: &mut Findings) -> Result<()> {
    let (changing, mut known) = (survey.changing(), KnownFiles::from(&survey.ledger));
    let names =
        survey.before().partition_names().filter(|name| !changing.contains(name) && !survey.folders.is_misplaced(name));
    let partitions: Vec<_> = names.filter_map(|name| survey.folders.registered.get(name)).collect();
    for partitions in partitions.chunks(PARTITIONS_AT_A_TIME) {
        for (name, wrong) in falsehoods(survey, partitions, &mut known)?.into_iter().filter(|(_, it)| !it.is_empty()) {
            let message = format!("{} has {}", name.described(), wrong.join(", and "));
            findings.add(Difference::FalseStatistics, message, remedies::repair(survey.table));
        }
    }
    Ok(())
}

fn falsehoods(
    survey: &Survey,
    partitions: &[&CatalogPartition],
    known: &mut KnownFiles,
) -> Result<BTreeMap<PartitionName, Vec<String>>> {
    let (table, mut wrong, mut columns) = (survey.table, BTreeMap::new(), BTreeMap::new());
    for CatalogPartition { name, location, statistics, accurate_columns, .. } in partitions {
        let Some(listing) = survey.listings.get(location) else { continue };
        let totals = table.hive().count(name, listing, known)?;
        wrong.insert(name.clone(), false_values(statistics, &listing.statistics(totals)));
        let mut actual = table.hive().column_statistics(name, listing, known)?;
        actual.retain(|it| accurate_columns.contains(&it.column.name));
        columns.extend((!actual.is_empty()).then(|| (name.clone(), actual)));
    }
    let Some(catalog) = &table.context.catalog else { return Ok(wrong) };
    let wanted = Vec::from_iter(BTreeSet::from_iter(columns.values().flatten().map(|it| it.column.name.clone())));
    let stated = catalog.column_statistics(&table.context.name, &Vec::from_iter(columns.keys().cloned()), &wanted)?;
    // These were read after the look, so a load may have changed them since.
    let after = Table::open(table.context.clone())?;
    let pending = after.snapshot().pending_partitions();
    for (name, stated) in stated {
        if pending.contains(&name) || after.snapshot().has_changed_since(&name, survey.before().version()) {
            continue;
        }
        let actual = columns.get(&name).into_iter().flatten();
        let contradicted =
            actual.filter(|actual| stated.iter().any(|it| it.column == actual.column && !actual.agrees_with(it)));
        let described =
            Vec::from_iter(contradicted.map(|it| format!("a false null count or bound for `{}`", it.column.name)));
        wrong.entry(name).or_default().extend(described);
    }
    Ok(wrong)
}

/// `rawDataSize` is left out, since each engine measures it in its own way.
fn false_values(stated: &Statistics, actual: &Statistics) -> Vec<String> {
    let values = [
        ("numRows", stated.rows, actual.rows),
        ("numFiles", stated.files, actual.files),
        ("totalSize", stated.size, actual.size),
    ];
    let describe = |(name, stated, actual): (&str, Option<u64>, Option<u64>)| {
        let (stated, actual) = stated.zip(actual).filter(|(stated, actual)| stated != actual)?;
        Some(format!("{name} {stated}, not {actual}"))
    };
    values.into_iter().filter_map(describe).collect()
}
