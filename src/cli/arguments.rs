//! The command line, made from the library's list of settings.

use beekeep::{COMMANDS, Setting};
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint};
use clap_complete::Shell;

/// The commands that are about the program, and take no settings.
pub const COMPLETIONS: (&str, &str) = ("completions", "Print a shell's completions");
pub const MANUAL: (&str, &str) = ("manual", "Print the manual page");

pub const EXAMPLES: [&str; 2] = [
    "beekeep load --file events.jsonl --dry-run",
    "beekeep load --brokers localhost:9092 --topic events --metastore thrift://localhost:9083",
];
pub const EXIT_STATUS: &str =
    "0 done; 1 needs a person; 2 wrong usage; 3 verify found a difference; 75 try again later.";
pub const OTHER_SOURCES: &str = "\
A flag such as --flush-interval can also be set as BEEKEEP_FLUSH_INTERVAL, or in the --config file.
A switch is turned off as in --evolve=false.";
pub const JSON_HELP: &str = "Print one JSON report";
pub const VERBOSE_HELP: &str =
    "Log each call to a server; twice, also what the clients do. RUST_LOG picks in more detail";

/// The name of each command, and its line in help.
pub fn commands() -> impl Iterator<Item = (&'static str, &'static str)> {
    COMMANDS.iter().map(|command| (command.name, command.about)).chain([COMPLETIONS, MANUAL])
}

/// The parsed arguments. Ends the process for help, the version or wrong usage.
pub fn parse() -> ArgMatches {
    match command_line(argument).try_get_matches() {
        Err(error) if error.kind() == ErrorKind::DisplayHelp => {
            let is_command = |word: &_| commands().any(|(name, _)| word == name);
            let command = std::env::args_os().skip(1).find(is_command);
            let words = [Some("beekeep".into()), command, Some("--help".into())];
            as_shown().get_matches_from(words.into_iter().flatten())
        }
        parsed => parsed.unwrap_or_else(|error| without_secret(error).exit()),
    }
}

/// In `-X sasl.password hunter2`, the word that clap would quote as unexpected is a secret.
fn without_secret(mut error: clap::Error) -> clap::Error {
    let is_property =
        |word: &str| word.starts_with("-X") || word.starts_with("--kafka-property") || word.contains("-password");
    let has_property = std::env::args_os().any(|word| is_property(&word.to_string_lossy()));
    let is_stray = error.get(ContextKind::InvalidArg).is_some_and(|word| !word.to_string().starts_with('-'));
    if has_property && is_stray {
        let tip = "it is not shown, as it may be a password; write -X KEY=VALUE, and put a value with spaces in quotes";
        error.insert(ContextKind::InvalidArg, ContextValue::String("...".into()));
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

fn command_line(argument: fn(&Setting) -> Arg) -> Command {
    let json = Arg::new("json").long("json").action(ArgAction::SetTrue).help(JSON_HELP);
    let verbose = Arg::new("verbose").short('v').long("verbose").action(ArgAction::Count).help(VERBOSE_HELP);
    let commands = COMMANDS.iter().map(|command @ &beekeep::Command { name, about, .. }| {
        let arguments = command.settings().map(argument);
        Command::new(name).about(about).args_override_self(true).args(arguments).after_help(OTHER_SOURCES)
    });
    let shell = Arg::new("shell").required(true).value_name("SHELL").value_parser(clap::value_parser!(Shell));
    let markdown = Arg::new("markdown").long("markdown").action(ArgAction::SetTrue).help("As Markdown, not for man");
    Command::new("beekeep")
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .subcommand_required(true)
        .arg_required_else_help(true)
        .args([json.global(true), verbose.global(true)])
        .subcommands(commands)
        .subcommand(Command::new(COMPLETIONS.0).about(COMPLETIONS.1).arg(shell))
        .subcommand(Command::new(MANUAL.0).about(MANUAL.1).arg(markdown))
        .after_help(format!("Examples:\n  {}\n\nExit status: {EXIT_STATUS}", EXAMPLES.join("\n  ")))
}

/// The command line as help and completions show it.
pub fn as_shown() -> Command {
    command_line(argument_in_help)
}

fn described(setting: &Setting) -> Arg {
    let default = setting.default.map(|default| format!(" [default: {default}]")).unwrap_or_default();
    let argument = Arg::new(setting.name);
    if setting.name == "folder" { argument } else { argument.long(setting.name) }
        .help(format!("{}{default}", setting.help))
        .help_heading(Some(setting.group).filter(|&group| group != "Options"))
}

fn argument(setting: &Setting) -> Arg {
    let argument = described(setting).action(if setting.repeats { ArgAction::Append } else { ArgAction::Set });
    match (setting.name, setting.value) {
        (_, None) => argument.num_args(0..=1).require_equals(true).default_missing_value("true").value_name("BOOL"),
        ("task", Some(value)) => argument.value_name(value).num_args(0..=1).default_missing_value("-"),
        ("file", Some(value)) => argument.value_name(value).num_args(1..),
        ("kafka-property", Some(value)) => argument.value_name(value).short('X'),
        (name, Some(value)) if name.ends_with("-password") => argument.value_name(value).allow_hyphen_values(true),
        (_, Some(value)) => argument.value_name(value).allow_negative_numbers(true),
    }
}

/// Clap cannot hide the optional value of a switch, so help is made from switches that take none.
fn argument_in_help(setting: &Setting) -> Arg {
    match setting.value {
        Some("FILE" | "PATH" | "DIR" | "URI") => argument(setting).value_hint(ValueHint::AnyPath),
        Some(_) => argument(setting),
        None => described(setting).action(ArgAction::SetTrue),
    }
}

/// The command's settings: its flags, and the variables of those that it lacks. An empty variable counts as unset.
pub fn pairs(command: &beekeep::Command, matches: &ArgMatches) -> Vec<(&'static str, String)> {
    let mut pairs = Vec::new();
    for setting in command.settings() {
        let flags: Vec<String> = matches.get_many(setting.name).into_iter().flatten().cloned().collect();
        let is_open = flags.is_empty() || setting.name == "kafka-property";
        let variable = std::env::var_os(format!("BEEKEEP_{}", setting.name.to_uppercase().replace('-', "_")));
        let variable = variable.filter(|value| is_open && !setting.is_flag_only && !value.is_empty());
        let values = variable.map(|value| value.to_string_lossy().into_owned()).into_iter().chain(flags);
        pairs.extend(values.map(|value| (setting.name, value)));
    }
    pairs
}
