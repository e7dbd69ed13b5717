//! Where keys come from, and stores that cannot be used.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;

use super::Place;
use crate::support::Beekeep;
use crate::support::fixture::event;
use crate::support::s3::{ACCESS_KEY, SECRET_KEY};
use crate::support::s3_relay::{answer, refusal, s3_behind_tls, s3_relay};

const PLANTED: &str = "hunter2";
/// The Base64 of 32 bytes.
const CUSTOMER_KEY: &str = "hunter2hunter2hunter2hunter2hunter2hunter2A=";

impl Place {
    /// Loads the record `id` from a file of its own.
    fn load(&self, id: i64) -> Beekeep {
        self.scratch.write_lines(&format!("{id}.jsonl"), [event(id)]);
        self.command(&format!("load --file {id}.jsonl --table t --warehouse $s3")).timeout(Duration::from_secs(30))
    }

    fn core_site(&self, settings: &[(&str, &str)]) -> std::path::PathBuf {
        let property =
            |(name, value): &(_, _)| format!("<property><name>fs.s3a.{name}</name><value>{value}</value></property>");
        let properties = String::from_iter(settings.iter().map(property));
        self.scratch.write("hadoop/core-site.xml", format!("<configuration>{properties}</configuration>"));
        self.scratch.path("hadoop")
    }
}

/// The test's variables forbid asking for the machine's role.
fn without_keys(command: Beekeep) -> Beekeep {
    command.env("AWS_ACCESS_KEY_ID", "").env("AWS_SECRET_ACCESS_KEY", "")
}

#[test]
#[ignore = "needs servers"]
fn keys_come_from_hadoop_a_profile_or_a_role() {
    let place = Place::new();
    without_keys(place.load(0)).run().exits(2).says("no keys for the bucket beekeep").says("AWS_ACCESS_KEY_ID");

    let site =
        [("access.key", ACCESS_KEY), ("secret.key", SECRET_KEY), ("bucket.beekeep.endpoint", &place.s3.endpoint)];
    let load = place.load(1).env("AWS_SECRET_ACCESS_KEY", "wrong").env("AWS_ENDPOINT_URL", "no endpoint");
    load.env("HADOOP_CONF_DIR", place.core_site(&site)).run().succeeds();

    place.scratch.write("hive/hive-site.xml", "<configuration>");
    place.load(2).env("HIVE_CONF_DIR", "hive").run().exits(2).says("hive-site.xml");

    place.scratch.write("keys", format!("[work]\naws_access_key_id={ACCESS_KEY}\naws_secret_access_key={SECRET_KEY}"));
    without_keys(place.load(2)).env("AWS_SHARED_CREDENTIALS_FILE", "keys").env("AWS_PROFILE", "work").run().succeeds();

    // A stand-in for the agent of EKS. The server knows no session tokens, and passes over an empty one.
    let agent = s3_relay(&place.s3.endpoint, |call| {
        let keys = json!({
            "AccessKeyId": ACCESS_KEY, "SecretAccessKey": SECRET_KEY, "Token": "", "Expiration": "2100-01-01T00:00:00Z"
        });
        match call.header("authorization") {
            Some("pod") => answer("200 OK", &keys.to_string()),
            _ => answer("403 Forbidden", "unknown pod"),
        }
    });
    let in_pod = |id, token: &str| {
        place.scratch.write("token", token);
        let load = without_keys(place.load(id)).env("AWS_CONTAINER_CREDENTIALS_FULL_URI", &agent);
        load.env("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "token")
    };
    let proxy = s3_relay(&place.s3.endpoint, |_| answer("403 Forbidden", "the proxy"));
    in_pod(3, "pod").run().succeeds();
    in_pod(4, "pod\n").run().exits(2).says("holds a line break");
    in_pod(4, "other").env("NO_PROXY", "none").env("HTTP_PROXY", proxy).run().exits(2).says("unknown pod");
    assert!(!in_pod(4, PLANTED).run().exits(2).says("unknown pod").stderr.contains(PLANTED));
    assert_eq!(place.ids("t"), [1, 2, 3]);
}

#[test]
#[ignore = "needs servers"]
fn wrong_keys_buckets_and_certificates_are_named() {
    let place = Place::new();
    for variable in ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"] {
        place.load(0).env(variable, "wrong").run().exits(2).says("does not accept the keys of AWS_ACCESS_KEY_ID");
    }
    place.command("status --table t --warehouse s3a://absent/w").run().exits(2).says("there is no bucket absent");

    let through = |endpoint: &str| place.load(1).env("AWS_ENDPOINT_URL", endpoint);
    let [(endpoint, own), (misnamed, other)] = ["127.0.0.1", "other"].map(|it| s3_behind_tls(&place.s3.endpoint, it));
    let damaged = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
    place.scratch.write("authorities/own.pem", &own);
    place.scratch.write("ca.pem", format!("{damaged}{own}{other}"));
    through(&endpoint).run().exits(2).says("is not trusted").says("AWS_CA_BUNDLE");
    through(&misnamed).env("AWS_CA_BUNDLE", "ca.pem").run().exits(2).says("not for the host name 127.0.0.1");
    through(&place.s3.endpoint.replace("http:", "https:")).run().exits(2).says("does not speak TLS");
    through(&endpoint.replace("https:", "http:")).run().exits(2).says("https://");
    assert_eq!(place.s3.keys(""), [""; 0]);
    through(&endpoint).env("AWS_CA_BUNDLE", "ca.pem").run().succeeds();
    through(&endpoint).env("SSL_CERT_DIR", "authorities").run().succeeds();
    assert_eq!(place.ids("t"), [1]);
}

#[test]
#[ignore = "needs servers"]
fn a_quota_that_fills_at_any_write_is_named_and_loses_nothing() {
    let place = Place::new();
    place.load(0).run().succeeds();
    let mut id = 1;
    loop {
        let room = Mutex::new(id - 1);
        let endpoint = s3_relay(&place.s3.endpoint, move |call| {
            let is_full = call.is("PUT", "") && !call.head.contains(".probe-") && {
                let mut room = room.lock().unwrap();
                *room -= 1;
                *room < 0
            };
            if is_full { refusal("403 Forbidden", "QuotaExceeded") } else { call.pass_on() }
        });
        let outcome = place.load(id).env("AWS_ENDPOINT_URL", endpoint).run();
        if outcome.status == Some(0) {
            break;
        }
        outcome.exits(1).says("the store is full").says("raise the quota");
        place.load(id).run().succeeds();
        id += 1;
    }
    assert!(id > 5);
    place.load(id).run().succeeds();
    assert_eq!((place.ids("t"), place.s3.uploads()), (Vec::from_iter(0..=id), vec![]));
    place.command("verify --deep --table t --warehouse $s3").run().succeeds();
}

#[test]
#[ignore = "needs servers"]
fn a_store_that_lets_two_writers_create_one_key_gets_no_table() {
    let (place, has_erred) = (Place::new(), Arc::new(AtomicBool::new(false)));
    let note = has_erred.clone();
    let endpoint = s3_relay(&place.s3.endpoint, move |call| match call.pass_on() {
        refused if refused.starts_with(b"HTTP/1.1 412") && !note.swap(true, Ordering::SeqCst) => answer("200 OK", ""),
        other => other,
    });
    place.load(0).env("AWS_ENDPOINT_URL", &endpoint).run().exits(1).says("does not honour conditional writes");
    has_erred.store(false, Ordering::SeqCst);
    let check =
        place.command("check --file 0.jsonl --table t --warehouse $s3").env("AWS_ENDPOINT_URL", &endpoint).run();
    assert!(check.status != Some(0) && check.stdout.contains("does not honour conditional writes"), "{check}");
    let objects = Vec::from_iter(place.s3.keys("").into_iter().filter(|key| !key.ends_with('/')));
    assert_eq!(objects, [""; 0], "there is no log, no row and no note");
}

#[test]
#[ignore = "needs servers"]
fn no_secret_is_printed_or_stored() {
    let place = Place::new();
    let hadoop = place.core_site(&[("encryption.algorithm", "SSE-C"), ("encryption.key", CUSTOMER_KEY)]);
    let (sent, endpoint) = (Arc::new(Mutex::new(Vec::new())), &place.s3.endpoint);
    let note = sent.clone();
    let watched = s3_relay(endpoint, move |call| {
        note.lock().unwrap().extend([call.head.lines().next().unwrap().as_bytes(), &call.body].concat());
        call.pass_on()
    });
    let load = |endpoint: &str| {
        place.load(0).env("AWS_ENDPOINT_URL", endpoint).env("HADOOP_CONF_DIR", &hadoop).args(["--json"])
    };
    let mut outcomes = vec![
        load(&watched).run().exits(1).says("changes a file's content"),
        load(&watched).env("HADOOP_CONF_DIR", "").run().succeeds(),
        load(&watched).env("AWS_SECRET_ACCESS_KEY", PLANTED).run().exits(2),
    ];

    // S3 repeats the signed headers in some errors, and a proxy may repeat anything.
    for shape in [
        "<Error><Code>SignatureDoesNotMatch</Code><Message>$</Message><CanonicalRequest>$</CanonicalRequest></Error>",
        "$",
    ] {
        let echoing = s3_relay(endpoint, move |call| {
            let secrets = call.head.lines().filter(|line| line.contains(PLANTED));
            answer("403 Forbidden", &shape.replace('$', &Vec::from_iter(secrets).join(" ")))
        });
        outcomes.push(load(&echoing).env("AWS_SESSION_TOKEN", format!("token/{PLANTED}=")).run().says("***"));
    }
    let sent = String::from_utf8_lossy(&sent.lock().unwrap()).into_owned();
    assert!(sent.contains(".entry") && sent.contains("\"claim\""));
    for text in outcomes.into_iter().map(|outcome| outcome.stdout + &outcome.stderr).chain([sent]) {
        assert!(!text.contains(PLANTED) && !text.contains(SECRET_KEY), "{text}");
    }
}
