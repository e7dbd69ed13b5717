//! Cuts settings that name many topics or tables into those of one topic and one table each.

use std::collections::BTreeMap;

use super::settings::Settings;
use super::topics::TopicList;
use crate::error::{Error, Result};
use crate::events::Events;
use crate::options::{Job, OffsetOptions, Share, SourceOptions};
use crate::task::OffsetTask;

impl Settings {
    /// A `task` stands in for `--topic`. `list_topics` gives all topics of a cluster, or None if it cannot be asked.
    pub(crate) fn jobs(
        &self,
        task: Option<&OffsetTask>,
        events: &Events,
        list_topics: &mut dyn FnMut(&SourceOptions) -> Result<Option<Vec<String>>>,
    ) -> Result<Vec<Job>> {
        let mut existing = |settings: &Self, topics: &TopicList| -> Result<Vec<String>> {
            let all = if topics.has_patterns() { list_topics(&settings.values.job.source)? } else { None };
            for pattern in all.iter().flat_map(|all| topics.unmatched(all)) {
                events.warn(format!("no topic matches `{pattern}`"));
            }
            Ok(Vec::from_iter(topics.among(&all.unwrap_or_default())))
        };
        let wanted = task.map_or_else(|| self.values.topic.clone(), |task| TopicList::of(task.topics()));
        let is_narrowed = task.is_some() || self.given.is_flag("topic");
        let (topics, mut sections, mut jobs) = (existing(self, &wanted)?, self.sections(), Vec::new());
        sections.retain(|section| !(section.is_named_section() && self.given.is_flag("table")));
        let is_tied = !self.values.job.table.is_named_after_topic && !self.values.topic.is_empty();
        let is_stray = |topic: &&String| {
            let has_no_section = sections.iter().all(|section| !section.values.topic.has(topic));
            !self.values.topic.has(topic) && (self.given.is_flag("topic") || (is_tied && has_no_section))
        };
        if let Some(other) = topics.iter().find(is_stray) {
            return Err(Error::usage(format!("the task is in topic `{other}`, which --topic does not name"))
                .next("give the task the settings that `beekeep plan` had"));
        }
        for section in &sections {
            let own = match section.is_named_section() && !is_narrowed {
                true => existing(section, &section.values.topic)?,
                false => topics.iter().filter(|topic| section.values.topic.has(topic)).cloned().collect(),
            };
            jobs.extend(own.iter().map(|topic| self.derived(section.given.section, Some(topic))));
        }
        let others = topics.iter().filter(|topic| sections.iter().all(|section| !section.values.topic.has(topic)));
        jobs.extend(others.map(|topic| self.derived(self.given.section, Some(topic))));
        let with_files = sections.iter().chain([self]).filter(|it| it.topic().is_none() && it.has_files());
        jobs.extend(with_files.filter(|_| !is_narrowed).cloned());
        jobs.retain(|job| job.topic().is_none_or(|topic| !job.values.exclude_topic.has(topic)));
        let jobs = Vec::from_iter(jobs.iter().map(|settings| self.with_share(settings.job(), task)));
        refuse_shared_folder(&jobs).map(|()| jobs)
    }

    fn with_share(&self, job: Job, task: Option<&OffsetTask>) -> Job {
        let share = match (task, job.offsets.share) {
            (Some(task), _) => Share::Offsets(task.clone()),
            // Or else the first shard would get all topics that have just one partition.
            (None, Share::Shard { index, count }) if self.is_many() => {
                let hash = xxhash_rust::xxh3::xxh3_64(job.source.topic.as_deref().unwrap_or_default().as_bytes());
                Share::Shard { index: (index + hash % count) % count, count }
            }
            (None, share) => share,
        };
        Job { offsets: OffsetOptions { share, ..job.offsets }, ..job }
    }
}

fn refuse_shared_folder(jobs: &[Job]) -> Result<()> {
    let mut tables = BTreeMap::new();
    for (location, table) in jobs.iter().filter_map(|job| job.table.location.as_ref().zip(job.table.name.as_ref())) {
        if let Some(other) = tables.insert(location, table).filter(|other| *other != table) {
            return Err(Error::usage(format!("{other} and {table} would both be in {location}"))
                .next("put {topic} into --location"));
        }
    }
    Ok(())
}
