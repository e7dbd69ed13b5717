//! The Hive types that a Protobuf message stands for, and how each of its fields is read.

use foldhash::HashMap;
use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};

use super::editions::tracks_presence;
use crate::decode::infer::MAX_NESTING;
use crate::decode::typed::count_type;
use crate::model::{Column, HiveType};

pub struct Message {
    pub descriptor: MessageDescriptor,
    pub fields: Vec<Field>,
    /// The place in `fields` of each field's number.
    pub places: HashMap<u32, usize>,
    /// The places of the members of each `oneof`.
    pub oneofs: Vec<Vec<usize>>,
}

pub struct Field {
    pub name: String,
    pub number: u32,
    pub form: Form,
    pub step: Step,
    pub oneof: Option<usize>,
}

pub enum Form {
    /// Null if it is absent.
    Optional,
    Defaulted,
    Repeated,
    /// With the kind of its keys.
    Map(Kind),
}

pub enum Step {
    /// A scalar or an enum.
    Plain(Kind),
    Message(Message),
    /// One of Google's messages that make a scalar optional.
    Wrapper(Kind),
    Instant,
    Date,
    TimeOfDay,
    Decimal,
    Json(MessageDescriptor),
}

#[derive(Default)]
pub struct Planner {
    /// The messages that are open.
    around: Vec<MessageDescriptor>,
    pub types: usize,
}

impl Planner {
    pub fn message(&mut self, descriptor: &MessageDescriptor) -> Result<(Message, HiveType), String> {
        count_type(&mut self.types, descriptor.fields().len())?;
        self.around.push(descriptor.clone());
        let (mut fields, mut columns) = (Vec::new(), Vec::new());
        for field in descriptor.fields() {
            let (form, step, hive_type) = self.field(&field)?;
            columns.push(Column::new(field.name(), hive_type));
            fields.push(Field { name: field.name().into(), number: field.number(), form, step, oneof: None });
        }
        self.around.pop();
        let places = HashMap::from_iter(fields.iter().map(|field| field.number).zip(0..));
        let mut oneofs = Vec::new();
        for oneof in descriptor.oneofs().filter(|oneof| oneof.fields().len() > 1) {
            let members = Vec::from_iter(oneof.fields().filter_map(|field| places.get(&field.number()).copied()));
            members.iter().for_each(|place: &usize| fields[*place].oneof = Some(oneofs.len()));
            oneofs.push(members);
        }
        Ok((Message { descriptor: descriptor.clone(), fields, places, oneofs }, HiveType::Struct(columns)))
    }

    fn field(&mut self, field: &FieldDescriptor) -> Result<(Form, Step, HiveType), String> {
        if let (true, Kind::Message(entry)) = (field.is_map(), field.kind()) {
            let (key, value) = entry.get_field(1).zip(entry.get_field(2)).ok_or("a map's entry lacks a field")?;
            let ((_, key_type), (step, value_type)) = (self.value(key.kind())?, self.value(value.kind())?);
            if matches!(key.kind(), Kind::Message(_) | Kind::Enum(_) | Kind::Float | Kind::Double | Kind::Bytes) {
                return Err(format!("the keys of `{}` have a type that no key may have", field.name()));
            }
            return Ok((Form::Map(key.kind()), step, HiveType::Map(key_type.into(), value_type.into())));
        }
        let (step, hive_type) = self.value(field.kind())?;
        Ok(match field.is_list() {
            true => (Form::Repeated, step, HiveType::Array(hive_type.into())),
            false => (if tracks_presence(field) { Form::Optional } else { Form::Defaulted }, step, hive_type),
        })
    }

    fn value(&mut self, kind: Kind) -> Result<(Step, HiveType), String> {
        count_type(&mut self.types, 0)?;
        let plain = match &kind {
            Kind::Bool => HiveType::Boolean,
            Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => HiveType::Int,
            Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 | Kind::Uint32 | Kind::Fixed32 => HiveType::BigInt,
            Kind::Uint64 | Kind::Fixed64 => HiveType::Decimal { precision: 20, scale: 0 },
            Kind::Float => HiveType::Float,
            Kind::Double => HiveType::Double,
            Kind::String | Kind::Enum(_) => HiveType::String,
            Kind::Bytes => HiveType::Binary,
            Kind::Message(message) => return self.nested(message),
        };
        Ok((Step::Plain(kind), plain))
    }

    fn nested(&mut self, message: &MessageDescriptor) -> Result<(Step, HiveType), String> {
        let as_json = || (Step::Json(message.clone()), HiveType::String);
        Ok(match (message.full_name(), message.get_field(1)) {
            ("google.protobuf.Timestamp", _) => (Step::Instant, HiveType::Timestamp),
            ("google.type.Date", _) => (Step::Date, HiveType::Date),
            ("google.type.TimeOfDay", _) => (Step::TimeOfDay, HiveType::String),
            ("confluent.type.Decimal", _) => (Step::Decimal, HiveType::String),
            ("google.protobuf.Struct" | "google.protobuf.Value" | "google.protobuf.ListValue", _) => as_json(),
            (name, Some(inner))
                if name.starts_with("google.protobuf.") && name.ends_with("Value") && is_scalar(&inner) =>
            {
                (Step::Wrapper(inner.kind()), self.value(inner.kind())?.1)
            }
            _ if self.around.contains(message) || self.around.len() > MAX_NESTING / 2 => as_json(),
            _ if message.fields().len() == 0 => as_json(),
            _ => self.message(message).map(|(message, hive_type)| (Step::Message(message), hive_type))?,
        })
    }
}

fn is_scalar(field: &FieldDescriptor) -> bool {
    field.name() == "value" && !field.is_list() && !matches!(field.kind(), Kind::Message(_) | Kind::Enum(_))
}
