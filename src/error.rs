//! The one error type. Its kind tells a caller what to do; its text names the thing, the cause and the next step.

use std::fmt::Display;

/// A result whose failure is a beekeep [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What a caller should do about an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A person has to look: trying again would fail in the same way.
    Failed,
    /// The settings are wrong.
    Usage,
    /// A service is unreachable or another run holds the work: try again later.
    Unavailable,
}

/// The failures that some caller can get past.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// A data file ends before its content does.
    CutShort,
    DamagedLog,
    /// A stored value at this dotted path would change in the type that its column has now.
    Inexact {
        path: String,
    },
    /// A data file has a value for which its table has no column.
    NoColumn,
    /// Kafka does not let this client in, whatever the topic.
    NotLetIn,
    UnfinishedFile {
        uri: String,
    },
}

/// A failure, with the step that gets past it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}{}", next_step.as_ref().map(|step| format!("\n  next: {step}")).unwrap_or_default())]
pub struct Error {
    kind: ErrorKind,
    message: String,
    next_step: Option<String>,
    cause: Option<Cause>,
}

impl Error {
    pub(crate) fn failed(message: impl Display) -> Self {
        Self { kind: ErrorKind::Failed, message: message.to_string(), next_step: None, cause: None }
    }

    pub(crate) fn usage(message: impl Display) -> Self {
        Self { kind: ErrorKind::Usage, ..Self::failed(message) }
    }

    pub(crate) fn unavailable(message: impl Display) -> Self {
        Self { kind: ErrorKind::Unavailable, ..Self::failed(message) }
    }

    /// Says what to do next, as a command where there is one.
    pub(crate) fn next(self, step: impl Display) -> Self {
        Self { next_step: Some(step.to_string()), ..self }
    }

    pub(crate) fn caused_by(self, cause: Cause) -> Self {
        Self { cause: Some(cause), ..self }
    }

    pub(crate) fn known_cause(&self) -> Option<&Cause> {
        self.cause.as_ref()
    }

    /// With the same kind and next step.
    pub(crate) fn reworded(&self, message: impl Display) -> Self {
        Self { message: message.to_string(), ..self.clone() }
    }

    /// Adds a fact to the cause.
    pub(crate) fn noting(self, fact: impl Display) -> Self {
        Self { message: format!("{}; {fact}", self.message), ..self }
    }

    /// What a caller should do about it.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The thing that failed and the cause.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What gets past the failure.
    pub fn next_step(&self) -> Option<&str> {
        self.next_step.as_deref()
    }
}
