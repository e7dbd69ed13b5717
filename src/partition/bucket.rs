//! Gives each row the bucket that Hive's own insert would.

use crate::model::row::Cursor;
use crate::model::{Bucket, Buckets, Column, HiveType};

const SEED: u32 = 104_729;

pub struct Bucketer {
    buckets: Buckets,
    /// For each of the table's columns, its place among the keys.
    places: Vec<Option<usize>>,
    hashes: Vec<i32>,
}

impl Bucketer {
    pub fn new(buckets: &Buckets, columns: &[Column]) -> Self {
        let place = |column: &Column| buckets.keys.iter().position(|key| key.name == column.name);
        Self {
            buckets: buckets.clone(),
            places: columns.iter().map(place).collect(),
            hashes: vec![0; buckets.keys.len()],
        }
    }

    /// `columns` are those of the packed `row`.
    pub fn bucket(&mut self, row: &[u8], columns: &[Column]) -> Bucket {
        let mut row = Cursor(row);
        self.hashes.fill(0);
        while let Some(index) = row.field() {
            match self.places.get(index) {
                Some(&Some(place)) => {
                    self.hashes[place] = hash(&columns[index].hive_type, &mut row, self.buckets.version)
                }
                _ => row.skip(&columns[index].hive_type),
            }
        }
        (self.hashes.iter().copied().fold(0, step) & i32::MAX).cast_unsigned() % self.buckets.count
    }
}

fn step(hash: i32, next: i32) -> i32 {
    hash.wrapping_mul(31).wrapping_add(next)
}

fn hash(hive_type: &HiveType, value: &mut Cursor, version: u8) -> i32 {
    let halves = |bits: i64| (bits ^ (bits >> 32)) as i32;
    let either = |first: i32, bytes: &[u8]| if version == 1 { first } else { murmur(bytes) };
    match hive_type {
        HiveType::Boolean => value.fixed::<1>()[0].into(),
        HiveType::TinyInt => i32::from_le_bytes(value.fixed()),
        HiveType::SmallInt => {
            let number = i32::from_le_bytes(value.fixed());
            either(number, &(number as i16).to_be_bytes())
        }
        HiveType::Int | HiveType::Date => {
            let number = i32::from_le_bytes(value.fixed());
            either(number, &number.to_be_bytes())
        }
        HiveType::BigInt => {
            let number = i64::from_le_bytes(value.fixed());
            either(halves(number), &number.to_be_bytes())
        }
        // Java has one NaN. Version 2 takes the bits for a number, and makes a float of that.
        HiveType::Float => {
            let number = f32::from_le_bytes(value.fixed());
            let bits = if number.is_nan() { 0x7FC0_0000 } else { number.to_bits().cast_signed() };
            either(bits, &(bits as f32).to_be_bytes())
        }
        HiveType::Double => {
            let number = f64::from_le_bytes(value.fixed());
            let bits = if number.is_nan() { 0x7FF8 << 48 } else { number.to_bits().cast_signed() };
            either(halves(bits), &(bits as f64).to_be_bytes())
        }
        HiveType::String | HiveType::Varchar(_) if version == 1 => {
            let start = i32::from(*hive_type != HiveType::String);
            value.bytes().iter().map(|byte| byte.cast_signed().into()).fold(start, step)
        }
        HiveType::String | HiveType::Varchar(_) => murmur(value.bytes()),
        HiveType::Array(element) => {
            let mut all = 0;
            while let Some(has_value) = value.item() {
                all = step(all, if has_value { hash(element, value, version) } else { 0 });
            }
            all
        }
        HiveType::Map(key, item) => {
            let mut all = 0i32;
            while let Some(has_value) = value.item() {
                let of_key = hash(key, value, version);
                all = all.wrapping_add(of_key ^ if has_value { hash(item, value, 1) } else { 0 });
            }
            all
        }
        // A table with such a key is refused before any row is read.
        HiveType::Decimal { .. } | HiveType::Char(_) | HiveType::Binary | HiveType::Timestamp | HiveType::Struct(_) => {
            value.skip(hive_type);
            0
        }
    }
}

/// Hive's 32-bit Murmur3. Unlike the standard one, and so unlike any crate's, it takes the last bytes as signed.
fn murmur(bytes: &[u8]) -> i32 {
    let mixed = |block: u32| block.wrapping_mul(0xCC9E_2D51).rotate_left(15).wrapping_mul(0x1B87_3593);
    let (blocks, tail) = bytes.as_chunks();
    let absorb = |hash: u32, block: &[u8; 4]| {
        (hash ^ mixed(u32::from_le_bytes(*block))).rotate_left(13).wrapping_mul(5).wrapping_add(0xE654_6B64)
    };
    let last = tail.iter().zip([0, 8, 16]).fold(0, |all, (byte, shift)| all ^ (i32::from(byte.cast_signed()) << shift));
    let mut hash = blocks.iter().fold(SEED, absorb) ^ mixed(last.cast_unsigned()) ^ bytes.len() as u32;
    hash = (hash ^ (hash >> 16)).wrapping_mul(0x85EB_CA6B);
    hash = (hash ^ (hash >> 13)).wrapping_mul(0xC2B2_AE35);
    (hash ^ (hash >> 16)).cast_signed()
}
