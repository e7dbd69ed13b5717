//! Movers and writers on S3 that pause or die between any two requests.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, mpsc};

use super::*;
use crate::testing::s3_relay::refusal;

/// What a move asks when nothing is in its way.
const REQUESTS: usize = 10;

fn assert_nothing_is_left(place: &Fixture, staging: &str) {
    assert_eq!((place.names(staging), place.bucket().uploads()), (vec![], vec![]), "{staging}");
}

#[test]
#[ignore = "needs servers"]
fn a_paused_mover_cannot_bring_back_a_file_that_was_since_deleted() {
    let place = Fixture::s3();
    for (pause_at, content) in (0..REQUESTS).flat_map(|at| [(at, &b"rows"[..]), (at, b"")]) {
        let name = format!("{pause_at}-{}", content.len());
        let (from, to) = (place.file(&format!("staging/{name}"), content), place.table.join("p").join(&name));
        let ((paused, has_paused), (wake, woken)) = (mpsc::channel(), mpsc::channel::<()>());
        let (count, woken) = (AtomicUsize::new(0), Mutex::new(woken));
        let slow = place.through(move |call| {
            if count.fetch_add(1, Ordering::SeqCst) == pause_at {
                paused.send(()).unwrap();
                let _ = woken.lock().unwrap().recv();
            }
            call.pass_on()
        });
        thread::scope(|scope| {
            let mover = scope.spawn(|| slow.move_file(&from, &to).unwrap());
            has_paused.recv().unwrap();
            assert_eq!(place.storage.move_file(&from, &to).unwrap(), Moved::Arrived);
            assert_eq!(place.storage.read(&to).unwrap().unwrap(), content);
            place.storage.delete(&to).unwrap();
            drop(wake);
            mover.join().unwrap();
        });
        assert_eq!(place.storage.read(&to).unwrap(), None, "paused before request {pause_at}");
        assert_nothing_is_left(&place, "staging");
    }
}

#[test]
#[ignore = "needs servers"]
fn the_next_mover_finishes_and_tidies_what_a_dead_one_began() {
    let place = Fixture::s3();
    for last in 0..REQUESTS {
        let (from, to) = (place.file(&format!("staging/{last}"), b"rows"), place.table.join(&format!("p/{last}")));
        let count = AtomicUsize::new(0);
        let dying = place.through(move |call| match count.fetch_add(1, Ordering::SeqCst) < last {
            true => call.pass_on(),
            false => refusal("400 Bad Request", "Dead"),
        });
        dying.move_file(&from, &to).unwrap_err();
        assert_eq!(place.storage.move_file(&from, &to).unwrap(), Moved::Arrived);
        assert_eq!(place.storage.read(&to).unwrap().unwrap(), b"rows");
        assert_nothing_is_left(&place, "staging");
    }
}

#[test]
#[ignore = "needs servers"]
fn an_unfinished_upload_is_listed_and_deleted_like_a_partial_file() {
    let place = Fixture::s3();
    let file = place.table.join("staging/f");
    let mut upload = place.storage.create(&file).unwrap();
    upload.write_all(&vec![7; (8 << 20) + 1]).unwrap();
    assert_eq!((place.names("staging"), place.bucket().uploads().len()), (vec!["f".into()], 1));
    place.storage.delete(&file).unwrap();
    assert_eq!(upload.finish().unwrap_err().kind(), ErrorKind::Unavailable);
    assert_nothing_is_left(&place, "staging");
}

#[test]
#[ignore = "needs servers"]
fn many_files_move_at_once_and_each_gets_its_own_answer() {
    let place = Fixture::s3();
    let source = |number| match number % 7 {
        0 => place.table.join("staging/lost"),
        _ => place.file(&format!("staging/{number}"), &[number]),
    };
    let moves = Vec::from_iter((0..40).map(|number| (source(number), place.table.join(&format!("k={number}/f")))));
    let expected = (0..40).map(|number| if number % 7 == 0 { Moved::Missing } else { Moved::Arrived });
    assert_eq!(place.storage.move_files(&moves).unwrap(), Vec::from_iter(expected));
    assert_eq!(place.storage.read(&moves[39].1).unwrap().unwrap(), [39]);
}
