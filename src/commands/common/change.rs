//! How a command changes a table. A dry run goes the same way, but takes no claim and writes nothing.

use std::time::Duration;

use serde_json::Value;

use crate::error::Result;
use crate::model::TableName;
use crate::options::LoadOptions;
use crate::pipeline::holding_claim;
use crate::report::Report;
use crate::table::{ClaimScope, HeldClaim, Table};

#[derive(Clone, Copy)]
pub struct Change {
    pub dry_run: bool,
    pub claim_timeout: Duration,
}

impl Change {
    pub fn of(options: &LoadOptions) -> Self {
        Self { dry_run: options.dry_run, claim_timeout: options.claim_timeout }
    }

    /// Finishes what earlier runs have left.
    pub fn recover(self, table: &mut Table) -> Result<()> {
        if self.dry_run { Ok(()) } else { table.recover() }
    }

    /// Does `work` under a claim, or in a dry run with none.
    pub fn claiming<T>(
        self,
        table: &mut Table,
        scope: ClaimScope,
        work: impl FnOnce(&mut Table, Option<&HeldClaim>) -> Result<T>,
    ) -> Result<T> {
        match self.dry_run {
            true => work(table, None),
            false => holding_claim(table, scope, self.claim_timeout, |table, claim| work(table, Some(claim))),
        }
    }

    pub fn verb(self, done: &'static str, planned: &'static str) -> &'static str {
        if self.dry_run { planned } else { done }
    }

    /// `fields` is a JSON object.
    pub fn report(self, table: &TableName, text: String, mut fields: Value) -> Report {
        fields["dry_run"] = self.dry_run.into();
        Report::about(table, text, fields)
    }
}
