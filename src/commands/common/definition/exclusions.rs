//! The fields that a table keeps out: those that were excluded, and the columns that a person has dropped.

use crate::error::Result;
use crate::model::{Decoding, Decodings, Definition, Dropped, RESCUE_COLUMN, valid_name};
use crate::options::DefinitionOptions;
use crate::table::Table;
use crate::table::safeguards::{Safeguard, is_on};

/// What the table remembers, without the exclusions that this run lifts.
pub(super) fn remaining(table: &Table, options: &DefinitionOptions, decoding: &Decoding) -> (Decodings, Vec<Dropped>) {
    let known = table.snapshot().definition();
    let (mut decodings, mut dropped) = known.map(|it| (it.decodings.clone(), it.dropped.clone())).unwrap_or_default();
    if known.is_none() {
        let exclude = Some(table.snapshot().excluded_at_reset().to_vec());
        decodings.remember(None, Decoding { exclude, ..Decoding::default() });
    }
    let is_named = |path: &str| options.unexclude.iter().any(|named| named.eq_ignore_ascii_case(path));
    let lifts_all = decoding.exclude.as_ref().is_some_and(Vec::is_empty) || !is_on(Safeguard::Exclusions);
    decodings.unexclude(|path| lifts_all || is_named(path));
    dropped.retain(|it| !is_named(&it.path.replace("[]", "")));
    (decodings, dropped)
}

/// Says so if the table may already hold what `wanted` newly excludes.
pub(super) fn warn_of_stored(table: &Table, wanted: &Definition) {
    let Some(known) = table.snapshot().definition() else { return };
    let has_column = |name: &str| known.columns.iter().any(|column| column.name == name);
    let may_be_in_rows =
        |path: &str| has_column(RESCUE_COLUMN) || has_column(&valid_name(path.split('.').next().unwrap_or(path)));
    let (context, earlier) = (&table.context, known.excluded());
    for path in wanted.excluded().iter().filter(|path| !earlier.contains(path)) {
        let warn = |what: &str, command: &str| {
            let (name, command) = (&context.name, context.command(command));
            context.events.warn(format!("the {what} of {name} may still hold `{path}`; {command} erases it"));
        };
        if table.snapshot().has_rows() && may_be_in_rows(path) {
            warn("files", "repair --rewrite");
        }
        if table.snapshot().rejects() > 0 {
            warn("rejects", "rejects --replay");
        }
    }
}

/// For a command that reads no source of its own: logs the exclusions that it gives or lifts.
pub fn remember_exclusions(table: &mut Table, options: &DefinitionOptions, decoding: &Decoding) -> Result<()> {
    loop {
        let (known, (mut decodings, dropped)) = (table.definition()?, remaining(table, options, decoding));
        let mut new = decoding.exclude.clone().unwrap_or_default();
        new.retain(|path| !decodings.excluded().contains(path));
        if !new.is_empty() {
            decodings.remember(None, decodings.with(None, &Decoding { exclude: Some(new), ..Decoding::default() }));
        }
        let has_evolved = known.has_evolved || (options.evolve == Some(true) && !known.inferred);
        let wanted = Definition { decodings, dropped, has_evolved, ..known.clone() };
        if wanted == *known || table.define(wanted)? {
            return table.publish();
        }
    }
}
