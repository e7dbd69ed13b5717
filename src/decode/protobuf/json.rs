//! A Protobuf message as JSON text, for the types that Hive cannot declare: recursive, empty or very deep ones.

use prost_reflect::{DynamicMessage, Kind, MessageDescriptor};

use super::wire::{Wire, fields};
use crate::avro::binary::DatumError;
use crate::decode::typed::{MISFIT, TOO_LARGE};
use crate::model::MAX_TYPE_DEPTH;

/// What a `DynamicMessage` takes in memory for each value and for each message, though either may be two bytes.
const VALUE_BYTES: usize = 128;
const MESSAGE_BYTES: usize = 768;

pub struct Json {
    pub text: String,
    /// The message and the number of the first field that the schema lacks, and so the text too.
    pub unknown: Option<(MessageDescriptor, u32)>,
}

/// Takes about `most` bytes of memory at most.
pub fn as_json(descriptor: &MessageDescriptor, body: &[u8], most: usize) -> Result<Json, DatumError> {
    let mut survey = Survey { bytes_left: most, unknown: None };
    survey.message(descriptor, body, 0)?;
    let message = DynamicMessage::decode(descriptor.clone(), body).map_err(|_| MISFIT)?;
    Ok(Json { text: serde_json::to_string(&message).map_err(|_| MISFIT)?, unknown: survey.unknown })
}

/// Goes through a message before it is built.
struct Survey {
    bytes_left: usize,
    unknown: Option<(MessageDescriptor, u32)>,
}

impl Survey {
    fn message(&mut self, descriptor: &MessageDescriptor, body: &[u8], depth: usize) -> Result<(), DatumError> {
        if depth > MAX_TYPE_DEPTH {
            return Err(DatumError::Has("values nested too deep"));
        }
        self.spend(MESSAGE_BYTES)?;
        for field in fields(body) {
            let (number, value) = field?;
            let own = descriptor.get_field(number).map(|field| (field.kind(), field.name().len()));
            let known = own.or_else(|| descriptor.get_extension(number).map(|it| (it.kind(), it.full_name().len())));
            self.spend(VALUE_BYTES + known.as_ref().map_or(0, |(_, name)| *name))?;
            if known.is_none() {
                self.unknown.get_or_insert_with(|| (descriptor.clone(), number));
            }
            let is_any = descriptor.full_name() == "google.protobuf.Any";
            match (known.map(|(kind, _)| kind), value) {
                (Some(Kind::Message(inner)), value) => self.message(&inner, value.body()?, depth + 1)?,
                (Some(Kind::String | Kind::Bytes) | None, Wire::Bytes(bytes)) if !is_any => {
                    self.spend(2 * bytes.len())?
                }
                // A packed list, or fields that cannot be told apart here.
                (_, Wire::Bytes(bytes) | Wire::Group(bytes)) => self.spend(bytes.len().saturating_mul(VALUE_BYTES))?,
                (Some(kind), Wire::Varint(_)) => _ = value.integer(&kind)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn spend(&mut self, bytes: usize) -> Result<(), DatumError> {
        self.bytes_left.checked_sub(bytes).map(|left| self.bytes_left = left).ok_or(TOO_LARGE)
    }
}
