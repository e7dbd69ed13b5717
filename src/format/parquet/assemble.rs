//! Reads a Parquet file of any writer as packed rows of a table. Columns and fields match by name, ignoring case.

use std::collections::HashMap;
use std::ops::Range;

use parquet::basic::Repetition;
use parquet::errors::Result as ParquetResult;
use parquet::schema::types::Type;

use super::column::{LeafColumn, LeafType};
use super::file::ParquetFile;
use super::footer::Writer;
use super::types::{Items, hive_type, items, reads_as, repetition, units_a_second};
use crate::error::{Error, Result};
use crate::format::agenda::Agenda;
use crate::model::row::{END_OF_FIELDS, END_OF_ITEMS, NULL, VALUE};
use crate::model::{Column, HiveType};
use crate::storage::Download;

/// About how much is unpacked at a time.
const STEP_BYTES: usize = 1 << 20;

struct Node {
    /// The definition level from which it is not null.
    defined: i16,
    leaves: Range<usize>,
    kind: Kind,
}

/// With its index in the table's type.
type Field = (u16, Node);

enum Kind {
    Leaf,
    Struct(Vec<Field>),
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
    leaves: Vec<LeafType>,
    /// How many of the file's leaves have been passed.
    passed: usize,
    unpaired: Vec<String>,
}

impl Pairing {
    fn fields(&mut self, group: &Type, columns: &[Column], defined: i16, repeated: i16) -> Result<Vec<Field>, String> {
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
        if fields.is_empty() { Err("it has none of the table's columns".into()) } else { Ok(fields) }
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
            (Some(None), HiveType::Struct(columns)) => {
                Kind::Struct(self.fields(field, columns, defined, repeated).ok()?)
            }
            (None, _) if reads_as(&hive_type(field, 0)?, wanted) => {
                let units_a_second = units_a_second(field).unwrap_or(1);
                self.leaves.push(LeafType { index: self.passed, hive_type: wanted.clone(), units_a_second });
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
    fn skip(&self, slots: u64, leaves: &mut [LeafColumn]) -> ParquetResult<()> {
        leaves[self.leaves.clone()].iter_mut().try_for_each(|leaf| leaf.skip_slots(slots))
    }

    /// False for a null, of which nothing is written.
    fn pack(&self, leaves: &mut [LeafColumn], out: &mut Vec<u8>) -> ParquetResult<bool> {
        let (first, definition) = (self.leaves.start, leaves[self.leaves.start].definition()?);
        match &self.kind {
            _ if definition < self.defined => self.skip(1, leaves)?,
            Kind::Collection { .. } if definition == self.defined => {
                self.skip(1, leaves)?;
                out.push(END_OF_ITEMS);
            }
            Kind::Leaf => leaves[first].copy_value(out)?,
            Kind::Struct(fields) => {
                for (index, field) in fields {
                    out.extend(index.to_le_bytes());
                    if !field.pack(leaves, out)? {
                        out.truncate(out.len() - size_of::<u16>());
                    }
                }
                out.extend(END_OF_FIELDS.to_le_bytes());
            }
            Kind::Collection { repeated, key, value } => loop {
                let marker = out.len();
                out.push(VALUE);
                if let Some(key) = key {
                    key.pack(leaves, out)?;
                }
                if !value.pack(leaves, out)? {
                    out[marker] = NULL;
                }
                if leaves[first].repetition() != *repeated {
                    break out.push(END_OF_ITEMS);
                }
            },
        }
        Ok(definition >= self.defined)
    }
}

pub struct ParquetRows {
    file: ParquetFile,
    columns: Vec<Field>,
    /// The file's fields that the table lacks.
    pub unpaired: Vec<String>,
    types: Vec<LeafType>,
    /// One for each of `types`, in the current row group.
    leaves: Vec<LeafColumn>,
    agenda: Agenda,
    next_row_group: usize,
    rows_left: u64,
}

impl ParquetRows {
    /// Fails if Hive would not read the file's values in `columns`.
    pub fn open(file: Box<dyn Download>, size: u64, columns: &[Column]) -> Result<Self> {
        Self::of(ParquetFile::open(file, size)?, columns)
    }

    /// In those of the file's own columns for which Hive has a type, which it also gives.
    pub fn as_stored(file: Box<dyn Download>, size: u64) -> Result<(Self, Vec<Column>)> {
        let file = ParquetFile::open(file, size)?;
        let columns: Vec<_> = file.read(|reader| {
            let fields = reader.metadata().file_metadata().schema().get_fields().iter();
            let typed = fields.filter_map(|field| Some(Column::new(field.name().to_lowercase(), hive_type(field, 0)?)));
            Ok(typed.take(END_OF_FIELDS.into()).collect())
        })?;
        Self::of(file, &columns).map(|rows| (rows, columns))
    }

    fn of(file: ParquetFile, columns: &[Column]) -> Result<Self> {
        let mut pairing = Pairing::default();
        let paired =
            file.read(|reader| Ok(pairing.fields(reader.metadata().file_metadata().schema(), columns, 0, 0)))?;
        Ok(Self {
            file,
            columns: paired.map_err(Error::failed)?,
            unpaired: pairing.unpaired,
            types: pairing.leaves,
            leaves: Vec::new(),
            agenda: Agenda::default(),
            next_row_group: 0,
            rows_left: 0,
        })
    }

    pub fn writer(&self) -> Result<Writer> {
        self.file.read(|reader| Ok(Writer::of(reader.metadata().file_metadata())))
    }

    /// Appends some rows to `out`. False at the end of the file.
    pub fn read(&mut self, out: &mut Vec<u8>) -> Result<bool> {
        self.file.read(|reader| {
            while self.rows_left == 0 {
                self.leaves.clear();
                if self.next_row_group == reader.num_row_groups() {
                    return Ok(false);
                }
                let row_group = reader.get_row_group(self.next_row_group)?;
                (self.rows_left, self.next_row_group) =
                    (row_group.metadata().num_rows().try_into()?, self.next_row_group + 1);
                for leaf in self.types.iter().filter(|_| self.rows_left > 0) {
                    self.leaves.push(LeafColumn::open(leaf, &*row_group)?);
                }
                self.agenda = Agenda::new(self.columns.len());
            }
            let end = out.len() + STEP_BYTES;
            while self.rows_left > 0 && out.len() < end {
                self.agenda.next_row(|at| {
                    let (index, node) = &self.columns[at];
                    let first = &self.leaves[node.leaves.start];
                    if first.definition()? < node.defined {
                        let nulls = first.run_length().min(self.rows_left);
                        return node.skip(nulls, &mut self.leaves).map(|()| nulls);
                    }
                    out.extend(index.to_le_bytes());
                    node.pack(&mut self.leaves, out).map(|_| 1)
                })?;
                out.extend(END_OF_FIELDS.to_le_bytes());
                self.rows_left -= 1;
            }
            Ok(true)
        })
    }
}
