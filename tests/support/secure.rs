//! The users, keys and addresses of the secured servers.

use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use serde_json::Value;

use super::{Outcome, Stack};

/// How long the tickets of `blink` last, and a little more.
pub const BLINK: Duration = Duration::from_secs(17);

/// What `stack secure-env` has at a path such as `/kafka/ssl`.
pub fn fact(path: &str) -> &'static str {
    static FACTS: OnceLock<Value> = OnceLock::new();
    let read =
        || serde_json::from_slice(&Stack::shared().command().arg("secure-env").output().unwrap().stdout).unwrap();
    FACTS.get_or_init(read).pointer(path).and_then(Value::as_str).unwrap_or_else(|| panic!("the stack has no {path}"))
}

pub fn kinit(cache: &Path, user: &str) {
    let mut kinit = Command::new(Path::new(fact("/kerberos_bin")).join("kinit"));
    kinit.env("KRB5_CONFIG", fact("/KRB5_CONFIG")).env("KRB5CCNAME", cache);
    assert!(kinit.args(["-kt", fact(&format!("/keytabs/{user}")), user]).status().unwrap().success());
}

/// Asserts that it ended by itself, soon, with this status, and said these things.
#[track_caller]
pub fn assert_refused(outcome: Outcome, status: i32, words: &[&str]) {
    assert!(outcome.elapsed < Duration::from_secs(30), "it took {:?}\n{outcome}", outcome.elapsed);
    let outcome = outcome.exits(status).says("next: ");
    assert!(words.iter().all(|word| outcome.stderr.contains(word)), "expected {words:?}\n{outcome}");
}
