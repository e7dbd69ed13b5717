//! Log lines and the progress bar, both on standard error.

use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use beekeep::Event;
use indicatif::{HumanCount, ProgressBar, ProgressDrawTarget, ProgressStyle};

const WITH_TOTAL: &str = "{prefix} {wide_bar} {percent}%  {msg}, {eta} left";
const WITHOUT_TOTAL: &str = "{prefix} {spinner} {msg}, {elapsed}";

pub struct Console {
    /// Hidden until work starts, and always if standard error is no terminal.
    bar: ProgressBar,
    records: AtomicU64,
    /// A run that goes on logs each commit, and gives each line its time.
    is_continuous: bool,
}

impl Console {
    pub fn new(is_continuous: bool) -> Self {
        Self { bar: ProgressBar::hidden(), records: AtomicU64::new(0), is_continuous }
    }

    pub fn show(&self, event: &Event) {
        match event {
            Event::Started { table, total, .. } if std::io::stderr().is_terminal() => self.start(table, *total),
            Event::Read { records, progress, .. } if !self.bar.is_hidden() => {
                let records = self.records.fetch_add(*records, Ordering::Relaxed) + records;
                self.bar.set_message(format!("{} records", HumanCount(records)));
                self.bar.inc(*progress);
            }
            Event::Committed { table, rows, rejected, files, .. } if self.is_continuous => {
                self.line(&format!("committed to {table}: rows={rows} rejected={rejected} files={files}"));
            }
            Event::Notice(text) => self.line(text),
            Event::Warning(text) => self.line(&format!("warning: {text}")),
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

    pub fn line(&self, text: &str) {
        let time = self.is_continuous.then(|| format!("{} ", humantime::format_rfc3339_seconds(SystemTime::now())));
        let line = format!("{}{text}\n", time.unwrap_or_default());
        // A log that cannot be written is no reason to stop a load.
        let _ = self.bar.suspend(|| std::io::stderr().write_all(line.as_bytes()));
    }

    pub fn finish(&self) {
        self.bar.finish_and_clear();
        self.bar.set_draw_target(ProgressDrawTarget::hidden());
    }
}
