//! Makes a row of the table from a record that is packed in its own types.

use std::collections::HashSet;
use std::sync::Arc;

use super::conversion::FieldConversions;
use super::field_path::FieldPath;
use super::logical_types::is_possible;
use crate::decode::envelope::{Filter, OPERATION, check_new_names};
use crate::decode::row::{Context, Names, paths_below};
use crate::decode::target::Target;
use crate::evolution::grow;
use crate::model::row::Cursor;
use crate::model::{Column, HiveType, SECONDS_PER_DAY, Timestamp, valid_name};
use crate::spelling::plain_text;

pub struct Projection {
    pub record: HiveType,
    /// The row is at the first of these that is not null.
    rows: Vec<Row>,
    may_have_no_row: bool,
    pub seen: Arc<Vec<Column>>,
    pub would_grow: bool,
}

struct Row {
    place: FieldPath,
    /// For the row's fields, and after those for `lifts`.
    conversions: FieldConversions,
    width: usize,
    lifts: Vec<FieldPath>,
    keys: Vec<Option<FieldPath>>,
    time: Option<FieldPath>,
}

impl Projection {
    pub fn new(record: HiveType, target: &Target, context: &mut Context) -> Result<Self, String> {
        let (mapping, path) = (&target.mapping, &target.mapping.record_path);
        let beside = |name| FieldPath::of(&record, &mapping.beside_after(name)?);
        let (operation, mut seen, mut rows) = (beside("op"), Vec::new(), Vec::new());
        let first = FieldPath::of(&record, path).ok_or_else(|| format!("it has no field at --record-path `{path}`"))?;
        if first.hive_type == HiveType::String && !path.is_empty() {
            return Ok(Self { record, rows, may_have_no_row: true, seen: seen.into(), would_grow: false });
        }
        let (names, time_paths) = (Names::new(&target.columns, String::new(), target.reserved()), target.time_paths());
        for place in [first].into_iter().chain(beside("before").filter(|_| operation.is_some())) {
            let HiveType::Struct(own) = &place.hive_type else {
                return Err(format!("at --record-path `{path}` it has {}, and not a record", place.hive_type));
            };
            let (mut fields, mut lifts) = (masked_fields(own, &mapping.filter())?, Vec::new());
            let mut keys = Vec::from_iter(own.iter().map(|field| field.name.clone()));
            for lift in &mapping.lifts {
                let found =
                    if lift.is_in_envelope { FieldPath::of(&record, &lift.path) } else { place.then(&lift.path) };
                let Some(found) = found else { continue };
                let Some(kept) = masked(&lift.path, &found.hive_type, &mapping.filter_in(lift))? else { continue };
                fields.push(Column::new(&lift.name, kept));
                keys.push(format!("{}{}", if lift.is_in_envelope { "/" } else { "" }, lift.path));
                lifts.push(found);
            }
            check_new_names(keys.iter().zip(&fields).map(|(key, field)| (&**key, &*field.name)))?;
            fields.extend(operation.iter().map(|found| Column::new(OPERATION, found.hive_type.clone())));
            lifts.extend(operation.clone());
            let mut columns = as_columns(&fields, &time_paths);
            columns.retain(|column| !names.reserved.contains_key(&column.name));
            grow(&mut seen, &columns);
            let at = |path: &String| match mapping.in_row(path) {
                inner if inner != path => place.then(inner),
                _ => FieldPath::of(&record, path),
            };
            rows.push(Row {
                conversions: FieldConversions::new(&fields, &target.columns, &names, &time_paths, context)?,
                width: own.len(),
                lifts,
                keys: target.key_paths.iter().map(at).collect(),
                time: target.time_path.as_ref().and_then(at),
                place,
            });
        }
        let mut grown = target.columns.clone();
        grow(&mut grown, &seen);
        Ok(Self {
            may_have_no_row: operation.is_some(),
            would_grow: grown != target.columns,
            seen: seen.into(),
            rows,
            record,
        })
    }

    /// Whether the row is a string, which is not this one's to read.
    pub fn is_of_text(&self) -> bool {
        self.rows.is_empty()
    }

    #[inline]
    pub fn project(
        &mut self,
        packed: &[u8],
        target: &Target,
        context: &mut Context,
        out: &mut Vec<u8>,
    ) -> Result<(), String> {
        let find = |place: &FieldPath| place.find(&self.record, packed);
        let found = self.rows.iter().enumerate().find_map(|(index, row)| Some((index, find(&row.place)?)));
        let row = &mut self.rows[found.map_or(0, |(index, _)| index)];
        match found {
            Some((_, mut fields)) => row.conversions.convert(&mut fields, context, out)?,
            None if self.may_have_no_row => {}
            None => return Err(format!("it has nothing at --record-path `{}`", target.mapping.record_path)),
        }
        for (lift, index) in row.lifts.iter().zip(row.width..) {
            find(lift).map_or(Ok(()), |mut value| row.conversions.convert_field(index, &mut value, context, out))?;
        }
        for ((place, path), key_value) in row.keys.iter().zip(&target.key_paths).zip(&mut context.placing.key_values) {
            let Some((place, value)) = place.as_ref().and_then(|place| Some((place, find(place)?))) else { continue };
            *key_value = plain(&place.hive_type, value)
                .ok_or_else(|| format!("field `{path}`: this {} cannot be a partition's value", place.hive_type))?;
        }
        if let Some((place, value)) = row.time.as_ref().and_then(|place| Some((place, find(place)?))) {
            read_time(&place.hive_type, value, context);
        }
        Ok(())
    }
}

fn plain(hive_type: &HiveType, value: Cursor) -> Option<String> {
    (hive_type.is_primitive() && is_possible(hive_type, value)).then(|| plain_text(hive_type, value))?
}

#[inline]
fn read_time(hive_type: &HiveType, mut value: Cursor, context: &mut Context) {
    let placing = &mut context.placing;
    match hive_type {
        _ if let Some((left, time)) = context.packed_time
            && left == value.0.len() =>
        {
            placing.set_time(Some(time), None);
        }
        HiveType::Timestamp => {
            let (nanos, days) = (i64::from_le_bytes(value.fixed()), i64::from(i32::from_le_bytes(value.fixed())));
            let time =
                Timestamp::new(days * SECONDS_PER_DAY + nanos / 1_000_000_000, (nanos % 1_000_000_000) as u32, 0);
            placing.set_time(time, Some("a time outside the years 0001 to 9999"));
        }
        HiveType::String => {
            let text = str::from_utf8(value.bytes()).unwrap_or("text that is not UTF-8");
            placing.set_time(context.times.event_time(text), Some(text));
        }
        _ => {
            let text = plain(hive_type, value).unwrap_or_else(|| hive_type.to_string());
            placing.set_time(context.times.event_time(&text), Some(&text));
        }
    }
}

/// The same fields in the same places, under their new names. Those that are dropped have none.
fn masked_fields(fields: &[Column], filter: &Filter) -> Result<Vec<Column>, String> {
    let mut mapped = Vec::new();
    for Column { name: key, hive_type } in fields {
        let kept = match filter.field(key).filter(|_| !key.is_empty()) {
            Some((name, inner)) => masked(key, hive_type, &inner)?.map(|kept| Column::new(name.unwrap_or(key), kept)),
            None => None,
        };
        mapped.push(kept.unwrap_or_else(|| Column::new("", hive_type.clone())));
    }
    check_new_names(fields.iter().zip(&mapped).map(|(field, new)| (&*field.name, &*new.name))).map(|()| mapped)
}

/// None if nothing of the field `key` is kept.
fn masked(key: &str, hive_type: &HiveType, filter: &Filter) -> Result<Option<HiveType>, String> {
    Ok(match (hive_type, filter.changed_path()) {
        (HiveType::Struct(fields), _) => {
            let fields = masked_fields(fields, filter)?;
            fields.iter().any(|field| !field.name.is_empty()).then_some(HiveType::Struct(fields))
        }
        (HiveType::Array(element), _) => masked(key, element, filter)?.map(|kept| HiveType::Array(kept.into())),
        // A string may be a whole record, as JSON.
        (HiveType::Map(..) | HiveType::String, Some(path)) => {
            return Err(format!(
                "--include, --exclude and --rename cannot reach `{path}` inside `{key}`, which is a map or text; name all of `{key}`"
            ));
        }
        _ => filter.is_included().then(|| hive_type.clone()),
    })
}

fn as_columns(fields: &[Column], time_paths: &[&str]) -> Vec<Column> {
    let mut names = HashSet::new();
    let named =
        fields.iter().filter(|field| !field.name.is_empty()).map(|field| (valid_name(&field.name), &field.hive_type));
    let column = |(name, hive_type): (String, _)| {
        let below = paths_below(time_paths, &name);
        Column::new(name, as_column_type(hive_type, &below))
    };
    named.filter(|(name, _)| names.insert(name.clone())).map(column).collect()
}

fn as_column_type(hive_type: &HiveType, time_paths: &[&str]) -> HiveType {
    match hive_type {
        HiveType::String if time_paths.contains(&"") => HiveType::Timestamp,
        HiveType::Struct(fields) if fields.iter().all(|field| field.name.is_empty()) => HiveType::String,
        HiveType::Struct(fields) => HiveType::Struct(as_columns(fields, time_paths)),
        HiveType::Array(element) => HiveType::Array(as_column_type(element, &[]).into()),
        HiveType::Map(key, value) => HiveType::Map(key.clone(), as_column_type(value, &[]).into()),
        primitive => primitive.clone(),
    }
}
