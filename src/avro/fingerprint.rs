//! The number by which single-object encoding names a schema: a CRC of its canonical form.

use std::collections::HashSet;

use serde_json::json;

use super::schema::{AvroType, NodeId, Schema};

/// What comes before the fingerprint in a message.
pub const SINGLE_OBJECT_MARK: [u8; 2] = [0xC3, 0x01];
const EMPTY: u64 = 0xC15D_213A_A4D7_A795;

pub fn fingerprint(schema: &Schema) -> u64 {
    let shift = |sum: u64, _| (sum >> 1) ^ (EMPTY & (sum & 1).wrapping_neg());
    let text = canonical(schema, schema.root, &mut HashSet::new());
    text.bytes().fold(EMPTY, |sum, byte| (0..8).fold(sum ^ u64::from(byte), shift))
}

fn canonical(schema: &Schema, id: NodeId, defined: &mut HashSet<NodeId>) -> String {
    let (name, is_new) = (json!(schema[id].name), defined.insert(id));
    let mut inner = |id: &NodeId| canonical(schema, *id, defined);
    match &schema[id].kind {
        AvroType::Fixed(size) if is_new => format!(r#"{{"name":{name},"type":"fixed","size":{size}}}"#),
        AvroType::Enum(symbols) if is_new => format!(r#"{{"name":{name},"type":"enum","symbols":{}}}"#, json!(symbols)),
        AvroType::Record(fields) if is_new => {
            let fields = fields.iter().map(|(name, id)| format!(r#"{{"name":{},"type":{}}}"#, json!(name), inner(id)));
            format!(r#"{{"name":{name},"type":"record","fields":[{}]}}"#, Vec::from_iter(fields).join(","))
        }
        AvroType::Array(items) => format!(r#"{{"type":"array","items":{}}}"#, inner(items)),
        AvroType::Map(values) => format!(r#"{{"type":"map","values":{}}}"#, inner(values)),
        AvroType::Union(branches) => format!("[{}]", Vec::from_iter(branches.iter().map(inner)).join(",")),
        _ => name.to_string(),
    }
}
