//! What the user has excluded is nowhere in what beekeep stores or prints.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;

use fastrand::Rng;
use serde_json::{Value, json};

use super::{History, assert_holds, assert_needs, files_below, records};
use crate::table::safeguards::Safeguard;

/// In each excluded value of a record that can be parsed, as text or as a number, which statistics would keep too.
const MARKERS: [&str; 2] = ["Zq7xKmarker", "86753091234"];
/// In the records that cannot be parsed, which are kept for the table's owner alone.
const UNPARSED_MARKER: &str = "Wv9jBroken";

fn marked(random: &mut Rng, step: usize) -> Vec<String> {
    let batch = records::batch(random, step);
    let mark = |mut record: serde_json::Map<String, Value>| {
        let (text, number) = (format!("{}{}", MARKERS[0], random.u16(..)), MARKERS[1].parse::<i64>().unwrap());
        record.insert(
            ["card", "Card", "CARD"][random.usize(..3)].into(),
            [json!(text), json!(number), json!({ "no": text })][random.usize(..3)].clone(),
        );
        if step > 0 {
            let owner = json!({ "pin": number, "name": "n" });
            record.insert("owner".into(), owner.clone());
            record.insert("owner_json".into(), owner.to_string().into());
            record.insert("parts".into(), json!([{ "key": text, "n": 1 }]));
        }
        match random.u8(..30) {
            0 => format!(r#"{{"card":"{UNPARSED_MARKER}","id":"#),
            1 => format!("card={UNPARSED_MARKER}"),
            _ => Value::from(record).to_string(),
        }
    };
    batch.into_iter().map(mark).collect()
}

fn no_marker_gets_through(seed: u64) -> Result<History, String> {
    let mut history = History::new(seed);
    history.unfold("exclude=card,owner.pin,owner_json.pin,parts.key", marked)?;
    history.run("deep=true", crate::commands::verify::verify).map_err(|error| error.to_string())?;
    let (rows, rejects) = (history.rows(), history.rejects());
    if !rows.iter().any(|row| !row["owner"].is_null()) || !rejects.iter().any(|it| it["withheld"].is_null()) {
        return Err("nothing was stored in which to look".into());
    }
    let shown = format!("{}{}{}", json!(rows), json!(rejects), history.printed.lock());
    if let Some(marker) = MARKERS.into_iter().chain([UNPARSED_MARKER]).find(|marker| shown.contains(marker)) {
        return Err(format!("{marker} is in a row, or was printed"));
    }
    for file in ["warehouse", "outbox"].iter().flat_map(|name| files_below(&history.path(name))) {
        let mut bytes = std::fs::read(&file).unwrap();
        let _not_gzip = flate2::read::MultiGzDecoder::new(&bytes.clone()[..]).read_to_end(&mut bytes);
        let is_owners_alone = file.metadata().unwrap().permissions().mode() & 0o077 == 0;
        let mut markers = MARKERS.into_iter().chain((!is_owners_alone).then_some(UNPARSED_MARKER));
        if let Some(marker) = markers.find(|marker| memchr::memmem::find(&bytes, marker.as_bytes()).is_some()) {
            return Err(format!("{marker} is in {}", file.display()));
        }
    }
    Ok(history)
}

#[test]
#[ignore = "needs servers"]
fn no_excluded_value_is_stored_or_printed_after_any_series_of_commands() {
    assert_holds(no_marker_gets_through);
}

#[test]
#[ignore = "needs servers"]
fn without_the_cleaning_of_rejects_a_marker_gets_through() {
    assert_needs(Safeguard::Cleaning, no_marker_gets_through, " is in ");
}

#[test]
#[ignore = "needs servers"]
fn without_the_tables_record_of_exclusions_a_marker_gets_through() {
    assert_needs(Safeguard::Exclusions, no_marker_gets_through, " is in ");
}
