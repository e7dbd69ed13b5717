//! Packs the fields of a struct, and the items of an array or a map.

use crate::model::row::{END_OF_FIELDS, NULL, VALUE};

/// Packs a field of a struct. `value` says whether it wrote one, as it does not for null.
#[inline(always)]
pub fn as_field<E>(
    index: u16,
    out: &mut Vec<u8>,
    value: impl FnOnce(&mut Vec<u8>) -> Result<bool, E>,
) -> Result<(), E> {
    out.extend_from_slice(&index.to_le_bytes());
    if !value(out)? {
        out.truncate(out.len() - size_of_val(&index));
    }
    Ok(())
}

/// Likewise for an item of an array or, with its key, of a map.
#[inline(always)]
pub fn as_item<E>(out: &mut Vec<u8>, item: impl FnOnce(&mut Vec<u8>) -> Result<bool, E>) -> Result<(), E> {
    let marker = out.len();
    out.push(VALUE);
    if !item(out)? {
        out[marker] = NULL;
    }
    Ok(())
}

/// True, since a struct that has ended is a value.
#[inline(always)]
pub fn end_fields(out: &mut Vec<u8>) -> bool {
    out.extend_from_slice(&END_OF_FIELDS.to_le_bytes());
    true
}
