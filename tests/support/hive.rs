//! HiveQL through Hive's own query driver.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use super::stack::Stack;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(300);

/// Hive 2, 3 or 4 on the shared servers. A start is slow, so all tests of a binary take turns on one driver:
/// none may send `set` or `use`. [`Hive::query_with`] changes a setting for one statement.
pub fn hive(version: u8) -> &'static Hive {
    static DRIVERS: [OnceLock<Hive>; 5] = [const { OnceLock::new() }; 5];
    DRIVERS[usize::from(version)].get_or_init(|| Hive::start(Stack::shared(), version, "UTC"))
}

/// A running query driver.
pub struct Hive {
    version: String,
    driver: Mutex<Driver>,
}

impl Hive {
    /// A driver of the test's own, for another stack or another JVM time zone.
    pub fn start(stack: &Stack, version: u8, zone: &str) -> Hive {
        stack.metastore(version);
        Hive::through(stack, &version.to_string(), zone)
    }

    /// Like `start`, for any metastore that `stack hive` knows, such as `secure`.
    pub fn through(stack: &Stack, version: &str, zone: &str) -> Hive {
        Hive { version: version.into(), driver: Mutex::new(Driver::start(stack, version, zone)) }
    }

    /// The rows of one statement, as Hive prints them: `NULL` for null, JSON for nested values.
    #[track_caller]
    pub fn query(&self, statement: &str) -> Vec<Vec<String>> {
        match self.try_query(statement) {
            Ok(rows) => rows,
            Err(reason) => panic!("Hive {} failed on `{statement}`: {reason}", self.version),
        }
    }

    /// Runs one statement under `setting`, such as `hive.x=false`, which no other test's statement sees.
    #[track_caller]
    pub fn query_with(&self, setting: &str, statement: &str) {
        let mut driver = self.driver.lock().unwrap_or_else(PoisonError::into_inner);
        for answer in [&format!("set {setting}"), statement, "reset"].map(|each| driver.ask(each)) {
            answer.unwrap_or_else(|reason| panic!("Hive {} failed on `{statement}`: {reason}", self.version));
        }
    }

    /// The only cell of a statement's only row.
    #[track_caller]
    pub fn value(&self, statement: &str) -> String {
        let rows = self.query(statement);
        assert!(rows.len() == 1 && rows[0].len() == 1, "`{statement}` gave {rows:?}, not one value");
        rows[0][0].clone()
    }

    /// What `DESCRIBE FORMATTED` shows under Parameters for `target`, such as `t` or `t partition (day='x')`.
    #[track_caller]
    pub fn parameters(&self, target: &str) -> BTreeMap<String, String> {
        let rows = self.query(&format!("describe formatted {target}"));
        let section = rows.iter().skip_while(|row| !row[0].trim().ends_with(" Parameters:")).skip(1);
        section
            .take_while(|row| row.len() == 3 && row[0].trim().is_empty() && !matches!(row[1].trim(), "" | "NULL"))
            .map(|row| (row[1].trim().to_owned(), row[2].trim().replace("\\\"", "\"")))
            .collect()
    }

    /// Like `query`, but returns Hive's reason for a failure.
    pub fn try_query(&self, statement: &str) -> Result<Vec<Vec<String>>, String> {
        let statement = statement.trim().trim_end_matches(';');
        assert!(!statement.lines().any(|line| line.trim_end().ends_with(';')), "send one statement at a time");
        self.driver.lock().unwrap_or_else(PoisonError::into_inner).ask(statement)
    }
}

struct Driver {
    child: Child,
    lines: Receiver<String>,
    log: PathBuf,
}

impl Driver {
    fn start(stack: &Stack, version: &str, zone: &str) -> Driver {
        let name = super::unique_name(&format!("hive{version}"));
        let log = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name).with_extension("log");
        let mut command = stack.command();
        command.args(["hive", version]).env("TZ", zone).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(std::fs::File::create(&log).unwrap());
        let mut child = command.spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = channel();
        std::thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Driver { child, lines, log }
    }

    fn ask(&mut self, statement: &str) -> Result<Vec<Vec<String>>, String> {
        let sent = self.child.stdin.as_mut().map(|input| writeln!(input, "{statement}\n;"));
        assert!(matches!(sent, Some(Ok(()))), "the Hive driver has ended; see {}", self.log.display());
        let mut rows = Vec::new();
        loop {
            let line = self.lines.recv_timeout(ANSWER_TIMEOUT).unwrap_or_else(|error| {
                // A late answer would be taken for the next statement's.
                let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
                self.child.stdin = None;
                panic!("Hive did not answer `{statement}`: {error}; see {}", self.log.display())
            });
            if line == r"\ok" {
                return Ok(rows);
            }
            if let Some(reason) = line.strip_prefix(r"\failed ") {
                return Err(format!("{}; see {}", unescape(reason), self.log.display()));
            }
            rows.push(line.split('\t').map(unescape).collect());
        }
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        // This closes its input, at whose end it exits.
        let _ = self.child.wait();
    }
}

fn unescape(cell: &str) -> String {
    let pieces = cell.split(r"\\").map(|piece| piece.replace(r"\t", "\t").replace(r"\n", "\n").replace(r"\r", "\r"));
    pieces.collect::<Vec<_>>().join(r"\")
}
