//! A file's columns, as any writer spells them, as Hive types and as the Arrow types in which they are read.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields};
use parquet::arrow::{FieldLevels, ProjectionMask, parquet_to_arrow_field_levels, parquet_to_arrow_schema};
use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::errors::Result as ParquetResult;
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor, Type, TypePtr};

use crate::error::{Error, Result};
use crate::format::arrow::Shape;
use crate::format::damaged;
use crate::model::{Column, HiveType, MAX_TYPE_DEPTH};

/// A top-level column of a file. Each has a schema and a reader of its own, so that nulls are spelled out for only one
/// at a time.
pub struct StoredColumn {
    node: Node,
    first_leaf: usize,
    schema: SchemaDescriptor,
    read_as: Fields,
}

struct Node {
    name: String,
    content: Content,
}

enum Content {
    /// With its index among the column's leaves, and its type if Hive has one.
    Leaf(usize, Option<HiveType>),
    Array(Box<Node>),
    Map(Box<Node>, Box<Node>),
    Struct(Vec<Node>),
}

/// What the crate needs to read one column.
pub struct Projection {
    pub levels: FieldLevels,
    /// Among the file's.
    pub leaves: Range<usize>,
}

impl StoredColumn {
    pub fn all(file: &SchemaDescriptor) -> ParquetResult<Vec<Self>> {
        let (mut columns, mut first_leaf) = (Vec::new(), 0);
        for field in file.root_schema().get_fields() {
            let root = Type::group_type_builder("").with_fields(vec![without_annotations(field)?]).build()?;
            let schema = SchemaDescriptor::new(root.into());
            let stored = &file.columns()[first_leaf..][..schema.num_columns()];
            // The crate knows the many ways in which writers have spelled lists and maps.
            let arrow = parquet_to_arrow_schema(&schema, None).ok().and_then(|it| it.fields.first().cloned());
            let (node, read_as) = match arrow.map(|field| Node::new(&field, stored, &mut 0)) {
                Some((node, field)) => (node, vec![field].into()),
                None => (Node { name: field.name().into(), content: Content::Leaf(0, None) }, Fields::empty()),
            };
            columns.push(Self { node, first_leaf, schema, read_as });
            first_leaf += stored.len();
        }
        Ok(columns)
    }

    pub fn name(&self) -> String {
        self.node.name.to_lowercase()
    }

    /// None if Hive has no such type.
    pub fn in_hive(&self) -> Option<Column> {
        self.node.column(0)
    }
}

/// The leaves as they lie in pages. The crate would else wrap the times of INT96 that are outside the years 1677 to
/// 2262, cut integers to the width that they claim, and refuse strings that are not UTF-8, which Hive takes.
fn without_annotations(field: &TypePtr) -> ParquetResult<TypePtr> {
    let (physical, length) = match &**field {
        Type::GroupType { basic_info, fields } => {
            let fields = fields.iter().map(without_annotations).collect::<ParquetResult<_>>()?;
            return Ok(Arc::new(Type::GroupType { basic_info: basic_info.clone(), fields }));
        }
        Type::PrimitiveType { physical_type: Physical::INT96, .. } => (Physical::FIXED_LEN_BYTE_ARRAY, 12),
        _ if matches!(primitive(field), Some(HiveType::Decimal { .. } | HiveType::Timestamp)) => {
            return Ok(field.clone());
        }
        Type::PrimitiveType { physical_type, type_length, .. } => (*physical_type, *type_length),
    };
    let builder = Type::primitive_type_builder(field.name(), physical).with_length(length);
    builder.with_repetition(field.get_basic_info().repetition()).build().map(Arc::new)
}

impl Node {
    /// Also gives the field with views for its bytes, so that a value in a dictionary is not copied for each row.
    fn new(field: &Field, leaves: &[ColumnDescPtr], passed: &mut usize) -> (Self, Field) {
        let mut inner = |field: &Field| Self::new(field, leaves, passed);
        let (content, data_type) = match field.data_type() {
            DataType::List(item) => {
                let (node, item) = inner(item);
                (Content::Array(node.into()), DataType::List(item.into()))
            }
            DataType::Map(entry, _) if let DataType::Struct(pair) = entry.data_type() => {
                let [(key, keys), (value, values)] = [inner(&pair[0]), inner(&pair[1])];
                let entry = Field::new_struct(entry.name(), vec![keys, values], false);
                (Content::Map(key.into(), value.into()), DataType::Map(entry.into(), false))
            }
            DataType::Struct(fields) => {
                let (nodes, fields): (_, Vec<_>) = fields.iter().map(|field| inner(field)).unzip();
                (Content::Struct(nodes), DataType::Struct(fields.into()))
            }
            leaf => {
                let content = Content::Leaf(*passed, primitive(leaves[*passed].self_type()));
                *passed += 1;
                (content, if *leaf == DataType::Binary { DataType::BinaryView } else { leaf.clone() })
            }
        };
        (Self { name: field.name().clone(), content }, field.clone().with_data_type(data_type))
    }

    fn column(&self, depth: usize) -> Option<Column> {
        let inner = |node: &Self| Some(Box::new(node.column(depth + 1)?.hive_type));
        let hive_type = match &self.content {
            Content::Leaf(_, hive_type) => hive_type.clone()?,
            _ if depth >= MAX_TYPE_DEPTH => return None,
            Content::Array(item) => HiveType::Array(inner(item)?),
            Content::Map(key, value) => HiveType::Map(inner(key)?, inner(value)?),
            Content::Struct(fields) => {
                HiveType::Struct(fields.iter().map(|field| field.column(depth + 1)).collect::<Option<_>>()?)
            }
        };
        Some(Column::new(self.name.to_lowercase(), hive_type))
    }
}

/// A file's columns paired with a table's by name, ignoring case, at every depth.
#[derive(Default)]
pub struct Pairing {
    pub shapes: Vec<(u16, Shape)>,
    /// One for each shape.
    pub projections: Vec<Projection>,
    /// The file's fields that the table lacks.
    pub unpaired: Vec<String>,
}

fn by_name(columns: &[Column]) -> HashMap<&str, (u16, &HiveType)> {
    columns.iter().zip(0..).map(|(column, index)| (&*column.name, (index, &column.hive_type))).collect()
}

impl Pairing {
    /// Fails if Hive would not read the stored values in `columns`.
    pub fn new(stored: &[StoredColumn], columns: &[Column]) -> Result<Self> {
        let (mut pairing, mut wanted) = (Self::default(), by_name(columns));
        for column @ StoredColumn { node, first_leaf, schema, read_as } in stored {
            let Some((index, hive_type)) = wanted.remove(&*column.name()) else {
                pairing.unpaired.push(node.name.clone());
                continue;
            };
            let mut leaves = Vec::new();
            let shape = pairing.shape(node, hive_type, &mut leaves).ok_or_else(|| {
                let own = column.in_hive().map_or("of a type that Hive lacks".into(), |it| it.hive_type.to_string());
                Error::failed(format!("its column `{}` is {own}, and the table's is {hive_type}", column.name()))
            })?;
            let levels = parquet_to_arrow_field_levels(schema, ProjectionMask::leaves(schema, leaves), Some(read_as));
            let leaves = *first_leaf..first_leaf + schema.num_columns();
            pairing.projections.push(Projection { levels: levels.map_err(damaged)?, leaves });
            pairing.shapes.push((index, shape));
        }
        if pairing.shapes.is_empty() { Err(Error::failed("it has none of the table's columns")) } else { Ok(pairing) }
    }

    /// Adds the leaves that are read to `leaves`.
    fn shape(&mut self, node: &Node, wanted: &HiveType, leaves: &mut Vec<usize>) -> Option<Shape> {
        Some(match (&node.content, wanted) {
            (Content::Leaf(index, Some(stored)), _) if reads_as(stored, wanted) => {
                leaves.push(*index);
                Shape::Primitive(wanted.clone())
            }
            (Content::Array(item), HiveType::Array(wanted)) => Shape::Array(self.shape(item, wanted, leaves)?.into()),
            (Content::Map(key, value), HiveType::Map(key_type, value_type)) => {
                Shape::Map(self.shape(key, key_type, leaves)?.into(), self.shape(value, value_type, leaves)?.into())
            }
            (Content::Struct(fields), HiveType::Struct(columns)) => {
                let (mut shapes, mut wanted) = (Vec::new(), by_name(columns));
                for field in fields {
                    match wanted.remove(&*field.name.to_lowercase()) {
                        Some((index, hive_type)) => shapes.push((index, self.shape(field, hive_type, leaves)?)),
                        None => self.unpaired.push(format!("{}.{}", node.name, field.name)),
                    }
                }
                (!shapes.is_empty()).then_some(Shape::Struct(shapes))?
            }
            _ => return None,
        })
    }
}

pub fn is_int64_timestamp(field: &Type) -> bool {
    let info = field.get_basic_info();
    matches!(info.converted_type(), ConvertedType::TIMESTAMP_MILLIS | ConvertedType::TIMESTAMP_MICROS)
        || matches!(info.logical_type_ref(), Some(LogicalType::Timestamp(_)))
}

fn primitive(field: &Type) -> Option<HiveType> {
    use ConvertedType::*;
    Some(match (field.get_physical_type(), field.get_basic_info().converted_type()) {
        (_, DECIMAL) => {
            let precision = u8::try_from(field.get_precision()).ok().filter(|precision| *precision <= 38)?;
            HiveType::Decimal { precision, scale: field.get_scale().try_into().ok()? }
        }
        (Physical::BOOLEAN, _) => HiveType::Boolean,
        (Physical::INT32, INT_8) => HiveType::TinyInt,
        (Physical::INT32, INT_16) => HiveType::SmallInt,
        (Physical::INT32, INT_32 | NONE) => HiveType::Int,
        (Physical::INT32, DATE) => HiveType::Date,
        (Physical::INT64, _) if is_int64_timestamp(field) => HiveType::Timestamp,
        (Physical::INT64, INT_64 | NONE) => HiveType::BigInt,
        (Physical::INT96, _) => HiveType::Timestamp,
        (Physical::FLOAT, _) => HiveType::Float,
        (Physical::DOUBLE, _) => HiveType::Double,
        (Physical::BYTE_ARRAY, UTF8 | ENUM | JSON) => HiveType::String,
        (Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY, NONE) => HiveType::Binary,
        _ => return None,
    })
}

/// Whether Hive reads values stored as one primitive type in a column of the other, with no loss.
fn reads_as(stored: &HiveType, wanted: &HiveType) -> bool {
    use HiveType::*;
    match (stored, wanted) {
        // Hive 2.3 stores small integers with no mark of their width.
        (Int, TinyInt | SmallInt) | (String | Binary, String | Varchar(_) | Char(_) | Binary) => true,
        _ => wanted.covers(stored),
    }
}
