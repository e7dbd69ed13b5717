//! Loads the rejects that now fit, once.

use serde_json::json;

use crate::commands::common::change::Change;
use crate::commands::common::definition::remember_exclusions;
use crate::commands::load::TableLoad;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::model::{Consumed, Definition, HiveType, OnMissingTime, TopicIdentity};
use crate::options::{DefinitionOptions, LoaderOptions, PipelineOptions};
use crate::pipeline::kept_rejects::RejectsSource;
use crate::pipeline::{Committer, FinishedBatch, Loader, holding_claim};
use crate::report::{Report, counted};
use crate::table::{ClaimScope, Commit, Discard, HeldClaim, Ledger, Table};

pub struct ReplayOptions {
    pub loader: LoaderOptions,
    pub pipeline: PipelineOptions,
    pub definition: DefinitionOptions,
    pub change: Change,
}

/// Whether another run has replayed or purged rejects since `ledger` was read, and so may have deleted their files.
pub fn is_outdated(ledger: &Ledger, table: &mut Table) -> bool {
    table.refresh().is_ok() && table.snapshot().has_discarded_rejects_since(ledger.snapshot().version())
}

pub fn replay(table: &mut Table, options: &ReplayOptions, control: &Control) -> Result<Report> {
    let change = options.change;
    let mut loader = Loader::new(&options.loader, &options.pipeline, control.clone());
    let mut committer = Committer::new(&options.loader, &control.events);
    // A load may have rejected records for having no time, and 1970 could not be taken back.
    loader.on_missing_time = options.loader.on_missing_time.unwrap_or(OnMissingTime::Reject);
    if change.dry_run {
        let definition = with_time_format(table.current_definition()?, &options.loader);
        let mut source = RejectsSource::new(table, table.ledger()?.rejects_files());
        let (batch, _) = loader.stage_aside(table, &definition, &mut source)?;
        count_uncommitted(batch, &loader, &mut committer);
    } else {
        table.recover()?;
        remember_exclusions(table, &options.definition, &options.pipeline.decoding)?;
        if table.snapshot().rejects() > 0 {
            let timeout = change.claim_timeout;
            holding_claim(table, ClaimScope::Shared, timeout, |table, claim| {
                replay_all(table, claim, &mut loader, &mut committer)
            })?;
        }
    }
    let report = TableLoad::at(&table.context, &options.loader).with_counts(committer.committed);
    let TableLoad { table: name, rows, rejected, .. } = &report;
    let verb = change.verb("loaded", "would load");
    let text = format!("{name}: {verb} {} from rejects, leaving {rejected}\n", counted(*rows, "row"));
    Ok(change.report(&table.context.name, text, json!(report)))
}

/// A commit would have said why rejects stay. The reason may be this run's own, such as the wrong `--input`.
fn count_uncommitted(batch: FinishedBatch, loader: &Loader, committer: &mut Committer) {
    if let Some(first) = &batch.first_reject {
        loader.control.events.warn(format!("the first reject that stays is {first}"));
    }
    committer.committed.add(batch.counts);
}

/// The format is for this replay alone: the table's own records may be written otherwise.
fn with_time_format(mut definition: Definition, options: &LoaderOptions) -> Definition {
    let format = &mut definition.partitioning.time_format;
    *format = options.time_format.clone().or(format.take());
    definition
}

fn replay_all(table: &mut Table, claim: &HeldClaim, loader: &mut Loader, committer: &mut Committer) -> Result<()> {
    loop {
        let (ledger, loaded) = (table.ledger()?, committer.committed.rows);
        match replay_once(table, &ledger, claim, loader, committer) {
            Err(_) if committer.committed.rows == loaded && is_outdated(&ledger, table) => {}
            outcome => return outcome,
        }
    }
}

fn replay_once(
    table: &mut Table,
    ledger: &Ledger,
    claim: &HeldClaim,
    loader: &mut Loader,
    committer: &mut Committer,
) -> Result<()> {
    let files = ledger.rejects_files();
    let definition = with_time_format(table.definition()?.clone(), loader.options);
    let mut source = RejectsSource::new(table, files.clone());
    let mut batch = loader.stage_as(table, claim, &definition, &mut source)?;
    let read = Vec::from_iter(std::mem::take(&mut source.read));
    drop(source);
    if let [(name, offsets)] = read.as_slice()
        && let Some(topic) = only_topic_named(name, ledger).filter(|_| !offsets.is_empty())
    {
        loader.note_provenance(&mut batch, &definition, topic.clone(), offsets);
    }
    if !batch.source_ended {
        return Err(Error::unavailable("the replay was stopped; nothing of it is committed"));
    }
    // Among rejects, the strays of many batches would pass for a column that has turned to text.
    let (mut widening, takes_text) = (loader.widening(&definition, &batch), loader.evolve == Some(true));
    widening.retypes.retain_mut(|retype| {
        retype.may_be_text &= takes_text;
        takes_text || retype.to != HiveType::String
    });
    if loader.widen(table, claim, widening, &mut committer.committed)? {
        return replay_once(table, &table.ledger()?, claim, loader, committer);
    }
    // Those that stay are cleaned of what has been excluded since they were kept.
    if batch.counts.rows == 0 && !definition.has_private_fields() {
        count_uncommitted(batch, loader, committer);
        return Ok(());
    }
    if let Some(still_rejected) = &mut batch.contribution.rejects {
        // A replay neither makes rejects younger than the youngest, nor lets one be purged early.
        still_rejected.time = files.iter().map(|file| file.time).max().unwrap_or(still_rejected.time);
    }
    batch.contribution.replayed = Some(Discard { files, as_of: ledger.snapshot().version() });
    committer.commit(table, claim, batch)?.or_fail()
}

/// A reject has only its topic's name, which is enough while each offset under that name was loaded once.
fn only_topic_named<'a>(name: &str, ledger: &'a Ledger) -> Option<&'a TopicIdentity> {
    let current = &ledger.snapshot().topic(name)?.identity;
    let is_ambiguous = |commit: &Commit| match &commit.append.consumed {
        Consumed::Kafka { topic, .. } => topic.name == name && (commit.given_back || !topic.is_same(current)),
        _ => false,
    };
    (!ledger.commits.iter().any(is_ambiguous)).then_some(current)
}
