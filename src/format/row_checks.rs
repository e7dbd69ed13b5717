//! Finds the rows that a format cannot carry, or not whole, before anything is written.

use crate::model::row::Cursor;
use crate::model::{Column, HiveType};

/// What one large row has stretched past this is given back.
const KEPT_SCRATCH: usize = 1 << 20;

/// Says why one primitive value cannot be carried.
type ValueTest<'a> = &'a dyn Fn(&HiveType, Cursor) -> Option<&'static str>;

/// Passes one row, and may write it to the buffer.
type RowTest = Box<dyn FnMut(&mut Cursor, &mut Vec<u8>) -> Result<(), String> + Send>;

pub struct RowCheck {
    test: RowTest,
    scratch: Vec<u8>,
}

impl RowCheck {
    pub(super) fn by_writing(
        write: impl FnMut(&mut Cursor, &mut Vec<u8>) -> Result<(), String> + Send + 'static,
    ) -> Self {
        Self { test: Box::new(write), scratch: Vec::new() }
    }

    pub(super) fn of_values(columns: &[Column], test: fn(&HiveType, Cursor) -> Option<&'static str>) -> Self {
        let columns = columns.to_vec();
        Self::by_writing(move |row, _| in_fields(&columns, row, &test))
    }

    pub(super) fn refusing(reason: String) -> Self {
        Self::by_writing(move |_, _| Err(reason.clone()))
    }

    /// For rows of other writers, which may have counted early days by the Julian calendar or by local mean time.
    pub fn of_calendar(columns: &[Column]) -> Self {
        Self::of_values(columns, before_1900)
    }

    /// Takes any number of packed rows. The error is the reason to reject the first that cannot be carried.
    pub fn check(&mut self, rows: &[u8]) -> Result<(), String> {
        let mut rows = Cursor(rows);
        while !rows.0.is_empty() {
            self.check_next(&mut rows)?;
        }
        Ok(())
    }

    fn check_next(&mut self, row: &mut Cursor) -> Result<(), String> {
        self.scratch.clear();
        let outcome = (self.test)(row, &mut self.scratch);
        if self.scratch.capacity() > KEPT_SCRATCH {
            self.scratch = Vec::new();
        }
        outcome.map_err(|reason| if reason.starts_with('`') { format!("column {reason}") } else { reason })
    }
}

/// The finest digit of a time that a format keeps.
#[derive(Clone, Copy)]
pub struct TimeUnit {
    pub nanos: i64,
    /// What is said of a finer time.
    pub reason: &'static str,
}

/// Finds the times that have finer digits than a format keeps.
pub struct TimeCuts {
    row: HiveType,
    unit: TimeUnit,
}

impl TimeCuts {
    pub(super) fn to(unit: TimeUnit, columns: &[Column]) -> Option<Self> {
        let row = HiveType::Struct(columns.to_vec());
        row.contains(&|inner| *inner == HiveType::Timestamp).then_some(Self { row, unit })
    }

    /// How many of the packed rows would lose digits, and where the first would.
    pub fn count(&self, rows: &[u8]) -> (u64, Option<String>) {
        let (mut rows, mut count, mut first) = (Cursor(rows), 0, None);
        let finer = |hive_type: &HiveType, mut value: Cursor| {
            (*hive_type == HiveType::Timestamp && i64::from_le_bytes(value.fixed()) % self.unit.nanos != 0)
                .then_some(self.unit.reason)
        };
        while !rows.0.is_empty() {
            let start = rows;
            if let Err(reason) = in_value(&self.row, &mut rows, &finer) {
                count += 1;
                first.get_or_insert_with(|| format!("column {reason}"));
                rows = start;
                rows.skip(&self.row);
            }
        }
        (count, first)
    }
}

fn in_fields(columns: &[Column], row: &mut Cursor, test: ValueTest) -> Result<(), String> {
    while let Some(Column { name, hive_type }) = row.field().map(|index| &columns[index]) {
        in_value(hive_type, row, test).map_err(|reason| format!("`{name}`: {reason}"))?;
    }
    Ok(())
}

fn in_value(hive_type: &HiveType, value: &mut Cursor, test: ValueTest) -> Result<(), String> {
    let (key, item) = match hive_type {
        HiveType::Struct(fields) => return in_fields(fields, value, test),
        HiveType::Array(element) => (None, element),
        HiveType::Map(key, item) => (Some(key), item),
        _ => {
            let fault = test(hive_type, *value);
            value.skip(hive_type);
            return fault.map_or(Ok(()), |reason| Err(reason.into()));
        }
    };
    while let Some(has_value) = value.item() {
        key.into_iter().chain(has_value.then_some(item)).try_for_each(|inner| in_value(inner, value, test))?;
    }
    Ok(())
}

fn before_1900(hive_type: &HiveType, mut value: Cursor) -> Option<&'static str> {
    const DAYS_FROM_1900: i32 = 25_567;
    match hive_type {
        HiveType::Timestamp => _ = value.take(8),
        HiveType::Date => {}
        _ => return None,
    }
    (i32::from_le_bytes(value.fixed()) < -DAYS_FROM_1900).then_some("writers do not agree on days before 1900")
}
