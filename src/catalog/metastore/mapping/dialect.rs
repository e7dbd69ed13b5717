//! What the properties of a SerDe say about its files.

use crate::catalog::metastore::wire::{StorageDescriptor, Table};
use crate::model::{Delimiters, Dialect, FileFormat};
use crate::plugins::FileStorage;

pub const AVRO_LITERAL: &str = "avro.schema.literal";
pub const AVRO_URL: &str = "avro.schema.url";
const TEXT_PROPERTIES: [&str; 8] = [
    "field.delim",
    "serialization.format",
    "collection.delim",
    "colelction.delim",
    "mapkey.delim",
    "escape.delim",
    "serialization.escape.crlf",
    "serialization.null.format",
];

/// As Hive finds it for a partition with this storage.
pub fn property<'a>(key: &str, storage: &'a StorageDescriptor, table: &'a Table) -> Option<&'a str> {
    let layers = [&table.parameters, &storage.serde.parameters, &table.storage.serde.parameters];
    layers.into_iter().find_map(|layer| layer.get(key)).map(String::as_str)
}

/// A property of text on which the table and the SerDe disagree. In a partition Hive lets the SerDe's win, and
/// elsewhere the table's.
pub fn stated_twice(storage: &StorageDescriptor, table: &Table) -> Option<&'static str> {
    let differs = |key: &&str| {
        table.parameters.get(*key).zip(storage.serde.parameters.get(*key)).is_some_and(|(own, other)| own != other)
    };
    TEXT_PROPERTIES.into_iter().find(differs).filter(|_| !table.partition_keys.is_empty())
}

pub fn avro_property<'a>(key: &str, table: &'a Table) -> Option<&'a str> {
    property(key, &table.storage, table).filter(|value| *value != "none")
}

pub fn of(format: FileFormat, storage: &StorageDescriptor, table: &Table) -> Dialect {
    match format {
        FileFormat::Text => Some(delimiters(storage, table))
            .filter(|own| *own != Delimiters::default())
            .map_or(Dialect::Plain, Dialect::Delimited),
        FileFormat::Avro => {
            avro_property(AVRO_LITERAL, table).map_or(Dialect::Plain, |schema| Dialect::AvroSchema(schema.into()))
        }
        FileFormat::Program => {
            let mut properties = storage.serde.parameters.clone();
            properties.retain(|key, value| (key.as_str(), value.as_str()) != ("serialization.format", "1"));
            Dialect::Program(FileStorage {
                extension: properties.remove(FileStorage::MARK).unwrap_or_default(),
                serde: storage.serde.class_name.clone().unwrap_or_default(),
                input: storage.input_format.clone().unwrap_or_default(),
                output: storage.output_format.clone().unwrap_or_default(),
                properties,
            })
        }
        _ => Dialect::Plain,
    }
}

fn delimiters(storage: &StorageDescriptor, table: &Table) -> Delimiters {
    let text = |key| property(key, storage, table);
    // A number is the byte's code, and of any other text only the first character counts.
    let byte =
        |text: &str| text.parse().map(i8::cast_unsigned).ok().or(text.encode_utf16().next().map(|unit| unit as u8));
    let usual = Delimiters::default();
    Delimiters {
        field: text("field.delim").or(text("serialization.format")).and_then(byte).unwrap_or(usual.field),
        // Hive 2.3 misspells it.
        item: text("collection.delim").or(text("colelction.delim")).and_then(byte).unwrap_or(usual.item),
        map_key: text("mapkey.delim").and_then(byte).unwrap_or(usual.map_key),
        escape: text("escape.delim").map(|escape| byte(escape).unwrap_or(b'\\')),
        escapes_line_ends: text("serialization.escape.crlf").is_some_and(|value| value.eq_ignore_ascii_case("true")),
        null: text("serialization.null.format").map_or(usual.null, String::from),
    }
}
