//! Finds the descriptor of a Protobuf message, in a descriptor set or in the text of a schema.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use prost_reflect::prost_types::DescriptorProto;
use prost_reflect::{DescriptorPool, FileDescriptor, MessageDescriptor};
use protox::Compiler;
use protox::file::{File, FileResolver, GoogleFileResolver};

use super::editions::GIVE_DESCRIPTOR_SET;
use super::{editions, imports};
use crate::model::{SchemaKind, SchemaText};

const ROOT: &str = "the-schema.proto";
/// The compiler recurses as deep as braces are nested.
const DEEPEST: usize = 100;

#[derive(Clone)]
struct Sources(SchemaText);

impl Sources {
    fn own(&self, name: &str) -> Option<&[u8]> {
        let reference = || self.0.references.iter().find(|(known, _)| known == name).map(|(_, text)| &text[..]);
        (name == ROOT).then_some(&self.0.content[..]).or_else(reference)
    }

    /// The messages of a file as its text declares them. None if it came as a descriptor.
    fn declared(&self, name: &str) -> Option<Vec<DescriptorProto>> {
        let is_text = self.0.kind == SchemaKind::Protobuf && as_descriptor(name, self.own(name)?).is_none();
        let file = is_text.then(|| self.open_file(name).ok())??;
        Some(file.file_descriptor_proto().message_type.clone())
    }
}

impl FileResolver for Sources {
    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        if let Some(file) = self.own(name).and_then(|content| as_descriptor(name, content)) {
            return Ok(file);
        }
        let own = self.own(name).map(|text| String::from_utf8_lossy(text).into_owned());
        match own.or_else(|| imports::built_in(name)) {
            Some(text) if is_too_deep(&text) => {
                Err(protox::Error::new(format!("`{name}` is nested more than {DEEPEST} deep")))
            }
            Some(text) => editions::parse(name, &text),
            None if name.starts_with("google/protobuf/") && name.ends_with("_features.proto") => {
                Err(protox::Error::new(format!("`{name}` is not built in; {GIVE_DESCRIPTOR_SET}")))
            }
            None => GoogleFileResolver::new().open_file(name),
        }
    }
}

/// Confluent's serializers for other languages than Java register a file's descriptor in Base64, and some registries
/// hand that back as it came. No text of a schema is Base64.
fn as_descriptor(name: &str, content: &[u8]) -> Option<File> {
    let descriptor = BASE64_STANDARD.decode(content).ok().filter(|descriptor| !descriptor.is_empty())?;
    File::decode_file_descriptor_proto(&editions::file_as_proto2(&descriptor, Some(name))[..]).ok()
}

fn is_too_deep(text: &str) -> bool {
    let step = |depth: usize, byte| {
        Some((depth + usize::from(byte == b'{')).saturating_sub(usize::from(byte == b'}'))).filter(|it| *it <= DEEPEST)
    };
    text.bytes().try_fold(0, step).is_none()
}

/// `indexes` lead to it from the top of the schema's file. With none, it has `name`, or is the only one there.
pub fn find_message(text: &SchemaText, indexes: &[usize], name: Option<&str>) -> Result<MessageDescriptor, String> {
    let sources = Sources(text.clone());
    let pool = if text.kind == SchemaKind::DescriptorSet {
        DescriptorPool::decode(editions::set_as_proto2(&text.content).as_deref().unwrap_or(&text.content))
            .map_err(|error| format!("it is not a whole descriptor set, as protoc --include_imports writes: {error}"))?
    } else {
        let mut compiler = Compiler::with_file_resolver(sources.clone());
        compiler.open_file(ROOT).map_err(|error| format!("{error:?}"))?.descriptor_pool()
    };
    // A file comes after those that it imports.
    let root = pool.get_file_by_name(ROOT).or_else(|| pool.files().last()).ok_or("it has no file")?;
    let file = std::iter::successors(Some(root), stands_for).take(DEEPEST).last().ok_or("it has no file")?;
    let is_named =
        |message: &MessageDescriptor| name.is_some_and(|name| [message.full_name(), message.name()].contains(&name));
    if !indexes.is_empty() {
        return at_indexes(&file, indexes, &sources, is_named);
    }
    let candidates = match name {
        Some(_) => Vec::from_iter(pool.all_messages().filter(is_named)),
        None => Vec::from_iter(file.messages()),
    };
    <[_; 1]>::try_from(candidates).map(|[only]| only).map_err(|_| {
        let names = Vec::from_iter(file.messages().take(20).map(|it| it.full_name().to_owned()));
        format!("--proto-message must name one of its messages: {}", names.join(", "))
    })
}

/// The file that `file` only passes on, with one `import public`.
fn stands_for(file: &FileDescriptor) -> Option<FileDescriptor> {
    let is_bare = file.messages().len() == 0 && file.public_dependencies().len() == 1;
    file.public_dependencies().next().filter(|_| is_bare)
}

/// A serializer counts the messages of the schema that it registers. Generated code has a nested message for the
/// entries of each map, and so has the text made from it; a text that says `map<..>` has none.
fn at_indexes(
    file: &FileDescriptor,
    indexes: &[usize],
    sources: &Sources,
    is_named: impl Fn(&MessageDescriptor) -> bool,
) -> Result<MessageDescriptor, String> {
    let at = |indexes: &[usize]| {
        let top = file.messages().nth(*indexes.first()?)?;
        let found = indexes[1..].iter().try_fold(top, |outer, index| outer.child_messages().nth(*index));
        found.filter(|message| !message.is_map_entry())
    };
    let as_written = sources.declared(file.name()).and_then(|messages| at(&with_map_entries(&messages, indexes)?));
    match (as_written, at(indexes)) {
        (Some(written), Some(generated)) if written != generated => match (is_named(&written), is_named(&generated)) {
            (false, true) => Ok(generated),
            (false, false) if sources.0.is_source => Err(format!(
                "the message at {indexes:?} is {} or {}, as a serializer counts the entries of maps or not; give \
                 --schema-registry, or say which with --proto-message",
                generated.full_name(),
                written.full_name()
            )),
            _ => Ok(written),
        },
        (written, generated) => written.or(generated).ok_or_else(|| format!("it has no message at {indexes:?}")),
    }
}

/// Turns indexes that leave out the messages which the parser made for `map<..>` fields into those that count them.
fn with_map_entries(mut messages: &[DescriptorProto], indexes: &[usize]) -> Option<Vec<usize>> {
    // The parser does not interpret an `option map_entry` that is in the text.
    let is_declared = |message: &DescriptorProto| message.options.as_ref().is_none_or(|it| it.map_entry.is_none());
    let place = |index: &usize| {
        let (place, message) = messages.iter().enumerate().filter(|(_, message)| is_declared(message)).nth(*index)?;
        messages = &message.nested_type;
        Some(place)
    };
    indexes.iter().map(place).collect()
}
