//! The least ACLs that each command needs, and what happens without them.

use super::broker::{
    CLUSTER, CREATE, DESCRIBE, DESCRIBE_CONFIGS, GROUP, READ, Secured, TOPIC, WRITE, allow, with_password,
};
use super::check::failures;
use crate::support::eventually;
use crate::support::scene::{events, ids_in, terminate};
use crate::support::secure::assert_refused;

/// A topic, and the login of a user who has no right on the cluster as a whole.
fn without_cluster_rights() -> (Secured, String) {
    allow("other", DESCRIBE, CLUSTER, "kafka-cluster");
    (Secured::new(), with_password("PLAIN") + " --kafka-password-file password")
}

#[test]
#[ignore = "needs servers"]
fn each_denial_is_named_until_the_least_acl_is_granted() {
    let (it, login) = without_cluster_rights();
    let (name, mirror) = (&it.topic.name, &format!("beekeep.default.{}", it.topic.name));
    let command = |words: &str| it.on_topic(&format!("{words} {login}"));
    let (member, check) =
        (format!("load --follow --flush-interval 200ms --group {name}"), format!("check --group {name}"));
    let check = |status| failures(&command(&check).args(["--json"]).run().exits(status));
    [(TOPIC, name), (GROUP, name), (GROUP, mirror)]
        .into_iter()
        .for_each(|(kind, name)| allow("other", READ, kind, name));

    assert_refused(command("load --follow").run(), 1, &["Topic authorization failed", "Read for a load"]);
    assert_eq!(check(1), ["describe"]);
    allow("beekeep", DESCRIBE, TOPIC, name);
    assert_refused(command("load --follow").run(), 1, &["cannot read topic", "Topic authorization failed"]);
    assert_eq!(check(1)[0], "read");

    allow("beekeep", READ, TOPIC, name);
    command("load").run().succeeds().says("Group authorization failed").says("only lag tools");
    assert_refused(command(&member).run(), 1, &["cannot join", "Group authorization failed"]);
    let take_over = format!("load --table later --start group:{mirror}");
    assert_refused(command(&take_over).run(), 1, &["Group authorization failed"]);
    assert_eq!(check(1), [format!("mirror offsets in group {mirror}"), format!("use group {name}")]);

    [name, mirror].into_iter().for_each(|group| allow("beekeep", READ, GROUP, group));
    assert_eq!(check(0), [""; 0]);
    it.topic.produce(events(3..5));
    let running = command(&member).spawn();
    eventually("the member to load", || ids_in(it.scratch.table(name)).len() == 5);
    assert!(!terminate(running).stderr.contains("warning"));
    it.assert_holds(name, 0..5);

    assert_refused(command("verify --deep").run(), 1, &["DescribeConfigs"]);
    allow("beekeep", DESCRIBE_CONFIGS, TOPIC, name);
    command("verify --deep").run().succeeds();
}

#[test]
#[ignore = "needs servers"]
fn produce_needs_write_and_for_a_new_topic_create() {
    let (it, login) = without_cluster_rights();
    let produce = || it.on_topic(&format!("produce --generate 2 {login}")).run();
    allow("beekeep", DESCRIBE, TOPIC, &it.topic.name);
    assert_refused(produce(), 1, &["authorization failed", "Write"]);
    allow("beekeep", WRITE, TOPIC, &it.topic.name);
    produce().succeeds();
    it.topic.delete();
    assert_refused(produce(), 1, &["cannot create", "authorization failed"]);
    allow("beekeep", CREATE, TOPIC, &it.topic.name);
    produce().succeeds();
    assert_eq!(it.topic.offsets(0), 0..2);
}
