//! Tries the topic or the files, and their schemas.

use super::checklist::Checklist;
use crate::commands::common::input::{Input, open_topic};
use crate::control::Control;
use crate::kafka::{Topic, TopicState};
use crate::model::{Decoding, Framing, SchemaKey, TableName, Zone};
use crate::options::{Job, SourceOptions};
use crate::report::counted;
use crate::source::FileSource;
use crate::table::Table;

/// Stands in for the table's name where the settings give none, so that its database and warehouse can be tried.
pub const ANY_TABLE: &str = "beekeep_check";

/// Says whether the brokers let this client in. Each client is tried once.
pub fn connect(source: &SourceOptions, list: &mut Checklist) -> bool {
    let Some(client) = list.note_failure("kafka", "connect", source.stated_connection()) else { return false };
    if let Some((_, is_in)) = list.clients.iter().find(|(tried, _)| tried.is_same_client(source)) {
        return *is_in;
    }
    let count = Topic::count_brokers(&client);
    let found = count.as_ref().map(|count| format!("; {}", counted(*count as u64, "broker"))).unwrap_or_default();
    let is_in = list.note(&format!("kafka {}", client.brokers), &format!("connect and log in{found}"), count).is_some();
    list.clients.push((source.clone(), is_in));
    is_in
}

/// The topic, if it can be read.
pub fn check_topic(job: &Job, table: &TableName, list: &mut Checklist) -> Option<(Topic, TopicState)> {
    let is_wanted = job.source.topic.is_some() || (job.source.brokers.is_some() && job.source.files.is_empty());
    let is_in = is_wanted && connect(&job.source, list);
    let name = job.source.topic.as_ref()?;
    let subject = &format!("topic {}", name.escape_debug());
    if !is_in {
        list.skip(subject, "describe, read, and use its groups", "it needs the brokers");
        return None;
    }
    let Input::Topic { connection, .. } = list.note_failure(subject, "describe", Input::of(&job.source))? else {
        return None;
    };
    let described = open_topic(&connection, name, table).and_then(|topic| Ok((topic.describe()?, topic)));
    let Some((state, topic)) = list.note(subject, "describe", described) else {
        list.skip(subject, "read, and use its groups", "it cannot be described");
        return None;
    };
    let read = list.note(subject, "read", topic.try_reading(&state));
    let mirror = topic.try_group(None).map_err(|error| error.noting("only lag tools depend on it"));
    list.note(subject, &format!("mirror offsets in group {}", topic.mirror_group()), mirror);
    if let Some(group) = &job.load.group {
        list.note(subject, &format!("use group {group}"), topic.try_group(Some(group)));
    }
    read.map(|()| (topic, state))
}

/// A group that a table has taken over from may be gone by now.
pub fn check_start(job: &Job, (topic, state): &(Topic, TopicState), table: &Table, list: &mut Checklist) {
    let name = &state.identity.name;
    let start = job.offsets.start.as_ref().filter(|_| !table.snapshot().topics().contains_key(name));
    if let Some((start, Ok(bound))) = start.map(|start| (start, start.bound(job.definition.zone.unwrap_or(Zone::UTC))))
    {
        list.note(&format!("topic {name}"), &format!("find --start {}", start.as_str()), topic.resolve(&bound, state));
    }
}

/// Says whether there are files, and they can be read. Standard input is left for the load.
pub fn check_files(job: &Job, control: &Control, list: &mut Checklist) -> bool {
    if job.source.files.is_empty() || job.source.files.contains(&None) {
        return false;
    }
    let opened =
        FileSource::open(&job.source.file_inputs(), &[].into(), false, &job.read_options(&control.events, None));
    let named = job.source.files.iter().flatten().next().map(ToString::to_string).unwrap_or_default();
    let more = if job.source.files.len() > 1 { " and others" } else { "" };
    list.note(&format!("files {named}{more}"), "open", opened).is_some()
}

/// Asks the schema files, and each registry alone. False if a load could get no schemas from one of the two.
pub fn check_schemas(job: &Job, table: Option<&Table>, list: &mut Checklist) -> bool {
    let (topic, known) = (job.source.topic.as_deref(), table.and_then(|table| table.snapshot().definition()));
    let decoding = known
        .map_or_else(|| job.pipeline.decoding.clone(), |known| known.decodings.with(topic, &job.pipeline.decoding));
    let (schemas, topic) = (job.pipeline.inputs().schemas, topic.unwrap_or(ANY_TABLE));
    let has_files = decoding.schema.as_ref().is_none_or(|location| {
        let only_files = Decoding { registry: None, ..decoding.clone() };
        list.note(&format!("schema {location}"), "read", schemas.find(&only_files, topic, SchemaKey::Implied)).is_some()
    });
    // That there is no such schema is as good an answer as any.
    let key = if decoding.framing == Some(Framing::IdPerTopic) { SchemaKey::Id(0) } else { SchemaKey::Implied };
    let answers = decoding.registry.iter().flatten().map(|url| {
        let only_this = Decoding { registry: Some(vec![url.clone()]), schema: None, ..decoding.clone() };
        let subject = format!("registry {url}");
        list.through(&subject, &subject, "connect and look up a schema", || schemas.find(&only_this, topic, key))
            .is_some()
    });
    answers.max().unwrap_or(true) && has_files
}
