//! Finds the value at a dotted path in a packed record.

use crate::decode::envelope::{below, in_payload};
use crate::model::HiveType;
use crate::model::row::Cursor;

#[derive(Clone)]
pub struct FieldPath {
    steps: Vec<Step>,
    pub hive_type: HiveType,
}

#[derive(Clone)]
enum Step {
    Field(usize),
    Key(String),
}

impl FieldPath {
    pub fn of(record: &HiveType, path: &str) -> Option<Self> {
        Self::below(record, path).or_else(|| Self::below(record, in_payload(path)))
    }

    fn below(hive_type: &HiveType, path: &str) -> Option<Self> {
        let after = |step, mut inner: Self| {
            inner.steps.insert(0, step);
            inner
        };
        match hive_type {
            _ if path.is_empty() => Some(Self { steps: Vec::new(), hive_type: hive_type.clone() }),
            HiveType::Struct(fields) => {
                let named = fields.iter().enumerate().filter(|(_, field)| !field.name.is_empty());
                let found = named.filter_map(|(index, field)| {
                    let inner = Self::below(&field.hive_type, below(path, &field.name)?)?;
                    Some((path.starts_with(&field.name), after(Step::Field(index), inner)))
                });
                found.max_by_key(|(exact_case, _)| *exact_case).map(|(_, place)| place)
            }
            HiveType::Map(key, value) if key.is_text() => {
                let (key, rest) = path.split_once('.').filter(|_| !value.is_primitive()).unwrap_or((path, ""));
                Some(after(Step::Key(key.into()), Self::below(value, rest)?))
            }
            _ => None,
        }
    }

    /// The place at `path` below this one.
    pub fn then(&self, path: &str) -> Option<Self> {
        let inner = Self::below(&self.hive_type, path)?;
        Some(Self { steps: [&self.steps[..], &inner.steps].concat(), ..inner })
    }

    /// None where it is null.
    #[inline]
    pub fn find<'a>(&self, mut hive_type: &HiveType, record: &'a [u8]) -> Option<Cursor<'a>> {
        let mut value = Cursor(record);
        for step in &self.steps {
            hive_type = match (step, hive_type) {
                (Step::Field(wanted), HiveType::Struct(fields)) => loop {
                    match value.field()? {
                        index if index == *wanted => break &fields[index].hive_type,
                        index => value.skip(&fields[index].hive_type),
                    }
                },
                (Step::Key(wanted), HiveType::Map(_, item)) => loop {
                    match (value.item()?, value.bytes() == wanted.as_bytes()) {
                        (has_value, true) => break has_value.then_some(&**item)?,
                        (true, false) => value.skip(item),
                        (false, false) => {}
                    }
                },
                _ => return None,
            };
        }
        Some(value)
    }
}
