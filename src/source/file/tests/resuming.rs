//! Later runs over files that have grown, changed or moved.

use super::*;
use crate::kafka::fixture::{Stack, unique_name};

#[test]
fn a_grown_file_resumes_and_an_unchanged_one_is_not_opened() {
    for name in ["a", "a.gz"] {
        let mut loads = Loads::of(name, content_for(name, "a\nb\n"));
        assert_eq!(loads.load(&[name]).unwrap(), ["1:a", "2:b"]);
        let mut unchanged = loads.open(&[name]).unwrap();
        assert_eq!((unchanged.total(), unchanged.read(&mut Batch::default()).unwrap()), (Some(0), Read::End));
        assert!(unchanged.take_consumed().unwrap().is_empty());
        loads.append(name, content_for(name, "c\n"));
        assert_eq!(loads.load(&[name]).unwrap(), ["3:c"]);
    }
}

#[test]
fn a_rewritten_file_is_refused_unless_duplicates_are_allowed() {
    for rewritten in ["a\nX\nc\n", "a\n", ""] {
        let mut loads = Loads::after("f", "a\nb\n");
        loads.write("f", rewritten);
        assert_fails(loads.load(&["f"]), Failed, &["/f no longer begins with the 4 bytes", "--allow-duplicates"]);
        loads.allow_duplicates = true;
        assert_eq!(loads.load(&["f"]).unwrap().len(), rewritten.lines().count());
        loads.append("f", "d\n");
        assert_eq!(loads.load(&["f"]).unwrap().len(), 1);
    }
}

#[test]
fn a_file_is_known_by_its_content_and_not_by_its_inode() {
    let mut loads = Loads::after("f", "a\n");
    loads.write("new", "a\nb\n");
    loads.rename("new", "f");
    assert_eq!(loads.load(&["f"]).unwrap(), ["2:b"]);

    let mut loads = Loads::after("old", "a\n");
    loads.rename("old", "new");
    loads.write("new", "b\nc\n");
    assert_eq!(loads.load(&[""]).unwrap(), ["1:b", "2:c"]);
}

#[test]
fn an_unfinished_last_line_is_handed_out_once_and_again_when_it_has_grown_or_was_fixed() {
    let mut loads = Loads::new();
    let mut grow = |more: &str| {
        loads.append("f", more);
        loads.load(&["f"]).unwrap()
    };
    assert_eq!(grow("{}\n{\"a\":"), ["1:{}", "2:{\"a\":"]);
    assert_eq!(grow(""), NOTHING);
    assert_eq!(grow("1}"), ["2:{\"a\":1}"]);
    assert_eq!(grow("\n{\"b\""), ["3:{\"b\""]);
    assert_eq!(grow("\r\n{}\n"), ["4:{}"]);

    let mut loads = Loads::after("f", "{}\n{\"a\":1]");
    loads.write("f", "{}\n{\"a\":1}\n");
    assert_eq!(loads.load(&["f"]).unwrap(), ["2:{\"a\":1}"]);
}

#[test]
fn rotation_repeats_and_loses_nothing() {
    let mut loads = Loads::after("log", "a\n");
    loads.append("log", "b\n");
    loads.rename("log", "log.1");
    loads.write("log", "c\n");
    assert_fails(loads.load(&["log"]), Failed, &["name the renamed file too"]);
    assert_eq!(loads.load(&[""]).unwrap(), ["1:c", "2:b"]);

    loads.rename("log.1", "log.2");
    loads.rename("log", "log.1");
    loads.write("log", "c\n");
    assert_eq!(loads.load(&[""]).unwrap(), ["1:c"]);
    assert_eq!(loads.load(&[""]).unwrap(), NOTHING);
}

#[test]
fn a_loaded_file_that_is_packed_keeps_its_position() {
    let mut loads = Loads::of_all(&[("log.1", "a\n"), ("log", "b\n")]);
    loads.load(&[""]).unwrap();
    loads.write("log.2.gz", gzip("a\nlate\n"));
    loads.write("other.gz", gzip("c\n"));
    loads.rename("log", "log.1");
    assert_eq!(loads.load(&[""]).unwrap(), ["2:late", "1:c"]);

    loads.rename("log.2.gz", "log.3.gz");
    loads.write("log.2.gz", gzip("b\n"));
    fs::remove_file(loads.path("log.1")).unwrap();
    assert_eq!(loads.load(&[""]).unwrap(), NOTHING);
}

#[test]
fn a_packed_copy_beside_its_original_is_not_loaded_again() {
    let mut loads = Loads::after("log", "a\n");
    loads.append("log", "b\n");
    loads.write("log.gz", gzip("a\nb\n"));
    assert_eq!(loads.load(&[""]).unwrap(), ["2:b"]);
    fs::remove_file(loads.path("log")).unwrap();
    loads.write("log", "c\n");
    assert_eq!(loads.load(&[""]).unwrap(), ["1:c"]);
}

#[test]
fn rotation_by_copying_and_truncating_repeats_and_loses_nothing() {
    let mut loads = Loads::after("log", "a\n");
    loads.write("log.1", "a\nb\n");
    loads.write("log", "c\nd\n");
    assert_eq!(loads.load(&[""]).unwrap(), ["1:c", "2:d", "2:b"]);
    loads.write("copy", "c\nd\n");
    assert_eq!(loads.load(&[""]).unwrap(), ["1:c", "2:d"], "a copy whose original is still there is other data");
}

#[test]
fn a_load_between_the_copy_and_the_truncation_takes_each_line_once() {
    for copy in ["app.log.1", "app.log-20240310", "app.1.log", "old/app.log.1", "app.log.1.gz"] {
        // What is loaded before the copy, and what the log gains between that and the load.
        for (before, between) in [("", ""), ("a\n", ""), ("a\nb\n", ""), ("a\n", "c\n"), ("", "c\n")] {
            let mut loads = Loads::of("app.log", before);
            let mut lines = loads.load(&[""]).unwrap();
            loads.write("app.log", format!("a\nb\n{between}"));
            loads.write(copy, content_for(copy, "a\nb\n"));
            lines.extend(loads.load(&[""]).unwrap());
            assert_eq!(loads.load(&[""]).unwrap(), NOTHING);
            loads.write("app.log", "");
            lines.extend(loads.load(&[""]).unwrap());
            loads.append("app.log", "d\n");
            lines.extend(loads.load(&[""]).unwrap());
            let lines = String::from_iter(lines.iter().map(|line| format!("{}\n", &line[2..])));
            assert_eq!(lines, format!("a\nb\n{between}d\n"), "{copy} after {before:?}");
        }
    }
}

#[test]
fn a_copy_is_read_for_what_was_not_loaded_before_the_truncation() {
    let mut loads = Loads::of_all(&[("log", "a\nb\nc\n"), ("log.1", "a\n")]);
    loads.options.limit = Some(2);
    assert_eq!(loads.load(&[""]).unwrap(), ["1:a", "2:b"]);
    loads.append("log.1", "b\nc\n");
    let mut truncated_since = loads.open(&[""]).unwrap();
    loads.write("log", "d\n");
    assert_fails(loads.drain(&mut truncated_since), Unavailable, &["truncated during the run"]);
    assert_eq!(loads.load(&[""]).unwrap(), ["1:d", "3:c"]);
}

#[test]
fn files_that_only_begin_alike_or_lie_under_other_values_are_no_copies() {
    let files = [("log", "a\nb\n"), ("log.1", "a\nc\n"), ("log.2", "a\nb\nd\n"), ("k=1/log.1", "a\nb\n")];
    assert_eq!(Loads::of_all(&files).load(&[""]).unwrap().len(), 9);
}

#[test]
fn a_hard_link_shares_what_was_read() {
    let mut loads = Loads::after("f", "a\n");
    fs::hard_link(loads.path("f"), loads.path("g")).unwrap();
    loads.append("f", "b\n");
    assert_eq!(loads.load(&["g"]).unwrap(), ["2:b"]);
    assert_eq!(loads.load(&["f"]).unwrap(), NOTHING);
}

#[test]
fn a_run_that_dies_after_any_batch_of_a_large_file_resumes_exactly() {
    let line = |number: usize| format!("{number}{}", "x".repeat(number % 200));
    let mut loads = Loads::of("f", (1..=40_000).map(|number| line(number) + "\n").collect::<String>());
    let (mut records, mut batch, mut runs) = (Vec::new(), Batch::default(), 0);
    loop {
        let mut source = loads.open(&["f"]).unwrap();
        if source.read(&mut batch).unwrap() == Read::End {
            break;
        }
        records.extend(described(&batch));
        loads.commit(&mut source);
        source.read(&mut batch).unwrap();
        runs += 1;
    }
    assert!(runs > 3);
    assert!(records.into_iter().eq((1..=40_000).map(|number| format!("{number}:{}", line(number)))));
}

#[test]
#[ignore = "needs servers"]
fn a_directory_on_hdfs_is_read_and_resumed() {
    let folder: Location = format!("{}/tmp/{}", Stack::shared().hdfs(), unique_name("input")).parse().unwrap();
    let (hdfs, mut loads) = (crate::storage::for_table(&folder).unwrap(), Loads::new());
    let mut load = |location: &Location| {
        let mut source = FileSource::open(&[FileInput::Path(location.clone())], &loads.known, false, &loads.options)?;
        loads.drain(&mut source)
    };
    for (name, content) in [("a", b"a\n".to_vec()), ("sub/b.gz", gzip("b\n")), ("_SUCCESS", b"x\n".to_vec())] {
        hdfs.put(&folder.join(name), &content).unwrap();
    }
    assert_eq!(load(&folder).unwrap(), ["1:a", "1:b"]);
    hdfs.put(&folder.join("a"), b"a\nc\n").unwrap();
    assert_eq!(load(&folder.join("a")).unwrap(), ["2:c"]);
    assert_eq!(load(&folder).unwrap(), NOTHING);
    hdfs.move_file(&folder.join("a"), &folder.join("renamed")).unwrap();
    assert_eq!(load(&folder).unwrap(), NOTHING);
    assert_fails(load(&folder.join("absent")), Usage, &["no file or folder", "absent"]);
    ["renamed", "sub/b.gz", "sub", "_SUCCESS", ""].iter().for_each(|name| hdfs.delete(&folder.join(name)).unwrap());
}

#[test]
fn files_with_the_same_header_are_told_apart_by_their_rows() {
    let mut loads = Loads::after("app.csv", "id,v\n1,a\n");
    loads.write("app-1.csv", "id,v\n1,a\n2,b\n");
    loads.write("app.csv", "id,v\n3,c\n");
    assert_eq!(loads.load(&[""]).unwrap(), ["3:2,b", "2:3,c"]);
    loads.write("app.csv.gz", gzip("id,v\n4,d\n"));
    assert_eq!(loads.load(&[""]).unwrap(), ["2:4,d"]);
}

#[test]
fn a_file_that_is_not_yet_whole_gives_no_part_of_a_line() {
    let mut loads = Loads::of_all(&[("a._COPYING_", "0\n"), ("b", "1\n22\n")]).read_as(InputFormat::Text);
    let mut source = loads.open(&[""]).unwrap();
    // As HDFS gives out an open file: shorter than it lists it.
    loads.write("b", "1\n2");
    assert_eq!(loads.drain(&mut source).unwrap(), ["1:1"]);
    loads.append("b", "2\n");
    assert_eq!(loads.load(&[""]).unwrap(), ["2:22"]);
}
