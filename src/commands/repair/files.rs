//! `repair --rewrite`: writes all files anew from themselves.

use serde_json::json;

use super::options::RewriteOptions;
use super::rewrite::or_nothing_replaced;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::pipeline::holding_claim;
use crate::pipeline::replacing::grace;
use crate::pipeline::rewriting::{Rewritten, TableRewrite};
use crate::report::{Report, counted};
use crate::table::{Scope, Table};

pub fn rewrite_files(table: &mut Table, options: &RewriteOptions, control: &Control) -> Result<Report> {
    let (grace, dry_run, name) = (grace(table, options.loader.replace)?, options.dry_run, table.context.name.clone());
    let outcome = if dry_run {
        let ledger = table.ledger()?;
        Rewritten::Done {
            files: ledger.data_files().count() as u64,
            rows: ledger.data_files().map(|file| file.rows).sum(),
        }
    } else {
        holding_claim(table, Scope::Shared, options.claim_timeout, |table, claim| {
            let definition = &table.definition()?.clone();
            TableRewrite { definition, takes_all: true, grace, options: &options.pipeline, control }
                .run(table, claim)
                .and_then(or_nothing_replaced)
        })?
    };
    match outcome {
        Rewritten::Done { files, rows } => {
            let verb = if dry_run { "would write" } else { "wrote" };
            let text = format!("{name}: {verb} {} of {} anew\n", counted(rows, "row"), counted(files, "file"));
            Ok(Report::about(&name, text, json!({ "rewritten": files, "rows": rows, "dry_run": dry_run })))
        }
        Rewritten::Impossible { reason, .. } => Err(Error::failed(format!("nothing of {name} was written anew: {reason}"))
            .next("a field that the table lacks needs its column back, or --exclude to erase it; a value that a column cannot hold needs a wider one")),
    }
}
