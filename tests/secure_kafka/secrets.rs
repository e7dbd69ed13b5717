//! Secrets of every kind, and all places where one could show.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use super::broker::{Secured, everything_in, port, with_password};
use crate::support::fixture::{DeadPort, HiveTable};
use crate::support::gate::relay;
use crate::support::schemas::{MockRegistry, framed};
use crate::support::secure::fact;

/// Is in each secret that the test is free to choose.
const PLANTED: &str = "hunter2";

#[test]
#[ignore = "needs servers"]
fn no_secret_shows_anywhere() {
    let (it, table, dead) = (Secured::new(), HiveTable::named(4, "secrets"), DeadPort::refusing());
    let (password, key_password) = (fact("/kafka/passwords/beekeep"), fact("/tls/client_key_password"));
    let basic = BASE64_STANDARD.encode(format!("ann:{PLANTED}"));
    let wanted = basic.clone();
    let registry = MockRegistry::start(false, move |head, _| match head.contains(&wanted) {
        true => (200, json!({ "schema": "{}", "schemaType": "JSON" }).to_string()),
        false => (401, String::new()),
    });
    it.topic.produce([framed(1, r#"{"id":3,"EventDate":"2014-01-10"}"#), framed(1, "broken")]);
    let site = |value: &str| {
        format!(
            "<configuration><property><name>fs.s3a.secret.key</name><value>{value}</value></property></configuration>"
        )
    };
    let camus = format!(
        "etl.destination.path=file:{}\nkafka.brokers={}\nkafka.whitelist.topics=absent\n",
        it.scratch.path("camus").display(),
        it.topic.brokers
    );
    for (name, content) in [
        ("planted", PLANTED.into()),
        ("key-password", key_password.into()),
        ("lines", format!("user=ann\npassword={PLANTED}\n")),
        ("hadoop/core-site.xml", site(PLANTED)),
        ("entity/core-site.xml", site(&format!("a&{PLANTED};"))),
        ("tag/core-site.xml", site(&format!("a<{PLANTED}>"))),
        ("good.toml", format!("kafka-password = '{password}'\nregistry-password = '{PLANTED}'\n")),
        ("unquoted.toml", format!("kafka-password = {PLANTED}\n")),
        ("unclosed.toml", format!("kafka-password = \"{PLANTED}\n")),
        ("escape.toml", format!("kafka-password = \"\\{PLANTED}\"\n")),
        ("twice.toml", format!("kafka-password = '{PLANTED}'\nkafka-password = '{PLANTED}'\n")),
        ("misspelt.toml", format!("kafka-pasword = '{PLANTED}'\nkafka-password = {{ a = '{PLANTED}' }}\n")),
        ("wrapped.properties", format!("{camus}sasl.password=\n{PLANTED}\nssl.key.password={PLANTED}\n")),
        ("escape.properties", format!("{camus}sasl.password=\\u{PLANTED}\n")),
    ] {
        it.scratch.write(name, content);
    }
    let (certificate, key) = (fact("/tls/client_certificate"), fact("/tls/client_encrypted_key"));
    let keys = format!("-X ssl.certificate.location={certificate} -X ssl.key.location={key}");
    let login = format!("{} {keys} -X debug=all {}", with_password("SCRAM-SHA-512"), table.new_flags());
    let source = format!("{login} --topic {} --schema-registry {} --registry-user ann", it.topic.name, registry.url);
    let (load, to_dead) = (format!("load {source}"), format!("localhost:{PLANTED}@{}", dead.address));
    let in_uri = registry.url.replace("//", &format!("//ann:{PLANTED}@"));
    let files =
        "--kafka-password-file password --kafka-key-password-file key-password --registry-password-file planted";
    let good = "hadoop";
    let mut runs = vec![
        (format!("{load} --max-rejects 0 {files} --json"), good, 1),
        (format!("{load} --max-rejects 0 -X sasl.password={password} --kafka-key-password {key_password}"), good, 1),
        (format!("{} --max-rejects 0 --schema-registry {in_uri}", load.replace("--registry-user ann", "")), good, 1),
        (format!("check {source} {files}"), good, 0),
        (format!("{load} --config good.toml --json"), good, 0),
        (format!("{load} --timezone Asia/Tokyo"), good, 2),
        (format!("status {login} --json"), good, 0),
        (format!("verify --deep {login}"), good, 0),
        (format!("rejects {login}"), good, 0),
        (format!("ddl {login}"), good, 0),
        (format!("check {source} --kafka-password-file planted --registry-password x{PLANTED} --json"), good, 2),
        (format!("{load} {} --kafka-key-password-file planted", port("mutual_ssl", "ssl")), good, 2),
        (format!("{load} --warehouse hdfs:///w --metastore thrift://{}", dead.address), "entity", 2),
        (format!("{load} --warehouse hdfs:///w --metastore thrift://{}", dead.address), "tag", 2),
        ("load --config wrapped.properties".into(), good, 0),
        ("check --help".into(), good, 0),
    ];
    let mistakes = [
        format!("--kafka-password-file {PLANTED}"),
        "--kafka-password-file lines".into(),
        format!("--kafka-password two {PLANTED}"),
        format!("--kafka-password -{PLANTED} --no-such-flag"),
        format!("--kafka-pasword={PLANTED}"),
        format!("-X sasl.password:{PLANTED}=="),
        format!("-X sasl.jaas.config={PLANTED}"),
        format!("--brokers sasl_ssl://{to_dead}"),
        format!("--metastore thrift://{to_dead}"),
        format!("--schema-registry http://{0}/{PLANTED}@{0}", dead.address),
        format!("--warehouse s3a://localhost:{PLANTED}/more@bucket/w"),
        format!("--start camus:hdfs://{to_dead}/history"),
    ];
    runs.extend(mistakes.map(|flags| (format!("{load} {flags}"), good, 2)));
    let configs = ["unquoted.toml", "unclosed.toml", "escape.toml", "twice.toml", "misspelt.toml", "escape.properties"];
    runs.extend(configs.map(|file| (format!("check --json --config {file}"), good, 2)));

    let assert_clean = |text: &str, place: &dyn std::fmt::Display| {
        // Without its first letter, which a parser may have taken for an escape.
        let shown = [&PLANTED[1..], password, key_password, &basic].into_iter().find(|secret| text.contains(secret));
        assert_eq!(shown, None, "in {place}");
    };
    for (words, hadoop, status) in runs {
        let variables = [
            ("BEEKEEP_KAFKA_PASSWORD", password),
            ("BEEKEEP_KAFKA_KEY_PASSWORD", key_password),
            ("BEEKEEP_REGISTRY_PASSWORD", PLANTED),
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", PLANTED),
            ("AWS_ENDPOINT_URL", &format!("http://{}", dead.address)),
            ("HADOOP_CONF_DIR", hadoop),
        ];
        let outcome =
            variables.iter().fold(it.command(&words), |command, (name, value)| command.env(name, value)).run();
        assert_clean(&format!("{}{}", outcome.stdout, outcome.stderr), &outcome);
        outcome.exits(status);
    }

    it.assert_holds(&table.name, 0..4);
    let stored = everything_in(&it.scratch.table(&table.name));
    let texts = Vec::from_iter(
        stored.iter().map(|path| String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned()),
    );
    assert!(texts.concat().contains(fact("/kafka/sasl_ssl")) && texts.concat().contains(&registry.url));
    stored
        .iter()
        .zip(&texts)
        .for_each(|(path, text)| assert_clean(&format!("{}{text}", path.display()), &path.display()));
    for statement in ["describe formatted $t", "describe formatted $t partition (partitiondate='2014-01-10')"] {
        let described = table.ask(statement).concat();
        assert!(described.contains(&table.name));
        assert_clean(&described, &statement);
    }
}

#[test]
#[ignore = "needs servers"]
fn no_login_goes_to_brokers_that_only_the_log_names() {
    let it = Secured::new();
    // The table remembers an address at which the test counts connections.
    let requests = Arc::new(AtomicUsize::new(0));
    let counter = requests.clone();
    let count = move |_: &mut [u8]| counter.fetch_add(1, SeqCst) < usize::MAX;
    let remembered = format!("127.0.0.1:{}", relay(fact("/kafka/plaintext"), count, |_| true));
    it.on_topic(&format!("load --brokers {remembered} --table t")).run().succeeds();
    let by_password = "-X security.protocol=sasl_ssl -X sasl.mechanism=PLAIN -X sasl.username=beekeep";
    let run = |words: String| it.command(&words).env("BEEKEEP_KAFKA_PASSWORD", fact("/kafka/passwords/beekeep")).run();
    let logins = [
        by_password.into(),
        format!("-X security.protocol=SSL -X ssl.key.location={}", fact("/tls/client_encrypted_key")),
        format!("-X security.protocol=sasl_plaintext --keytab {}", fact("/keytabs/beekeep")),
    ];
    let commands = ["verify --deep", "seek --start earliest --dry-run", "repair --in-place --rebuild all"];
    let before = requests.load(SeqCst);
    for login in &logins {
        for command in commands {
            run(format!("{command} --table t {login}")).exits(2).says("from the table's log").says("add --brokers");
        }
        run(format!("status --table t {login}")).succeeds().says("the lag is unknown").says("--brokers");
    }
    assert_eq!(requests.load(SeqCst), before);

    // A password that no protocol would send is no login.
    run("verify --deep --table t".into()).succeeds();
    assert!(requests.load(SeqCst) > before);
    run(format!("verify --deep --table t {}", with_password("PLAIN"))).succeeds();
}
