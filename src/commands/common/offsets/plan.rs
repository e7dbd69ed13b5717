//! Decides which offsets to read, from what the log holds, what Kafka holds and what the user asks for.
//! Whatever would lose or repeat a record unasked is refused here.

use crate::error::{Error, Result};
use crate::kafka::{Topic, TopicState};
use crate::model::{Bound, Intervals, Millis, Offsets, Zone};
use crate::options::{OffsetOptions, Place, Places};
use crate::table::{Seek, TopicPosition};

/// Makes a command line about the table out of a command's name and arguments.
type Commands<'a> = &'a dyn Fn(&str) -> String;

/// What the user asks for, in offsets.
#[derive(Default)]
pub struct Request {
    pub brokers: String,
    pub starts: Places,
    pub start_time: Option<Millis>,
    pub start_flag: Option<String>,
    pub ends: Places,
    pub backfill: bool,
    pub allow_duplicates: bool,
    pub skip_expired: bool,
    /// Whether the table holds others' files, so that no start may be guessed.
    pub inherits: bool,
}

pub struct OffsetPlan {
    /// The position that it was made for.
    pub as_of: Option<TopicPosition>,
    /// To be logged before anything is read.
    pub seek: Option<Seek>,
    pub wanted: Offsets,
    /// The time that `--start` gives, and its offsets.
    pub start_time: Option<(Millis, Places)>,
    /// What the seek passes over.
    pub warnings: Vec<String>,
}

impl Request {
    pub fn new(options: &OffsetOptions, zone: Zone, brokers: &str, topic: &Topic, state: &TopicState) -> Result<Self> {
        let bound =
            |place: &Option<Place>| place.as_ref().map(|place| place.bound(zone).map_err(Error::usage)).transpose();
        let resolve =
            |bound: &Option<Bound>| bound.as_ref().map_or(Ok(Places::new()), |bound| topic.resolve(bound, state));
        let start = match options.start.as_ref().and_then(|start| start.predecessor.as_ref()) {
            Some(loader) => Some(Bound::Offsets(loader.starts(state, None, options.skip_expired)?)),
            None => bound(&options.start)?,
        };
        let starts = resolve(&start)?;
        // Kafka may have deleted records that came after the time.
        let is_at_retention = state.extents.iter().any(|(id, it)| it.low > 0 && starts.get(id) == Some(&it.low));
        Ok(Self {
            brokers: brokers.into(),
            starts,
            start_time: if let (Some(Bound::Time(time)), false) = (start, is_at_retention) { Some(time) } else { None },
            start_flag: start_flag(options),
            ends: resolve(&bound(&options.until)?)?,
            backfill: options.backfill,
            allow_duplicates: options.allow_duplicates,
            skip_expired: options.skip_expired,
            inherits: false,
        })
    }

    /// Where reading ends in each source partition.
    pub fn ends_in(&self, topic: &TopicState) -> Places {
        let end = |id, stable: i64| self.ends.get(&id).map_or(stable, |end| stable.min(*end));
        topic.extents.iter().map(|(&id, extent)| (id, end(id, extent.stable))).collect()
    }

    /// It names the brokers, since those in the log may be another cluster's.
    fn seek_command(&self, topic: &TopicState, start: &str, command: Commands) -> String {
        command(&format!("seek --brokers {} --topic {} --start {start}", self.brokers, topic.identity.name))
    }

    pub fn plan(&self, known: Option<&TopicPosition>, topic: &TopicState, command: Commands) -> Result<OffsetPlan> {
        let (mut seek, mut warnings) = self.seek(known, topic, command)?;
        let mut position = TopicPosition::after(known, &seek);
        if !self.backfill {
            refuse_truncated(&position, topic, &|start| self.seek_command(topic, start, command))?;
            if let Some((lost, starts)) = expired(&position, topic) {
                if !self.skip_expired {
                    let go_on = self.seek_command(topic, &as_flag(&starts), command);
                    let step = format!("accept the loss and go on with {go_on}, or load with --skip-expired");
                    return Err(Error::failed(lost).next(step));
                }
                warnings.push(format!("{lost}; going on after them"));
                seek.starts.extend(starts);
                seek.time = None;
                position = TopicPosition::after(known, &seek);
            }
        }
        let mut wanted = Offsets::new();
        for (id, &end) in &self.ends_in(topic) {
            let Some(position) = position.partitions.get(id) else { continue };
            let Some(&start) = (if self.backfill { self.starts.get(id) } else { Some(&position.start) }) else {
                continue;
            };
            wanted.insert(*id, Intervals::from(start..end).without(&position.loaded));
        }
        wanted.retain(|_, offsets| !offsets.is_empty());
        let start_time = self.start_time.map(|time| (time, self.starts.clone()));
        let seek = (known != Some(&position)).then_some(seek);
        Ok(OffsetPlan { as_of: known.cloned(), seek, wanted, start_time, warnings })
    }

    /// The seek to where loading is asked to go on, and what it passes over.
    pub fn seek(
        &self,
        known: Option<&TopicPosition>,
        topic: &TopicState,
        command: Commands,
    ) -> Result<(Seek, Vec<String>)> {
        let name = &topic.identity.name;
        let is_replaced = known.filter(|known| !known.identity.is_same(&topic.identity));
        if let Some(old) = is_replaced.filter(|_| self.starts.is_empty() || self.backfill) {
            return Err(replaced(old, topic, &self.seek_command(topic, "earliest", command)));
        }
        let known = known.filter(|_| is_replaced.is_none());
        let (mut starts, mut repeated, mut passed) = (Places::new(), Offsets::new(), Offsets::new());
        for (&id, extent) in &topic.extents {
            let asked = self.starts.get(&id).copied();
            if let Some(start) = asked.filter(|start| !(extent.low..=extent.high).contains(start)) {
                let (low, high) = (extent.low, extent.high);
                return Err(Error::usage(format!(
                    "--start is offset {start} in partition {id} of topic `{name}`, which begins at {low} and ends at {high}"
                ))
                .next(format!("start within these, as with --start {id}:{}", start.clamp(low, high))));
            }
            match (known.and_then(|known| known.partitions.get(&id)), asked) {
                (Some(position), Some(start)) if !self.backfill => {
                    // Going forward repeats nothing: a load steps over what a backfill has left ahead.
                    if start < position.next_offset() || self.allow_duplicates {
                        repeated.insert(id, position.loaded.without(&(0..start).into()));
                    }
                    passed.insert(id, position.lacking(start));
                    starts.insert(id, start);
                }
                (Some(_), _) => {}
                // A source partition that was added since the last load has nothing that is too old for the table.
                (None, _) if known.is_some() => drop(starts.insert(id, asked.filter(|_| !self.backfill).unwrap_or(0))),
                (None, None) if self.inherits && extent.low < extent.high => {
                    return Err(Error::usage(format!(
                        "--start names no offset for partition {id} of topic `{name}`, whose records the table's files may hold"
                    ))
                    .next(format!("name every partition; {id}:{} is the earliest", extent.low)));
                }
                (None, _) => drop(starts.insert(id, asked.unwrap_or(extent.low))),
            }
        }
        let repeated = described(&repeated);
        if let Some(repeated) = repeated.as_ref().filter(|_| !self.allow_duplicates) {
            return Err(Error::usage(format!("--start goes back over what is loaded from topic `{name}`: {repeated}"))
                .next(
                    "drop --start to go on; add --backfill to load only what is lacking; or add --allow-duplicates",
                ));
        }
        let warnings = [
            is_replaced.map(|_| {
                format!("topic `{name}` is not the one that was loaded before, whose offsets are now forgotten")
            }),
            repeated.as_ref().map(|repeated| format!("topic `{name}` will be loaded again at {repeated}")),
            described(&passed)
                .map(|passed| format!("passing over what was never loaded from topic `{name}`: {passed}")),
        ];
        let seek = Seek {
            topic: topic.identity.clone(),
            brokers: self.brokers.clone(),
            starts,
            time: self.start_time,
            start_flag: self.start_flag.clone(),
            again: repeated.is_some(),
        };
        Ok((seek, warnings.into_iter().flatten().collect()))
    }
}

/// What the log remembers of a load's `--start`.
pub fn start_flag(options: &OffsetOptions) -> Option<String> {
    let start = options.start.as_ref().filter(|_| !options.backfill)?;
    Some(format!("{}{}", start.as_str(), if options.allow_duplicates { " --allow-duplicates" } else { "" }))
}

fn replaced(old: &TopicPosition, topic: &TopicState, seek: &str) -> Error {
    let name = &topic.identity.name;
    let is_elsewhere = old.identity.cluster_id.is_some() && old.identity.cluster_id != topic.identity.cluster_id;
    let what = if is_elsewhere { "is in another cluster than before" } else { "was deleted and created again" };
    Error::failed(format!(
        "topic `{name}` {what}, so its offsets are not those in the table; whatever the old topic held from \
         {} on is lost to the table",
        as_flag(&old.next_offsets())
    ))
    .next(format!("load the new topic from its beginning after {seek}"))
}

fn refuse_truncated(position: &TopicPosition, topic: &TopicState, seek_to: Commands) -> Result<()> {
    let (mut gone, mut ends) = (Offsets::new(), Places::new());
    for (&id, position) in &position.partitions {
        let reached = position.loaded.end().unwrap_or_default().max(position.start);
        let high = topic.extents.get(&id).map_or(0, |extent| extent.high);
        if high < reached {
            gone.insert(id, (high..reached).into());
            ends.insert(id, high);
        }
    }
    let (name, Some(gone)) = (&topic.identity.name, described(&gone)) else { return Ok(()) };
    let go_on = seek_to(&format!("{} --allow-duplicates", as_flag(&ends)));
    Err(Error::failed(format!(
        "topic `{name}` was truncated: it has lost {gone}, which the table has passed; the table keeps those rows, \
         but would miss the new records that get these offsets"
    ))
    .next(format!(
        "go on from the topic's end with {go_on}; if records were sent since the cut, start at the first of them"
    )))
}

/// What retention has deleted before it was loaded, and where each such source partition now begins.
fn expired(position: &TopicPosition, topic: &TopicState) -> Option<(String, Places)> {
    let (mut lost, mut starts) = (Offsets::new(), Places::new());
    for (&id, position) in &position.partitions {
        let low = topic.extents.get(&id).map_or(0, |extent| extent.low);
        if position.next_offset() < low {
            lost.insert(id, position.lacking(low));
            starts.insert(id, position.loaded.first_absent_from(low));
        }
    }
    let name = &topic.identity.name;
    Some((format!("Kafka has deleted records of topic `{name}` that were never loaded: {}", described(&lost)?), starts))
}

/// All that can be read of a topic.
pub fn readable(topic: &TopicState) -> Offsets {
    topic.extents.iter().map(|(&id, extent)| (id, (extent.low..extent.stable).into())).collect()
}

/// None if there are no offsets.
pub fn described(offsets: &Offsets) -> Option<String> {
    let each = offsets.iter().filter(|(_, offsets)| !offsets.is_empty());
    let each: Vec<_> = each.map(|(id, offsets)| format!("partition {id}, offsets {offsets}")).collect();
    (!each.is_empty()).then(|| each.join("; "))
}

pub fn as_flag(places: &Places) -> String {
    places.iter().map(|(id, offset)| format!("{id}:{offset}")).collect::<Vec<_>>().join(",")
}
