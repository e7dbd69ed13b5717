//! Loads records of a private format, `TIME USER STATUS PATH`, and partitions them by the class of their status.
//!
//! ```text
//! cargo run --example access_log -- brokers=localhost:9092 topic=access metastore=thrift://localhost:9083
//! ```

use beekeep::{Control, Decoder, Partitioner, Row, Settings};

struct AccessLog;

impl Decoder for AccessLog {
    fn decode(&self, record: &[u8]) -> Result<String, String> {
        let line = std::str::from_utf8(record).map_err(|error| error.to_string())?;
        let [time, user, status, path] = *Vec::from_iter(line.splitn(4, ' ')) else {
            return Err("it has fewer than four fields".into());
        };
        let status: u16 = status.parse().map_err(|_| format!("`{status}` is no status"))?;
        Ok(serde_json::json!({ "time": time, "user": user, "status": status, "path": path }).to_string())
    }
}

struct ByOutcome;

impl Partitioner for ByOutcome {
    fn value(&self, _key: &str, row: &Row) -> Result<String, String> {
        let is_failure = row.get("status").is_some_and(|status| status.starts_with(['4', '5']));
        Ok(if is_failure { "failed" } else { "served" }.into())
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let given = arguments.iter().map(|argument| argument.split_once('=').unwrap_or((argument, "true")));
    let own = [("time-field", "time"), ("partition-by", "day=date,outcome=program")];
    let settings = Settings::new(own.into_iter().chain(given))?.with_decoder(AccessLog).with_partitioner(ByOutcome);
    let report = beekeep::load(&settings, &Control::default())?;
    print!("{report}");
    report.failure().map_or(Ok(()), |_| Err("a topic failed".into()))
}
