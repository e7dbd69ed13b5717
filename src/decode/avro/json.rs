//! An Avro value as JSON text, for the types that Hive cannot declare: recursive, empty or very deep ones.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use crate::avro::binary::{Flaw, Reader};
use crate::avro::{Kind, NodeId, Schema};
use crate::decode::typed::SizeLimit;
use crate::model::MAX_TYPE_DEPTH;
use crate::spelling::write_string;

pub fn write_json(
    schema: &Schema,
    id: NodeId,
    reader: &mut Reader,
    (depth, limit): (usize, SizeLimit),
    out: &mut Vec<u8>,
) -> Result<(), Flaw> {
    if depth > MAX_TYPE_DEPTH {
        return Err(Flaw::Has("values nested too deep"));
    }
    limit.check(out.len())?;
    let member = |key: Option<&[u8]>, id: NodeId, reader: &mut Reader, out: &mut Vec<u8>| {
        if let Some(key) = key {
            str::from_utf8(key).map_err(|_| Flaw::Has("a key that is not UTF-8"))?;
            write_string(key, out);
            out.push(b':');
        }
        write_json(schema, id, reader, (depth + 1, limit), out).map(|()| out.push(b','))
    };
    let real = |number: f64| if number.is_finite() { json!(number) } else { json!(number.to_string()) };
    let plain = match &schema[id].kind {
        Kind::Null => json!(null),
        Kind::Boolean => json!(reader.boolean()?),
        Kind::Int | Kind::Long => json!(reader.long()?),
        Kind::Float => real(reader.float()?.into()),
        Kind::Double => real(reader.double()?),
        Kind::Bytes => json!(BASE64_STANDARD.encode(reader.bytes()?)),
        Kind::Fixed(size) => json!(BASE64_STANDARD.encode(reader.take(*size)?)),
        Kind::String => json!(str::from_utf8(reader.bytes()?).map_err(|_| Flaw::Has("a string that is not UTF-8"))?),
        Kind::Enum(symbols) => json!(reader.choice(symbols)?),
        Kind::Union(branches) => return write_json(schema, *reader.choice(branches)?, reader, (depth, limit), out),
        Kind::Array(items) => {
            return within(*b"[]", out, |out| reader.items(|reader| member(None, *items, reader, out)));
        }
        Kind::Map(values) => {
            return within(*b"{}", out, |out| {
                reader.items(|reader| member(Some(reader.bytes()?), *values, reader, out))
            });
        }
        Kind::Record(fields) => {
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
    members: impl FnOnce(&mut Vec<u8>) -> Result<(), Flaw>,
) -> Result<(), Flaw> {
    out.push(opening);
    members(out)?;
    out.pop_if(|last| *last == b',');
    out.push(closing);
    Ok(())
}
