//! Sample events: eleven fields, over the first 30 days of 2014 in random order.

use fastrand::Rng;

use crate::error::Result;
use crate::model::{Batch, Consumed, Record};
use crate::source::{Read, Source};

const EVENTS_A_BATCH: u64 = 3000;
const TYPES: [&str; 6] = ["INFO", "INFO", "INFO", "WARN", "ERROR", "DEBUG"];
const WORDS: [&str; 16] = [
    "request", "served", "cache", "miss", "user", "login", "timeout", "retry", "upstream", "closed", "payment",
    "accepted", "queue", "full", "token", "renewed",
];
const MEAN_LATENCY_MICROS: f64 = 50_000.0;

pub struct Generator {
    random: Rng,
    next_id: u64,
    count: u64,
}

impl Generator {
    pub fn new(count: u64, seed: u64) -> Self {
        Self { random: Rng::with_seed(seed), next_id: 0, count }
    }
}

impl Source for Generator {
    fn read(&mut self, batch: &mut Batch) -> Result<Read> {
        batch.clear();
        let progress = (self.count - self.next_id).min(EVENTS_A_BATCH);
        for id in self.next_id..self.next_id + progress {
            let start = batch.bytes.len();
            write_event(id, &mut self.random, &mut Text(&mut batch.bytes));
            let (value, offset) = (start..batch.bytes.len(), id as i64 + 1);
            batch.records.push(Record { value, source_partition: 0, offset, timestamp: None });
        }
        batch.source = "the sample events".into();
        self.next_id += progress;
        Ok(if progress == 0 { Read::End } else { Read::Batch { progress } })
    }

    fn take_consumed(&mut self) -> Result<Consumed> {
        Ok(Consumed::Untracked)
    }

    fn total(&self) -> Option<u64> {
        Some(self.count)
    }
}

fn write_event(id: u64, random: &mut Rng, out: &mut Text<'_>) {
    out.text(r#"{"EventId":"#).number(id, 1);
    out.text(r#","EventType":""#).text(TYPES[random.u32(..6) as usize]).text(r#"","EventDescription":""#);
    for index in 0..random.u32(3..8) {
        out.text(if index == 0 { "" } else { " " }).text(WORDS[random.u32(..16) as usize]);
    }
    out.text(r#"","EventDate":"2014-01-"#).number(random.u64(1..=30), 2).text("T").number(random.u64(..24), 2);
    out.text(":").number(random.u64(..60), 2).text(":").number(random.u64(..60), 2);
    out.text(".").number(random.u64(..10_000_000), 7);
    out.text(r#"Z","UserId":"#).number(random.u64(..10_000_000), 1).text(r#","SessionId":""#);
    let session = random.u128(..);
    out.0.extend((0..32).map(|digit| b"0123456789abcdef"[(session >> (4 * digit)) as usize & 15]));
    out.text(r#"","Host":"web-"#).number(random.u64(..40), 2);
    out.text(r#"","Path":"/api/v1/items/"#).number(random.u64(..100_000), 1);
    let status = match random.u32(..100) {
        0..80 => 200,
        80..85 => 204,
        85..90 => 302,
        90..97 => 404,
        _ => 500,
    };
    let micros = (-(1.0 - random.f64()).ln() * MEAN_LATENCY_MICROS).round() as u64;
    out.text(r#"","Status":"#).number(status, 1);
    out.text(r#","LatencyMs":"#).number(micros / 1000, 1).text(".").number(micros % 1000, 3);
    out.text(r#","Success":"#).text(if status < 400 { "true}" } else { "false}" });
}

struct Text<'a>(&'a mut Vec<u8>);

impl Text<'_> {
    fn text(&mut self, text: &str) -> &mut Self {
        self.0.extend_from_slice(text.as_bytes());
        self
    }

    /// Padded with zeros to `width`.
    fn number(&mut self, number: u64, width: usize) -> &mut Self {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(number);
        self.0.extend(std::iter::repeat_n(b'0', width.saturating_sub(digits.len())));
        self.text(digits)
    }
}
