//! Any Thrift value as a tree, so that fields which we do not know can be sent back as they came.

use thrift::protocol::{
    TFieldIdentifier, TInputProtocol, TListIdentifier, TMapIdentifier, TOutputProtocol, TSetIdentifier,
    TStructIdentifier, TType,
};
use thrift::{ProtocolErrorKind, new_protocol_error};

const MAX_DEPTH: usize = 32;
/// The memory that one decoded message may take.
pub const MAX_MESSAGE_BYTES: usize = 256 << 20;
const VALUE_BYTES: usize = size_of::<(i16, Value)>();

pub type Fields = Vec<(i16, Value)>;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Bool(bool),
    I8(i8),
    I16(i16),
    I32(i32),
    I64(i64),
    /// As its bits, so that a NaN equals itself.
    Double(u64),
    Bytes(Vec<u8>),
    Struct(Fields),
    List(TType, Vec<Value>),
    Set(TType, Vec<Value>),
    Map(TType, TType, Vec<(Value, Value)>),
}

impl Value {
    pub fn thrift_type(&self) -> TType {
        match self {
            Self::Bool(_) => TType::Bool,
            Self::I8(_) => TType::I08,
            Self::I16(_) => TType::I16,
            Self::I32(_) => TType::I32,
            Self::I64(_) => TType::I64,
            Self::Double(_) => TType::Double,
            Self::Bytes(_) => TType::String,
            Self::Struct(_) => TType::Struct,
            Self::List(..) => TType::List,
            Self::Set(..) => TType::Set,
            Self::Map(..) => TType::Map,
        }
    }

    fn write(&self, output: &mut dyn TOutputProtocol) -> thrift::Result<()> {
        match self {
            Self::Bool(value) => output.write_bool(*value),
            Self::I8(value) => output.write_i8(*value),
            Self::I16(value) => output.write_i16(*value),
            Self::I32(value) => output.write_i32(*value),
            Self::I64(value) => output.write_i64(*value),
            Self::Double(bits) => output.write_double(f64::from_bits(*bits)),
            Self::Bytes(bytes) => output.write_bytes(bytes),
            Self::Struct(fields) => write_fields(fields, output),
            Self::List(element, values) => {
                output.write_list_begin(&TListIdentifier::new(*element, length(values)?))?;
                values.iter().try_for_each(|value| value.write(output))
            }
            Self::Set(element, values) => {
                output.write_set_begin(&TSetIdentifier::new(*element, length(values)?))?;
                values.iter().try_for_each(|value| value.write(output))
            }
            Self::Map(key, value, entries) => {
                output.write_map_begin(&TMapIdentifier::new(*key, *value, length(entries)?))?;
                entries.iter().try_for_each(|(key, value)| key.write(output).and_then(|()| value.write(output)))
            }
        }
    }
}

pub fn length<T>(items: &[T]) -> thrift::Result<i32> {
    items.len().try_into().map_err(|_| new_protocol_error(ProtocolErrorKind::SizeLimit, "the request is too long"))
}

pub fn write_fields(fields: &Fields, output: &mut dyn TOutputProtocol) -> thrift::Result<()> {
    output.write_struct_begin(&TStructIdentifier::new(""))?;
    for (id, value) in fields {
        output.write_field_begin(&TFieldIdentifier { name: None, field_type: value.thrift_type(), id: Some(*id) })?;
        value.write(output)?;
    }
    output.write_field_stop()?;
    output.write_struct_end()
}

pub fn read_fields(input: &mut dyn TInputProtocol) -> thrift::Result<Fields> {
    Decoder { input, room: MAX_MESSAGE_BYTES }.fields(0)
}

struct Decoder<'a> {
    input: &'a mut dyn TInputProtocol,
    room: usize,
}

impl Decoder<'_> {
    fn spend(&mut self, bytes: usize) -> thrift::Result<()> {
        self.room = self.room.checked_sub(bytes).ok_or_else(|| {
            new_protocol_error(ProtocolErrorKind::SizeLimit, format!("it needs over {} MiB", MAX_MESSAGE_BYTES >> 20))
        })?;
        Ok(())
    }

    fn fields(&mut self, depth: usize) -> thrift::Result<Fields> {
        let mut fields = Vec::new();
        self.input.read_struct_begin()?;
        loop {
            let field = self.input.read_field_begin()?;
            if field.field_type == TType::Stop {
                return self.input.read_struct_end().map(|()| fields);
            }
            self.spend(VALUE_BYTES)?;
            fields.push((field.id.unwrap_or_default(), self.value(field.field_type, depth + 1)?));
        }
    }

    /// Memory is allocated as the elements arrive, never on the word of the count.
    fn repeat<T>(&mut self, count: i32, read: impl Fn(&mut Self) -> thrift::Result<T>) -> thrift::Result<Vec<T>> {
        self.spend(usize::try_from(count).unwrap_or(usize::MAX).saturating_mul(size_of::<T>()))?;
        (0..count).map(|_| read(self)).collect()
    }

    fn value(&mut self, thrift_type: TType, depth: usize) -> thrift::Result<Value> {
        if depth > MAX_DEPTH {
            return Err(new_protocol_error(
                ProtocolErrorKind::DepthLimit,
                format!("it is nested over {MAX_DEPTH} deep"),
            ));
        }
        Ok(match thrift_type {
            TType::Bool => Value::Bool(self.input.read_bool()?),
            TType::I08 => Value::I8(self.input.read_i8()?),
            TType::I16 => Value::I16(self.input.read_i16()?),
            TType::I32 => Value::I32(self.input.read_i32()?),
            TType::I64 => Value::I64(self.input.read_i64()?),
            TType::Double => Value::Double(self.input.read_double()?.to_bits()),
            TType::String => {
                let bytes = self.input.read_bytes()?;
                self.spend(bytes.len())?;
                Value::Bytes(bytes)
            }
            TType::Struct => Value::Struct(self.fields(depth)?),
            TType::List => {
                let TListIdentifier { element_type, size } = self.input.read_list_begin()?;
                Value::List(element_type, self.repeat(size, |this| this.value(element_type, depth + 1))?)
            }
            TType::Set => {
                let TSetIdentifier { element_type, size } = self.input.read_set_begin()?;
                Value::Set(element_type, self.repeat(size, |this| this.value(element_type, depth + 1))?)
            }
            TType::Map => {
                let map = self.input.read_map_begin()?;
                // The compact protocol gives no types for an empty map.
                let [key, value] = [map.key_type, map.value_type].map(|known| known.unwrap_or(TType::String));
                let entry = |this: &mut Self| Ok((this.value(key, depth + 1)?, this.value(value, depth + 1)?));
                Value::Map(key, value, self.repeat(map.size, entry)?)
            }
            other => return Err(new_protocol_error(ProtocolErrorKind::InvalidData, format!("it holds a {other}"))),
        })
    }
}
