//! What the brokers know of a topic, and the mirror of our positions in a consumer group.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use rdkafka::types::RDKafkaErrorCode as Code;

use super::Connection;
use super::errors::{error_for, is_silence, may_pass};
use super::native::{Failure, Handle, Positions};
use super::refusal::refusal;
use crate::error::{Error, Result};
use crate::events::Severity;
use crate::model::{Bound, SourcePartitionId, TopicIdentity, is_topic_name};

/// How long the brokers may be silent before they count as unreachable.
pub const PATIENCE: Duration = Duration::from_secs(10);
/// How long other brokers may answer while a leader does not. One that crashed is replaced when its session ends: by
/// default after 9 seconds, or 18 with ZooKeeper.
const ELECTION_PATIENCE: Duration = Duration::from_secs(25);
/// For the mirror and for hints in errors, which must not hold up a load.
const COURTESY_PATIENCE: Duration = Duration::from_secs(4);
/// A request's first try is cut short, to see whether a lost connection holds it up.
const FIRST_TRY: Duration = Duration::from_millis(1500);
const RETRY_PAUSE: Duration = Duration::from_millis(50);
/// The times that stand for the two ends of a source partition in Kafka's protocol.
const EARLIEST: i64 = -2;
const LATEST: i64 = -1;
/// A valid name, for where any will do.
const ANY_TOPIC: &str = "any";

#[derive(Clone, Debug)]
pub struct TopicState {
    pub identity: TopicIdentity,
    pub extents: BTreeMap<SourcePartitionId, Extent>,
}

/// The offsets that a source partition holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub low: i64,
    /// The last stable offset, where reading ends: the start of the oldest open transaction, or else `high`.
    pub stable: i64,
    pub high: i64,
}

/// The id of the broker that leads each source partition.
pub type Leaders = BTreeMap<SourcePartitionId, i32>;

pub struct Topic {
    pub(super) handle: Handle,
    pub(super) connection: Connection,
    pub(super) name: String,
    pub(super) mirror_group: String,
}

impl Topic {
    /// Checks the name and the settings, and waits for no broker.
    pub fn open(connection: &Connection, name: &str, mirror_group: &str) -> Result<Self> {
        if !is_topic_name(name) {
            return Err(Error::usage(format!("`{}` is not a valid topic name", name.escape_debug()))
                .next("give --topic up to 249 letters, digits, dots, underscores and hyphens"));
        }
        if connection.brokers.trim().is_empty() {
            return Err(Error::usage("--brokers is empty").next("give --brokers HOST:PORT"));
        }
        let handle = Handle::new(connection, &[])?;
        Ok(Self { handle, connection: connection.clone(), name: name.into(), mirror_group: mirror_group.into() })
    }

    /// For questions about the whole cluster.
    fn unnamed(connection: &Connection) -> Result<Self> {
        Ok(Self { name: String::new(), ..Self::open(connection, ANY_TOPIC, "")? })
    }

    /// Logs in, and says how many brokers there are.
    pub fn count_brokers(connection: &Connection) -> Result<usize> {
        let cluster = Self::unnamed(connection)?;
        // The answer about any one topic, even a missing or denied one, names all brokers.
        cluster.ask("get an answer", PATIENCE, |timeout| {
            Ok(cluster.handle.metadata(Some(ANY_TOPIC), timeout)?.brokers().len())
        })
    }

    /// The names of all topics that this user may see.
    pub fn all_names(connection: &Connection) -> Result<Vec<String>> {
        let cluster = Self::unnamed(connection)?;
        cluster.ask("list the topics", PATIENCE, |timeout| {
            let metadata = cluster.handle.metadata(None, timeout)?;
            Ok(metadata.topics().iter().map(|topic| topic.name().to_owned()).collect())
        })
    }

    /// For each source partition, its first offset with the timestamp given for it or a later one, if it has any.
    pub fn first_after(&self, times: &Positions) -> Result<Positions> {
        let ask = |timeout| self.handle.offsets(&self.name, times, true, timeout);
        let found = if times.is_empty() { Positions::new() } else { self.ask_leaders(ask)? };
        Ok(found.into_iter().filter(|(_, offset)| *offset >= 0).collect())
    }

    /// Asks the brokers afresh.
    pub fn describe(&self) -> Result<TopicState> {
        let leaders = self.leaders()?.ok_or_else(|| self.missing())?;
        let identity = self.identity(PATIENCE)?.ok_or_else(|| self.missing())?;
        // In this order, since each only grows.
        let low = self.offsets_at(leaders.keys(), EARLIEST, false)?;
        let stable = self.offsets_at(leaders.keys(), LATEST, true)?;
        let high = self.offsets_at(leaders.keys(), LATEST, false)?;
        let extents = low.iter().zip(stable.values().zip(high.values()));
        let extents =
            extents.map(|((&id, &low), (&stable, &high))| (id, Extent { low, stable: stable.max(low), high }));
        Ok(TopicState { identity, extents: extents.collect() })
    }

    /// None if there is no such topic.
    pub fn leaders(&self) -> Result<Option<Leaders>> {
        self.ask("describe", PATIENCE, |timeout| {
            let metadata = self.handle.metadata(Some(&self.name), timeout)?;
            let topic = metadata.topics().first().ok_or(Code::LeaderNotAvailable)?;
            match topic.error().map(Code::from) {
                Some(Code::UnknownTopicOrPartition) => Ok(None),
                Some(code) => Err(code.into()),
                None if topic.partitions().is_empty() => Err(Code::LeaderNotAvailable.into()),
                None => Ok(Some(topic.partitions().iter().map(|each| (each.id(), each.leader())).collect())),
            }
        })
    }

    /// None if there is no such topic.
    pub fn identity(&self, patience: Duration) -> Result<Option<TopicIdentity>> {
        self.ask("describe", patience, |timeout| {
            // Left to itself, librdkafka would wait for one particular broker, which may be the one that is down.
            let metadata = self.handle.metadata(Some(&self.name), timeout)?;
            let ids = || metadata.brokers().iter().map(|broker| broker.id());
            let broker = ids().find(|id| *id == metadata.orig_broker_id()).or_else(|| ids().next());
            match self.handle.topic_id(&self.name, broker.ok_or(Code::BrokerNotAvailable)?, timeout) {
                Ok(topic_id) => {
                    let cluster_id = self.handle.cluster_id(timeout);
                    Ok(Some(TopicIdentity { name: self.name.clone(), cluster_id, topic_id }))
                }
                Err(failure) if failure.code == Code::UnknownTopicOrPartition => Ok(None),
                Err(failure) => Err(failure),
            }
        })
    }

    /// The offsets that `bound` names. Those given as numbers, or by a group, may lie outside the extents.
    pub fn resolve(&self, bound: &Bound, state: &TopicState) -> Result<Positions> {
        let each = |pick: &dyn Fn(SourcePartitionId, &Extent) -> i64| -> Positions {
            state.extents.iter().map(|(&id, extent)| (id, pick(id, extent))).collect()
        };
        let known = |offsets: &Positions, id| offsets.get(&id).copied().filter(|offset| *offset >= 0);
        match bound {
            Bound::Earliest => Ok(each(&|_, extent| extent.low)),
            Bound::Latest => Ok(each(&|_, extent| extent.stable)),
            Bound::Time(time) => {
                let found = self.offsets_at(state.extents.keys(), (*time).max(0), true)?;
                Ok(each(&|id, extent| known(&found, id).map_or(extent.stable, |offset| offset.min(extent.stable))))
            }
            Bound::Offsets(offsets) => match offsets.keys().find(|id| !state.extents.contains_key(id)) {
                Some(id) => Err(Error::usage(format!("topic `{}` has no partition {id}", self.name))
                    .next(format!("name partitions from 0 to {}", state.extents.len().saturating_sub(1)))),
                None => Ok(offsets.clone()),
            },
            Bound::Group(group) => {
                let all = each(&|_, _| 0);
                let found = self.ask(&format!("get the offsets of group `{group}` in"), PATIENCE, |timeout| {
                    self.handle.group_offsets(group, &self.name, &all, timeout)
                })?;
                if found.values().all(|offset| *offset < 0) {
                    return Err(Error::usage(format!("group `{group}` has no offsets in topic `{}`", self.name))
                        .next("check the group's name, or give `earliest`, `latest`, a time or offsets"));
                }
                Ok(each(&|id, extent| known(&found, id).unwrap_or(extent.low)))
            }
        }
    }

    pub fn is_compacted(&self) -> Result<bool> {
        let policy = self.ask("get the settings of", PATIENCE, |timeout| {
            self.handle.topic_setting(&self.name, "cleanup.policy", timeout)
        })?;
        Ok(policy.is_some_and(|policy| policy.contains("compact")))
    }

    pub fn mirror_group(&self) -> &str {
        &self.mirror_group
    }

    /// Commits `positions` to the mirror group, for tools that show lag.
    pub fn mirror(&self, positions: &Positions) -> Result<()> {
        if positions.is_empty() {
            return Ok(());
        }
        self.ask(&format!("set the offsets of group `{}` in", self.mirror_group), COURTESY_PATIENCE, |timeout| {
            self.handle.commit(&self.mirror_group, &self.name, positions, timeout)
        })
    }

    /// An offset for each of `ids`, in one request to each leader.
    fn offsets_at<'a>(
        &self,
        ids: impl Iterator<Item = &'a SourcePartitionId>,
        time: i64,
        committed: bool,
    ) -> Result<Positions> {
        let times: Positions = ids.map(|&id| (id, time)).collect();
        self.ask_leaders(|timeout| {
            let found = self.handle.offsets(&self.name, &times, committed, timeout).inspect_err(|_| {
                // The next try then knows of a leader that has moved.
                let _ = self.handle.metadata(Some(&self.name), RETRY_PAUSE);
            })?;
            let is_whole = found.keys().eq(times.keys()) && (time >= 0 || found.values().all(|offset| *offset >= 0));
            if is_whole { Ok(found) } else { Err(Code::LeaderNotAvailable.into()) }
        })
    }

    fn ask_leaders(&self, request: impl Fn(Duration) -> Result<Positions, Failure>) -> Result<Positions> {
        self.repeat("get the offsets of", |code| if is_silence(code) { PATIENCE } else { ELECTION_PATIENCE }, request)
    }

    pub(super) fn ask<T>(
        &self,
        action: &str,
        patience: Duration,
        request: impl Fn(Duration) -> Result<T, Failure>,
    ) -> Result<T> {
        self.repeat(action, |_| patience, request)
    }

    /// Repeats `request` while its failure may pass, for as long as the last failure deserves.
    fn repeat<T>(
        &self,
        action: &str,
        patience_with: impl Fn(Code) -> Duration,
        request: impl Fn(Duration) -> Result<T, Failure>,
    ) -> Result<T> {
        let Connection { brokers, outage, .. } = &self.connection;
        let (began, mut longest_try) = (Instant::now(), FIRST_TRY);
        let mut patience = patience_with(Code::OperationTimedOut);
        loop {
            let answer = request(patience.saturating_sub(began.elapsed()).clamp(RETRY_PAUSE, longest_try));
            let connection_failure = self.handle.connection_failure();
            let failure = match answer {
                Ok(answer) => {
                    self.handle.note_answer();
                    outage.end(Severity::Delay, format_args!("Kafka at {brokers} answers again"));
                    return Ok(answer);
                }
                Err(failure) => failure,
            };
            patience = patience_with(failure.code);
            let topic = if self.name.is_empty() { String::new() } else { format!(" topic `{}`", self.name) };
            let subject = format!("cannot {action}{topic} on Kafka at {brokers}");
            let connection_failure =
                connection_failure.filter(|it| is_silence(failure.code) || it.code == failure.code);
            let is_last = !may_pass(failure.code) || began.elapsed() + RETRY_PAUSE >= patience;
            let is_overdue = longest_try == FIRST_TRY && began.elapsed() >= FIRST_TRY;
            // A client that has been let in before gets all of the time, since one login can fail by chance.
            let has_answered = self.handle.has_answered();
            let judged = connection_failure.as_ref().filter(|_| is_last || (is_overdue && !has_answered));
            if let Some(error) = judged.and_then(|it| refusal(&self.connection, it, has_answered, &subject)) {
                return Err(error);
            }
            if is_last {
                let code = if is_silence(failure.code) { Code::BrokerTransportFailure } else { failure.code };
                return Err(error_for(code, format!("{subject}: {}", connection_failure.unwrap_or(failure).cause)));
            }
            if is_overdue {
                // A request stays with the leader that it was first sent to.
                longest_try = PATIENCE - FIRST_TRY;
                if let Some(Failure { cause, .. }) = connection_failure {
                    outage.begin(Severity::Delay, format!("cannot reach Kafka at {brokers}: {cause}; trying again"));
                }
            }
            std::thread::sleep(RETRY_PAUSE);
        }
    }

    fn missing(&self) -> Error {
        let all = self.handle.metadata(None, COURTESY_PATIENCE);
        let names = all.iter().flat_map(|metadata| metadata.topics()).map(|topic| topic.name());
        let similar = similar_names(&self.name, names);
        let hint = if similar.is_empty() { String::new() } else { format!("; similar: {}", similar.join(", ")) };
        Error::usage(format!("Kafka at {} has no topic `{}`{hint}", self.connection.brokers, self.name))
            .next("check --topic and --brokers")
    }
}

/// The few names that share most pairs of letters with `wanted`, the closest first.
fn similar_names<'a>(wanted: &str, names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let pairs = |name: &str| -> BTreeSet<[u8; 2]> {
        format!(" {} ", name.to_lowercase()).as_bytes().windows(2).map(|pair| [pair[0], pair[1]]).collect()
    };
    let ours = pairs(wanted);
    let percent_shared = |theirs: BTreeSet<_>| 200 * ours.intersection(&theirs).count() / (ours.len() + theirs.len());
    let mut ranked: Vec<_> = names.map(|name| (100 - percent_shared(pairs(name)), name)).collect();
    ranked.sort_unstable();
    ranked.into_iter().take_while(|(distance, _)| *distance <= 50).take(5).map(|(_, name)| name).collect()
}
