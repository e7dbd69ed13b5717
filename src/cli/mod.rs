//! Runs the command that the arguments name, prints its report, and picks the exit status.

mod arguments;
mod console;
mod manual;
mod streaming;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use beekeep::{Control, Error, ErrorKind, Event, Events, Report, Settings};
use console::Console;
use serde::Serialize;
use signal_hook::consts::{SIGINT, SIGTERM};

const DONE: u8 = 0;
const NEEDS_A_PERSON: u8 = 1;
const WRONG_USAGE: u8 = 2;
const FOUND_A_DIFFERENCE: u8 = 3;
const TRY_AGAIN_LATER: u8 = 75;

pub fn run() -> ExitCode {
    let matches = arguments::parse();
    let Some((command, matches)) = matches.subcommand() else { return WRONG_USAGE.into() };
    if let Some(text) = manual::asked_for(command, matches) {
        return print(&text, DONE, &Console::new(false, false));
    }
    let (as_json, pairs) = (matches.get_flag("json"), arguments::pairs(command, matches));
    // Wrong settings are an error to log too.
    let asks_for_json = pairs.iter().any(|(name, value)| *name == "log-format" && value.eq_ignore_ascii_case("json"));
    let settings = Settings::new(pairs);
    let is_continuous = command == "load" && settings.as_ref().is_ok_and(Settings::follows);
    let console = Arc::new(Console::new(is_continuous, settings.as_ref().map_or(asks_for_json, Settings::logs_json)));
    let outcome = settings.and_then(|settings| execute(command, &settings, &console, as_json));
    console.finish();
    let (output, status) = outcome.unwrap_or_else(|error| {
        console.report(&error);
        let report = serde_json::json!({ "error": error.message(), "next": error.next_step() });
        (if as_json { format!("{report}\n") } else { String::new() }, status_of(error.kind()))
    });
    print(&output, status, &console)
}

fn print(output: &str, status: u8, console: &Console) -> ExitCode {
    match io::stdout().write_all(output.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            console.fail(&format!("cannot write the report: {error}"));
            status.max(NEEDS_A_PERSON).into()
        }
        _ => status.into(),
    }
}

/// What to print, and the exit status.
fn execute(command: &str, settings: &Settings, console: &Arc<Console>, as_json: bool) -> Result<(String, u8), Error> {
    let (stop, listener) = (Arc::new(AtomicBool::new(false)), console.clone());
    let reporter = streaming::Reporter::if_in_a_task();
    let show = move |event: &Event| {
        listener.show(event);
        reporter.iter().flat_map(|reporter| reporter.lines(event)).for_each(|line| listener.line(&line));
    };
    let control = Control::new(Events::new(show), stop.clone());
    let report: Option<Report> = match command {
        "load" => {
            if let Err(error) = stop_on_signals(&stop) {
                console.warn(&format!("a signal will end this run without a last commit: {error}"));
            }
            let report = beekeep::load(settings, &control)?;
            return Ok((rendered(&report, as_json), report.failure().map_or(DONE, status_of)));
        }
        "plan" => Some(beekeep::plan(settings, &control)?),
        "cat" => beekeep::cat(settings, &control, &mut io::stdout()).map(|()| None)?,
        "rejects" => beekeep::rejects(settings, &control, &mut io::stdout())?,
        "produce" => beekeep::produce(settings, &control, &mut io::stdout())?,
        "check" => {
            // A signal then waits for the files that are being tried to be deleted.
            let _ = stop_on_signals(&stop);
            Some(beekeep::check(settings, &control)?)
        }
        "archive" => {
            // Without this, a signal leaves a hidden folder behind, as any crash does.
            let _ = stop_on_signals(&stop);
            Some(beekeep::archive(settings, &control)?)
        }
        "status" => Some(beekeep::status(settings, &control)?),
        "wait" => Some(beekeep::wait(settings, &control)?),
        "verify" => Some(beekeep::verify(settings, &control)?),
        "repair" => Some(beekeep::repair(settings, &control)?),
        "move" => Some(beekeep::move_files(settings, &control)?),
        "compact" => Some(beekeep::compact(settings, &control)?),
        "expire" => Some(beekeep::expire(settings, &control)?),
        "splits" => Some(beekeep::splits(settings, &control)?),
        "seek" => Some(beekeep::seek(settings, &control)?),
        "reset" => Some(beekeep::reset(settings, &control)?),
        "ddl" => Some(beekeep::ddl(settings, &control)?),
        _ => return Ok((String::new(), WRONG_USAGE)),
    };
    let status = match &report {
        Some(report) if report.has_differences() => FOUND_A_DIFFERENCE,
        Some(report) if report.needs_a_person() => NEEDS_A_PERSON,
        _ => report.as_ref().and_then(Report::failure).map_or(DONE, status_of),
    };
    Ok((report.map(|report| rendered(&report, as_json)).unwrap_or_default(), status))
}

/// The first signal asks the load to commit and end. A second ends it at once, which is as safe as any crash.
fn stop_on_signals(stop: &Arc<AtomicBool>) -> io::Result<()> {
    for signal in [SIGTERM, SIGINT] {
        signal_hook::flag::register_conditional_default(signal, stop.clone())?;
        signal_hook::flag::register(signal, stop.clone())?;
    }
    Ok(())
}

fn rendered(report: &(impl Display + Serialize), as_json: bool) -> String {
    if as_json { serde_json::to_string(report).unwrap_or_default() + "\n" } else { report.to_string() }
}

fn status_of(kind: ErrorKind) -> u8 {
    match kind {
        ErrorKind::Usage => WRONG_USAGE,
        ErrorKind::Unavailable => TRY_AGAIN_LATER,
        _ => NEEDS_A_PERSON,
    }
}
