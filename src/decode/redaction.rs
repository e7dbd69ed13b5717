//! Takes what the user has excluded out of a record that is to be kept as a reject.

use super::envelope::{Mapping, in_payload};
use super::target::Target;
use crate::model::Decoding;

/// What keeps of a record as sent just the fields that its row is made of and placed by. None if no record can be
/// cleaned, since an excluded field places it.
pub fn kept_fields(decoding: &Decoding, target: &Target) -> Option<Mapping> {
    let (own, placing) = (&target.mapping, Vec::from_iter(target.key_paths.iter().chain(&target.time_path)));
    if placing.iter().any(|path| own.excludes(path)) {
        return None;
    }
    let rows = Vec::from_iter([own.record_path.clone()].into_iter().chain(own.beside_after("before")));
    let in_rows = |path: &String| {
        let path = own.in_row(path);
        Vec::from_iter(rows.iter().map(|row| format!("{row}.{path}").trim_start_matches('.').to_owned()))
    };
    let (lifted, renamed): (Vec<_>, Vec<_>) =
        decoding.rename.iter().flatten().map(|(from, _)| from).partition(|from| from.starts_with('/'));
    let mut include = Vec::from_iter(decoding.include.iter().flatten().flat_map(in_rows));
    if !include.is_empty() {
        include.extend(renamed.into_iter().chain(placing.iter().copied()).flat_map(in_rows));
    } else if !own.record_path.is_empty() {
        include.clone_from(&rows);
    }
    if !include.is_empty() {
        let outside = lifted.into_iter().chain(placing).map(|path| path.trim_start_matches('/').to_owned());
        include.extend(outside.chain(own.beside_after("op")));
    }
    let mut exclude = Vec::from_iter(decoding.exclude.iter().flatten().flat_map(in_rows));
    if own.lifts.iter().any(|lift| lift.is_in_envelope) {
        exclude.extend(decoding.exclude.iter().flatten().map(|path| path.trim_start_matches('/').to_owned()));
    }
    let either_way = |paths: Vec<String>| {
        let both = paths.iter().flat_map(|path| [path.as_str(), in_payload(path)]);
        Some(both.filter(|path| !path.is_empty()).map(String::from).collect())
    };
    let decoding = Decoding { include: either_way(include), exclude: either_way(exclude), ..Decoding::default() };
    Some(Mapping::new(&decoding))
}

/// What may be said of why a record that cannot be cleaned was rejected.
pub fn without_quotations(reason: &str) -> &str {
    // These name only a cause and a place.
    if reason.starts_with("not valid JSON") || reason.starts_with("it has nothing at") {
        return reason;
    }
    let named =
        ["column `", "field `"].iter().find_map(|start| Some(start.len() + reason.strip_prefix(start)?.find('`')? + 1));
    let end = named.or_else(|| reason.find([':', '"', '`', '{', '[']));
    reason[..end.unwrap_or(reason.len())].trim_end()
}
