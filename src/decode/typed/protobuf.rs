//! Packs a Protobuf message in the Hive types that its descriptor stands for.

use chrono::NaiveDate;
use prost_reflect::{
    DynamicMessage, EnumDescriptor, FieldDescriptor, Kind, MapKey, MessageDescriptor, ReflectMessage, Value,
};

use super::avro::UNFOLDS;
use super::meaning::{Count, decimal_text, pack_date, pack_time};
use super::{as_field, as_item, count_type, end_fields, room_for};
use crate::decode::context::Context;
use crate::decode::scalar::{pack_bytes, pack_text};
use crate::decode::shape::MAX_NESTING;
use crate::model::row::END_OF_ITEMS;
use crate::model::{Column, HiveType, Timestamp};

/// The most that a field which is absent takes once it is packed, but for an enum.
const DEFAULT_BYTES: usize = 18;

pub struct ProtobufReader {
    descriptor: MessageDescriptor,
    root: Step,
    /// For having each field of the schema once.
    room_for_defaults: usize,
}

enum Step {
    Plain,
    Enum(EnumDescriptor),
    Message(Vec<(FieldDescriptor, Step)>),
    /// One of Google's messages that make a scalar optional.
    Wrapper,
    Instant,
    Date,
    TimeOfDay,
    Decimal,
    Json,
}

fn fields(
    message: &MessageDescriptor,
    around: &mut Vec<MessageDescriptor>,
    types: &mut usize,
) -> Result<(Step, HiveType), String> {
    count_type(types, message.fields().len())?;
    around.push(message.clone());
    let (mut steps, mut columns) = (Vec::new(), Vec::new());
    for field in message.fields() {
        let (step, hive_type) = match field.kind() {
            Kind::Message(entry) if field.is_map() => {
                let (step, value) = plan(entry.map_entry_value_field().kind(), around, types)?;
                (step, HiveType::Map(plan(entry.map_entry_key_field().kind(), around, types)?.1.into(), value.into()))
            }
            kind if field.is_list() => {
                plan(kind, around, types).map(|(step, item)| (step, HiveType::Array(item.into())))?
            }
            kind => plan(kind, around, types)?,
        };
        columns.push(Column::new(field.name(), hive_type));
        steps.push((field, step));
    }
    around.pop();
    Ok((Step::Message(steps), HiveType::Struct(columns)))
}

fn plan(kind: Kind, around: &mut Vec<MessageDescriptor>, types: &mut usize) -> Result<(Step, HiveType), String> {
    count_type(types, 0)?;
    let plain = match kind {
        Kind::Bool => HiveType::Boolean,
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => HiveType::Int,
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 | Kind::Uint32 | Kind::Fixed32 => HiveType::BigInt,
        Kind::Uint64 | Kind::Fixed64 => HiveType::Decimal { precision: 20, scale: 0 },
        Kind::Float => HiveType::Float,
        Kind::Double => HiveType::Double,
        Kind::String => HiveType::String,
        Kind::Bytes => HiveType::Binary,
        Kind::Enum(symbols) => return Ok((Step::Enum(symbols), HiveType::String)),
        Kind::Message(message) => {
            return Ok(match (message.full_name(), message.get_field(1)) {
                ("google.protobuf.Timestamp", _) => (Step::Instant, HiveType::Timestamp),
                ("google.type.Date", _) => (Step::Date, HiveType::Date),
                ("google.type.TimeOfDay", _) => (Step::TimeOfDay, HiveType::String),
                ("confluent.type.Decimal", _) => (Step::Decimal, HiveType::String),
                ("google.protobuf.Struct" | "google.protobuf.Value" | "google.protobuf.ListValue", _) => {
                    (Step::Json, HiveType::String)
                }
                (name, Some(inner))
                    if name.starts_with("google.protobuf.") && name.ends_with("Value") && is_scalar(&inner) =>
                {
                    (Step::Wrapper, plan(inner.kind(), around, types)?.1)
                }
                _ if around.contains(&message) || around.len() > MAX_NESTING / 2 || message.fields().len() == 0 => {
                    (Step::Json, HiveType::String)
                }
                _ => fields(&message, around, types)?,
            });
        }
    };
    Ok((Step::Plain, plain))
}

fn is_scalar(field: &FieldDescriptor) -> bool {
    field.name() == "value" && !field.is_list() && !matches!(field.kind(), Kind::Message(_) | Kind::Enum(_))
}

impl ProtobufReader {
    pub fn new(descriptor: MessageDescriptor) -> Result<(Self, HiveType), String> {
        let mut types = 0;
        let (root, hive_type) = fields(&descriptor, &mut Vec::new(), &mut types)?;
        Ok((Self { descriptor, root, room_for_defaults: types * DEFAULT_BYTES }, hive_type))
    }

    pub fn read(&self, payload: &[u8], context: &mut Context, out: &mut Vec<u8>) -> Result<bool, String> {
        let message = DynamicMessage::decode(self.descriptor.clone(), payload).map_err(|error| error.to_string())?;
        // Most bytes pass for some message, so this is all that shows the wrong one.
        if message.fields().next().is_none() && message.unknown_fields().next().is_some() {
            return Err(format!("it has none of the fields of {}", self.descriptor.full_name()));
        }
        let room = self.room_for_defaults + room_for(payload);
        match self.root.message(&message, room, context, out) {
            _ if out.len() > room => Err(UNFOLDS.to_string()),
            Some(()) => Ok(true),
            None => Err("it has a value that its type cannot have".into()),
        }
    }
}

impl Step {
    fn value(&self, value: &Value, room: usize, context: &mut Context, out: &mut Vec<u8>) -> Option<()> {
        match value {
            Value::Bool(flag) => out.push((*flag).into()),
            Value::I32(number) => out.extend(number.to_le_bytes()),
            Value::I64(number) => out.extend(number.to_le_bytes()),
            Value::U32(number) => out.extend(i64::from(*number).to_le_bytes()),
            Value::U64(number) => out.extend(i128::from(*number).to_le_bytes()),
            Value::F32(number) => out.extend(number.to_le_bytes()),
            Value::F64(number) => out.extend(number.to_le_bytes()),
            Value::String(text) => pack_text(text, out)?,
            Value::Bytes(bytes) => pack_bytes(bytes, out)?,
            Value::EnumNumber(number) => {
                let symbol = if let Self::Enum(symbols) = self { symbols.get_value(*number) } else { None };
                pack_text(&symbol.map_or_else(|| number.to_string(), |symbol| symbol.name().into()), out)?;
            }
            Value::Message(message) => self.message(message, room, context, out)?,
            Value::List(items) => self.items(items.iter().map(|item| (None, item)), room, context, out)?,
            Value::Map(entries) => {
                let mut entries = Vec::from_iter(entries.iter().map(|(key, item)| (Some(key), item)));
                entries.sort_unstable_by_key(|(key, _)| *key);
                self.items(entries.into_iter(), room, context, out)?;
            }
        }
        Some(())
    }

    fn items<'a>(
        &self,
        items: impl Iterator<Item = (Option<&'a MapKey>, &'a Value)>,
        room: usize,
        context: &mut Context,
        out: &mut Vec<u8>,
    ) -> Option<()> {
        for (key, item) in items {
            let entry = |out: &mut Vec<u8>| {
                key.map_or(Some(()), |key| Self::Plain.value(&key.clone().into(), room, context, out)).ok_or(())?;
                self.value(item, room, context, out).map(|()| true).ok_or(())
            };
            as_item(out, entry).ok().filter(|()| out.len() <= room)?;
        }
        out.push(END_OF_ITEMS);
        Some(())
    }

    fn message(&self, message: &DynamicMessage, room: usize, context: &mut Context, out: &mut Vec<u8>) -> Option<()> {
        let integer =
            |number| message.get_field_by_number(number).and_then(|it| it.as_i64().or(it.as_i32().map(i64::from)));
        match self {
            Self::Message(fields) => {
                for ((field, step), index) in fields
                    .iter()
                    .zip(0..)
                    .filter(|((field, _), _)| !field.supports_presence() || message.has_field(field))
                {
                    as_field(index, out, |out| {
                        step.value(&message.get_field(field), room, context, out).map(|()| true).ok_or(())
                    })
                    .ok()?;
                }
                for unknown in message.unknown_fields() {
                    context.ignored.note_path(&format!("{} #{}", message.descriptor().name(), unknown.number()));
                }
                end_fields(out);
            }
            Self::Wrapper => self.value(&*message.get_field_by_number(1)?, room, context, out)?,
            Self::Instant => pack_time(
                Timestamp::new(integer(1)?, u32::try_from(integer(2)?).ok().filter(|nanos| *nanos < 1_000_000_000)?, 0),
                out,
            ),
            Self::Date => {
                let date = NaiveDate::from_ymd_opt(integer(1)? as i32, integer(2)? as u32, integer(3)? as u32);
                pack_date(date.map(|date| date.to_epoch_days()), out);
            }
            Self::TimeOfDay => {
                let seconds =
                    integer(1)?.checked_mul(60)?.checked_add(integer(2)?)?.checked_mul(60)?.checked_add(integer(3)?)?;
                Count::TimeOfDay(1_000_000_000).pack(
                    seconds.checked_mul(1_000_000_000)?.checked_add(integer(4)?)?,
                    &context.times,
                    out,
                )?;
            }
            Self::Decimal => {
                pack_text(&decimal_text(message.get_field_by_number(1)?.as_bytes()?, integer(3)? as i32)?, out)?
            }
            Self::Json | Self::Plain | Self::Enum(_) => pack_text(&serde_json::to_string(message).ok()?, out)?,
        }
        Some(())
    }
}
