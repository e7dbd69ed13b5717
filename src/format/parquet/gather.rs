//! Sums up a top-level column from its leaf. Where that has a dictionary, each distinct value is looked at once.

use super::dictionary::{Dictionary, byte_arrays};
use super::leaf::{Leaf, LeafType};
use super::statistics::numbers;
use crate::format::JULIAN_DAY_OF_1970;
use crate::format::gather::{add_bytes, add_decimal, add_integers, length, seconds};
use crate::number::unscaled;
use crate::statistics::{Values, ordered};

pub fn from_leaf(leaf: &Leaf, dictionary: Option<&Dictionary>, values: &mut Values) {
    let count: u32 = leaf.runs.iter().filter(|run| run.definition == leaf.defined).map(|run| run.slots).sum();
    if count == 0 {
        return;
    }
    values.count += u64::from(count);
    let (plain, at_most) = dictionary.map_or((&leaf.values, count as usize), |it| (&it.values, it.count));
    if leaf.kind != LeafType::Boolean {
        values.distinct.reserve(at_most);
    }
    match leaf.kind {
        LeafType::Boolean => values.total += plain.iter().map(|flag| u64::from(*flag)).sum::<u64>(),
        LeafType::Int32 => add_integers(numbers(plain, i32::from_le_bytes).map(i64::from), values),
        LeafType::Int64 => add_integers(numbers(plain, i64::from_le_bytes), values),
        LeafType::Float => add_integers(numbers(plain, f32::from_le_bytes).map(|it| ordered(it.into())), values),
        LeafType::Double => add_integers(numbers(plain, f64::from_le_bytes).map(ordered), values),
        LeafType::Decimal { width } => {
            plain.chunks_exact(width.into()).for_each(|it| add_decimal(unscaled(it), values))
        }
        LeafType::Timestamp => add_integers(numbers(plain, seconds_of_int96), values),
        LeafType::Text | LeafType::Binary => {
            let (is_text, texts) = (leaf.kind == LeafType::Text, || byte_arrays(plain).map(|bytes| &bytes[4..]));
            let total = add_bytes(texts(), is_text, values);
            values.total += dictionary.map_or(total, |dictionary| {
                let lengths = Vec::from_iter(texts().map(|text| length(text, is_text)));
                dictionary.indexes.iter().map(|index| lengths[*index as usize]).sum()
            });
        }
    }
}

fn seconds_of_int96([nanoseconds @ .., a, b, c, d]: [u8; 12]) -> i64 {
    seconds(i32::from_le_bytes([a, b, c, d]).wrapping_sub(JULIAN_DAY_OF_1970), i64::from_le_bytes(nanoseconds))
}
