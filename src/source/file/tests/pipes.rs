//! Input that can be read only once.

use std::process::Command;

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

fn load_standard_input(loads: &mut Loads, source_id: Option<&str>, content: &str) -> Result<Vec<String>> {
    let inputs = [FileInput::StandardInput { source_id: source_id.map(Into::into) }];
    let mut source = FileSource::open(&inputs, &loads.known, loads.allow_duplicates, &loads.options)?;
    // A file stands in for the descriptor, which all tests share.
    let Input::Pipe { path: path @ None, .. } = &mut source.waiting[0] else { panic!("not standard input") };
    *path = Some(loads.path("piped"));
    loads.write("piped", content);
    loads.drain(&mut source)
}

#[test]
fn standard_input_has_a_position_only_under_an_id() {
    let loads = &mut Loads::new();
    for _ in 0..2 {
        assert_eq!(load_standard_input(loads, None, "a\n").unwrap(), ["1:a"]);
    }
    assert_eq!(load_standard_input(loads, Some("id"), "a\n").unwrap(), ["1:a"]);
    assert_eq!(load_standard_input(loads, Some("id"), "a\nb\n").unwrap(), ["2:b"]);
    assert_fails(load_standard_input(loads, Some("id"), "x\ny\nz\n"), Failed, &["its own --source-id"]);
    loads.allow_duplicates = true;
    assert_eq!(load_standard_input(loads, Some("id"), "x\ny\nz\n").unwrap(), ["1:x", "2:y", "3:z"]);
    assert_eq!(load_standard_input(loads, Some("id"), "x\ny\nz\n").unwrap(), NOTHING);
}
