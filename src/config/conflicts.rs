//! Settings that are each valid, and cannot go together.

use super::given::Given;
use super::list::Values;
use super::parse::SplitBy;
use crate::model::{InputFormat, OnMissingTime};
use crate::options::{Job, Share};

/// `is_many` says whether the run may have several tables.
pub fn conflicts(it: &Values, given: &Given, is_many: bool) -> impl Iterator<Item = &'static str> {
    let Job { source, offsets, pipeline, loader, definition, load, .. } = &it.job;
    let surveys = it.drop_missing || it.scan || it.adopt || it.forget_lost || it.partition.is_some();
    let (has_files, has_task) = (!source.files.is_empty(), it.task.is_some() || it.offsets_in.is_some());
    let has_shard = matches!(offsets.share, Share::Shard { .. });
    let ways_of_sharing = [load.group.is_some(), has_task, has_shard].into_iter().filter(|is| *is).count();
    let is_cut_short = offsets.partition_limit.is_some() || offsets.max_span.is_some() || load.max_time.is_some();
    let starts_in_kafka = offsets.start.as_ref().is_some_and(|start| !start.as_str().eq_ignore_ascii_case("earliest"));
    let needs_kafka = definition.kafka_columns || loader.on_missing_time == Some(OnMissingTime::Kafka);
    [
        (
            has_files && (starts_in_kafka || offsets.until.is_some()),
            "--start and --until are places in a topic, not in --file",
        ),
        (has_files && needs_kafka, "--kafka-columns and --on-missing-time kafka need a topic, not --file"),
        (has_files && it.topic.is_many(), "a load reads either topics or files: drop --topic or --file"),
        (has_files && ways_of_sharing > 0, "--group, --shard, --task and --offsets-in need a topic, not --file"),
        (has_files && is_cut_short, "--partition-limit, --max-span and --max-time need a topic, not --file"),
        (
            load.follow && ["partition-limit", "max-span", "max-time"].iter().any(|name| given.is_flag(name)),
            "--follow has no end: drop --partition-limit, --max-span and --max-time",
        ),
        (
            !load.follow && given.is_flag("metrics"),
            "--metrics is for --follow; a run that ends can leave a --metrics-file",
        ),
        (ways_of_sharing > 1, "give only one of --group, --shard and --task"),
        (
            ways_of_sharing > 0 && offsets.allow_duplicates,
            "runs that share a topic cannot go back: use `beekeep seek` first",
        ),
        (load.follow && has_task, "a task has an end: drop --follow"),
        (load.follow && load.limit.is_some() && is_many, "--follow on many topics takes no --limit"),
        (
            pipeline.decoding.input == Some(InputFormat::WholeFile) && !it.topic.is_empty(),
            "--input whole-file is for loading --file, not for a topic",
        ),
        (has_files && offsets.backfill, "--backfill needs a topic, not --file"),
        (offsets.backfill && offsets.start.is_none(), "--backfill needs --start"),
        (
            offsets.backfill && offsets.allow_duplicates,
            "--backfill loads only what is lacking: drop --allow-duplicates",
        ),
        (
            load.follow && (offsets.backfill || offsets.until.is_some()),
            "--follow has no end: drop --until and --backfill",
        ),
        (source.source_id.is_some() && !source.files.contains(&None), "--source-id names standard input: add --file -"),
        (it.split_by != SplitBy::Size && given.is_flag("tasks"), "--tasks is for --split-by size"),
        (it.replay && it.purge, "--replay and --purge are separate runs"),
        (it.purge && it.older_than.is_none(), "--purge needs --older-than, such as 30d, or 0s for all"),
        (it.generate.is_some() && has_files, "give --generate or --file, not both"),
        (it.rewrite && (surveys || it.rebuild.is_some() || it.repartition), "--rewrite is a run of its own"),
        (it.rebuild.is_some() && it.repartition, "--rebuild and --repartition are separate runs"),
        (
            surveys && (it.rebuild.is_some() || it.repartition),
            "--rebuild and --repartition take no --partition, --drop-missing, --scan, --adopt or --forget-lost",
        ),
    ]
    .into_iter()
    .filter_map(|(is_broken, problem)| is_broken.then_some(problem))
}
