//! Log lines and the progress bar, both on standard error.

use std::collections::BTreeSet;
use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime};

use beekeep::Event;
use indicatif::{HumanCount, ProgressBar, ProgressDrawTarget, ProgressStyle};
use parking_lot::Mutex;
use serde_json::{Map, Value, json};

const WITH_TOTAL: &str = "{prefix} {wide_bar} {percent}%  {msg}, {eta} left";
const WITHOUT_TOTAL: &str = "{prefix} {spinner} {msg}, {elapsed}";
/// How often a command that has no bar says how far it is.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(10);

pub struct Console {
    /// Hidden until work starts, and always if standard error is no terminal.
    bar: ProgressBar,
    records: AtomicU64,
    /// The work that lines of progress are about, and when it last had one.
    progress: Mutex<Option<(String, Instant)>>,
    /// The tables and topics being loaded.
    loads: Mutex<BTreeSet<(String, Option<String>)>>,
    /// A run that goes on logs each commit, and gives each line its time.
    is_continuous: bool,
    /// As for a continuous run, but each line is a JSON object.
    is_json: bool,
}

impl Console {
    pub fn new(is_continuous: bool, is_json: bool) -> Self {
        Self {
            bar: ProgressBar::hidden(),
            records: AtomicU64::new(0),
            progress: Mutex::default(),
            loads: Mutex::default(),
            is_continuous,
            is_json,
        }
    }

    pub fn show(&self, event: &Event) {
        match event {
            Event::Started { table, total, .. } => self.start(table, *total),
            Event::Read { records, progress, .. } => self.count(*records, *progress),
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
            Event::Observed { table, topic, .. } => drop(self.loads.lock().insert((table.clone(), topic.clone()))),
            Event::Failed { table, topic, error, .. } => {
                let message = format!("{}: {}", topic.as_ref().unwrap_or(table), error.message());
                self.error(&message, error.next_step(), json!({ "table": table, "topic": topic }));
            }
            Event::Notice(text) => self.log("info", text, json!({})),
            Event::Warning(text) => self.warn(text),
            _ => {}
        }
    }

    fn start(&self, table: &str, total: Option<u64>) {
        self.bar.reset();
        self.bar.set_length(total.unwrap_or_default());
        if self.is_json || !std::io::stderr().is_terminal() {
            *self.progress.lock() = (!self.is_continuous).then(|| (table.into(), Instant::now()));
            return;
        }
        let template = if total.is_some() { WITH_TOTAL } else { WITHOUT_TOTAL };
        self.bar.set_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()));
        self.bar.set_prefix(table.to_owned());
        self.bar.set_message("0 records");
        self.bar.set_draw_target(ProgressDrawTarget::stderr());
        self.bar.enable_steady_tick(Duration::from_millis(200));
    }

    fn count(&self, records: u64, progress: u64) {
        let records = self.records.fetch_add(records, Ordering::Relaxed) + records;
        self.bar.inc(progress);
        if !self.bar.is_hidden() {
            self.bar.set_message(format!("{} records", HumanCount(records)));
        } else if let Some((table, told)) = &mut *self.progress.lock()
            && told.elapsed() >= PROGRESS_INTERVAL
        {
            *told = Instant::now();
            let percent = self.bar.position().saturating_mul(100).checked_div(self.bar.length().unwrap_or_default());
            let share = percent.map(|percent| format!(", {}%", percent.min(100))).unwrap_or_default();
            let fields = json!({ "records": records, "percent": percent });
            self.log("info", &format!("{table}: {} records read{share}", HumanCount(records)), fields);
        }
    }

    pub fn warn(&self, text: &str) {
        self.log("warning", text, self.subject());
    }

    pub fn fail(&self, text: &str) {
        self.log("error", text, json!({}));
    }

    pub fn report(&self, message: &str, next: Option<&str>) {
        self.error(message, next, self.subject());
    }

    fn error(&self, message: &str, next: Option<&str>, mut fields: Value) {
        fields["next"] = json!(next);
        match next.filter(|_| !self.is_json) {
            Some(next) => self.log("error", &format!("{message}\n  next: {next}"), fields),
            None => self.log("error", message, fields),
        }
    }

    /// The table and the topic, in a run that has only one load.
    fn subject(&self) -> Value {
        match self.loads.lock().iter().collect::<Vec<_>>()[..] {
            [(table, topic)] => json!({ "table": table, "topic": topic }),
            _ => json!({}),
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

    /// A line of `-v` or `RUST_LOG`. It always has its time, and a server's text in it cannot move the cursor.
    pub fn trace(&self, level: &str, target: &str, message: &str, mut fields: Map<String, Value>) {
        if self.is_json {
            fields.insert("target".into(), target.into());
            return self.log(level, message, fields.into());
        }
        let time = humantime::format_rfc3339_millis(SystemTime::now());
        let fields = String::from_iter(fields.iter().map(|(name, value)| format!(" {name}={value}")));
        self.line(&format!("{time} {level} {target}: {message}{fields}").replace(char::is_control, " "));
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
