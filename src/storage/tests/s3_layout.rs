//! Keys, folders and encryption on S3, as other programs make and see them.

use std::sync::Mutex;

use super::*;
use crate::testing::s3_relay::answer;

#[test]
#[ignore = "needs servers"]
fn keys_are_the_names_as_they_are() {
    let place = Fixture::s3();
    let names = ["k=50%25 a+b&c<d>", "k=größe 日本?#~'", "k=a%2Fb ", "k=\u{ffff}", "k=\u{ffff}\t"];
    for name in names {
        let to = place.table.join(&format!("{name}/{name}"));
        place.storage.move_file(&place.file(name.trim_start_matches("k="), b"rows"), &to).unwrap();
        assert_eq!(place.bucket().read(&format!("warehouse/t/{name}/{name}")).unwrap(), b"rows");
        assert_eq!(place.names(name), [name]);
    }
    assert_eq!(place.names(""), [names[0], names[2], names[1], names[3], names[4]]);
    for (outside, cause) in [("../u/f".into(), "`..`"), ("long/".repeat(205), "1,024 bytes")] {
        let error = place.storage.put(&place.table.join(&outside), b"").unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}

#[test]
#[ignore = "needs servers"]
fn markers_are_folders_and_no_files() {
    let place = Fixture::s3();
    for key in ["a/", "b_$folder$", "c_$folder$", "c/", "c/f"] {
        place.bucket().put(&format!("warehouse/t/{key}"), "");
    }
    let listed = place.storage.list(&place.table).unwrap().unwrap();
    assert_eq!(Vec::from_iter(listed.iter().map(|it| (&*it.name, it.is_folder))), ["a", "b", "c"].map(|it| (it, true)));
    let count = |name| place.storage.list(&place.table.join(name)).unwrap().map(|files| files.len());
    assert_eq!(["a", "b", "c", "d"].map(count), [Some(0), Some(0), Some(1), None]);

    ["a", "b", "c"].iter().for_each(|name| place.storage.delete(&place.table.join(name)).unwrap());
    assert_eq!(["a", "b", "c"].map(count), [None, None, Some(1)]);
    place.storage.delete(&place.file("d/f", b"")).unwrap();
    assert_eq!(count("d"), Some(0));
}

#[test]
fn a_file_does_not_hide_a_folder_of_its_name() {
    // The server has real folders, and so cannot hold both.
    let place = Fixture::s3_without_server();
    let key = format!("{}/p/data", &place.table.path()[1..]);
    let file = "<LastModified>2024-01-01T00:00:00.000Z</LastModified><ETag>1</ETag><Size>4</Size>";
    let both =
        format!("<Contents><Key>{key}</Key>{file}</Contents><CommonPrefixes><Prefix>{key}/</Prefix></CommonPrefixes>");
    let storage = place.through(move |_| answer("200 OK", &format!("<ListBucketResult>{both}</ListBucketResult>")));
    let error = storage.list(&place.table.join("p")).unwrap_err();
    assert!(error.message().contains("`data` is both a file and a folder"), "{error}");
}

#[test]
#[ignore = "needs servers"]
fn a_listing_goes_on_through_short_and_empty_pages() {
    let place = Fixture::s3();
    at_once(8, |caller| (0..130).for_each(|number| drop(place.file(&format!("p/{caller}-{number}"), b""))));
    assert_eq!(place.names("p").len(), 1040);

    // As a bucket with many deleted versions answers.
    let page = |more: &str| answer("200 OK", &format!("<ListBucketResult>{more}</ListBucketResult>"));
    let truncated =
        |token| format!("<IsTruncated>true</IsTruncated><NextContinuationToken>{token}</NextContinuationToken>");
    let prefix = format!("{}/p/", &place.table.path()[1..]);
    let sparse = place.through(move |call| match call.is("GET", "continuation-token=a%2Bb") {
        true => page(&format!("<CommonPrefixes><Prefix>{prefix}k=1/</Prefix></CommonPrefixes>")),
        false if call.is("GET", "list-type") => page(&truncated("a+b")),
        false => {
            assert!(!call.is("DELETE", ""), "{}", call.head);
            call.pass_on()
        }
    });
    assert_eq!(sparse.list(&place.table.join("p")).unwrap().unwrap()[0].name, "k=1");
    for endless in [truncated("same"), "<IsTruncated>true</IsTruncated>".into()] {
        let error = place.through(move |_| page(&endless)).list(&place.table).unwrap_err();
        assert!(error.message().contains("not as S3's"), "{error}");
    }
}

#[test]
#[ignore = "needs servers"]
fn a_file_that_is_replaced_is_told_from_what_it_was() {
    let place = Fixture::s3();
    let file = place.file("f", &noise(1_200_000));
    let version = || place.storage.list(&place.table).unwrap().unwrap()[0].version;
    let (mut download, before) = (place.storage.open(&file).unwrap().unwrap(), version());
    place.storage.put(&file, &[0; 1_200_000]).unwrap();
    assert_ne!(version(), before);
    let error = from_io(download.read_to_end(&mut Vec::new()).unwrap_err());
    assert!(error.kind() == ErrorKind::Unavailable && error.message().contains("replaced"), "{error}");
}

#[test]
#[ignore = "needs servers"]
fn objects_are_encrypted_as_the_settings_say_and_a_store_that_garbles_them_is_refused() {
    let (place, local, name) = (Fixture::s3(), Fixture::local(), "x-amz-server-side-encryption");
    let customer_key = "MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=";
    for (algorithm, key, header, value) in [
        ("SSE-C", customer_key, format!("{name}-customer-key"), customer_key),
        ("SSE-KMS", "arn:key", format!("{name}-aws-kms-key-id"), "arn:key"),
        ("AES256", "", name.into(), "AES256"),
    ] {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let note = seen.clone();
        let endpoint = s3_relay(&place.bucket().endpoint, move |call| {
            if (call.is("PUT", "") && !call.is("PUT", "partNumber")) || call.is("POST", "?uploads") {
                note.lock().unwrap().push(call.header(&header) == Some(value));
            }
            // The server has no key service.
            match (algorithm, call.is("PUT", "")) {
                ("SSE-KMS", true) => answer("200 OK", ""),
                _ => call.pass_on(),
            }
        });
        let storage =
            place.at(&endpoint, &[("fs.s3a.encryption.algorithm", algorithm), ("fs.s3a.encryption.key", key)]);
        let file = place.table.join(&format!("{algorithm}/f"));
        storage.put(&file, b"rows").unwrap();
        if algorithm != "SSE-KMS" {
            assert_eq!(storage.read(&file).unwrap().unwrap(), b"rows");
            assert_eq!(place.storage.read(&file).is_ok(), algorithm == "AES256");
            // This version of the server garbles what it copies encrypted.
            let errors = [
                storage.put_if_absent(&place.table.join(&format!("{algorithm}/entry")), b"").unwrap_err(),
                storage
                    .move_file(&local.file(algorithm, b"rows"), &place.table.join(&format!("{algorithm}/g")))
                    .unwrap_err(),
            ];
            assert!(errors.iter().all(|error| error.message().contains("changes a file's content")), "{errors:?}");
            assert_eq!(place.names(algorithm), ["f"]);
        }
        let seen = seen.lock().unwrap();
        assert!(!seen.is_empty() && !seen.contains(&false), "{algorithm}: {seen:?}");
    }
}
