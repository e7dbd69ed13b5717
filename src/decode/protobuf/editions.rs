//! Protobuf's editions, which the crates here do not know. A file of an edition is compiled as proto2, which has the
//! same defaults for all that a reader needs, and its features are looked up where they matter.

use prost::encoding::bytes::encode;
use prost_reflect::{DynamicMessage, FieldDescriptor, Kind};
use protox::file::File;
use regex_lite::Regex;

use super::wire::{Wire, fields, values_of};

/// Numbers of fields in `descriptor.proto`, and of a value.
const FILE_OF_SET: u32 = 1;
const NAME_OF_FILE: u32 = 1;
const SYNTAX_OF_FILE: u32 = 12;
const IMPLICIT_PRESENCE: i32 = 2;

/// The way past what the compiler here cannot read. A single file would leave the ids to a registry.
pub const GIVE_DESCRIPTOR_SET: &str = "give --schema a descriptor set from \
    `protoc --include_imports --descriptor_set_out=FILE`, which beside a registry must be ID.desc in a directory";

/// Whether an absent field is null, and not its type's default.
pub fn tracks_presence(field: &FieldDescriptor) -> bool {
    let stated = |options: DynamicMessage| {
        let features = options.get_field_by_name("features")?;
        let features = features.as_message().filter(|features| features.has_field_by_name("field_presence"))?;
        features.get_field_by_name("field_presence")?.as_enum_number()
    };
    let always = field.containing_oneof().is_some() || matches!(field.kind(), Kind::Message(_));
    let feature = || stated(field.options()).or_else(|| stated(field.parent_file().options()));
    always || (field.supports_presence() && feature() != Some(IMPLICIT_PRESENCE))
}

/// Parses a `.proto` file of any syntax or edition.
pub fn parse(name: &str, text: &str) -> Result<File, protox::Error> {
    let statement = Regex::new(r#"\A(?:\s|//[^\n]*|/\*(?s:.*?)\*/)*(edition\s*=\s*["'][^"']*["'])"#).ok();
    let text = text.trim_start_matches('\u{feff}');
    let Some(edition) = statement.and_then(|it| it.captures(text)?.get(1)) else {
        return File::from_source(name, text);
    };
    // As in proto3, its fields have no labels.
    let as_proto3 = [&text[..edition.start()], r#"syntax = "proto3""#, &text[edition.end()..]].concat();
    let parsed = File::from_source(name, &as_proto3).map_err(|error| {
        protox::Error::new(format!("{error:?}; not all of an edition's syntax is read, so {GIVE_DESCRIPTOR_SET}"))
    })?;
    let mut file = parsed.file_descriptor_proto().clone();
    file.syntax = Some("proto2".into());
    Ok(File::from_file_descriptor_proto(file))
}

/// A descriptor set whose files of an edition say that they are proto2. None if it is no descriptor set.
pub fn set_as_proto2(set: &[u8]) -> Option<Vec<u8>> {
    let mut lowered = Vec::new();
    for field in fields(set) {
        let (FILE_OF_SET, Wire::Bytes(file)) = field.ok()? else { continue };
        encode(FILE_OF_SET, &file_as_proto2(file, None), &mut lowered);
    }
    Some(lowered)
}

/// Likewise for one file's descriptor, which may also get another name. The last value of a field counts.
pub fn file_as_proto2(descriptor: &[u8], name: Option<&str>) -> Vec<u8> {
    let mut lowered = descriptor.to_vec();
    if matches!(values_of(SYNTAX_OF_FILE, descriptor).last(), Some(Ok(Wire::Bytes(b"editions")))) {
        encode(SYNTAX_OF_FILE, &b"proto2".to_vec(), &mut lowered);
    }
    if let Some(name) = name {
        encode(NAME_OF_FILE, &name.as_bytes().to_vec(), &mut lowered);
    }
    lowered
}
