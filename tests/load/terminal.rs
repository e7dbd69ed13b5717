//! The progress bar.

use crate::support::fixture::{Scratch, event};

/// Runs its arguments with standard error on a pseudo-terminal, and copies what that shows to its own.
const ON_A_TERMINAL: &str = "
import os, subprocess, sys, termios
screen, terminal = os.openpty()
termios.tcsetwinsize(terminal, (24, 100))
child = subprocess.Popen(sys.argv[1:], stderr=terminal)
os.close(terminal)
try:
    while shown := os.read(screen, 4096):
        os.write(2, shown)
except OSError:
    pass
sys.exit(child.wait())
";
const CLEAR_LINE: &str = "\x1b[2K";

#[test]
fn a_terminal_shows_a_bar_and_is_left_clean() {
    let scratch = Scratch::with((0..20_000).map(event));
    let load = scratch.command("load --file t.jsonl --json").env("TERM", "xterm");
    let outcome =
        load.through(&["python3", "-c", ON_A_TERMINAL]).run().succeeds().says("default.t ").says("%").says(" records");
    assert!(outcome.stderr.ends_with(CLEAR_LINE), "{:?}", outcome.stderr);
    assert_eq!(outcome.report()["tables"][0]["rows"], 20_000);
}

#[test]
fn anything_else_gets_no_bar() {
    let scratch = Scratch::with((0..20_000).map(event));
    assert_eq!(scratch.command("load --file t.jsonl").env("TERM", "xterm").run().succeeds().stderr, "");
}
