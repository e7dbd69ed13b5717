//! An Avro value as JSON text, for the types that Hive cannot declare: recursive, empty or very deep ones.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use crate::avro::binary::{DatumError, Reader};
use crate::avro::{AvroType, NodeId, Schema};
use crate::decode::typed::SizeLimit;
use crate::model::MAX_TYPE_DEPTH;
use crate::spelling::write_string;

pub fn write_json(
    schema: &Schema,
    id: NodeId,
    reader: &mut Reader,
    (depth, limit): (usize, SizeLimit),
    out: &mut Vec<u8>,
) -> Result<(), DatumError> {
    if depth > MAX_TYPE_DEPTH {
        return Err(DatumError::Has("values nested too deep"));
    }
    limit.check(out.len())?;
    let member = |key: Option<&[u8]>, id: NodeId, reader: &mut Reader, out: &mut Vec<u8>| {
        if let Some(key) = key {
            str::from_utf8(key).map_err(|_| DatumError::Has("a key that is not UTF-8"))?;
            write_string(key, out);
            out.push(b':');
        }
        write_json(schema, id, reader, (depth + 1, limit), out).map(|()| out.push(b','))
    };
    let real = |number: f64| if number.is_finite() { json!(number) } else { json!(number.to_string()) };
    let plain = match &schema[id].kind {
        AvroType::Null => json!(null),
        AvroType::Boolean => json!(reader.boolean()?),
        AvroType::Int | AvroType::Long => json!(reader.long()?),
        AvroType::Float => real(reader.float()?.into()),
        AvroType::Double => real(reader.double()?),
        AvroType::Bytes => json!(BASE64_STANDARD.encode(reader.bytes()?)),
        AvroType::Fixed(size) => json!(BASE64_STANDARD.encode(reader.take(*size)?)),
        AvroType::String => {
            json!(str::from_utf8(reader.bytes()?).map_err(|_| DatumError::Has("a string that is not UTF-8"))?)
        }
        AvroType::Enum(symbols) => json!(reader.choice(symbols)?),
        AvroType::Union(branches) => return write_json(schema, *reader.choice(branches)?, reader, (depth, limit), out),
        AvroType::Array(items) => {
            return within(*b"[]", out, |out| reader.items(|reader| member(None, *items, reader, out)));
        }
        AvroType::Map(values) => {
            return within(*b"{}", out, |out| {
                reader.items(|reader| member(Some(reader.bytes()?), *values, reader, out))
            });
        }
        AvroType::Record(fields) => {
            return within(*b"{}", out, |out| {
                fields.iter().try_for_each(|(name, id)| member(Some(name.as_bytes()), *id, reader, out))
            });
        }
    };
    out.extend(plain.to_string().bytes());
    Ok(())
}

fn within(
    [opening, closing]: [u8; 2],
    out: &mut Vec<u8>,
    members: impl FnOnce(&mut Vec<u8>) -> Result<(), DatumError>,
) -> Result<(), DatumError> {
    out.push(opening);
    members(out)?;
    out.pop_if(|last| *last == b',');
    out.push(closing);
    Ok(())
}
