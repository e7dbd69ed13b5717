//! Tries what a load does with Kafka, in ways that change nothing there.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rdkafka::types::RDKafkaErrorCode as Code;

use super::{Fetcher, PATIENCE, Topic, TopicState, error_for};
use crate::error::{Error, Result};
use crate::model::SourcePartitionId;

const WAIT: Duration = Duration::from_millis(100);

impl Topic {
    /// Fetches from each broker that leads a source partition, at the end, where there is little or nothing.
    pub fn try_reading(&self, state: &TopicState) -> Result<()> {
        let leaders = self.leaders()?.unwrap_or_default();
        let one_each =
            BTreeMap::from_iter(state.extents.iter().map(|(id, extent)| (leaders.get(id), (*id, extent.stable))));
        let mut waiting = BTreeMap::from_iter(one_each.into_values());
        let failed = |code, cause: &str| -> Error {
            error_for(
                code,
                format!("cannot read topic `{}` on Kafka at {}: {cause}", self.name, self.connection.brokers),
            )
        };
        let mut fetcher = Fetcher::new(&self.connection, &self.name, &[("fetch.wait.max.ms", "10".into())])?;
        for (&id, &offset) in &waiting {
            fetcher.fetch_from(id, offset).map_err(|failure| failed(failure.code, &failure.cause))?;
        }
        let began = Instant::now();
        while !waiting.is_empty() {
            if began.elapsed() > PATIENCE {
                let failure = fetcher.connection_failure().unwrap_or(Code::OperationTimedOut.into());
                return Err(failed(Code::OperationTimedOut, &failure.cause));
            }
            fetcher.refill(1, WAIT);
            match fetcher.pop() {
                Some(message) if matches!(message.code(), Code::NoError | Code::PartitionEOF) => {
                    waiting.remove(&message.source_partition());
                }
                Some(message) => return Err(failed(message.code(), &message.cause())),
                None => {}
            }
        }
        Ok(())
    }

    /// Sets an offset of `group`, by default the mirror, in a source partition that no topic has. A broker looks at
    /// the permissions first, and makes no group for a request that stores nothing.
    pub fn try_group(&self, group: Option<&str>) -> Result<()> {
        let group = group.unwrap_or(&self.mirror_group);
        self.ask(&format!("set the offsets of group `{group}` in"), PATIENCE, |timeout| {
            match self.handle.commit(group, &self.name, &[(SourcePartitionId::MAX, 0)].into(), timeout) {
                Err(failure) if failure.code == Code::UnknownTopicOrPartition => Ok(()),
                outcome => outcome,
            }
        })
    }
}
