//! The clock, ids and processes. They are passed in, so that a simulation can stand in for them.

use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use serde::{Deserialize, Serialize};

use crate::model::Millis;

/// A running loader, as its claims name it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    /// Unique to one run of one command.
    pub run: String,
    pub host: String,
    pub pid: u32,
    /// The boot and the namespace in which `pid` has its meaning, where the system tells.
    pub pid_scope: Option<String>,
}

pub trait Ambient: Send + Sync {
    fn now(&self) -> Millis;
    fn sleep(&self, duration: Duration);
    /// 16 random hexadecimal digits.
    fn new_id(&self) -> String;
    fn this_process(&self) -> &Process;
    /// True only if `process` has certainly ended.
    fn has_ended(&self, process: &Process) -> bool;
}

pub struct System {
    process: Process,
}

impl System {
    pub fn new() -> Self {
        let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok();
        let namespace = std::fs::read_link("/proc/self/ns/pid").ok();
        let process = Process {
            run: random_id(),
            host: rustix::system::uname().nodename().to_string_lossy().into_owned(),
            pid: std::process::id(),
            pid_scope: boot.zip(namespace).map(|(boot, namespace)| format!("{} {}", boot.trim(), namespace.display())),
        };
        Self { process }
    }
}

/// The standard library seeds `RandomState` from the operating system, so ids differ between cloned machines too.
pub fn random_id() -> String {
    use std::hash::{BuildHasher, RandomState};
    format!("{:016x}", RandomState::new().hash_one(std::time::SystemTime::now()))
}

impl Ambient for System {
    fn now(&self) -> Millis {
        chrono::Utc::now().timestamp_millis()
    }

    fn sleep(&self, duration: Duration) {
        std::thread::sleep(duration);
    }

    fn new_id(&self) -> String {
        random_id()
    }

    fn this_process(&self) -> &Process {
        &self.process
    }

    fn has_ended(&self, process: &Process) -> bool {
        let pid = i32::try_from(process.pid).ok().and_then(Pid::from_raw);
        process.pid_scope.is_some()
            && process.pid_scope == self.process.pid_scope
            && pid.is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH))
    }
}
