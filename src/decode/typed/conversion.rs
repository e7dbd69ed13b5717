//! Turns a packed value of a record's own type into one of a column's. What has no short way goes through JSON, and
//! so fits just where it would as JSON.

use super::logical_types::is_possible;
use super::size_limit::json_bytes;
use crate::decode::json::Node;
use crate::decode::row::{Context, FieldUse, Names, Reserved, bytes_as_text, note_unused, pack_scalar, paths_below};
use crate::model::row::{Cursor, END_OF_ITEMS, as_field, as_item, end_fields, pack_timestamp};
use crate::model::{Column, HiveType, Limits};
use crate::spelling::JsonShape;

pub struct Conversion {
    from: HiveType,
    way: Cast,
    path: String,
}

enum Cast {
    Copy(usize),
    /// A date or a timestamp, which is copied if Hive can hold it.
    Time(usize),
    Text,
    /// The time field's text, into its timestamp column.
    EventTime,
    Bytes,
    BytesAsText(HiveType),
    IntAsLong,
    FloatAsDouble,
    /// With the least number that is too large.
    Decimal(u128),
    Items(Option<Box<Conversion>>, Box<Conversion>),
    Struct(FieldConversions),
    ThroughJson(JsonShape, Box<Node>),
}

/// For each field of a struct, by its index in the record's type.
pub struct FieldConversions(Vec<Field>);

enum Field {
    /// With the index of its column.
    Converted(u16, Conversion),
    Skipped(FieldUse, HiveType),
}

impl FieldConversions {
    pub fn new(
        from: &[Column],
        to: &[Column],
        names: &Names,
        time_paths: &[&str],
        context: &mut Context,
    ) -> Result<Self, String> {
        let uses = names.uses_of(&Vec::from_iter(from.iter().map(|field| field.name.as_str())), context)?;
        let planned = from.iter().zip(uses).map(|(field, purpose)| {
            let FieldUse::Field { index, .. } = purpose else {
                return Ok(Field::Skipped(purpose, field.hive_type.clone()));
            };
            let Column { name, hive_type } = &to[usize::from(index)];
            let (path, below) = (format!("{}{name}", names.prefix), paths_below(time_paths, name));
            Conversion::new(&field.hive_type, hive_type, path, &below, context).map(|it| Field::Converted(index, it))
        });
        planned.collect::<Result<_, _>>().map(Self)
    }

    /// Leaves the end mark to the caller.
    #[inline]
    pub fn convert(&mut self, fields: &mut Cursor, context: &mut Context, out: &mut Vec<u8>) -> Result<(), String> {
        // Most fields keep their index and their bytes, so each run of those is copied at once.
        let mut run = fields.0;
        loop {
            let (length, index) = (run.len() - fields.0.len(), fields.field());
            if let Some(index) = index
                && let Field::Converted(column, conversion) = &self.0[index]
                && usize::from(*column) == index
                && let Some(rest) = conversion.after_unchanged(*fields)
            {
                *fields = rest;
                continue;
            }
            out.extend_from_slice(&run[..length]);
            let Some(index) = index else { return Ok(()) };
            self.convert_field(index, fields, context, out)?;
            run = fields.0;
        }
    }

    #[inline(always)]
    pub fn convert_field(
        &mut self,
        index: usize,
        value: &mut Cursor,
        context: &mut Context,
        out: &mut Vec<u8>,
    ) -> Result<(), String> {
        match &mut self.0[index] {
            Field::Converted(index, conversion) => as_field(*index, out, |out| conversion.convert(value, context, out)),
            Field::Skipped(purpose, hive_type) => {
                value.skip(hive_type);
                note_unused(*purpose, context);
                Ok(())
            }
        }
    }
}

impl Conversion {
    fn new(
        from: &HiveType,
        to: &HiveType,
        path: String,
        time_paths: &[&str],
        context: &mut Context,
    ) -> Result<Self, String> {
        use HiveType::*;
        let mut item = |from, to| Self::new(from, to, format!("{path}[]"), &[], context).map(Box::new);
        let way = match (from, to) {
            (Boolean, Boolean) => Cast::Copy(1),
            (Float, Float) => Cast::Copy(4),
            (TinyInt | SmallInt | Int, TinyInt | SmallInt | Int) if to.covers(from) => Cast::Copy(4),
            (BigInt, BigInt) | (Double, Double) => Cast::Copy(8),
            (Date, Date) => Cast::Time(4),
            (Timestamp, Timestamp) => Cast::Time(12),
            (TinyInt | SmallInt | Int, BigInt) => Cast::IntAsLong,
            (Float, Double) => Cast::FloatAsDouble,
            (Decimal { scale, .. }, Decimal { precision, scale: same }) if scale == same => {
                Cast::Decimal(10u128.pow((*precision).into()))
            }
            (String, String) => Cast::Text,
            (String, Timestamp) if time_paths.contains(&"") => Cast::EventTime,
            (String | Binary, Binary) => Cast::Bytes,
            (Binary, _) if to.is_text() => Cast::BytesAsText(to.clone()),
            (Array(from), Array(to)) => Cast::Items(None, item(from, to)?),
            (Map(key, from), Map(same, to)) if key == same => Cast::Items(Some(item(key, same)?), item(from, to)?),
            (Struct(from), Struct(to)) => {
                let names = Names::new(to, format!("{path}."), Reserved::new());
                Cast::Struct(FieldConversions::new(from, to, &names, time_paths, context)?)
            }
            _ => Cast::ThroughJson(JsonShape::new(from, true), Node::new(to, path.clone(), time_paths).into()),
        };
        Ok(Self { from: from.clone(), way, path })
    }

    /// What follows the value, if its bytes are good for the column as they are.
    #[inline(always)]
    fn after_unchanged<'a>(&self, mut value: Cursor<'a>) -> Option<Cursor<'a>> {
        match self.way {
            Cast::Copy(size) => _ = value.take(size),
            Cast::Time(size) if is_possible(&self.from, value) => _ = value.take(size),
            Cast::Text => {
                let text = value.bytes();
                (text.is_ascii() || simdutf8::basic::from_utf8(text).is_ok()).then_some(())?;
            }
            Cast::Bytes => _ = value.bytes(),
            _ => return None,
        }
        Some(value)
    }

    /// False for an unreadable event time, for which nothing is written.
    fn convert(&mut self, value: &mut Cursor, context: &mut Context, out: &mut Vec<u8>) -> Result<bool, String> {
        let start = *value;
        match &mut self.way {
            Cast::Copy(_) | Cast::Time(_) | Cast::Text | Cast::Bytes => {
                *value = self.after_unchanged(start).ok_or_else(|| self.impossible())?;
                out.extend_from_slice(&start.0[..start.0.len() - value.0.len()]);
            }
            Cast::IntAsLong => out.extend_from_slice(&i64::from(i32::from_le_bytes(value.fixed())).to_le_bytes()),
            Cast::EventTime => {
                let text = simdutf8::basic::from_utf8(value.bytes()).map_err(|_| self.impossible())?;
                let time = context.times.event_time(text);
                context.packed_time = time.map(|time| (start.0.len(), time));
                return Ok(time.map(|time| pack_timestamp(time, out)).is_some());
            }
            Cast::BytesAsText(to) => {
                let packed = pack_scalar(to, &bytes_as_text(value.bytes()), &context.times, out);
                packed.ok_or_else(|| format!("column `{}`: its bytes do not fit {to}", self.path))?;
            }
            Cast::FloatAsDouble => out.extend(f64::from(f32::from_le_bytes(value.fixed())).to_le_bytes()),
            Cast::Decimal(too_large) => match i128::from_le_bytes(value.fixed()) {
                unscaled if unscaled.unsigned_abs() < *too_large => out.extend(unscaled.to_le_bytes()),
                _ => return Err(format!("column `{}`: a decimal has more digits than it holds", self.path)),
            },
            Cast::Items(key, item) => {
                while let Some(has_value) = value.item() {
                    if out.len() > context.row_end {
                        return Err(Limits::too_large(context.row_bytes));
                    }
                    as_item(out, |out| {
                        key.iter_mut().try_for_each(|key| key.convert(value, context, out).map(drop))?;
                        Ok::<_, String>(has_value && item.convert(value, context, out)?)
                    })?;
                }
                out.push(END_OF_ITEMS);
            }
            Cast::Struct(fields) => return fields.convert(value, context, out).map(|()| end_fields(out)),
            Cast::ThroughJson(shape, node) => {
                let Some(bytes) = json_bytes(&self.from, &mut { start }) else { return Err(self.impossible()) };
                if bytes > context.row_bytes / 2 {
                    return Err(Limits::too_large(context.row_bytes / 2));
                }
                let mut json = Vec::new();
                shape.write(value, &mut json);
                return match str::from_utf8(&json) {
                    Ok(json) => node.pack_json(json, context, out),
                    Err(_) => Err(self.impossible()),
                };
            }
        }
        Ok(true)
    }

    #[cold]
    fn impossible(&self) -> String {
        let what = match self.from {
            HiveType::String => "its text is not UTF-8",
            HiveType::Date | HiveType::Timestamp => "it is not a time in the years 0001 to 9999",
            _ => "it has a time, a decimal or a text that Hive cannot hold",
        };
        format!("column `{}`: {what}", self.path)
    }
}
