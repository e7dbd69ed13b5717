//! Hadoop Streaming jobs on a real YARN.

use super::Stack;
use super::fixture::Scratch;

/// Runs a map task for each line of the scratch file `tasks`, with the binary and `files` beside it. Gives the job's log.
pub fn job(scratch: &Scratch, files: &[&str], output: &str, mapper: &str, rest: &[&str]) -> String {
    let others = files.iter().map(|file| format!(",{}", scratch.path(file).display()));
    let files = format!("{}#beekeep{}", env!("CARGO_BIN_EXE_beekeep"), String::from_iter(others));
    let (mut command, input) = (Stack::shared().command(), format!("file://{}", scratch.path("tasks").display()));
    command.args(["streaming", "-files", &files, "-inputformat", "org.apache.hadoop.mapred.lib.NLineInputFormat"]);
    let ran = command.args(["-input", &input, "-output", output, "-mapper", mapper]).args(rest).output().unwrap();
    let log = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
    assert!(ran.status.success(), "{log}");
    log
}
