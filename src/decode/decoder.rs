//! Decodes one record into a packed row and the values that decide its Hive partition.

use super::fields::{Fields, Reserved};
use super::kafka_columns::KafkaColumns;
use super::pack::{Context, Fault};
use super::scanner::{Scanner, scalar_text};
use crate::error::{Error, Result};
use crate::model::row::END_OF_FIELDS;
use crate::model::{Batch, Column, KeyExpression, Partitioning, TimeReader, Timestamp, excerpt, kafka_columns};

#[derive(PartialEq)]
enum TimeSource {
    NotNeeded,
    Kafka,
    /// The last of the context's wanted paths.
    Field,
}

pub struct Decoder {
    row: Fields,
    context: Context,
    time_source: TimeSource,
    kafka_columns: Option<KafkaColumns>,
    depth: usize,
    key_values: Vec<String>,
}

pub struct Decoded<'a> {
    /// None if it is absent, unreadable or not needed.
    pub time: Option<Timestamp>,
    /// What the time field holds, as JSON, if that is not null and not readable.
    pub unreadable_time: Option<&'a str>,
    /// The text for each `field(PATH)` key in order; empty for null and absent.
    pub key_values: &'a [String],
    /// Whether a top-level field that could be a column has a value and no column.
    pub has_new_field: bool,
}

pub(super) fn time_reader(partitioning: &Partitioning) -> Result<TimeReader> {
    TimeReader::new(partitioning.zone, partitioning.time_format.as_deref())
        .map_err(|cause| Error::usage(format!("--time-format: {cause}")))
}

pub(super) fn reserved_names(partitioning: &Partitioning, with_kafka_columns: bool) -> Reserved {
    let keys = partitioning.keys.iter().map(|key| {
        let source = if let KeyExpression::Field(path) = &key.expression { Some(path.clone()) } else { None };
        let time_field = partitioning.uses_time().then(|| partitioning.time_field.clone());
        (key.name.clone(), source.into_iter().chain(time_field).collect())
    });
    let from_kafka = kafka_columns().into_iter().filter(|_| with_kafka_columns).map(|column| (column.name, vec![]));
    from_kafka.chain(keys).collect()
}

impl Decoder {
    pub fn new(
        columns: &[Column],
        partitioning: &Partitioning,
        with_kafka_columns: bool,
        depth: usize,
    ) -> Result<Self> {
        super::check_column_count(columns, usize::MAX)?;
        let time_source = match partitioning.time_field.as_str() {
            _ if !partitioning.uses_time() => TimeSource::NotNeeded,
            Partitioning::KAFKA_TIMESTAMP => TimeSource::Kafka,
            _ => TimeSource::Field,
        };
        let time_path = (time_source == TimeSource::Field).then_some(partitioning.time_field.as_str());
        let key_paths = partitioning.keys.iter().filter_map(|key| match &key.expression {
            KeyExpression::Field(path) => Some(path.as_str()),
            _ => None,
        });
        let wanted: Vec<_> = key_paths.clone().chain(time_path).map(String::from).collect();
        let context = Context {
            times: time_reader(partitioning)?,
            careful: false,
            ignored: Default::default(),
            found: vec![None; wanted.len()],
            wanted,
            time_column: None,
            has_new_field: false,
            text: String::new(),
            map_keys: Vec::new(),
        };
        let reserved = reserved_names(partitioning, with_kafka_columns);
        Ok(Self {
            row: Fields::new(columns, String::new(), time_path.as_slice()).reserving(reserved),
            context,
            time_source,
            kafka_columns: with_kafka_columns.then(|| KafkaColumns::find(columns)).transpose()?,
            depth,
            key_values: key_paths.map(|_| String::new()).collect(),
        })
    }

    /// Appends the row for the record at `index`, or gives the reason to reject it. `out` may then hold a part of a row.
    #[inline]
    pub fn decode<'a>(&'a mut self, batch: &'a Batch, index: usize, out: &mut Vec<u8>) -> Result<Decoded<'a>, String> {
        let record = &batch.records[index];
        let text = self.pack(batch.value(record), out)?;
        if let Some(columns) = self.kafka_columns.as_ref().filter(|_| batch.is_kafka) {
            columns.pack(batch, index, out).ok_or("the Kafka key or a header is too long")?;
        }
        out.extend_from_slice(&END_OF_FIELDS.to_le_bytes());
        self.read_key_values(text)?;
        let (time, unreadable_time) = match self.time_source {
            TimeSource::NotNeeded => (None, None),
            TimeSource::Kafka => (record.timestamp.and_then(Timestamp::from_millis), None),
            TimeSource::Field => self.read_time(text)?,
        };
        Ok(Decoded { time, unreadable_time, key_values: &self.key_values, has_new_field: self.context.has_new_field })
    }

    /// Counts the ignored fields of the record decoded last, which is going into the table.
    #[inline]
    pub fn count_as_loaded(&mut self) {
        self.context.ignored.end_record(true);
    }

    /// Each path with no column, and how many loaded rows had a value there since the last call.
    pub fn take_ignored_fields(&mut self) -> Vec<(String, u64)> {
        self.context.ignored.take_counts()
    }

    /// Packs the record's fields and gives its text.
    #[inline]
    fn pack<'a>(&mut self, record: &'a [u8], out: &mut Vec<u8>) -> Result<&'a str, String> {
        let start = Scanner::for_record(record, self.depth)?;
        let row_start = out.len();
        for careful in [false, true] {
            let context = &mut self.context;
            (context.careful, context.has_new_field, context.time_column) = (careful, false, None);
            context.found.fill(None);
            context.map_keys.clear();
            context.ignored.end_record(false);
            let mut scanner = start;
            match self.row.pack(&mut scanner, context, out).and_then(|()| Ok(scanner.end()?)) {
                Ok(()) => return Ok(scanner.since(0)),
                Err(Fault::Syntax(syntax)) => return Err(scanner.explain(syntax, self.depth)),
                Err(Fault::Reject(reason)) => {
                    // Two records on one line are the fault to name, whatever the first one holds.
                    return Err(scanner
                        .end()
                        .map_or_else(|syntax| scanner.explain(syntax, self.depth), |()| reason.into()));
                }
                Err(Fault::Unsure) => out.truncate(row_start),
            }
        }
        Err("the record does not fit the table".into())
    }

    #[inline]
    fn read_key_values(&mut self, record: &str) -> Result<(), String> {
        let context = &mut self.context;
        for ((value, found), path) in self.key_values.iter_mut().zip(&context.found).zip(&context.wanted) {
            value.clear();
            let Some(written) = found.map(|found| &record[found.start..found.end]).filter(|json| *json != "null")
            else {
                continue;
            };
            let nested = || format!("field `{path}`: {} cannot be a partition's value", excerpt(written));
            value.push_str(scalar_text(written, &mut context.text).ok_or_else(nested)?);
        }
        Ok(())
    }

    #[inline]
    fn read_time<'a>(&mut self, record: &'a str) -> Result<(Option<Timestamp>, Option<&'a str>), String> {
        let context = &mut self.context;
        let found = context.found.last().copied().flatten();
        let written = found.map(|found| &record[found.start..found.end]).filter(|json| *json != "null");
        let time = match context.time_column {
            Some((start, time)) if found.is_some_and(|found| found.start == start) => time,
            // The column was left NULL for a value that turns out not to be the time field's.
            Some((start, None)) => {
                let value = Scanner::new(&record[start..], usize::MAX).skip().unwrap_or_default();
                let path = context.wanted.last().map_or("", String::as_str);
                return Err(format!("the column for `{path}`: {} does not fit timestamp", excerpt(value)));
            }
            _ => written.and_then(|json| context.times.event_time(scalar_text(json, &mut context.text)?)),
        };
        Ok((time, written.filter(|_| time.is_none())))
    }
}
