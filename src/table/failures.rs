//! Why a table's load last failed, for `status`. It is kept beside the log, since the log may be what fails.

use serde::{Deserialize, Serialize};

use super::{Table, TableContext};
use crate::error::{Error, Result};
use crate::model::{Location, Millis};

#[derive(Serialize, Deserialize)]
pub struct Failure {
    /// None for files.
    pub topic: Option<String>,
    pub time: Millis,
    pub error: String,
    pub next: Option<String>,
}

impl TableContext {
    fn failures_folder(&self) -> Location {
        self.own_folder().join("failures")
    }

    fn failure_file(&self, topic: Option<&str>) -> Location {
        let name = topic.map_or("files".into(), |topic| format!("topic-{}", topic.replace('/', "_")));
        self.failures_folder().join(&name)
    }

    /// A table that has no log gets no note, though a failed first commit may have made its folder.
    pub fn note_failure(&self, topic: Option<&str>, error: &Error) -> Result<()> {
        if !Table::exists(self)? || Table::open(self.clone()).is_ok_and(|table| table.state().number == 0) {
            return Ok(());
        }
        let failure = Failure {
            topic: topic.map(String::from),
            time: self.ambient.now(),
            error: error.message().into(),
            next: error.next_step().map(String::from),
        };
        let note =
            serde_json::to_vec(&failure).map_err(|error| Error::failed("cannot note a failure").because(error))?;
        self.storage.put(&self.failure_file(topic), &note)
    }

    pub fn clear_failure(&self, topic: Option<&str>) -> Result<()> {
        self.storage.delete(&self.failure_file(topic))
    }

    pub(super) fn clear_failures(&self) -> Result<()> {
        self.failure_files()?.iter().try_for_each(|file| self.storage.delete(file))
    }

    /// One that is being written is passed over.
    pub fn failures(&self) -> Result<Vec<Failure>> {
        let contents = self.failure_files()?.iter().map(|file| self.storage.read(file)).collect::<Result<Vec<_>>>()?;
        Ok(contents.iter().flatten().filter_map(|content| serde_json::from_slice(content).ok()).collect())
    }

    fn failure_files(&self) -> Result<Vec<Location>> {
        let folder = self.failures_folder();
        Ok(self.list(&folder)?.files.keys().map(|name| folder.join(name)).collect())
    }
}
