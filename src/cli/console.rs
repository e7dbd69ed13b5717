//! Log lines and the progress bar, both on standard error.

use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use beekeep::{Error, Event};
use indicatif::{HumanCount, ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde_json::{Value, json};

const WITH_TOTAL: &str = "{prefix} {wide_bar} {percent}%  {msg}, {eta} left";
const WITHOUT_TOTAL: &str = "{prefix} {spinner} {msg}, {elapsed}";

pub struct Console {
    /// Hidden until work starts, and always if standard error is no terminal.
    bar: ProgressBar,
    records: AtomicU64,
    /// A run that goes on logs each commit, and gives each line its time.
    is_continuous: bool,
    /// As for a continuous run, but each line is a JSON object.
    is_json: bool,
}

impl Console {
    pub fn new(is_continuous: bool, is_json: bool) -> Self {
        Self { bar: ProgressBar::hidden(), records: AtomicU64::new(0), is_continuous, is_json }
    }

    pub fn show(&self, event: &Event) {
        match event {
            Event::Started { table, total, .. } if !self.is_json && std::io::stderr().is_terminal() => {
                self.start(table, *total)
            }
            Event::Read { records, progress, .. } if !self.bar.is_hidden() => {
                let records = self.records.fetch_add(*records, Ordering::Relaxed) + records;
                self.bar.set_message(format!("{} records", HumanCount(records)));
                self.bar.inc(*progress);
            }
            Event::Committed { table, topic, rows, rejected, files, bytes, duration, .. }
                if self.is_continuous || self.is_json =>
            {
                let message = format!("committed to {table}: rows={rows} rejected={rejected} files={files}");
                let fields = json!({
                    "table": table, "topic": topic, "rows": rows, "rejected": rejected, "files": files, "bytes": bytes,
                    "commit_seconds": duration.as_secs_f64(),
                });
                self.log("info", &message, fields);
            }
            Event::Notice(text) => self.log("info", text, json!({})),
            Event::Warning(text) => self.warn(text),
            _ => {}
        }
    }

    fn start(&self, table: &str, total: Option<u64>) {
        let template = if total.is_some() { WITH_TOTAL } else { WITHOUT_TOTAL };
        self.bar.set_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()));
        self.bar.reset();
        self.bar.set_length(total.unwrap_or_default());
        self.bar.set_prefix(table.to_owned());
        self.bar.set_message("0 records");
        self.bar.set_draw_target(ProgressDrawTarget::stderr());
        self.bar.enable_steady_tick(Duration::from_millis(200));
    }

    pub fn warn(&self, text: &str) {
        self.log("warning", text, json!({}));
    }

    pub fn fail(&self, text: &str) {
        self.log("error", text, json!({}));
    }

    pub fn report(&self, error: &Error) {
        match self.is_json {
            true => self.log("error", error.message(), json!({ "next": error.next_step() })),
            false => self.fail(&error.to_string()),
        }
    }

    /// Only JSON shows `fields`, which is an object.
    fn log(&self, level: &str, message: &str, mut fields: Value) {
        let now = SystemTime::now();
        if self.is_json {
            fields["time"] = json!(humantime::format_rfc3339_millis(now).to_string());
            (fields["level"], fields["message"]) = (json!(level), json!(message));
            return self.line(&fields.to_string());
        }
        let time = self.is_continuous.then(|| format!("{} ", humantime::format_rfc3339_seconds(now)));
        let level = (level != "info").then(|| format!("{level}: "));
        self.line(&format!("{}{}{message}", time.unwrap_or_default(), level.unwrap_or_default()));
    }

    /// As it is, whatever the log's format.
    pub fn line(&self, text: &str) {
        let line = format!("{text}\n");
        // A log that cannot be written is no reason to stop a load.
        let _ = self.bar.suspend(|| std::io::stderr().write_all(line.as_bytes()));
    }

    pub fn finish(&self) {
        self.bar.finish_and_clear();
        self.bar.set_draw_target(ProgressDrawTarget::hidden());
    }
}
