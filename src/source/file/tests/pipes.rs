//! Input that can be read only once.

use std::process::{Command, Stdio};

use super::*;
use crate::kafka::fixture::eventually;

#[test]
fn a_silent_pipe_idles_and_half_a_line_waits_for_its_rest() {
    let mut loads = Loads::new();
    assert!(Command::new("mkfifo").arg(loads.path("pipe")).status().unwrap().success());
    let (mut source, mut batch) = (loads.open(&["pipe"]).unwrap(), Batch::default());
    assert_eq!((source.total(), source.read(&mut batch).unwrap()), (None, Read::Idle));

    let mut writer = fs::File::options().write(true).open(loads.path("pipe")).unwrap();
    writer.write_all(b"{}\n{\"a\"").unwrap();
    eventually("the first line", || source.read(&mut batch).unwrap() != Read::Idle);
    assert_eq!(described(&batch), ["1:{}"]);
    assert_eq!(source.read(&mut batch).unwrap(), Read::Idle);
    writer.write_all(b":1}").unwrap();
    drop(writer);
    assert_eq!(loads.drain(&mut source).unwrap(), ["2:{\"a\":1}"]);
    assert_eq!(source.take_consumed().unwrap(), Consumed::Untracked);
}

const REQUEST: &str = "STANDARD_INPUT_TEST";
type Request = (Option<String>, Positions, bool);
type Reply = (Result<Vec<String>, String>, Positions);

/// Runs the test below in a process of its own, whose standard input is `content`.
fn load_standard_input(loads: &mut Loads, source_id: Option<&str>, content: &str) -> Result<Vec<String>, String> {
    let request: Request = (source_id.map(Into::into), loads.known.clone(), loads.allow_duplicates);
    loads.write("exchange", serde_json::to_vec(&request).unwrap());
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.arg("standard_input_has_a_position_only_under_an_id").env(REQUEST, loads.path("exchange"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(content.as_bytes()).unwrap();
    assert!(child.wait().unwrap().success());
    let (records, known): Reply = serde_json::from_slice(&fs::read(loads.path("exchange")).unwrap()).unwrap();
    loads.known = known;
    records
}

fn answer(exchange: &Path) {
    let (source_id, known, allow_duplicates): Request = serde_json::from_slice(&fs::read(exchange).unwrap()).unwrap();
    let mut loads = Loads { known, ..Loads::new() };
    let inputs = [FileInput::StandardInput { source_id }];
    let mut source = FileSource::open(&inputs, &loads.known, allow_duplicates, &loads.options).unwrap();
    let reply: Reply = (loads.drain(&mut source).map_err(|error| error.to_string()), loads.known);
    fs::write(exchange, serde_json::to_vec(&reply).unwrap()).unwrap();
}

#[test]
fn standard_input_has_a_position_only_under_an_id() {
    if let Some(exchange) = std::env::var_os(REQUEST) {
        return answer(Path::new(&exchange));
    }
    let loads = &mut Loads::new();
    for _ in 0..2 {
        assert_eq!(load_standard_input(loads, None, "a\n").unwrap(), ["1:a"]);
    }
    assert_eq!(load_standard_input(loads, Some("id"), "a\n").unwrap(), ["1:a"]);
    assert_eq!(load_standard_input(loads, Some("id"), "a\nb\n").unwrap(), ["2:b"]);
    assert!(load_standard_input(loads, Some("id"), "x\ny\nz\n").unwrap_err().contains("its own --source-id"));
    loads.allow_duplicates = true;
    assert_eq!(load_standard_input(loads, Some("id"), "x\ny\nz\n").unwrap(), ["1:x", "2:y", "3:z"]);
    assert_eq!(load_standard_input(loads, Some("id"), "x\ny\nz\n").unwrap(), NOTHING);
}
