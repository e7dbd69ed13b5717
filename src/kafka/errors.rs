//! Kafka's failures, and what each of their codes asks of a caller.

use rdkafka::error::KafkaError;
use rdkafka::types::RDKafkaErrorCode as Code;

use crate::error::Error;

pub type Answer<T> = Result<T, Failure>;

/// What librdkafka or a broker said went wrong.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Failure {
    pub code: Code,
    pub cause: String,
}

impl From<Code> for Failure {
    fn from(code: Code) -> Self {
        let is_timeout = code == Code::OperationTimedOut;
        Self { code, cause: if is_timeout { "no broker answered in time".into() } else { code.to_string() } }
    }
}

impl From<KafkaError> for Failure {
    fn from(error: KafkaError) -> Self {
        error.rdkafka_error_code().map_or_else(|| Self { code: Code::Fail, cause: error.to_string() }, Self::from)
    }
}

/// An error of the kind that `code` calls for.
pub fn error_for(code: Code, message: String) -> Error {
    match code {
        Code::Authentication | Code::SaslAuthenticationFailed => {
            Error::usage(message).next("check the -X sasl settings")
        }
        Code::TopicAuthorizationFailed => Error::failed(message).next(
            "have Kafka's administrator grant this user access to the topic: Read for a load, Write and Create for \
             produce, DescribeConfigs for verify --deep",
        ),
        Code::GroupAuthorizationFailed => {
            Error::failed(message).next("have Kafka's administrator grant this user Read on that group")
        }
        Code::ClusterAuthorizationFailed => Error::failed(message).next(
            "have Kafka's administrator grant this user Write on the topic; before Kafka 2.8, also IdempotentWrite on \
             the cluster",
        ),
        Code::UnknownMemberId => Error::failed(message).next("stop the consumers that are members of this group"),
        Code::InvalidPartitions => Error::usage(message).next("change --partitions"),
        Code::InvalidReplicationFactor | Code::PolicyViolation => {
            Error::failed(message).next("have Kafka's administrator create the topic")
        }
        Code::UnsupportedFeature | Code::UnsupportedVersion => Error::failed(message)
            .next("check the brokers' version: it must be 0.11 or later, and 2.4 to create a topic"),
        Code::Unknown => Error::unavailable(message).next("run this again; if it fails again, see the broker's log"),
        _ if is_transient(code) => {
            Error::unavailable(message).next("check --brokers and that the brokers are up, then run this again")
        }
        _ => Error::failed(message).next("see the broker's log"),
    }
}

/// Whether it says only that no connection served the request.
pub(super) fn is_silence(code: Code) -> bool {
    use Code::*;
    matches!(
        code,
        BrokerTransportFailure | Resolve | AllBrokersDown | OperationTimedOut | TimedOutQueue | SSL | Authentication
    )
}

pub(super) fn is_transient(code: Code) -> bool {
    use Code::*;
    // Below zero are librdkafka's own codes, and a broker's for any exception. Which of them a call gives while brokers
    // come and go is not documented: with no leader at all it is "no such entry". So the lasting ones are listed.
    if (code as i32) < 0 {
        return !matches!(code, InvalidArgument | NotImplemented | UnsupportedFeature | QueueFull)
            && !matches!(code, BadMessage | BadCompression | AutoOffsetReset | LogTruncation)
            && !matches!(code, Fatal | Fenced | Inconsistent | GaplessGuarantee);
    }
    matches!(code, RequestTimedOut | NetworkException | BrokerNotAvailable)
        || matches!(code, LeaderNotAvailable | NotLeaderForPartition | FencedLeaderEpoch | UnknownLeaderEpoch)
        || matches!(code, UnknownTopicOrPartition | OffsetNotAvailable | ReplicaNotAvailable)
        || matches!(code, CoordinatorLoadInProgress | CoordinatorNotAvailable | NotCoordinator | WaitingForCoordinator)
        || matches!(code, NotEnoughReplicas | NotEnoughReplicasAfterAppend | KafkaStorageError)
        || matches!(code, UnknownTopicId | InconsistentTopicId | ListenerNotFound | RebootstrapRequired)
        || matches!(code, NotController | ThrottlingQuotaExceeded | UnstableOffsetCommit | ConcurrentTransactions)
        || matches!(code, FetchSessionIdNotFound | InvalidFetchSessionEpoch)
}
