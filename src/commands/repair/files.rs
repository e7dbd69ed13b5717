//! `repair --rewrite`: writes all files anew from themselves.

use serde_json::json;

use super::options::RepairOptions;
use super::rewrite::or_nothing_replaced;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::pipeline::replacing::grace;
use crate::pipeline::rewriting::{Rewritten, TableRewrite};
use crate::report::{Report, counted};
use crate::table::{ClaimScope, Table};

pub fn rewrite_files(table: &mut Table, options: &RepairOptions, control: &Control) -> Result<Report> {
    let (grace, change, name) = (grace(table, options.loader.replace)?, options.change, table.context.name.clone());
    let outcome = change.claiming(table, ClaimScope::Shared, |table, claim| {
        let Some(claim) = claim else {
            let rows = Vec::from_iter(table.ledger()?.data_files().map(|file| file.rows));
            return Ok(Rewritten::Done { files: rows.len() as u64, rows: rows.iter().sum() });
        };
        let definition = &table.definition()?.clone();
        let rewrite = TableRewrite { definition, takes_all: true, grace, options: &options.pipeline, control };
        or_nothing_replaced(rewrite.run(table, claim)?)
    })?;
    match outcome {
        Rewritten::Done { files, rows } => {
            let verb = change.verb("wrote", "would write");
            let text = format!("{name}: {verb} {} of {} anew\n", counted(rows, "row"), counted(files, "file"));
            Ok(change.report(&name, text, json!({ "rewritten": files, "rows": rows })))
        }
        Rewritten::Impossible { reason, .. } => Err(Error::failed(format!("nothing of {name} was written anew: {reason}"))
            .next("a field that the table lacks needs its column back, or --exclude to erase it; a value that a column cannot hold needs a wider one")),
    }
}
