//! Where another loader has stopped.

use std::sync::Arc;

use super::camus::history;
use super::connect;
use super::kafka_etl::directory::OffsetDirectory;
use crate::commit_log::TopicPosition;
use crate::error::{Error, Result};
use crate::kafka::TopicState;
use crate::model::Location;
use crate::options::{OffsetFiles, Places, Predecessor, parse};

enum EarlierLoader {
    /// With the folders of its finished runs, and of those that are not.
    Camus(Location, Option<Location>),
    Connect(Location),
    KafkaEtl(OffsetDirectory),
}

/// The loader that a value of `--start` names, if it names one.
pub fn predecessor(start: &str) -> Result<Option<Arc<dyn Predecessor>>, String> {
    let folder = |path| parse::text(path).and_then(|path| parse::location(&path));
    Ok(Some(Arc::new(match start.split_once(':') {
        Some(("camus", paths)) => match paths.split_once(',') {
            Some((history, base)) => EarlierLoader::Camus(folder(history)?, Some(folder(base)?)),
            None => EarlierLoader::Camus(folder(paths)?, None),
        },
        Some(("connect", path)) => EarlierLoader::Connect(folder(path)?),
        Some(("kafka-etl", path)) => EarlierLoader::KafkaEtl(OffsetDirectory(folder(path)?)),
        _ => return Ok(None),
    })))
}

/// Those that `--offsets-in` or `--offsets-out` names.
pub fn offset_files(path: &str) -> Result<Arc<dyn OffsetFiles>, String> {
    Ok(Arc::new(OffsetDirectory(parse::location(path)?)))
}

impl Predecessor for EarlierLoader {
    fn starts(&self, topic: &TopicState, known: Option<&TopicPosition>, skip_expired: bool) -> Result<Places> {
        let (name, positions) = (&topic.identity.name, known.map(|known| &known.partitions));
        let has_loaded =
            positions.is_some_and(|positions| positions.values().any(|position| !position.loaded.is_empty()));
        // Each of KafkaETL's files speaks only of some source partitions.
        let is_over = has_loaded && !matches!(self, Self::KafkaEtl(_));
        if is_over || known.is_some_and(|known| !known.identity.is_same(&topic.identity)) {
            return Ok(Places::new());
        }
        let stored = match self {
            Self::Camus(history, base) => history::offsets(history, base.as_ref(), name)?,
            Self::Connect(folder) => connect::offsets(folder, name)?,
            Self::KafkaEtl(files) => {
                files.tasks()?.iter().flat_map(|task| task.spans_of(name)).map(|(id, span)| (id, span.start)).collect()
            }
        };
        if let Some(id) = stored.keys().find(|id| !topic.extents.contains_key(id)) {
            return Err(another_topic(name, format!("has no partition {id}")));
        }
        let mut starts = Places::new();
        for (&id, extent) in topic.extents.iter().filter(|_| !stored.is_empty()) {
            // Each of them begins at the earliest where it has stored nothing.
            let own = stored.get(&id).copied().filter(|offset| *offset > 0);
            let position = positions.and_then(|all| all.get(&id));
            if position.is_some_and(|position| !position.loaded.is_empty() || own <= Some(position.start)) {
                continue;
            }
            let start = own.unwrap_or(extent.low);
            if start > extent.high {
                return Err(another_topic(name, format!("ends at {} in partition {id}, before {start}", extent.high)));
            }
            if start < extent.low && !skip_expired {
                let lost = format!("offsets {start}-{} of topic `{name}`, partition {id}", extent.low - 1);
                return Err(Error::failed(format!("Kafka has deleted {lost}, which the earlier loader never read"))
                    .next("accept the loss with --skip-expired"));
            }
            starts.insert(id, start.max(extent.low));
        }
        Ok(starts)
    }
}

fn another_topic(name: &str, fact: String) -> Error {
    Error::failed(format!("the earlier loader's offsets are not those of topic `{name}`, which {fact}"))
        .next("check --brokers, or say where to begin with --start")
}
