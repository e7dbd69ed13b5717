use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use rustix::process::Signal;

use super::deal;
use crate::support::fixture::{HiveTable, Scratch};
use crate::support::scene::{Scene, ids_in, terminate};
use crate::support::{HdfsFolder, Running, Stack, Topic, brokers, eventually, metastore, unique_name};

const QUICK: &str = "-X session.timeout.ms=6000 --claim-timeout 2s";

fn commits(member: &Running) -> usize {
    member.stderr().matches("committed to").count()
}

#[track_caller]
fn await_commits<'a>(members: impl IntoIterator<Item = &'a mut Running>) {
    for member in members {
        let before = commits(member);
        eventually("a member's commit", || member.has_ended() || commits(member) > before);
        assert!(!member.has_ended(), "{}", member.stderr());
    }
}

#[test]
#[ignore = "needs servers"]
fn three_members_that_are_killed_and_paused_lose_and_repeat_nothing() {
    let hdfs = HdfsFolder::create();
    let scene = Scene { warehouse: hdfs.uri.clone(), metastore: Some(metastore(4)), ..Scene::new(6) };
    let (table, group, is_over) = (HiveTable::of(&scene), unique_name("group"), AtomicBool::new(false));
    let join = || scene.follow(&format!("--group {group} {QUICK}"));
    struct Ending<'a>(&'a AtomicBool);
    impl Drop for Ending<'_> {
        fn drop(&mut self) {
            self.0.store(true, Relaxed);
        }
    }
    let (members, sent) = std::thread::scope(|scope| {
        let ending = Ending(&is_over);
        let producer = scope.spawn(|| {
            let mut sent = 0;
            while !is_over.load(Relaxed) {
                deal(&scene.topic, sent..sent + 60, 6);
                sent += 60;
                std::thread::sleep(Duration::from_millis(100));
            }
            sent
        });
        let mut members = vec![join(), join(), join()];
        await_commits(&mut members);
        for _ in 0..3 {
            members.rotate_left(1);
            members[0].signal(Signal::KILL);
            members[0] = join();
            members[1].signal(Signal::STOP);
            // The newcomer has work only once the group has given up on both.
            await_commits([&mut members[0]]);
            members[1].signal(Signal::CONT);
            await_commits(&mut members);
        }
        drop(ending);
        (members, producer.join().unwrap())
    });
    eventually("the group to catch up", || scene.topic.group_offsets(&group).values().sum::<i64>() == sent);
    members.into_iter().for_each(|member| drop(terminate(member)));
    scene.load("").run().succeeds();
    let counted = table.ask("select count(id), count(distinct id), max(id) + 1 from $t");
    assert_eq!(counted, [format!("{sent}|{sent}|{sent}")]);
    assert_eq!(table.parameters("partitiondate='2014-01-10'")["numRows"], sent.to_string());
    scene.assert_verifies();
}

#[test]
#[ignore = "needs servers"]
fn members_share_many_topics_and_new_partitions() {
    let (scratch, stem) = (Scratch::new(), unique_name("group"));
    let topics = ["a", "b"].map(|name| Topic::create_on(Stack::shared(), &format!("{stem}_{name}"), 2, &[]));
    let load = format!("load --brokers {} --topic {stem}_.* --group {stem} --flush-interval 300ms {QUICK}", brokers());
    scratch.run(&load).exits(2).says("add --follow");
    let members = [(); 2].map(|()| scratch.command(&format!("{load} --follow")).spawn());
    let mut sent = 0;
    eventually("both members to commit", || {
        topics.iter().for_each(|topic| deal(topic, sent..sent + 4, 2));
        sent += 4;
        members.iter().all(|member| commits(member) > 0)
    });
    topics[0].grow_to(3);
    topics.iter().zip([3, 2]).for_each(|(topic, partitions)| deal(topic, sent..sent + 6, partitions));

    let ids = || topics.each_ref().map(|topic| ids_in(scratch.table(&topic.name)));
    eventually("the rows", || ids().iter().all(|ids| ids.len() >= sent as usize + 6));
    members.into_iter().for_each(|member| drop(terminate(member)));
    assert_eq!(ids(), [(); 2].map(|()| Vec::from_iter(0..sent + 6)));
}
