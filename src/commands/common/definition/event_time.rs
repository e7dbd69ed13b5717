//! Holds the time field and its format against a sample: what the records prove is taken, and nothing is guessed.

use serde_json::{Map, Value};

use crate::decode::{text_at, time_like_paths};
use crate::error::{Error, Result};
use crate::model::Partitioning;
use crate::pipeline::Sample;
use crate::quoting::shell_word;
use crate::time_formats::{TimeReader, UnreadTimes};

/// With so many readable times, the settings fit the records.
const ENOUGH: u64 = 100;

/// What a sample has in the time field.
#[derive(Default)]
struct Times {
    records: u64,
    readable: u64,
    unreadable: u64,
    unread: UnreadTimes,
    /// As a message shows it, and as its text.
    first_unreadable: Option<(String, String)>,
}

impl Times {
    fn of(sample: Sample) -> Result<Self> {
        let (mut times, mut row) = (Self::default(), Vec::new());
        sample.each(|decoder, batch, index| {
            row.clear();
            if decoder.decode(batch, index, &mut row).is_ok() {
                let placing = decoder.placing();
                times.records += 1;
                times.readable += u64::from(placing.time.is_some());
                if let Some((shown, text)) = placing.unreadable_time.clone().zip(placing.unreadable_text()) {
                    times.unreadable += 1;
                    times.unread.add(&text);
                    times.first_unreadable.get_or_insert((shown, text));
                }
            }
            Ok(times.readable < ENOUGH && sample.partitioning.uses_time())
        })?;
        Ok(times)
    }
}

/// Whether two names differ only in case and in what stands between their words, as `Event Date` and `EventDate` do.
fn is_spelling_of(one: &str, other: &str) -> bool {
    let letters =
        |name: &str| String::from_iter(name.chars().filter(|it| it.is_alphanumeric() || *it == '.')).to_lowercase();
    letters(one) == letters(other)
}

/// The sample's partitioning, with the only format that fits its times. A time field that `is_default`, which no
/// flag or earlier load has named, is spelled as the records do.
pub fn fitted_partitioning(sample: Sample, is_default: bool) -> Result<Partitioning> {
    let (mut fitted, mut times) = (sample.partitioning.clone(), Times::of(sample)?);
    if is_default && fitted.uses_time() && times.readable + times.unreadable == 0 {
        let records =
            sample.as_sent()?.0.into_iter().flat_map(|json| serde_json::from_slice::<Map<String, Value>>(&json));
        let mut names =
            Vec::from_iter(records.flatten().map(|(name, _)| name).filter(|it| is_spelling_of(it, &fitted.time_field)));
        names.dedup();
        if let [name] = names.as_slice() {
            fitted.time_field.clone_from(name);
            times = Times::of(Sample { partitioning: &fitted, ..sample })?;
        }
    }
    if fitted.time_format.is_none()
        && times.unreadable > times.readable
        && let [format] = times.unread.formats().as_slice()
    {
        sample.events.notice(format!("reading `{}` as --time-format {}", fitted.time_field, shell_word(format)));
        fitted.time_format = Some(format.clone());
    }
    Ok(fitted)
}

/// Refuses a time field at which none of the records has a readable time, or whose numbers are likelier no Unix epochs.
pub fn check_event_time(sample: Sample) -> Result<()> {
    let (times, Partitioning { time_field: field, time_format, zone, .. }) = (Times::of(sample)?, sample.partitioning);
    if !sample.partitioning.uses_time() || times.records == 0 {
        return Ok(());
    }
    let (records, reader) = (sample.as_sent()?.0, TimeReader::new(*zone, None).map_err(Error::usage)?);
    let texts =
        records.iter().filter_map(|json| text_at(str::from_utf8(json).ok()?, field)).filter(|text| text != "null");
    let likelier: Option<Vec<_>> = texts.map(|text| reader.likelier_format(&text)).collect();
    let flag = |format: &str| format!("--time-format {}", shell_word(format));
    if let Some([format, ..]) = likelier.as_deref().filter(|_| time_format.is_none()) {
        return Err(Error::usage(format!(
            "the numbers in `{field}` are likelier times by `{format}` than Unix epochs"
        ))
        .next(format!("add {}; for Unix epochs, name their unit, as in --time-format seconds", flag(format))));
    }
    match times.first_unreadable {
        _ if times.readable > 0 => Ok(()),
        Some((shown, text)) => {
            let stated = time_format.as_ref().map_or(String::new(), |format| format!(" as `{format}`"));
            let mut fitting = times.unread.formats();
            fitting.extend(reader.likelier_format(&text).map(String::from));
            let choices = match fitting.as_slice() {
                [] => "--time-format: seconds, millis, micros, nanos, or a pattern like '%d/%m/%Y %H:%M'".into(),
                formats => Vec::from_iter(formats.iter().map(|format| flag(format))).join(" or "),
            };
            Err(Error::usage(format!(
                "no sampled record has a time in `{field}` that is readable{stated}: the first has {shown}"
            ))
            .next(format!("say how it is written with {choices}")))
        }
        None => Err(lacking(sample, &records)),
    }
}

fn lacking(sample: Sample, records: &[Vec<u8>]) -> Error {
    let candidates = time_like_paths(records.iter().map(Vec::as_slice), sample.limits.depth);
    let lack = format!("no sampled record has the time field `{}`", sample.partitioning.time_field);
    match candidates.first() {
        Some(first) => Error::usage(format!("{lack}; these look like times: {}", candidates.join(", ")))
            .next(format!("name the right one, as in --time-field {}", shell_word(first))),
        None => {
            let is_stamped = sample.batches.iter().flat_map(|batch| &batch.records).any(|it| it.timestamp.is_some());
            let or_kafka = if is_stamped { " take Kafka's with --time-field kafka:timestamp," } else { "" };
            Error::usage(format!("{lack}, and no field looks like a time")).next(format!(
                "name it with --time-field and --time-format,{or_kafka} or do without with --partition-by none"
            ))
        }
    }
}
