//! Every metric, and Prometheus's text form of their values.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Metric {
    name: &'static str,
    /// Tells apart the two series of a summary.
    suffix: &'static str,
    kind: &'static str,
    help: &'static str,
}

const fn counter(name: &'static str, help: &'static str) -> Metric {
    Metric { name, suffix: "", kind: "counter", help }
}

const fn gauge(name: &'static str, help: &'static str) -> Metric {
    Metric { kind: "gauge", ..counter(name, help) }
}

pub const ROWS: Metric = counter("beekeep_rows_total", "Rows committed.");
pub const BYTES: Metric = counter("beekeep_bytes_total", "Size of the data files committed.");
pub const FILES: Metric = counter("beekeep_files_total", "Data files committed.");
pub const REJECTS: Metric = counter("beekeep_rejects_total", "Records kept as rejects.");
pub const MISSING_TIMES: Metric = counter("beekeep_missing_times_total", "Rows that had no readable time.");
pub const COMMIT_SECONDS: Metric = Metric {
    name: "beekeep_commit_duration_seconds",
    suffix: "_sum",
    kind: "summary",
    help: "Time from files being written until readers see them.",
};
pub const COMMITS: Metric = Metric { suffix: "_count", ..COMMIT_SECONDS };
pub const LAG: Metric = gauge("beekeep_lag_offsets", "Offsets that the table lacked at the last look.");
pub const FRESH_UNTIL: Metric =
    gauge("beekeep_fresh_until_timestamp_seconds", "The time up to which the table has its source's records.");
pub const LAST_SUCCESS: Metric =
    gauge("beekeep_last_success_timestamp_seconds", "When the load last committed or found nothing to do.");
pub const UNDATED: Metric =
    gauge("beekeep_undated_rows", "Rows that lie under 1970-01-01 for want of a readable time.");
pub const FAILING: Metric = gauge("beekeep_failing", "1 if the table's last attempt failed.");
pub const RUN_FAILED: Metric = gauge("beekeep_run_failed", "1 if the last run to end did not succeed.");
pub const MEMORY: Metric = gauge("beekeep_memory_bytes", "Resident memory.");
pub const MEMORY_PEAK: Metric = gauge("beekeep_memory_peak_bytes", "The most resident memory of this run.");
pub const MEMORY_BUDGET: Metric = gauge("beekeep_memory_budget_bytes", "The memory setting.");

pub const COUNTERS: [Metric; 7] = [ROWS, BYTES, FILES, REJECTS, MISSING_TIMES, COMMIT_SECONDS, COMMITS];
const GAUGES: [Metric; 9] =
    [LAG, FRESH_UNTIL, LAST_SUCCESS, UNDATED, FAILING, RUN_FAILED, MEMORY, MEMORY_PEAK, MEMORY_BUDGET];

/// As it stands between the braces.
pub fn labels<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let escaped = |value: &str| value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    Vec::from_iter(pairs.into_iter().map(|(name, value)| format!("{name}=\"{}\"", escaped(value)))).join(",")
}

/// Values by metric and [`labels`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Samples(pub BTreeMap<(Metric, String), f64>);

impl Samples {
    pub fn set(&mut self, metric: Metric, labels: &str, value: f64) {
        self.0.insert((metric, labels.into()), value);
    }

    pub fn add(&mut self, metric: Metric, labels: &str, amount: f64) {
        *self.0.entry((metric, labels.into())).or_default() += amount;
    }

    /// Reads back what [`Display`] wrote with labels, and passes over any other line.
    pub fn parse(text: &str) -> Self {
        let sample = |line: &str| {
            let (name, rest) = line.split_once('{')?;
            let (labels, value) = rest.rsplit_once("} ")?;
            let metric = COUNTERS.into_iter().chain(GAUGES).find(|it| name.strip_prefix(it.name) == Some(it.suffix))?;
            Some(((metric, labels.to_owned()), value.parse().ok()?))
        };
        Self(text.lines().filter_map(sample).collect())
    }
}

impl Display for Samples {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut described = "";
        for ((Metric { name, suffix, kind, help }, labels), value) in &self.0 {
            if std::mem::replace(&mut described, name) != *name {
                writeln!(out, "# HELP {name} {help}\n# TYPE {name} {kind}")?;
            }
            match labels.as_str() {
                "" => writeln!(out, "{name}{suffix} {value}")?,
                _ => writeln!(out, "{name}{suffix}{{{labels}}} {value}")?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_of_any_text_stays_one_label() {
        let mut samples = Samples::default();
        samples.set(ROWS, &labels([("load", "a\"} 7\n\\"), ("table", "t")]), 1.5);
        let text = samples.to_string();
        assert_eq!(text.lines().last(), Some(r#"beekeep_rows_total{load="a\"} 7\n\\",table="t"} 1.5"#));
        assert_eq!(Samples::parse(&text), samples);
    }

    #[test]
    fn the_manual_has_every_metric() {
        let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/monitoring.md")).unwrap();
        for Metric { name, .. } in COUNTERS.into_iter().chain(GAUGES) {
            assert!(manual.contains(&format!("`{name}`")), "{name}");
        }
    }
}
