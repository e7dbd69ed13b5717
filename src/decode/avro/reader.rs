//! Packs an Avro datum in the Hive types that its schema stands for.

use super::json::write_json;
use crate::avro::binary::{DatumError, Reader};
use crate::avro::{AvroType, NodeId, Schema};
use crate::decode::infer::MAX_NESTING;
use crate::decode::row::Context;
use crate::decode::typed::LogicalType::{Blob, Count, Spelled};
use crate::decode::typed::{
    CompiledSchema, LogicalType, MISFIT, SchemaReader, SizeLimit, UNFOLDS, VARIABLE_DECIMAL, count_type, decimal_text,
};
use crate::model::row::{END_OF_ITEMS, as_field, as_item, end_fields, pack_bytes, pack_text};
use crate::model::{Column, HiveType};
use crate::time_formats::TimeReader;

/// `references` are the schemas whose types it may use.
pub fn reader(schema: &[u8], references: &[(String, Vec<u8>)]) -> Result<CompiledSchema, String> {
    let schema = Schema::parse(schema, references.iter().map(|(_, text)| &text[..]))?;
    let (root, hive_type) = Planner { schema: &schema, around: Vec::new(), types: 0 }.plan(schema.root, 0)?;
    Ok((Box::new(AvroReader { schema, root }), hive_type))
}

struct AvroReader {
    schema: Schema,
    root: Step,
}

enum Step {
    Null,
    Boolean,
    Int,
    Long,
    Float,
    Double,
    FloatAsDouble,
    /// With no size, the data has it.
    Bytes(Option<usize>),
    Enum(Vec<String>),
    /// With the size of a `fixed`.
    Logical(LogicalType, Option<usize>),
    VariableDecimal,
    Union(Vec<Step>),
    /// A struct with just this field.
    Member(u16, Box<Step>),
    Array(Box<Step>),
    Map(Box<Step>),
    Record(Vec<Step>),
    Json(NodeId),
}

struct Planner<'a> {
    schema: &'a Schema,
    /// The records that are open.
    around: Vec<NodeId>,
    types: usize,
}

impl Planner<'_> {
    fn plan(&mut self, id: NodeId, depth: usize) -> Result<(Step, HiveType), String> {
        let node = &self.schema[id];
        count_type(&mut self.types, 0)?;
        let size = if let AvroType::Fixed(size) = node.kind { Some(size) } else { None };
        if let Some(logical) = LogicalType::of_avro(node) {
            return Ok((Step::Logical(logical.clone(), size), logical.hive_type()));
        }
        Ok(match &node.kind {
            AvroType::Null => (Step::Null, HiveType::String),
            AvroType::Boolean => (Step::Boolean, HiveType::Boolean),
            AvroType::Int => (Step::Int, HiveType::Int),
            AvroType::Long => (Step::Long, HiveType::BigInt),
            AvroType::Float => (Step::Float, HiveType::Float),
            AvroType::Double => (Step::Double, HiveType::Double),
            AvroType::String => (Step::Bytes(None), HiveType::String),
            AvroType::Bytes | AvroType::Fixed(_) => (Step::Bytes(size), HiveType::Binary),
            AvroType::Enum(symbols) => (Step::Enum(symbols.clone()), HiveType::String),
            AvroType::Union(branches) => self.union(branches, depth)?,
            AvroType::Record(fields)
                if node.name == VARIABLE_DECIMAL
                    && fields.iter().map(|it| &self.schema[it.1].kind).eq([&AvroType::Int, &AvroType::Bytes]) =>
            {
                (Step::VariableDecimal, HiveType::String)
            }
            _ if depth > MAX_NESTING || self.around.contains(&id) || node.kind == AvroType::Record(Vec::new()) => {
                (Step::Json(id), HiveType::String)
            }
            AvroType::Array(items) => self
                .plan(*items, depth + 1)
                .map(|(step, item)| (Step::Array(step.into()), HiveType::Array(item.into())))?,
            AvroType::Map(values) => {
                let (step, value) = self.plan(*values, depth + 1)?;
                (Step::Map(step.into()), HiveType::Map(HiveType::String.into(), value.into()))
            }
            AvroType::Record(fields) => {
                count_type(&mut self.types, fields.len())?;
                self.around.push(id);
                let (mut steps, mut columns) = (Vec::new(), Vec::new());
                for (name, field) in fields {
                    let (step, hive_type) = self.plan(*field, depth + 1)?;
                    columns.push(Column::new(if matches!(step, Step::Null) { "" } else { name }, hive_type));
                    steps.push(step);
                }
                self.around.pop();
                (Step::Record(steps), HiveType::Struct(columns))
            }
        })
    }

    /// Branches that one type holds become that type; any others a struct with a field for each.
    fn union(&mut self, branches: &[NodeId], depth: usize) -> Result<(Step, HiveType), String> {
        count_type(&mut self.types, branches.len())?;
        let inner = depth + usize::from(branches.len() > 2);
        let (steps, types): (Vec<_>, Vec<_>) =
            branches.iter().map(|id| self.plan(*id, inner)).collect::<Result<Vec<_>, _>>()?.into_iter().unzip();
        let held =
            || types.iter().zip(&steps).filter(|(_, step)| !matches!(step, Step::Null)).map(|(hive_type, _)| hive_type);
        let is_alike = |wide: &&HiveType| {
            held().all(|it| {
                it == *wide
                    || matches!((it, wide), (HiveType::Int, HiveType::BigInt) | (HiveType::Float, HiveType::Double))
            })
        };
        if let Some(common) =
            held().take(2).find(is_alike).filter(|common| common.is_primitive() || held().count() == 1).cloned()
        {
            let widened = steps.into_iter().map(|step| match (step, &common) {
                (Step::Int, HiveType::BigInt) => Step::Long,
                (Step::Float, HiveType::Double) => Step::FloatAsDouble,
                (step, _) => step,
            });
            return Ok((Step::Union(widened.collect()), common));
        }
        let (mut members, mut columns) = (Vec::new(), Vec::new());
        for (((step, hive_type), id), index) in steps.into_iter().zip(types).zip(branches).zip(0..) {
            let (name, is_null) = (&self.schema[*id].name, matches!(step, Step::Null));
            let short = name.rsplit('.').next().unwrap_or(name);
            let is_taken = columns.iter().any(|column: &Column| column.name.eq_ignore_ascii_case(short));
            let unique = if is_taken { name } else { short };
            columns.push(Column::new(if is_null { "" } else { unique }, hive_type));
            members.push(if is_null { step } else { Step::Member(index, step.into()) });
        }
        Ok((Step::Union(members), HiveType::Struct(columns)))
    }
}

/// What all values of one datum are read with.
struct Datum<'a> {
    schema: &'a Schema,
    times: &'a TimeReader,
    limit: SizeLimit,
}

impl SchemaReader for AvroReader {
    fn read(&self, payload: &[u8], limit: SizeLimit, context: &mut Context, out: &mut Vec<u8>) -> Result<bool, String> {
        let mut reader = Reader::new(payload);
        let datum = Datum { schema: &self.schema, times: &context.times, limit };
        let flaw = match self.root.read(&mut reader, &datum, out) {
            Ok(has_value) if reader.rest.is_empty() => return Ok(has_value),
            _ if payload.starts_with(crate::avro::MAGIC) => {
                DatumError::Has("the header of a container file, and each row needs a message of its own")
            }
            Ok(_) => DatumError::Has("bytes after its last value"),
            Err(flaw) => flaw,
        };
        Err(limit.explain("Avro", flaw))
    }
}

impl Step {
    #[inline(always)]
    fn read(&self, reader: &mut Reader, datum: &Datum, out: &mut Vec<u8>) -> Result<bool, DatumError> {
        let step = if let Self::Union(branches) = self { reader.choice(branches)? } else { self };
        match step {
            Self::Null => return Ok(false),
            Self::Boolean => out.push(reader.boolean()?.into()),
            Self::Int => out.extend_from_slice(&reader.int()?.to_le_bytes()),
            Self::Long => out.extend_from_slice(&reader.long()?.to_le_bytes()),
            Self::Float => out.extend_from_slice(reader.take(4)?),
            Self::Double => out.extend_from_slice(reader.take(8)?),
            Self::Bytes(None) => pack_bytes(reader.bytes()?, out).ok_or(UNFOLDS)?,
            _ => return step.read_other(reader, datum, out),
        }
        Ok(true)
    }

    fn read_other(&self, reader: &mut Reader, datum: &Datum, out: &mut Vec<u8>) -> Result<bool, DatumError> {
        let item = |step: &Self, reader: &mut Reader, out: &mut Vec<u8>| {
            datum.limit.check(out.len()).and_then(|()| step.read(reader, datum, out))
        };
        match self {
            Self::FloatAsDouble => out.extend(f64::from(reader.float()?).to_le_bytes()),
            Self::Bytes(Some(size)) => pack_bytes(reader.take(*size)?, out).ok_or(UNFOLDS)?,
            Self::Enum(symbols) => {
                pack_text(reader.choice(symbols)?, out).ok_or(UNFOLDS).and_then(|()| datum.limit.check(out.len()))?
            }
            Self::Logical(Count(count), _) => count.pack(reader.long()?, datum.times, out).ok_or(MISFIT)?,
            Self::Logical(Blob(blob), Some(size)) => blob.pack(reader.take(*size)?, out).ok_or(MISFIT)?,
            Self::Logical(Blob(blob), None) => blob.pack(reader.bytes()?, out).ok_or(MISFIT)?,
            Self::Logical(Spelled(time), _) => time.pack(&String::from_utf8_lossy(reader.bytes()?), datum.times, out),
            Self::VariableDecimal => {
                let scale = reader.int()?;
                decimal_text(reader.bytes()?, scale).and_then(|text| pack_text(&text, out)).ok_or(MISFIT)?;
            }
            Self::Member(index, step) => {
                return as_field(*index, out, |out| step.read(reader, datum, out)).map(|()| end_fields(out));
            }
            Self::Record(fields) => {
                reader.count_values(fields.len())?;
                fields
                    .iter()
                    .zip(0..)
                    .try_for_each(|(step, index)| as_field(index, out, |out| step.read(reader, datum, out)))?;
                end_fields(out);
            }
            Self::Array(step) => {
                reader.items(|reader| as_item(out, |out| item(step, reader, out)))?;
                out.push(END_OF_ITEMS);
            }
            Self::Map(step) => {
                reader.items(|reader| {
                    as_item(out, |out| {
                        pack_bytes(reader.bytes()?, out).ok_or(UNFOLDS).and_then(|()| item(step, reader, out))
                    })
                })?;
                out.push(END_OF_ITEMS);
            }
            Self::Json(id) => {
                let start = out.len();
                out.extend([0; 4]);
                write_json(datum.schema, *id, reader, (0, datum.limit), out)?;
                datum.limit.check(out.len())?;
                let length = u32::try_from(out.len() - start - 4).map_err(|_| UNFOLDS)?;
                out[start..start + 4].copy_from_slice(&length.to_le_bytes());
            }
            _ => return self.read(reader, datum, out),
        }
        Ok(true)
    }
}
