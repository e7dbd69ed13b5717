//! Changes a table for a batch that did not fit it: wider types, or another way of writing the time.

use super::counts::Counts;
use super::finished::FinishedBatch;
use super::loader::Loader;
use super::rewriting::replacing::grace;
use super::rewriting::{Rewritten, TableRewrite};
use crate::error::{Error, Result};
use crate::evolution::{Retype, type_at};
use crate::model::{Column, Definition, HiveType};
use crate::quoting::shell_word;
use crate::report::counted;
use crate::table::CommitOutcome::{Committed, Refused};
use crate::table::{HeldClaim, Refusal, Table};
use crate::time_formats::{either_format, swaps_day_and_month};

/// The types that a batch calls for.
pub struct Widening {
    pub retypes: Vec<Retype>,
    /// As the batch has grown them, and the version of the definition that it began with.
    columns: Vec<Column>,
    version: u32,
}

impl Widening {
    /// For when its batch has been committed after all.
    pub fn rebase(&mut self, table: &Table) -> Result<()> {
        (self.columns, self.version) = (table.definition()?.columns.clone(), table.snapshot().definition_version());
        Ok(())
    }
}

impl Loader<'_> {
    /// Warns of the columns that the batch calls for in vain.
    pub fn widening(&mut self, definition: &Definition, batch: &FinishedBatch) -> Widening {
        let mut retypes = batch.stats.misfits.retypes(batch.counts.rows + batch.counts.rejected);
        retypes.retain(|it| definition.inferred && self.evolves(definition) && !self.given_up.contains(it));
        for retype in std::mem::take(&mut retypes) {
            if definition.buckets.iter().flat_map(|it| &it.keys).any(|key| key.name == retype.path) {
                self.give_up(definition, retype, "a wider key would hash to other buckets");
            } else if self.options.stage_only.is_some() {
                let reason = "the files that wait for `move` cannot be written anew; once they are moved, \
                              `rejects --replay --evolve` widens it and loads the rejects";
                self.give_up(definition, retype, reason);
            } else {
                retypes.push(retype);
            }
        }
        let columns = batch.contribution.grown.as_ref().unwrap_or(&definition.columns).clone();
        Widening { retypes, columns, version: batch.contribution.definition_version }
    }

    fn give_up(&mut self, Definition { name, .. }: &Definition, retype: Retype, reason: &str) {
        self.control.events.warn(format!("`{}` of {name} cannot become {}: {reason}", retype.path, retype.to));
        self.given_up.push(retype);
    }

    /// Says whether the table has changed so that the batch is to be read again. Adds the wider columns to `counts`.
    pub fn widen(
        &mut self,
        table: &mut Table,
        claim: &HeldClaim,
        mut widening: Widening,
        counts: &mut Counts,
    ) -> Result<bool> {
        if widening.retypes.is_empty() {
            return Ok(false);
        }
        table.refresh()?;
        table.recover()?;
        if table.snapshot().definition_version() != widening.version {
            return Ok(true);
        }
        let overflows = self.overflow_where_refused(table, &mut widening)?;
        loop {
            let mut wide = Definition { columns: widening.columns.clone(), ..table.definition()?.clone() };
            widening.retypes.retain(|it| {
                let own = type_at(&mut wide.columns, &it.path).filter(|own| **own != it.to && own.can_become(&it.to));
                own.map(|own| own.clone_from(&it.to)).is_some()
            });
            if widening.retypes.is_empty() {
                return Ok(overflows);
            }
            let changes =
                Vec::from_iter(widening.retypes.iter().map(|it| format!("`{}` to {}", it.path, it.to))).join(", ");
            let (options, control, name) = (self.pipeline, &self.control, table.context.name.clone());
            control.events.notice(format!("widening {changes} in {name}, for which its files are written anew"));
            // Where readers cannot be switched to a new folder, the files are replaced where they are.
            let grace = grace(table, self.options.replace).unwrap_or(None);
            match (TableRewrite { definition: &wide, takes_all: false, grace, options, control }).run(table, claim)? {
                Committed(Rewritten::Done { .. }) => {
                    counts.widened_columns.extend(widening.retypes.into_iter().map(|it| it.path));
                    self.tell_of_rejects(table);
                    return Ok(true);
                }
                Refused(Refusal::DefinitionChanged | Refusal::Outdated) => return Ok(true),
                Refused(refusal) => return Err(refusal.into()),
                Committed(Rewritten::Impossible { reason, inexact }) => {
                    let is_at_fault =
                        |it: &Retype| inexact.as_ref().is_none_or(|path| it.path.replace("[]", "") == *path);
                    let (faulty, others): (Vec<_>, Vec<_>) = widening.retypes.into_iter().partition(is_at_fault);
                    widening.retypes = if faulty.is_empty() { Vec::new() } else { others };
                    for retype in faulty {
                        if inexact.is_some() && retype.may_be_text && retype.to != HiveType::String {
                            widening.retypes.push(Retype { to: HiveType::String, ..retype });
                        } else {
                            self.give_up(&wide, retype, &reason);
                        }
                    }
                }
            }
        }
    }

    /// Sends the values for which the metastore would refuse a new type to the rescue column, and says if there are any.
    fn overflow_where_refused(&mut self, table: &Table, widening: &mut Widening) -> Result<bool> {
        let (Some(catalog), known) = (&table.context.catalog, self.overflowing.len()) else { return Ok(false) };
        let mut own = table.definition()?.columns.clone();
        for retype in std::mem::take(&mut widening.retypes) {
            let is_taken = match type_at(&mut own, &retype.path) {
                Some(_) if retype.path.contains(['.', '[']) => catalog.grows_nested_types()?,
                Some(HiveType::Boolean) => catalog.takes_any_type()?,
                _ => true,
            };
            if is_taken {
                widening.retypes.push(retype);
            } else if !self.overflowing.contains(&retype.path) {
                self.control.events.warn(format!(
                    "the metastore does not let `{}` of {} become {}",
                    retype.path, table.context.name, retype.to
                ));
                self.overflowing.push(retype.path);
            }
        }
        Ok(self.overflowing.len() > known)
    }

    fn tell_of_rejects(&self, table: &Table) {
        if table.snapshot().rejects() > 0 {
            let (rejects, replay) =
                (counted(table.snapshot().rejects(), "reject"), table.context.command("rejects --replay"));
            self.control.events.notice(format!("of the {rejects} that it keeps, {replay} loads those that now fit"));
        }
    }

    /// Says whether the table has learnt one, so that the batch is to be read again.
    pub fn learn_time_format(&self, table: &mut Table, batch: &FinishedBatch) -> Result<bool> {
        let formats = if self.options.time_format.is_none() { batch.stats.unread_times.formats() } else { Vec::new() };
        let ([new], mut definition) = (formats.as_slice(), table.definition()?.clone()) else { return Ok(false) };
        let (field, known) = (definition.partitioning.time_field.clone(), &mut definition.partitioning.time_format);
        let earlier = known.take().unwrap_or_else(|| "auto".into());
        if swaps_day_and_month(new, &earlier) {
            return Err(Error::failed(format!(
                "{} reads `{field}` as `{earlier}`, and these records have the day and the month the other way round; the batch is not committed",
                table.context.name
            ))
            .next(format!("load them with --time-format {}", shell_word(new))));
        }
        if *known.insert(either_format(&earlier, new)) == earlier {
            return Ok(false);
        }
        self.control.events.notice(format!("reading `{field}` also as --time-format {}", shell_word(new)));
        table.define(definition)?;
        table.publish().map(|()| true)
    }
}
