//! Cuts settings that name many topics or tables into those of one topic and one table each.

use std::collections::BTreeMap;

use super::{Settings, Share, TopicList, table_for};
use crate::error::{Error, Result};
use crate::model::OffsetTask;

impl Settings {
    /// Whether a load has several tables, or may have, each of which then succeeds or fails alone.
    pub(crate) fn is_many(&self) -> bool {
        let is_excluded = self.source.topic.as_ref().is_some_and(|topic| self.source.excluded.has(topic));
        self.source.topics.is_many() || !self.is_one_job || is_excluded
    }

    /// Each section's, as if no flag named a topic.
    pub(super) fn sections(&self) -> Vec<Self> {
        let sections = (0..self.given.file.sections.len()).filter(|_| self.given.section.is_none());
        sections.map(|index| self.derived(Some(index), None)).collect()
    }

    fn derived(&self, section: Option<usize>, topic: Option<&str>) -> Self {
        Self::read(self.given.narrowed(section, topic)).supplying(self.program.clone())
    }

    fn is_named_section(&self) -> bool {
        self.given.section.is_some_and(|index| self.given.file.sections[index].table.is_some())
    }

    /// Takes in the section that the flags pick, so that any command can be about that table.
    pub(super) fn in_own_section(mut self, sections: &[Self]) -> Self {
        let is_flag = |name| self.given.is_flag(name);
        let named = Vec::from_iter(sections.iter().filter(|section| section.is_named_section()));
        let has_own_source =
            self.source.topic.is_some() || self.source.topics.is_many() || !self.source.files.is_empty();
        let for_topic = |is_open: fn(&Self) -> bool| {
            let has_topic =
                |section: &&Self| self.source.topic.as_ref().is_some_and(|it| section.source.topics.has(it));
            Vec::from_iter(sections.iter().filter(|section| is_open(section)).filter(has_topic))
        };
        let picked = if is_flag("table") {
            let own_table = |section: &Self| {
                let name = self.given.file.sections[section.given.section?].table.as_ref()?;
                table_for(name, self.source.topic.as_deref()).ok()?.0
            };
            let same = named.iter().find(|section| self.table.is_some() && own_table(section) == self.table);
            same.map_or_else(|| for_topic(|section| !section.is_named_section()), |section| vec![*section])
        } else if is_flag("topic") || is_flag("file") || named.is_empty() {
            for_topic(|_| true)
        } else if !has_own_source && named.len() == 1 {
            named
        } else {
            self.is_one_job = false;
            return self;
        };
        match picked.as_slice() {
            [] => self,
            [section] => {
                self.given.section = section.given.section;
                Self::read(self.given)
            }
            _ => Self { is_one_job: false, ..self },
        }
    }

    /// `existing` gives those of a cluster's topics that a list names. A `task` stands in for `--topic`.
    pub(crate) fn jobs(
        &self,
        task: Option<&OffsetTask>,
        existing: &mut dyn FnMut(&Self, &TopicList) -> Result<Vec<String>>,
    ) -> Result<Vec<Self>> {
        let wanted = task.map_or_else(|| self.source.topics.clone(), |task| TopicList::of(task.topics()));
        let is_narrowed = task.is_some() || self.given.is_flag("topic");
        let (topics, mut sections, mut jobs) = (existing(self, &wanted)?, self.sections(), Vec::new());
        sections.retain(|section| !(section.is_named_section() && self.given.is_flag("table")));
        let is_tied = !self.is_named_after_topic && (self.source.topic.is_some() || self.source.topics.is_many());
        let is_stray = |topic: &&String| {
            let has_no_section = sections.iter().all(|section| !section.source.topics.has(topic));
            !self.source.topics.has(topic) && (self.given.is_flag("topic") || (is_tied && has_no_section))
        };
        if let Some(other) = topics.iter().find(is_stray) {
            return Err(Error::usage(format!("the task is in topic `{other}`, which --topic does not name"))
                .next("give the task the settings that `beekeep plan` had"));
        }
        for section in &sections {
            let own = match section.is_named_section() && !is_narrowed {
                true => existing(section, &section.source.topics)?,
                false => topics.iter().filter(|topic| section.source.topics.has(topic)).cloned().collect(),
            };
            jobs.extend(own.iter().map(|topic| self.derived(section.given.section, Some(topic))));
        }
        let others = topics.iter().filter(|topic| sections.iter().all(|section| !section.source.topics.has(topic)));
        jobs.extend(others.map(|topic| self.derived(self.given.section, Some(topic))));
        let with_files =
            sections.iter().chain([self]).filter(|it| it.source.topic.is_none() && !it.source.files.is_empty());
        jobs.extend(with_files.filter(|_| !is_narrowed).cloned());
        jobs.retain(|job| job.source.topic.as_ref().is_none_or(|topic| !job.source.excluded.has(topic)));
        for job in &mut jobs {
            let topic = job.source.topic.as_deref().unwrap_or_default();
            match (task, &mut job.span.share) {
                (Some(task), share) => *share = Share::Offsets(task.clone()),
                // Or else the first shard would get all topics that have just one partition.
                (None, Share::Shard { index, count }) if self.is_many() => {
                    *index = (*index + xxhash_rust::xxh3::xxh3_64(topic.as_bytes()) % *count) % *count;
                }
                _ => {}
            }
        }
        refuse_shared_folder(&jobs).map(|()| jobs)
    }
}

fn refuse_shared_folder(jobs: &[Settings]) -> Result<()> {
    let mut tables = BTreeMap::new();
    for (location, table) in jobs.iter().filter_map(|job| job.location.as_ref().zip(job.table.as_ref())) {
        if let Some(other) = tables.insert(location, table).filter(|other| *other != table) {
            return Err(Error::usage(format!("{other} and {table} would both be in {location}"))
                .next("put {topic} into --location"));
        }
    }
    Ok(())
}
