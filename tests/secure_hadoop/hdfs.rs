//! Quotas, DataNodes without SASL, the client's settings, and clusters without Kerberos.

use std::io::Write;

use hdfs_native::WriteOptions;

use super::edge::{EdgeNode, assert_hive_reads, share_the_cluster, stack, take_the_cluster, without_kerberos_library};
use crate::support::fixture::from_topic;
use crate::support::scene::events;
use crate::support::secure::{assert_refused, fact};
use crate::support::{HdfsFolder, Stack, Topic, hive, metastore};

#[test]
#[ignore = "needs servers"]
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
#[ignore = "needs servers"]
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
#[ignore = "needs servers"]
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

#[test]
#[ignore = "needs servers"]
fn files_get_the_replication_and_the_block_size_of_the_client() {
    let (node, folder) = (EdgeNode::bare(), HdfsFolder::create());
    node.configure("hadoop/hdfs-site.xml", "dfs.replication", "2");
    // No multiple of the pieces in which a file is sent.
    node.configure("hadoop/hdfs-site.xml", "dfs.blocksize", "1100k");
    let mut noise = vec![0; 2400 << 10];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    node.scratch.write("noise", noise);
    let table = format!("--table t --warehouse {}", folder.uri);
    node.command(&format!("load --file noise --input whole-file --partition-by none {table}")).run().succeeds();
    let mut files = folder.client.list_status(&folder.path, true).unwrap();
    files.retain(|file| !file.isdir);
    assert!(files.iter().all(|it| (it.replication, it.blocksize) == (Some(2), Some(1100 << 10))), "{files:#?}");
    assert!(files.iter().any(|file| file.length > 2200 << 10), "{files:#?}");
    node.command(&format!("verify --deep {table}")).run().succeeds();
}

#[test]
#[ignore = "needs servers"]
fn no_ticket_goes_to_a_cluster_that_only_the_log_names() {
    let (node, folder) = (EdgeNode::bare(), HdfsFolder::create());
    let schema = r#"{"type":"record","name":"R","fields":[{"name":"id","type":"int"}]}"#;
    let mut file = folder.client.create(&format!("{}/r.avsc", folder.path), WriteOptions::default()).unwrap();
    file.write_all(schema.as_bytes()).unwrap();
    file.close().unwrap();
    let (topic, given) = (Topic::create("remembered", 1), format!("--schema {}", folder.join("r.avsc")));
    let load = |flags: &str| {
        topic.produce([vec![2]]);
        node.command(&format!("load {} --table t --partition-by none {flags}", from_topic(&topic))).run()
    };
    load(&given).succeeds();
    load("").succeeds();
    node.configure("hadoop/core-site.xml", "hadoop.security.authentication", "kerberos");
    assert_refused(load(""), 2, &["only the table's log names"]);
    // These get as far as the NameNode, which has no Kerberos.
    assert_refused(load(&given), 2, &["does not use Kerberos"]);
    node.configure("hadoop/core-site.xml", "fs.defaultFS", &Stack::shared().hdfs());
    assert_refused(load(""), 2, &["does not use Kerberos"]);
}
