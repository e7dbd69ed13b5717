//! The lines of a check.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::json;

use crate::error::{Error, ErrorKind, Result};
use crate::options::SourceOptions;
use crate::report::{Report, counted};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum Status {
    Ok,
    #[strum(serialize = "FAILED")]
    Failed,
    Skipped,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
struct Line {
    status: Status,
    subject: String,
    check: String,
    /// Why it failed, or was not tried.
    cause: Option<String>,
    next: Option<String>,
}

#[derive(Default)]
pub struct Checklist {
    lines: Vec<Line>,
    failures: Vec<ErrorKind>,
    /// Services that one table could not use, so that the others need not wait for them too.
    broken: HashSet<String>,
    /// The Kafka clients that were tried, and whether they got in.
    pub clients: Vec<(SourceOptions, bool)>,
}

impl Checklist {
    pub fn note<T>(&mut self, subject: &str, check: &str, outcome: Result<T>) -> Option<T> {
        self.note_failure(subject, check, outcome).inspect(|_| self.add(Status::Ok, subject, check, None, None))
    }

    /// For a step whose success is worth no line.
    pub fn note_failure<T>(&mut self, subject: &str, check: &str, outcome: Result<T>) -> Option<T> {
        if let Err(error) = &outcome {
            self.add(Status::Failed, subject, check, Some(error.message()), error.next_step());
            self.failures.push(error.kind());
        }
        outcome.ok()
    }

    /// Like [`Self::note`], at the top.
    pub fn note_first<T>(&mut self, subject: &str, check: &str, outcome: Result<T>) -> Option<T> {
        let value = self.note(subject, check, outcome);
        self.lines.rotate_right(1);
        value
    }

    /// Tries `step` unless `service` has failed to answer before.
    pub fn through<T>(
        &mut self,
        service: &str,
        subject: &str,
        check: &str,
        step: impl FnOnce() -> Result<T>,
    ) -> Option<T> {
        if self.is_broken(service) {
            self.skip(subject, check, "it has failed to answer");
            return None;
        }
        let outcome = step();
        if outcome.as_ref().is_err_and(Error::is_transient) {
            self.broken.insert(service.into());
        }
        self.note(subject, check, outcome)
    }

    pub fn is_broken(&self, service: &str) -> bool {
        self.broken.contains(service)
    }

    pub fn skip(&mut self, subject: &str, check: &str, reason: &str) {
        self.add(Status::Skipped, subject, check, Some(reason), None);
    }

    fn add(&mut self, status: Status, subject: &str, check: &str, cause: Option<&str>, next: Option<&str>) {
        let (cause, next) = (cause.map(String::from), next.map(String::from));
        self.lines.push(Line { status, subject: subject.into(), check: check.into(), cause, next });
    }

    pub fn report(mut self) -> Report {
        let (mut seen, mut text) = (HashSet::new(), String::new());
        self.lines.retain(|line| seen.insert(line.clone()));
        for Line { status, subject, check, cause, next } in &self.lines {
            text += &format!("{status:8}{subject}: {check}");
            text.extend(cause.iter().map(|cause| format!(": {cause}")));
            text.extend(next.iter().map(|next| format!("\n        next: {next}")));
            text.push('\n');
        }
        let count = |status| self.lines.iter().filter(|line| line.status == status).count() as u64;
        let (passed, failed, skipped) = (count(Status::Ok), count(Status::Failed), count(Status::Skipped));
        text += &format!("{} passed, {failed} failed, {skipped} skipped\n", counted(passed, "check"));
        let by_weight = [ErrorKind::Failed, ErrorKind::Usage, ErrorKind::Unavailable];
        let failure = by_weight.into_iter().find(|kind| self.failures.contains(kind));
        let json = json!({ "passed": passed, "failed": failed, "skipped": skipped, "checks": self.lines });
        Report::new(text, json).failing(failure)
    }
}
