//! Quotas, DataNodes without SASL, and clusters without Kerberos.

use crate::edge::{EdgeNode, assert_hive_reads, share_the_cluster, stack, take_the_cluster, without_kerberos_library};
use crate::support::scene::events;
use crate::support::secure::{assert_refused, fact};
use crate::support::{HdfsFolder, Stack, hive, metastore};

#[test]
fn a_full_quota_is_named_and_loses_nothing() {
    let (_cluster, node) = (share_the_cluster(), EdgeNode::new().logged_in("beekeep"));
    let admin = |words: &str| stack(&format!("secure-dfsadmin {words} /warehouse/{}", node.name()));
    node.load("").run().succeeds();
    node.topic.produce(events(3..6));
    admin("-setSpaceQuota 1m");
    assert_refused(node.load("--follow").run(), 1, &["DiskSpace quota", "raise the quota"]);
    admin("-clrSpaceQuota");
    node.load("").run().succeeds();
    node.assert_holds(0..6);
}

#[test]
fn data_nodes_are_reached_with_and_without_sasl() {
    let (_cluster, node) = (take_the_cluster(), EdgeNode::new().logged_in("beekeep"));
    node.copy_configuration(fact("/hadoop_conf_without_data_protection"), "hadoop");
    assert_refused(node.load("").run(), 75, &["dfs.data.transfer.protection"]);
    stack("STACK_DATANODE_SASL=off restart secure-datanode");
    let outcome = node.load("").run();
    stack("restart secure-datanode");
    outcome.succeeds();
    node.take_cluster_configuration();
    node.assert_holds(0..3);
}

#[test]
fn a_cluster_without_kerberos_needs_no_library_and_takes_the_stated_user_and_umask() {
    let (node, folder) = (EdgeNode::bare(), HdfsFolder::create());
    folder.client.set_permission(&folder.path, 0o777).unwrap();
    node.configure("hadoop/core-site.xml", "fs.defaultFS", &Stack::shared().hdfs());
    node.configure("hadoop/core-site.xml", "fs.permissions.umask-mode", "027");
    node.configure("hive/hive-site.xml", "hive.metastore.uris", &metastore(4));
    let load = node.load(&format!("--warehouse hdfs://{}", folder.path)).env("HADOOP_USER_NAME", "etl");
    without_kerberos_library(&node, load).run().succeeds();
    let made = folder.client.list_status(&folder.path, true).unwrap();
    assert!(made.len() > 5 && made.iter().all(|it| it.owner == "etl" && it.permission & 0o027 == 0), "{made:#?}");
    assert_hive_reads(hive(4), node.name(), 0..3);
}
