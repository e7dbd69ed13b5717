//! Keeps each line loaded once while logs are rotated: renamed, packed, or copied and truncated.

mod copies;
mod renames;

use super::content::Opener;
use super::listing::{Input, ListedFile};
use super::stream::Positions;
use crate::error::Result;
use crate::events::Events;

#[derive(Default)]
pub struct Rotation {
    /// The positions that it changes.
    pub moved: Positions,
    /// The end of each copy, which becomes its position in the commit that takes its original that far.
    pub copies: Positions,
}

/// Also leaves the copies out of `inputs`.
pub fn follow(inputs: &mut Vec<Input>, known: &Positions, opener: &Opener, events: &Events) -> Result<Rotation> {
    copies::drop_packed_copies(inputs, opener, events)?;
    let files = Vec::from_iter(inputs.iter().filter_map(Input::file));
    let loaded = |file: &ListedFile| known.get(&file.location.to_string()).filter(|own| file.is_as_read(own));
    // In this order, so that a log which is truncated between the two is noticed by one of them.
    let mut copies = copies::rotated_copies(&files, |file| loaded(file).is_some(), opener)?;
    let mut moved = renames::follow(&files, known, opener, events)?;
    copies.retain(|uri, _| moved.get(uri).is_none_or(|taken_over| taken_over.offset == 0));
    for (uri, position) in &copies {
        let original = position.copy_of.as_deref().unwrap_or_default();
        events.warn(format!(
            "{uri} is passed over, since {original} begins with all of it; if it is other data, copy it to another name"
        ));
        let read = files.iter().find(|file| file.location.to_string() == original).and_then(|file| loaded(file));
        if read.is_some_and(|read| read.offset >= position.offset) {
            moved.insert(uri.clone(), position.clone());
        }
    }
    inputs.retain(|input| !copies.contains_key(&input.uri()));
    Ok(Rotation { moved, copies })
}
