//! Camus keeps its offsets in the folder of its last finished run.

use chrono::NaiveDateTime;

use super::offset_file::camus_offsets;
use crate::error::{Error, Result};
use crate::migration::stored::{list, read};
use crate::model::Location;
use crate::options::Places;

pub fn offsets(history: &Location, base: Option<&Location>, topic: &str) -> Result<Places> {
    let Some(last) = last_run(history)? else { return Ok(Places::new()) };
    if let Some((base, unfinished)) = base.zip(base.map(last_run).transpose()?.flatten())
        && unfinished > last
    {
        return Err(Error::failed(format!(
            "Camus's run {} has not finished, so its files may be ahead of its stored offsets",
            base.join(&unfinished)
        ))
        .next("let one run of Camus finish, turn off its schedule, and load again"));
    }
    let (folder, mut offsets) = (history.join(&last), Places::new());
    for file in list(&folder)?.iter().flatten().filter(|file| file.name.starts_with("offsets")) {
        for stored in read(&folder, file, camus_offsets)?.into_iter().filter(|stored| stored.topic == topic) {
            let highest = offsets.entry(stored.partition).or_default();
            *highest = stored.offset.max(*highest);
        }
    }
    Ok(offsets)
}

fn last_run(folder: &Location) -> Result<Option<String>> {
    let is_run = |name: &String| NaiveDateTime::parse_from_str(name, "%Y-%m-%d-%H-%M-%S").is_ok();
    Ok(list(folder)?.into_iter().flatten().map(|entry| entry.name).rfind(is_run))
}
