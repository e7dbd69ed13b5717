//! Finds the descriptor of a Protobuf message, in a descriptor set or in the text of a schema.

use prost_reflect::{DescriptorPool, MessageDescriptor};
use protox::Compiler;
use protox::file::{File, FileResolver, GoogleFileResolver};

use crate::model::{SchemaKind, SchemaText};

const ROOT: &str = "the-schema.proto";
/// The compiler recurses as deep as braces are nested.
const DEEPEST: usize = 100;

/// Imports that Confluent's registry knows by heart, and so does not list among a schema's references.
const BUILT_IN: [(&str, &str); 7] = [
    ("google/type/decimal.proto", "package google.type; message Decimal { string value = 1; }"),
    ("google/type/latlng.proto", "package google.type; message LatLng { double latitude = 1; double longitude = 2; }"),
    (
        "google/type/money.proto",
        "package google.type; message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }",
    ),
    (
        "confluent/meta.proto",
        r#"package confluent; import "google/protobuf/descriptor.proto";
        message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; repeated Rule rules = 4; }
        message Rule { string name = 1; string doc = 2; string expr = 3; string sql = 4; }
        extend google.protobuf.FileOptions { Meta file_meta = 1088; }
        extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
        extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
        extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
        extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }"#,
    ),
    (
        "confluent/type/decimal.proto",
        "package confluent.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }",
    ),
    ("google/type/date.proto", "package google.type; message Date { int32 year = 1; int32 month = 2; int32 day = 3; }"),
    (
        "google/type/timeofday.proto",
        "package google.type; message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }",
    ),
];

struct Sources(SchemaText);

impl FileResolver for Sources {
    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        let reference = || self.0.references.iter().find(|(known, _)| known == name).map(|(_, text)| text);
        let own = (name == ROOT)
            .then_some(&self.0.content)
            .or_else(reference)
            .map(|text| String::from_utf8_lossy(text).into_owned());
        let built_in = || {
            BUILT_IN.iter().find(|(known, _)| *known == name).map(|(_, text)| format!("syntax = \"proto3\"; {text}"))
        };
        match own.or_else(built_in) {
            Some(text) if is_too_deep(&text) => {
                Err(protox::Error::new(format!("`{name}` is nested more than {DEEPEST} deep")))
            }
            Some(text) => File::from_source(name, &text),
            None => GoogleFileResolver::new().open_file(name),
        }
    }
}

fn is_too_deep(text: &str) -> bool {
    let step = |depth: usize, byte| {
        Some((depth + usize::from(byte == b'{')).saturating_sub(usize::from(byte == b'}'))).filter(|it| *it <= DEEPEST)
    };
    text.bytes().try_fold(0, step).is_none()
}

/// `indexes` lead to it from the top of the schema's file. With none, it has `name`, or is the only one there.
pub fn message(text: &SchemaText, indexes: &[usize], name: Option<&str>) -> Result<MessageDescriptor, String> {
    let pool = if text.kind == SchemaKind::DescriptorSet {
        DescriptorPool::decode(&text.content[..])
            .map_err(|error| format!("it is not a whole descriptor set, as protoc --include_imports writes: {error}"))?
    } else {
        Compiler::with_file_resolver(Sources(text.clone()))
            .open_file(ROOT)
            .map_err(|error| format!("{error:?}"))?
            .descriptor_pool()
    };
    // A file comes after those that it imports.
    let file = pool.get_file_by_name(ROOT).or_else(|| pool.files().last()).ok_or("it has no file")?;
    if let [first, inner @ ..] = indexes {
        let found = file.messages().nth(*first).and_then(|top| {
            inner
                .iter()
                .try_fold(top, |outer, index| outer.child_messages().filter(|it| !it.is_map_entry()).nth(*index))
        });
        return found.ok_or_else(|| format!("it has no message at {indexes:?}"));
    }
    let candidates = match name {
        Some(name) => Vec::from_iter(pool.all_messages().filter(|it| it.full_name() == name || it.name() == name)),
        None => Vec::from_iter(file.messages()),
    };
    <[_; 1]>::try_from(candidates).map(|[only]| only).map_err(|_| {
        let names = Vec::from_iter(file.messages().take(20).map(|it| it.full_name().to_owned()));
        format!("--proto-message must name one of its messages: {}", names.join(", "))
    })
}
