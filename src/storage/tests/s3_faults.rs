//! An S3 that throttles, loses replies, errs after `200 OK`, or is not what the settings say.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::*;
use crate::testing::s3_relay::{answer, refusal};

/// Gives the first try of each request to `fault`, and passes the next on.
fn at_first(place: &Fixture, fault: fn(&Call) -> Answer) -> Arc<dyn Storage> {
    let tries = Mutex::new(HashMap::<_, usize>::new());
    place.through(move |call| {
        let line = call.head.lines().next().unwrap().to_owned();
        let count = *tries.lock().unwrap().entry(line).and_modify(|count| *count += 1).or_default();
        if count % 2 == 0 { fault(call) } else { call.pass_on() }
    })
}

#[test]
#[ignore = "needs servers"]
fn passing_faults_change_no_answer() {
    let faults: [fn(&Call) -> Answer; 6] = [
        |_| refusal("503 Slow Down", "SlowDown"),
        |_| Answer::new(),
        |call| (call.pass_on(), Answer::new()).1,
        |call| (call.pass_on(), refusal("500 Internal Server Error", "InternalError")).1,
        |call| match call.header("if-none-match") {
            Some(_) if call.is("PUT", "") => refusal("409 Conflict", "ConditionalRequestConflict"),
            _ if call.is("POST", "") || call.header("x-amz-copy-source").is_some() => {
                refusal("200 OK", "InternalError")
            }
            _ => call.pass_on(),
        },
        |call| match call.is("POST", "uploadId") || call.is("GET", "list-type") {
            true => answer("200 OK", "<?xml version=\"1.0\"?>\n  <ListBucketResult><IsTruncated>false</IsTruncated>"),
            false => call.pass_on(),
        },
    ];
    let content = noise((8 << 20) + 9);
    at_once(faults.len(), |number| {
        let place = Fixture::s3();
        let (storage, entry) = (at_first(&place, faults[number]), place.table.join("log/1"));
        assert!(storage.put_if_absent(&entry, b"ours").unwrap(), "fault {number}");
        assert!(!storage.put_if_absent(&entry, b"ours").unwrap(), "fault {number}");

        let [from, to] = ["staging/f", "p/f"].map(|path| place.table.join(path));
        let mut upload = storage.create(&from).unwrap();
        upload.write_all(&content).unwrap();
        upload.finish().unwrap();
        assert_eq!(storage.move_file(&from, &to).unwrap(), Moved::Arrived);
        assert!(storage.read(&to).unwrap().unwrap() == content);
        assert_eq!(storage.list(&place.table.join("p")).unwrap().unwrap().len(), 1);
        let left = (place.bucket().keys("warehouse/t/"), place.bucket().uploads());
        let files = Vec::from_iter(left.0.iter().filter(|key| !key.ends_with('/')));
        assert!(files == ["log/1", "p/f"] && left.1.is_empty(), "fault {number}: {left:?}");
    });
}

#[test]
#[ignore = "needs servers"]
fn after_a_conflict_a_move_begins_a_new_upload() {
    let (place, refused) = (Fixture::s3(), Mutex::new(None));
    let storage = place.through(move |call| {
        let line = call.head.lines().next().unwrap();
        match call.is("POST", "uploadId") && *refused.lock().unwrap().get_or_insert(line.to_owned()) == line {
            true => refusal("409 Conflict", "ConditionalRequestConflict"),
            false => call.pass_on(),
        }
    });
    assert_eq!(storage.move_file(&place.file("f", b"rows"), &place.table.join("p/f")).unwrap(), Moved::Arrived);
    assert_eq!(
        (place.names(""), place.names("p"), place.bucket().uploads()),
        (vec!["p".into()], vec!["f".into()], vec![])
    );
}

#[test]
#[ignore = "needs servers"]
fn a_final_error_inside_a_success_leaves_the_source() {
    let place = Fixture::s3();
    let storage = place.through(|call| match call.is("POST", "uploadId") {
        true => refusal("200 OK", "EntityTooSmall"),
        false => call.pass_on(),
    });
    let from = place.file("f", b"rows");
    assert!(storage.move_file(&from, &place.table.join("p/f")).unwrap_err().message().contains("EntityTooSmall"));
    assert_eq!(storage.move_file(&from, &from).unwrap(), Moved::Arrived);
    place.storage.delete(&from).unwrap();
    assert_eq!(place.bucket().uploads(), [""; 0]);
}

#[test]
#[ignore = "needs servers"]
fn a_store_without_conditional_writes_is_refused_and_left_as_it_was() {
    let place = Fixture::s3();
    let ignoring = place.through(|call| match call.pass_on() {
        refused if refused.starts_with(b"HTTP/1.1 412") => answer("200 OK", ""),
        other => other,
    });
    let lacking = place.through(|_| refusal("501 Not Implemented", "NotImplemented"));
    for storage in [ignoring, lacking] {
        let error = storage.put_if_absent(&place.table.join("log/1"), b"entry").unwrap_err();
        assert!(error.kind() == ErrorKind::Failed && error.to_string().contains("If-None-Match"), "{error}");
        assert_eq!(place.bucket().keys(""), [""; 0]);
    }
}

#[test]
fn a_server_that_is_down_silent_or_throttling_is_unavailable() {
    let (place, (silent, _listener), (closed, _port)) =
        (Fixture::s3_without_server(), listen("http"), closed_port("http"));
    let cases = [
        (silent, "no answer came in 2 seconds"),
        (closed, "refused"),
        (s3_relay("", |_| refusal("503 Slow Down", "SlowDown")), "throttling"),
        (s3_relay("", |_| refusal("409 Conflict", "ConditionalRequestConflict")), "ConditionalRequestConflict"),
    ];
    at_once(cases.len(), |number| {
        let ((endpoint, cause), file) = (&cases[number], place.table.join("f"));
        let (storage, began) = (place.on(s3::tests::impatient(endpoint)), Instant::now());
        for error in [storage.put_if_absent(&file, b"").unwrap_err(), storage.read(&file).unwrap_err()] {
            assert!(error.kind() == ErrorKind::Unavailable && error.message().contains(cause), "{error}");
        }
        assert!(began.elapsed() < Duration::from_secs(15));
    });
}

#[test]
fn a_server_that_ignores_ranges_is_read_all_the_same() {
    let place = Fixture::s3_without_server();
    for content in ["", "rows"] {
        let storage = place.through(move |_| answer("200 OK", content));
        assert_eq!(storage.read(&place.table.join("f")).unwrap().unwrap(), content.as_bytes());
    }
}

#[test]
fn a_reply_that_is_huge_or_not_what_was_asked_is_refused() {
    let place = Fixture::s3_without_server();
    let partial = |range: &str| answer(&format!("206 Partial Content\r\ncontent-range: bytes {range}"), "rows");
    for (reply, cause) in [
        (b"HTTP/1.1 200 OK\r\ncontent-length: 1000000000000000\r\n\r\n".to_vec(), "the limit is 8 MiB"),
        (b"HTTP/1.1 500 Oops\r\ncontent-length: 1000000000000000\r\n\r\n".to_vec(), "the limit is 8 MiB"),
        ([&b"HTTP/1.1 200 OK\r\n\r\n"[..], &vec![b' '; 9 << 20]].concat(), "the limit is 8 MiB"),
        (partial("0-3/18446744073709551615"), "not as S3's"),
        (partial("4-7/8"), "not as S3's"),
        (answer("404 Not Found", "<html>nothing here</html>"), "does not answer as S3"),
        (refusal("404 Not Found", "NoSuchBucket"), "no bucket beekeep"),
        (answer("403 Forbidden", &"<Error><a>".repeat(300_000)), "denied"),
    ] {
        let error = place.through(move |_| reply.clone()).read(&place.table.join("f")).unwrap_err();
        assert!(error.kind() != ErrorKind::Unavailable && error.message().contains(cause), "{cause}: {error}");
    }
}

#[test]
fn an_object_is_read_whatever_its_other_headers_hold() {
    let place = Fixture::s3_without_server();
    let head =
        "200 OK\r\netag: \"1\"\r\ncontent-disposition: attachment; filename=\"données.csv\"\r\nx-amz-meta-by: Zoë";
    let storage = place.through(move |_| answer(head, "rows"));
    assert_eq!(storage.read(&place.table.join("f")).unwrap().unwrap(), b"rows");
}

#[test]
#[ignore = "needs servers"]
fn a_region_is_learnt_unless_it_was_stated() {
    let (place, was_wrong) = (Fixture::s3(), Arc::new(AtomicBool::new(false)));
    let (file, note) = (place.file("f", b"rows"), was_wrong.clone());
    let endpoint = s3_relay(&place.bucket().endpoint, move |call| {
        if call.header("authorization").unwrap().contains("/eu-west-1/") {
            return call.pass_on();
        }
        note.store(true, Ordering::SeqCst);
        refusal("301 Moved Permanently\r\nx-amz-bucket-region: eu-west-1", "PermanentRedirect")
    });
    assert_eq!(place.at(&endpoint, &[]).read(&file).unwrap().unwrap(), b"rows");
    assert!(was_wrong.load(Ordering::SeqCst));
    let error = place.at(&endpoint, &[("AWS_REGION", "us-west-2")]).read(&file).unwrap_err();
    assert!(error.kind() == ErrorKind::Usage && error.message().contains("eu-west-1, not us-west-2"), "{error}");
}
