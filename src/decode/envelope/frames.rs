//! What stands before a record in a message, and names its schema.

use prost::encoding::decode_varint;

use crate::avro::SINGLE_OBJECT_MARK;
use crate::model::SchemaKey;

/// A zero byte and a schema's id, as Confluent's serializers write.
#[inline]
pub fn with_id(message: &[u8]) -> Result<(SchemaKey, &[u8]), String> {
    match message {
        [0, a, b, c, d, payload @ ..] => Ok((SchemaKey::Id(u32::from_be_bytes([*a, *b, *c, *d])), payload)),
        [] | [0, ..] => Err(format!("its {} bytes are too few for a schema's id", message.len())),
        [first, ..] => {
            Err(format!("it begins with the byte {first}, and not with the 0 that comes before a schema's id"))
        }
    }
}

#[inline]
pub fn with_fingerprint(message: &[u8]) -> Option<(SchemaKey, &[u8])> {
    let (fingerprint, payload) = message.strip_prefix(&SINGLE_OBJECT_MARK)?.split_first_chunk()?;
    Some((SchemaKey::Fingerprint(u64::from_le_bytes(*fingerprint)), payload))
}

/// The places of a Protobuf message in its file and in those around it, which follow the id.
pub fn message_indexes(payload: &mut &[u8]) -> Result<Vec<usize>, String> {
    const DEEPEST: usize = 100;
    let mut number =
        || decode_varint(payload).ok().filter(|zigzag| zigzag % 2 == 0).map(|zigzag| (zigzag / 2) as usize);
    let indexes = match number() {
        Some(0) => Some(vec![0]),
        Some(count @ ..=DEEPEST) => (0..count).map(|_| number()).collect(),
        _ => None,
    };
    indexes.ok_or_else(|| "after its schema's id it does not say which message it is".into())
}
