//! What the settings resolve to, and the sizes of parts. None of these tests makes a request.

use std::sync::Arc;
use std::time::Duration;

use object_store::aws::AmazonS3ConfigKey as Key;

use super::bucket::Bucket;
use super::multipart::MOST_PARTS;
use super::settings::S3Settings;
use super::{S3, moving, upload};
use crate::ErrorKind;
use crate::error::Result;
use crate::testing::Stack;
use crate::testing::s3::{BUCKET, s3_variables};

pub fn server() -> String {
    Stack::shared().s3()
}

/// `given` has both variables and properties.
fn resolve(bucket: &str, given: &[(&str, &str)]) -> Result<S3Settings> {
    let find = |name: &str| given.iter().find(|(given, _)| *given == name).map(|(_, value)| (*value).to_owned());
    S3Settings::resolve(bucket, &find, &find)
}

pub(super) fn settings_for(bucket: &str, endpoint: &str, given: &[(&str, &str)]) -> Result<S3Settings> {
    let usual = s3_variables(endpoint);
    resolve(bucket, &Vec::from_iter(given.iter().copied().chain(usual.iter().map(|(name, value)| (*name, &**value)))))
}

pub fn at(endpoint: &str, given: &[(&str, &str)]) -> S3 {
    S3 { only: Some(Arc::new(Bucket::new(settings_for(BUCKET, endpoint, given).unwrap()).unwrap())) }
}

/// One that gives up after two seconds.
pub fn impatient(endpoint: &str) -> S3 {
    let mut settings = settings_for(BUCKET, endpoint, &[]).unwrap();
    assert!(settings.idle_timeout.max(settings.retry_timeout) <= Duration::from_secs(15));
    (settings.idle_timeout, settings.retry_timeout) = (Duration::from_secs(2), Duration::from_secs(2));
    S3 { only: Some(Arc::new(Bucket::new(settings).unwrap())) }
}

#[test]
fn the_address_is_the_one_that_hadoop_or_aws_tools_would_use() {
    let (endpoint, aws) = ("fs.s3a.endpoint", "AWS_ENDPOINT_URL");
    for (bucket, given, url) in [
        ("b", &[][..], "https://b.s3.unknown.amazonaws.com"),
        ("b", &[("AWS_DEFAULT_REGION", "cn-north-1")], "https://b.s3.cn-north-1.amazonaws.com.cn"),
        (
            "a.b",
            &[("AWS_REGION", "eu-west-1"), (endpoint, "s3.amazonaws.com")],
            "https://s3.eu-west-1.amazonaws.com/a.b",
        ),
        ("b", &[(aws, "http://store:9000/")], "http://store:9000/b"),
        ("b", &[(aws, "http://other"), ("AWS_ENDPOINT_URL_S3", "https://store")], "https://store/b"),
        ("b", &[(aws, "http://other"), (endpoint, "store")], "https://b.store"),
        ("b", &[(endpoint, "10.1.2.3:80"), ("fs.s3a.connection.ssl.enabled", "FALSE")], "http://10.1.2.3/b"),
        (
            "b",
            &[(endpoint, "other"), ("fs.s3a.bucket.b.endpoint", "store"), ("fs.s3a.path.style.access", "true")],
            "https://store/b",
        ),
    ] {
        let settings = resolve(bucket, given).unwrap();
        assert_eq!(settings.url(settings.region.as_deref().unwrap_or("unknown")), url);
    }
    for host in ["s3.eu-west-2", "s3-eu-west-2", "s3.dualstack.eu-west-2", "bucket.vpce-1a-2b.s3.eu-west-2.vpce"] {
        let given = [(endpoint, &*format!("{host}.amazonaws.com")), ("AWS_REGION", "us-west-1")];
        assert_eq!(resolve("b", &given).unwrap().region.as_deref(), Some("eu-west-2"));
    }
}

#[test]
fn keys_come_whole_from_the_first_place_that_has_them() {
    let home = tempfile::tempdir().unwrap();
    std::fs::create_dir(home.path().join(".aws")).unwrap();
    let keys = |name| format!("[{name}]\naws_access_key_id = {name}-id\naws_secret_access_key = {name}-secret\n");
    std::fs::write(home.path().join(".aws/credentials"), keys("default") + &keys("work")).unwrap();
    let config = "[profile work]\nregion = eu-west-3\nendpoint_url = https://store\ns3 =\n  addressing_style = virtual";
    std::fs::write(home.path().join(".aws/config"), config).unwrap();

    let mut given = Vec::new();
    for (more, values) in [
        (&[][..], &[][..]),
        (&[("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/task")], &["/task"]),
        (&[("HOME", home.path().to_str().unwrap())], &["default-id", "default-secret"]),
        (&[("AWS_PROFILE", "work")], &["work-id", "work-secret"]),
        (&[("AWS_WEB_IDENTITY_TOKEN_FILE", "/token"), ("AWS_ROLE_ARN", "arn")], &["/token", "arn", "/task"]),
        (&[("AWS_ACCESS_KEY_ID", "a"), ("AWS_SECRET_ACCESS_KEY", "b\n"), ("AWS_SESSION_TOKEN", "c")], &["a", "b", "c"]),
        (&[("fs.s3a.access.key", "d"), ("fs.s3a.secret.key", "e")], &["d", "e"]),
        (&[("fs.s3a.session.token", "t")], &["d", "e", "t"]),
        (&[("fs.s3a.bucket.b.aws.credentials.provider", "a.SimpleAWSCredentialsProvider")], &["d", "e"]),
        (&[("fs.s3a.bucket.b.access.key", "f"), ("fs.s3a.bucket.b.secret.key", "g")], &["f", "g"]),
        (&[("fs.s3a.bucket.b.fs.s3a.secret.key", "h")], &["f", "h"]),
    ] {
        given.extend_from_slice(more);
        let options = resolve("b", &given).unwrap().identity.options;
        assert_eq!(Vec::from_iter(options.iter().map(|(_, value)| value.as_str())), values);
    }
    let settings = resolve("b", &given).unwrap();
    assert_eq!(settings.identity.options[0].0, Key::AccessKeyId);
    assert_eq!((settings.region.as_deref(), &*settings.url("")), (Some("eu-west-3"), "https://b.store"));
}

#[test]
fn a_web_identity_in_china_is_shown_to_the_service_there() {
    let given = [("AWS_WEB_IDENTITY_TOKEN_FILE", "/token"), ("AWS_ROLE_ARN", "arn"), ("AWS_REGION", "cn-north-1")];
    let options = resolve("b", &given).unwrap().identity.options;
    assert_eq!(options[2], (Key::StsEndpoint, "https://sts.cn-north-1.amazonaws.com.cn".into()));
}

#[test]
fn wrong_settings_are_named_without_their_secrets() {
    let config = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&config, "[default]\ncredential_process = fetch s3cret").unwrap();
    let algorithm = "fs.s3a.encryption.algorithm";
    for (bucket, given, cause) in [
        ("store:9000", &[][..], "no name of a bucket"),
        ("b", &[("AWS_ENDPOINT_URL", "https://ann:s3cret@store")], "endpoint"),
        ("b", &[("AWS_REGION", "evil.example/")], "no region"),
        ("b", &[("fs.s3a.secret.key", "s3cret")], "only one of"),
        ("b", &[("AWS_PROFILE", "absent")], "`absent`"),
        ("b", &[("AWS_CONFIG_FILE", config.path().to_str().unwrap())], "credential_process"),
        ("b", &[("AWS_CONTAINER_CREDENTIALS_FULL_URI", "http://agent")], "token file"),
        ("b", &[("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/a s3cret")], "is no address"),
        ("b", &[("AWS_EC2_METADATA_DISABLED", "true")], "no keys"),
        ("b", &[("fs.s3a.aws.credentials.provider", "a.AssumedRoleCredentialProvider")], "role"),
        ("b", &[("fs.s3a.path.style.access", "yes")], "neither true nor false"),
        ("b", &[(algorithm, "CSE-KMS")], "none of"),
        ("b", &[(algorithm, "SSE-C"), ("fs.s3a.encryption.key", "s3cret")], "32 bytes"),
    ] {
        let error = resolve(bucket, given).err().unwrap();
        assert!(error.kind() == ErrorKind::Usage && error.message().contains(cause), "{error}");
        assert!(!error.to_string().contains("s3cret"), "{error}");
    }
}

#[test]
fn parts_keep_to_the_limits_of_s3_up_to_seven_tebibytes() {
    let (allowed, largest_object) = (5 << 20..=5 << 30, 7 << 40);
    assert!((0..MOST_PARTS).map(upload::part_bytes).all(|bytes| allowed.contains(&bytes)));
    assert!((0..MOST_PARTS).map(upload::part_bytes).sum::<u64>() >= largest_object);

    assert_eq!(Vec::from_iter(moving::ranges(5 << 20)), [None]);
    for size in [(5 << 20) + 1, 10 << 20, (5 << 30) + 1, largest_object - 1, largest_object] {
        let (ranges, mut next) = (Vec::from_iter(moving::ranges(size).map(Option::unwrap)), 0);
        for range in &ranges {
            let end = range.strip_prefix(&format!("bytes={next}-")).unwrap().parse::<u64>().unwrap() + 1;
            assert!(allowed.contains(&(end - next)) || (end == size && end - next < *allowed.start()), "{range}");
            next = end;
        }
        assert!(next == size && ranges.len() as u64 <= MOST_PARTS);
    }
}
