//! Reads a Parquet file of any writer as packed rows of a table. Columns and fields match by name, ignoring case.

use std::collections::HashMap;
use std::ops::Range;

use parquet::basic::Repetition;
use parquet::column::reader::ColumnReader;
use parquet::schema::types::Type;

use super::column::LeafColumn;
use super::file::ParquetFile;
use super::footer::Writer;
use super::types::{Items, hive_type, items, reads_as, repetition, units_a_second};
use crate::error::{Error, Result};
use crate::model::row::{END_OF_FIELDS, END_OF_ITEMS, NULL, VALUE};
use crate::model::{Column, HiveType};
use crate::storage::Download;

/// About how much is unpacked at a time.
const STEP_BYTES: u64 = 1 << 20;
const STEP_ROWS: u64 = 256;

struct Node {
    /// The definition level from which it is not null.
    defined: i16,
    leaves: Range<usize>,
    kind: Kind,
}

enum Kind {
    Leaf,
    /// Each field with its index in the table's type.
    Struct(Vec<(u16, Node)>),
    Collection {
        /// The repetition level of items after the first.
        repeated: i16,
        key: Option<Box<Node>>,
        value: Box<Node>,
    },
}

/// Pairs the file's schema with the table's.
#[derive(Default)]
struct Pairing {
    leaves: Vec<LeafColumn>,
    /// How many of the file's leaves have been passed.
    passed: usize,
    unpaired: Vec<String>,
}

impl Pairing {
    fn fields(&mut self, group: &Type, columns: &[Column], defined: i16, repeated: i16) -> Result<Kind, String> {
        let mut wanted: HashMap<_, _> = columns.iter().zip(0..).map(|(it, index)| (&*it.name, (index, it))).collect();
        let mut fields = Vec::new();
        for field in group.get_fields() {
            let Some((index, column)) = wanted.remove(&*field.name().to_lowercase()) else {
                self.passed += leaf_count(field);
                let above = if group.is_schema() { String::new() } else { format!("{}.", group.name()) };
                self.unpaired.push(above + field.name());
                continue;
            };
            let is_plain = repetition(field) != Repetition::REPEATED;
            let node = is_plain.then(|| self.node(field, &column.hive_type, defined, repeated)).flatten();
            let stored = || hive_type(field, 0).map_or("of a type that Hive lacks".into(), |it| it.to_string());
            let misfit =
                || format!("its column `{}` is {}, and the table's is {}", column.name, stored(), column.hive_type);
            fields.push((index, node.ok_or_else(misfit)?));
        }
        if fields.is_empty() { Err("it has none of the table's columns".into()) } else { Ok(Kind::Struct(fields)) }
    }

    fn node(&mut self, field: &Type, wanted: &HiveType, above: i16, repeated: i16) -> Option<Node> {
        let (first, defined) = (self.leaves.len(), above + i16::from(repetition(field) == Repetition::OPTIONAL));
        let mut item = |field, wanted| self.node(field, wanted, defined + 1, repeated + 1).map(Box::new);
        let kind = match (field.is_group().then(|| items(field)), wanted) {
            (Some(Some(Items { key: None, value })), HiveType::Array(element)) => {
                Kind::Collection { repeated: repeated + 1, key: None, value: item(value, element)? }
            }
            (Some(Some(Items { key: Some(key), value })), HiveType::Map(key_type, value_type)) => {
                let key = item(key, key_type).filter(|key| key.defined == defined + 1)?;
                Kind::Collection { repeated: repeated + 1, key: Some(key), value: item(value, value_type)? }
            }
            (Some(None), HiveType::Struct(columns)) => self.fields(field, columns, defined, repeated).ok()?,
            (None, _) if reads_as(&hive_type(field, 0)?, wanted) => {
                self.leaves.push(LeafColumn::new(self.passed, wanted.clone(), units_a_second(field).unwrap_or(1)));
                self.passed += 1;
                Kind::Leaf
            }
            _ => return None,
        };
        Some(Node { defined, leaves: first..self.leaves.len(), kind })
    }
}

fn leaf_count(field: &Type) -> usize {
    if field.is_primitive() { 1 } else { field.get_fields().iter().map(|inner| leaf_count(inner)).sum() }
}

impl Node {
    /// False for a null, of which nothing is written.
    fn pack(&self, leaves: &mut [LeafColumn], out: &mut Vec<u8>) -> bool {
        let (first, definition) = (self.leaves.start, leaves[self.leaves.start].definition());
        let mut skip = || leaves[self.leaves.clone()].iter_mut().for_each(LeafColumn::skip_slot);
        match &self.kind {
            _ if definition < self.defined => skip(),
            Kind::Collection { .. } if definition == self.defined => {
                skip();
                out.push(END_OF_ITEMS);
            }
            Kind::Leaf => leaves[first].copy_value(out),
            Kind::Struct(fields) => {
                for (index, field) in fields {
                    out.extend(index.to_le_bytes());
                    if !field.pack(leaves, out) {
                        out.truncate(out.len() - size_of::<u16>());
                    }
                }
                out.extend(END_OF_FIELDS.to_le_bytes());
            }
            Kind::Collection { repeated, key, value } => loop {
                let marker = out.len();
                out.push(VALUE);
                if let Some(key) = key {
                    key.pack(leaves, out);
                }
                if !value.pack(leaves, out) {
                    out[marker] = NULL;
                }
                if leaves[first].repetition() != *repeated {
                    break out.push(END_OF_ITEMS);
                }
            },
        }
        definition >= self.defined
    }
}

pub struct ParquetRows {
    file: ParquetFile,
    root: Node,
    /// The file's fields that the table lacks.
    pub unpaired: Vec<String>,
    leaves: Vec<LeafColumn>,
    /// One for each of `leaves`, in the current row group.
    readers: Vec<ColumnReader>,
    next_row_group: usize,
    rows_left: u64,
    rows_a_step: u64,
}

impl ParquetRows {
    /// Fails if Hive would not read the file's values in `columns`.
    pub fn open(file: Box<dyn Download>, size: u64, columns: &[Column]) -> Result<Self> {
        let (file, mut pairing) = (ParquetFile::open(file, size)?, Pairing::default());
        let kind = file.read(|reader| Ok(pairing.fields(reader.metadata().file_metadata().schema(), columns, 0, 0)))?;
        let root = Node { defined: 0, leaves: 0..pairing.leaves.len(), kind: kind.map_err(Error::failed)? };
        Ok(Self {
            file,
            root,
            unpaired: pairing.unpaired,
            leaves: pairing.leaves,
            readers: vec![],
            next_row_group: 0,
            rows_left: 0,
            rows_a_step: 1,
        })
    }

    pub fn writer(&self) -> Result<Writer> {
        self.file.read(|reader| Ok(Writer::of(reader.metadata().file_metadata())))
    }

    /// Appends some rows to `out`. False at the end of the file.
    pub fn read(&mut self, out: &mut Vec<u8>) -> Result<bool> {
        self.file.read(|reader| {
            while self.rows_left == 0 {
                if self.next_row_group == reader.num_row_groups() {
                    return Ok(false);
                }
                let row_group = reader.get_row_group(self.next_row_group)?;
                let readers = self.leaves.iter().map(|leaf| row_group.get_column_reader(leaf.index));
                self.readers = readers.collect::<Result<_, _>>()?;
                self.rows_left = row_group.metadata().num_rows().try_into()?;
                self.next_row_group += 1;
            }
            let rows = self.rows_left.min(self.rows_a_step);
            self.rows_left -= rows;
            for (leaf, reader) in self.leaves.iter_mut().zip(&mut self.readers) {
                leaf.refill(reader, rows as usize)?;
            }
            let start = out.len();
            (0..rows).for_each(|_| _ = self.root.pack(&mut self.leaves, out));
            // The footer cannot say how large rows are, since a dictionary may hold their values.
            self.rows_a_step = (STEP_BYTES * rows / (out.len() - start) as u64).clamp(1, (2 * rows).min(STEP_ROWS));
            Ok(true)
        })
    }
}
