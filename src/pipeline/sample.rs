//! What the first records of a source say before anything is loaded: the columns, and whether the time field is right.

use super::sorter::describe_origin;
use crate::decode::{Decoder, Inference, check_column_count, time_like_paths};
use crate::error::{Error, Result};
use crate::model::{Batch, Column, Limits, Partitioning, excerpt};

fn records(sample: &[Batch]) -> impl Iterator<Item = (&Batch, usize)> {
    sample.iter().flat_map(|batch| (0..batch.records.len()).map(move |index| (batch, index)))
}

/// Columns for a new table, in the order in which their fields first have a value.
pub fn infer_columns(sample: &[Batch], partitioning: &Partitioning, limits: Limits) -> Result<Vec<Column>> {
    let mut decoder = Decoder::new(&[], partitioning, false, limits.depth)?;
    let mut inference = Inference::new(&[], partitioning, false, limits)?;
    let (mut row, mut first_failure) = (Vec::new(), None);
    for (batch, index) in records(sample) {
        row.clear();
        let failure = match decoder.decode(batch, index, &mut row) {
            Ok(_) => inference.observe(batch.value(&batch.records[index]))?,
            Err(reason) => Some(reason),
        };
        first_failure = first_failure.or_else(|| Some(format!("{}: {}", describe_origin(batch, index), failure?)));
    }
    let columns = inference.columns();
    if columns.is_empty() {
        let cause = first_failure.unwrap_or_else(|| match records(sample).next() {
            Some(_) => "no sampled record has a field with a value, other than partition keys".into(),
            None => "there are no records".into(),
        });
        return Err(Error::usage(format!("cannot infer the table's columns: {cause}"))
            .next("check that each record is one JSON object, or name the columns with --columns"));
    }
    check_column_count(&columns, limits.columns)?;
    Ok(columns)
}

/// Refuses a time field at which none of the sample's JSON objects has a readable time.
pub fn check_time_field(sample: &[Batch], partitioning: &Partitioning, limits: Limits) -> Result<()> {
    if !partitioning.uses_time() {
        return Ok(());
    }
    let mut decoder = Decoder::new(&[], partitioning, false, limits.depth)?;
    let (mut row, mut objects, mut unreadable) = (Vec::new(), 0, None);
    for (batch, index) in records(sample) {
        row.clear();
        let Ok(decoded) = decoder.decode(batch, index, &mut row) else { continue };
        if decoded.time.is_some() {
            return Ok(());
        }
        objects += 1;
        unreadable = unreadable.or_else(|| decoded.unreadable_time.map(excerpt));
    }
    if objects == 0 {
        return Ok(());
    }
    let field = &partitioning.time_field;
    if let Some(value) = unreadable {
        let format = partitioning.time_format.as_ref().map_or(String::new(), |format| format!(" as `{format}`"));
        return Err(Error::usage(format!(
            "no sampled record has a time in `{field}` that is readable{format}: the first has {value}"
        ))
        .next("say how it is written with --time-format: seconds, millis, micros, nanos, or a pattern like '%d/%m/%Y %H:%M'"));
    }
    let values = records(sample).map(|(batch, index)| batch.value(&batch.records[index]));
    let candidates = time_like_paths(values, limits.depth);
    let lack = format!("no sampled record has the time field `{field}`");
    Err(match candidates.first() {
        Some(first) => Error::usage(format!("{lack}; these look like times: {}", candidates.join(", ")))
            .next(format!("name the right one, as in --time-field '{}'", first.replace('\'', r"'\''"))),
        None => Error::usage(format!("{lack}, and no field looks like a time")).next(
            "name it with --time-field and --time-format, take Kafka's with --time-field kafka:timestamp, \
             or do without with --partition-by none",
        ),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decode::reference::{batch_of, unpartitioned};
    use crate::error::ErrorKind;
    use crate::partition::parse_keys;

    fn partitioning(keys: &str, time_field: &str) -> Partitioning {
        Partitioning { keys: parse_keys(keys).unwrap(), time_field: time_field.into(), ..unpartitioned() }
    }

    fn infer(keys: &str, time_field: &str, records: &[&str]) -> Result<Vec<Column>> {
        infer_columns(&[batch_of(records)], &partitioning(keys, time_field), Limits::default())
    }

    fn check(records: &[&str]) -> Result<()> {
        check_time_field(&[batch_of(records)], &partitioning("dt=date", "ts"), Limits::default())
    }

    #[test]
    fn only_text_at_the_time_field_is_a_timestamp_and_keys_are_no_columns() {
        let record = r#"{"Site":"a","at":{"Time":"2024-03-10","epoch":1710028800},"day":"2024-03-10"}"#;
        for (time_field, expected) in [
            ("at.time", "at struct<time:timestamp,epoch:bigint>, day string"),
            ("at.epoch", "at struct<time:string,epoch:bigint>, day string"),
            ("day", "at struct<time:string,epoch:bigint>, day timestamp"),
        ] {
            let columns = infer("dt=date,site=field(site)", time_field, &[r#"{"broken":1,"#, record]);
            assert_eq!(columns.unwrap(), Column::parse_list(expected).unwrap());
        }
    }

    #[test]
    fn says_why_there_are_no_columns() {
        let cases: [(&[&str], &str); 3] = [
            (&[], "there are no records"),
            (&[r#"{"a":null}"#], "no sampled record has a field with a value"),
            (&["a,b", "1,2"], "events line 1: not a JSON object: it is `a,b`"),
        ];
        for (records, cause) in cases {
            let error = infer("none", "ts", records).unwrap_err();
            assert!(error.kind() == ErrorKind::Usage && error.message().contains(cause), "{error}");
        }
    }

    #[test]
    fn ten_thousand_columns_are_the_limit() {
        let record = |count| format!("{{{}}}", Vec::from_iter((0..count).map(|at| format!(r#""k{at}":1"#))).join(","));
        assert_eq!(infer("none", "ts", &[&record(10_000)]).unwrap().len(), 10_000);
        assert!(infer("none", "ts", &[&record(10_001)]).unwrap_err().message().contains("--max-columns"));
    }

    #[test]
    fn a_time_field_that_no_record_has_is_refused_with_those_that_look_right() {
        let error = check(&[r#"{"id":7,"Sent At":"2024-03-10 08:00","meta":{"time":1710028800123}}"#]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Usage);
        assert!(error.message().ends_with("`ts`; these look like times: Sent At, meta.time"), "{error}");
        assert!(error.next_step().unwrap().ends_with("--time-field 'Sent At'"));
        assert!(check(&[r#"{"id":7}"#]).unwrap_err().next_step().unwrap().contains("--partition-by none"));
        assert!(check(&[r#"{"ts":"10/03/2024"}"#]).unwrap_err().next_step().unwrap().contains("--time-format"));
    }

    #[test]
    fn one_readable_time_is_enough_and_broken_records_say_nothing() {
        assert!(check(&["{}", r#"{"ts":"soon"}"#, r#"{"TS":1710028800}"#]).is_ok());
        assert!(check(&["broken"]).is_ok());
    }
}
