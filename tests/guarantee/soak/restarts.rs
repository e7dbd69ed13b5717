//! Restarts of the servers, as a follower that gets no signals sees them.

use std::path::PathBuf;
use std::time::Duration;

use crate::support::scene::{Scene, advised, events, terminate};
use crate::support::{PrivateStack, Running, Stack, Topic, eventually, unique_name};

pub struct Witness {
    follower: Running,
    scene: Scene,
    sent: i64,
}

impl Witness {
    pub fn start(scene: Scene) -> Self {
        let mut witness = Self { follower: scene.load("--follow --flush-interval 1s").spawn(), scene, sent: 0 };
        witness.send();
        witness.await_rows();
        witness
    }

    /// The follower must say once what is away, say once that it is back, and go on.
    pub fn restart(&mut self, stack: &PrivateStack, server: &str) {
        let truncations = [false, true].into_iter().filter(|_| server == "kafka");
        let truncations: Vec<_> = truncations.map(|grows_back| Truncation::prepare(stack, grows_back)).collect();
        // A follower that is still in an outage of its own, as on a busy machine, gives no second warning.
        self.send();
        self.await_rows();
        let seen = self.follower.stderr().len();
        stack.down(&[server]);
        truncations.iter().for_each(Truncation::cut);
        eventually(&format!("a warning of {server}, after:\n{}", self.follower.stderr()), || {
            assert!(!self.follower.has_ended(), "{}", self.follower.stderr());
            self.follower.stderr()[seen..].contains("warning")
        });
        // Time for several more tries.
        std::thread::sleep(Duration::from_secs(2));
        stack.up(&[server]);
        self.send();
        self.await_rows();
        let log = self.follower.stderr().split_off(seen);
        let lines: Vec<_> = log.lines().filter(|line| !line.contains("committed to")).collect();
        println!("{}", lines.join("\n"));
        let named = match server {
            "kafka" => stack.brokers(),
            "namenode" => stack.hdfs(),
            "s3" => stack.s3(),
            _ => "metastore".into(),
        };
        assert!(matches!(lines[..], [away, back] if away.contains(&named) && back.contains("again, after")), "{log}");
        truncations.into_iter().for_each(Truncation::check);
    }

    pub fn finish(self) {
        terminate(self.follower);
        self.scene.assert_verifies();
    }

    fn send(&mut self) {
        self.scene.topic.produce(events(self.sent..self.sent + 10));
        self.sent += 10;
    }

    fn await_rows(&mut self) {
        self.scene.await_rows(&mut self.follower, 0..self.sent);
    }
}

/// A topic that loses its end while the broker is down, as after an unclean election.
struct Truncation {
    scene: Scene,
    segment: PathBuf,
    length: u64,
    /// Whether it has passed the table's position again by the next load.
    grows_back: bool,
}

impl Truncation {
    fn prepare(stack: &Stack, grows_back: bool) -> Self {
        let scene = Scene::of(Topic::create_on(stack, &unique_name("truncated"), 1, &[])).loaded(0..10);
        let segment = stack.folder().join(format!("kafka/data/{}-0/{:020}.log", scene.name(), 0));
        let length = segment.metadata().unwrap().len();
        Self { scene: scene.loaded(10..20), segment, length, grows_back }
    }

    fn cut(&self) {
        std::fs::File::options().write(true).open(&self.segment).unwrap().set_len(self.length).unwrap();
    }

    fn check(self) {
        if self.grows_back {
            self.scene.topic.produce(events(20..35));
            self.scene.load("").run().exits(1).says("another record at offset 19");
            self.scene.command("seek --start 0:10 --allow-duplicates").run().succeeds();
            return self.scene.loaded(35..36).assert_holds(0..36);
        }
        let stopped = self.scene.load("").run().exits(1).says("was truncated").says("partition 0, offsets 10-19");
        advised(&stopped).run().succeeds();
        self.scene.loaded(20..35).assert_holds(0..35);
    }
}
