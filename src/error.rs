//! The one error type. Its kind tells a caller what to do; its text names the thing, the cause and the next step.

use std::error::Error as StdError;
use std::fmt::Display;
use std::sync::Arc;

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
pub(crate) enum ErrorCode {
    /// A data file ends before its content does.
    CutShort,
    DamagedLog,
    /// A stored value at this dotted path would change in the type that its column has now.
    Inexact {
        path: String,
    },
    /// A server let the time limit pass in silence.
    NoAnswer,
    /// A data file has a value for which its table has no column.
    NoColumn,
    /// Kafka does not let this client in, whatever the topic.
    NotLetIn,
    /// The work was given up because the command was asked to stop.
    Stopped,
    UnfinishedFile {
        uri: String,
    },
}

/// A failure, with the step that gets past it. Its text is complete, and [`source`](StdError::source) leads to the
/// errors from which it was made.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    code: Option<ErrorCode>,
    /// What failed, and then the text of each cause.
    message: String,
    cause: Option<Arc<dyn StdError + Send + Sync>>,
    hint: Option<String>,
}

impl Display for Error {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.message)?;
        self.hint.iter().try_for_each(|step| write!(out, "\n  next: {step}"))
    }
}

impl StdError for Error {
    /// The cause itself, which can be downcast, and not the `Arc` around it.
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        self.cause.as_deref().map(|cause| cause as _)
    }
}

impl Error {
    pub(crate) fn failed(what: impl Display) -> Self {
        Self { kind: ErrorKind::Failed, code: None, message: what.to_string(), cause: None, hint: None }
    }

    pub(crate) fn usage(message: impl Display) -> Self {
        Self { kind: ErrorKind::Usage, ..Self::failed(message) }
    }

    pub(crate) fn unavailable(message: impl Display) -> Self {
        Self { kind: ErrorKind::Unavailable, ..Self::failed(message) }
    }

    /// Says why it failed, and keeps that error as the source.
    pub(crate) fn because(self, cause: impl Into<Box<dyn StdError + Send + Sync>>) -> Self {
        let cause = cause.into();
        let mut message = self.message;
        for link in std::iter::successors(Some(&*cause as &dyn StdError), |link| (*link).source()) {
            let text = link.downcast_ref::<Self>().map_or_else(|| link.to_string(), |ours| ours.message.clone());
            // Many errors repeat the text of their source.
            if !message.contains(&text) {
                message = format!("{message}: {text}");
            }
            if link.is::<Self>() {
                break;
            }
        }
        Self { message, cause: Some(cause.into()), ..self }
    }

    /// Says what was being done. The kind, the code and the next step stay.
    pub(crate) fn context(self, what: impl Display) -> Self {
        Self { message: format!("{what}: {}", self.message), cause: Some(Arc::new(self.clone())), ..self }
    }

    /// Says what to do next, as a command where there is one.
    pub(crate) fn next(self, step: impl Display) -> Self {
        Self { hint: Some(step.to_string()), ..self }
    }

    pub(crate) fn with_code(self, code: ErrorCode) -> Self {
        Self { code: Some(code), ..self }
    }

    pub(crate) fn code(&self) -> Option<&ErrorCode> {
        self.code.as_ref()
    }

    /// Adds a fact to the cause.
    pub(crate) fn noting(self, fact: impl Display) -> Self {
        Self { message: format!("{}; {fact}", self.message), ..self }
    }

    /// Whether trying again later may work.
    pub(crate) fn is_transient(&self) -> bool {
        self.kind == ErrorKind::Unavailable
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
        self.hint.as_deref()
    }
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;

    #[test]
    fn an_error_tells_each_cause_once_and_leads_to_the_first() {
        let error = Error::unavailable("cannot read a").because(io::Error::other("reset")).next("try again");
        let error = error.context("cannot load t");
        assert_eq!(error.to_string(), "cannot load t: cannot read a: reset\n  next: try again");
        assert_eq!(error.kind(), ErrorKind::Unavailable);
        assert!(error.source().unwrap().source().unwrap().is::<io::Error>());
        assert_eq!(
            Error::failed("cannot go on").because(error).message(),
            "cannot go on: cannot load t: cannot read a: reset"
        );
    }
}
