//! Settings that are each valid, and cannot go together.

use super::{Settings, SplitBy};
use crate::model::OnMissingTime;

impl Settings {
    pub(super) fn conflicts(&self) -> impl Iterator<Item = &'static str> {
        let Self { source, shape, span, task, repair, .. } = self;
        let surveys =
            repair.drop_missing || repair.scan || repair.adopt || repair.forget_lost || task.partition.is_some();
        let (has_files, ways_of_sharing) = (!source.files.is_empty(), span.ways_of_sharing());
        let is_cut_short = span.partition_limit.is_some() || span.max_span.is_some() || span.max_time.is_some();
        let starts_in_kafka = span.start.as_ref().is_some_and(|start| !start.as_str().eq_ignore_ascii_case("earliest"));
        let needs_kafka = shape.kafka_columns || shape.on_missing_time == Some(OnMissingTime::Kafka);
        [
            (
                has_files && (starts_in_kafka || span.until.is_some()),
                "--start and --until are places in a topic, not in --file",
            ),
            (has_files && needs_kafka, "--kafka-columns and --on-missing-time kafka need a topic, not --file"),
            (has_files && source.topics.is_many(), "a load reads either topics or files: drop --topic or --file"),
            (has_files && ways_of_sharing > 0, "--group, --shard, --task and --offsets-in need a topic, not --file"),
            (has_files && is_cut_short, "--partition-limit, --max-span and --max-time need a topic, not --file"),
            (
                span.follow && ["partition-limit", "max-span", "max-time"].iter().any(|name| self.given.is_flag(name)),
                "--follow has no end: drop --partition-limit, --max-span and --max-time",
            ),
            (
                !span.follow && self.given.is_flag("metrics"),
                "--metrics is for --follow; a run that ends can leave a --metrics-file",
            ),
            (ways_of_sharing > 1, "give only one of --group, --shard and --task"),
            (
                ways_of_sharing > 0 && span.allow_duplicates,
                "runs that share a topic cannot go back: use `beekeep seek` first",
            ),
            (span.follow && (span.task.is_some() || span.offsets_in.is_some()), "a task has an end: drop --follow"),
            (span.follow && span.limit.is_some() && self.is_many(), "--follow on many topics takes no --limit"),
            (
                self.decoding.is_of_whole_files() && (source.topic.is_some() || source.topics.is_many()),
                "--input whole-file is for loading --file, not for a topic",
            ),
            (has_files && span.backfill, "--backfill needs a topic, not --file"),
            (span.backfill && span.start.is_none(), "--backfill needs --start"),
            (span.backfill && span.allow_duplicates, "--backfill loads only what is lacking: drop --allow-duplicates"),
            (
                span.follow && (span.backfill || span.until.is_some()),
                "--follow has no end: drop --until and --backfill",
            ),
            (
                source.source_id.is_some() && !source.files.contains(&None),
                "--source-id names standard input: add --file -",
            ),
            (self.splitting.by != SplitBy::Size && self.given.is_flag("tasks"), "--tasks is for --split-by size"),
            (task.replay && task.purge, "--replay and --purge are separate runs"),
            (task.purge && task.older_than.is_none(), "--purge needs --older-than, such as 30d, or 0s for all"),
            (task.generate.is_some() && has_files, "give --generate or --file, not both"),
            (
                repair.rewrite && (surveys || repair.rebuild.is_some() || repair.repartition),
                "--rewrite is a run of its own",
            ),
            (repair.rebuild.is_some() && repair.repartition, "--rebuild and --repartition are separate runs"),
            (
                surveys && (repair.rebuild.is_some() || repair.repartition),
                "--rebuild and --repartition take no --partition, --drop-missing, --scan, --adopt or --forget-lost",
            ),
        ]
        .into_iter()
        .filter_map(|(is_broken, problem)| is_broken.then_some(problem))
    }
}
