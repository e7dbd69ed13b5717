//! What must hold, judged from the files and the metastore as a reader would see them.

use std::collections::{BTreeMap, BTreeSet};

use super::runs::{TOPIC_END, Told, extra_column, table_folder};
use super::world::State;
use crate::log::Ledger;
use crate::model::Location;

pub const END_OF_FILE: &str = "end-of-file\n";

/// The records of each file under `path` whose name readers do not skip. None for a partial file.
fn files(state: &State, path: &str) -> BTreeMap<Location, Option<Vec<i64>>> {
    let records = |content: &[u8]| {
        let text = std::str::from_utf8(content).ok()?.strip_suffix(END_OF_FILE)?;
        text.split_whitespace().map(|word| word.parse().ok()).collect()
    };
    let visible =
        state.disk.files.iter().filter(|(file, _)| file.path().starts_with(path) && !file.name().starts_with('_'));
    visible.map(|(file, (content, _))| (file.clone(), records(content))).collect()
}

fn rows(state: &State, path: &str) -> Vec<i64> {
    files(state, path).into_values().flatten().flatten().collect()
}

pub fn at_any_time(state: &mut State) {
    let mut seen = BTreeSet::new();
    for (file, records) in files(state, "/t/day=") {
        let Some(records) = records else { return state.violations.push(format!("a partial file is visible: {file}")) };
        let repeated = records.into_iter().filter(|&record| !seen.insert(record));
        state.violations.extend(repeated.map(|record| format!("record {record} is repeated")));
    }
}

/// After a run that met no fault.
pub fn at_the_end(state: &State, ledger: &Ledger, told: &[Told]) -> Vec<String> {
    let mut violations = Vec::new();
    let mut require = |holds: bool, violation: String| violations.extend((!holds).then_some(violation));
    let (table_rows, rejects) = (rows(state, "/t/day="), rows(state, "/t/.beekeep/rejects/"));
    for record in 0..TOPIC_END {
        let copies = table_rows.iter().chain(&rejects).filter(|&&other| other == record).count();
        require(copies == 1, format!("record {record} is {}", if copies == 0 { "lost" } else { "repeated" }));
    }
    let visible = files(state, "/t/day=");
    for Told { handles, is_committed } in told {
        for handle in handles {
            let is_visible = visible.keys().any(|file| file.name().contains(&handle[..8]));
            require(is_visible == *is_committed, format!("a run was told wrongly whether {handle} is committed"));
        }
    }
    let logged: u64 = ledger.data_files().map(|file| file.rows).sum();
    require(logged == table_rows.len() as u64, format!("the log counts {logged} rows of {}", table_rows.len()));
    require(ledger.state.rejects == rejects.len() as u64, "the log miscounts the rejects".into());
    require(files(state, "/t/.beekeep/staging/").is_empty(), "staged files are left".into());

    let columns = state.metastore.table.iter().flat_map(|table| &table.columns).collect::<Vec<_>>();
    for column in table_rows.iter().filter_map(|&row| extra_column(row)) {
        require(columns.contains(&&column), format!("the metastore lacks the column {}", column.name));
    }
    for name in ledger.state.partitions.keys() {
        let Some(partition) = state.metastore.partitions.get(name) else {
            require(false, format!("{name} is not registered"));
            continue;
        };
        let (folder, stated) = (format!("{}/", table_folder().join(name.as_str()).path()), partition.statistics);
        let present = files(state, &folder);
        let size = present.keys().map(|file| state.disk.files[file].0.len()).sum();
        let pairs = [(stated.rows, rows(state, &folder).len()), (stated.files, present.len()), (stated.size, size)];
        let is_true = pairs.iter().all(|&(stated, actual)| stated.is_none_or(|stated| stated == actual as u64));
        require(is_true, format!("{name} has false statistics: {stated:?}"));
    }
    violations
}
