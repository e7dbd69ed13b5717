//! Files that are read from S3, or moved through it.

use super::Place;
use crate::support::fixture::{DAY, event, reported};
use crate::support::gzip;

#[test]
#[ignore = "needs servers"]
fn an_object_is_loaded_once_under_either_scheme_and_a_change_is_noticed() {
    let place = Place::new();
    let load = |scheme| place.command(&"load --file $s3/in --warehouse $s3 --table t".replace("$s3", scheme));
    let short = place.s3.uri.replace("s3a:", "s3:");
    place.s3.put("in/a b.jsonl", event(1) + "\n");
    place.s3.put("in/more/b.jsonl.gz", gzip(event(2) + "\n"));
    assert_eq!([&short, "$s3"].map(|scheme| reported(load(scheme))["rows"].clone()), [2, 0]);

    place.s3.put("in/a b.jsonl", format!("{}\n{}\n", event(1), event(3)));
    assert_eq!(reported(load(&short))["rows"], 1);
    place.s3.put("in/a b.jsonl", format!("{}\n{}\n", event(4), event(5)));
    load("$s3").run().exits(1).says("a b.jsonl no longer begins with");
    assert_eq!(place.ids("t"), [1, 2, 3]);
    place.command("load --file $s3/absent --table t").run().exits(2).says("/absent");
}

#[test]
#[ignore = "needs servers"]
fn an_outbox_is_filled_and_emptied_and_is_still_there() {
    let place = Place::new();
    place.scratch.write_lines("t.jsonl", (0..3).map(event));
    place.command("load --file t.jsonl --stage-only $s3/outbox").run().succeeds();
    for _ in 0..2 {
        place.command("move $s3/outbox --warehouse $s3").run().succeeds();
        assert_eq!((place.ids("t"), place.ids("outbox")), (vec![0, 1, 2], vec![]));
    }
    place.command("verify --deep --table t --warehouse $s3").run().succeeds();
    assert_eq!(place.ids(&format!("t/{DAY}")).len(), 3);
}

#[test]
#[ignore = "needs servers"]
fn check_and_archive_leave_nothing_of_their_own() {
    let place = Place::new();
    place.s3.put("in/t.jsonl", event(1));
    place.command("check --file $s3/in/t.jsonl --warehouse $s3/new/warehouse").run().succeeds();
    assert_eq!(place.s3.keys(""), ["in/t.jsonl"]);
    place.command("archive $s3/in --to $s3/in.har").run().succeeds();
    let mut keys = place.s3.keys("");
    keys.sort();
    assert_eq!(keys, ["in.har/_index", "in.har/_masterindex", "in.har/part-0", "in/t.jsonl"]);
    assert_eq!(place.s3.uploads(), [""; 0]);
}
