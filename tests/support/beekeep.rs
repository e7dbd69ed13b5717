//! Running the beekeep binary as a user would.

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;

use super::waiting::{PATIENCE, holds_within};

/// A beekeep command line, which no `BEEKEEP_*` variable or Hadoop or AWS setting of the caller reaches.
pub fn beekeep(arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Beekeep {
    let mut command = Command::new(env!("CARGO_BIN_EXE_beekeep"));
    for (name, _) in std::env::vars_os() {
        if ["AWS_", "BEEKEEP_", "HADOOP_", "HIVE_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command.args(arguments).env("NO_PROXY", "*").stdin(Stdio::null());
    Beekeep { command, timeout: PATIENCE }
}

/// A command that has not started yet.
#[must_use]
pub struct Beekeep {
    command: Command,
    timeout: Duration,
}

impl Beekeep {
    /// Adds arguments.
    pub fn args(mut self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    /// Adds a flag with its value, which may be a path.
    pub fn flag(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.args([name.as_ref(), value.as_ref()])
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Sets environment variables.
    pub fn envs(mut self, variables: &[(&str, String)]) -> Self {
        self.command.envs(variables.iter().cloned());
        self
    }

    /// Sets the working directory.
    pub fn current_dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.command.current_dir(folder);
        self
    }

    /// Runs it as the last arguments of `launcher`, such as a shell that sets limits. Call this before `stdin`.
    pub fn through(mut self, launcher: &[&str]) -> Self {
        let mut command = Command::new(launcher[0]);
        command.args(&launcher[1..]).arg(self.command.get_program()).args(self.command.get_args()).stdin(Stdio::null());
        for (name, value) in self.command.get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if let Some(folder) = self.command.get_current_dir() {
            command.current_dir(folder);
        }
        self.command = command;
        self
    }

    /// Gives it `input` on standard input.
    pub fn stdin(mut self, input: impl AsRef<[u8]>) -> Self {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_ref()).unwrap();
        file.rewind().unwrap();
        self.command.stdin(file);
        self
    }

    /// Lets it write no file of more than `bytes`.
    pub fn file_size_limit(mut self, bytes: u64) -> Self {
        let limit = rustix::process::Rlimit { current: Some(bytes), maximum: Some(bytes) };
        let apply = move || Ok(rustix::process::setrlimit(rustix::process::Resource::Fsize, limit)?);
        // SAFETY: between fork and exec it makes one system call, and allocates nothing.
        unsafe { std::os::unix::process::CommandExt::pre_exec(&mut self.command, apply) };
        self
    }

    /// Sets how long `run` and `wait` give it before they fail the test.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Runs it to its end, whatever its exit status.
    #[track_caller]
    pub fn run(self) -> Outcome {
        self.spawn().wait()
    }

    /// Starts it in the background.
    pub fn spawn(mut self) -> Running {
        // Files, unlike pipes, never fill up, and can be read while the process lives.
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        let child = self.command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap()).spawn().unwrap();
        let arguments: Vec<_> = self.command.get_args().map(OsStr::to_string_lossy).collect();
        let command_line = format!("beekeep {}", arguments.join(" "));
        Running { child, command_line, stdout, stderr, started: Instant::now(), timeout: self.timeout }
    }
}

/// A beekeep process, which is killed when this is dropped.
pub struct Running {
    child: Child,
    command_line: String,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
    started: Instant,
    timeout: Duration,
}

impl Running {
    /// Sends `signal`, unless the process has ended.
    pub fn signal(&mut self, signal: Signal) {
        if !self.has_ended() {
            kill_process(Pid::from_child(&self.child), signal).unwrap();
        }
    }

    /// The process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Whether the process has exited or been killed.
    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// What it has written to standard error so far.
    pub fn stderr(&self) -> String {
        text_of(&self.stderr)
    }

    /// Waits for its end.
    #[track_caller]
    pub fn wait(mut self) -> Outcome {
        let ended = holds_within(self.timeout, || self.has_ended());
        assert!(ended, "`{}` still ran after {:?}\n{}", self.command_line, self.timeout, self.stderr());
        Outcome {
            status: self.child.wait().unwrap().code(),
            stdout: text_of(&self.stdout),
            stderr: self.stderr(),
            elapsed: self.started.elapsed(),
            command_line: self.command_line.clone(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// How a run ended.
#[derive(Debug)]
pub struct Outcome {
    /// The exit status; `None` if a signal ended it.
    pub status: Option<i32>,
    /// Standard output.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
    /// From the start until the end was noticed.
    pub elapsed: Duration,
    command_line: String,
}

impl Outcome {
    /// Asserts exit status 0.
    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    /// Asserts the exit status.
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert!(self.status == Some(status), "expected exit status {status}\n{self}");
        self
    }

    /// Asserts that standard error contains `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "expected {text:?} on standard error\n{self}");
        self
    }

    /// The report that `--json` prints.
    #[track_caller]
    pub fn report(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("no JSON report: {error}\n{self}"))
    }

    /// Standard output as JSON Lines.
    pub fn json_lines(&self) -> Vec<Value> {
        let parse = |line| serde_json::from_str(line).unwrap_or_else(|error| panic!("not JSON Lines: {error}\n{self}"));
        self.stdout.lines().map(parse).collect()
    }
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Outcome { command_line, status, stdout, stderr, .. } = self;
        write!(formatter, "`{command_line}` ended with {status:?}\n--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}

fn text_of(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned()
}
