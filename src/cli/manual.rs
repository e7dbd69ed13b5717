//! Shell completions, the manual page and the reference, all made from the list of settings.

use beekeep::{COMMANDS, Command, Setting};
use clap::ArgMatches;
use clap_complete::Shell;
use roff::{Roff, bold, roman};

use super::arguments::{
    COMPLETIONS, EXAMPLES, EXIT_STATUS, JSON_HELP, MANUAL, OTHER_SOURCES, VERBOSE_HELP, as_shown, commands,
};

/// None for a command that is not about the program itself.
pub fn asked_for(command: &str, matches: &ArgMatches) -> Option<String> {
    if command == COMPLETIONS.0 {
        let mut script = Vec::new();
        clap_complete::generate(*matches.get_one::<Shell>("shell")?, &mut as_shown(), "beekeep", &mut script);
        return Some(String::from_utf8_lossy(&script).into_owned());
    }
    (command == MANUAL.0).then(|| if matches.get_flag("markdown") { markdown() } else { man_page() })
}

/// The settings under each heading.
fn groups() -> impl Iterator<Item = (&'static str, &'static [Setting])> {
    Setting::all().chunk_by(|one, next| one.group == next.group).map(|settings| (settings[0].group, settings))
}

fn usage(setting: &Setting) -> String {
    match (setting.name, setting.value) {
        ("folder", Some(value)) => value.into(),
        ("kafka-property", Some(value)) => format!("-X, --kafka-property {value}"),
        (name, Some(value)) => format!("--{name} {value}"),
        (name, None) => format!("--{name}"),
    }
}

fn meaning(setting: &Setting) -> String {
    let default = setting.default.map(|default| format!(" Default: {default}.")).unwrap_or_default();
    format!("{}.{default}{}", setting.help, if setting.is_flag_only { " No variable or key." } else { "" })
}

/// The commands that take it, or where that is shorter, those that do not.
fn takers(setting: &Setting) -> String {
    let takes = |command: &&Command| command.settings().any(|it| it.name == setting.name);
    let (taking, others): (Vec<&Command>, Vec<_>) = COMMANDS.iter().partition(takes);
    let [taking, others] = [taking, others].map(|commands| Vec::from_iter(commands.iter().map(|it| it.name)));
    match others.len() {
        0 => "all".into(),
        count if count < taking.len() => format!("all but {}", others.join(", ")),
        _ => taking.join(", "),
    }
}

fn man_page() -> String {
    let mut page = Roff::new();
    page.control("TH", ["BEEKEEP", "1", "\"\"", concat!("beekeep ", env!("CARGO_PKG_VERSION"))]);
    page.control("SH", ["NAME"]).text([roman(concat!("beekeep - ", env!("CARGO_PKG_DESCRIPTION")))]);
    page.control("SH", ["SYNOPSIS"]).text([bold("beekeep"), roman(" COMMAND [FLAG...]")]);
    page.control("SH", ["COMMANDS"]);
    for (name, about) in commands() {
        page.control("TP", []).text([bold(name)]).text([roman(format!("{about}."))]);
    }
    page.control("SH", ["SETTINGS"]).text([roman(OTHER_SOURCES)]);
    page.control("TP", []).text([bold("--json")]).text([roman(format!("{JSON_HELP}."))]);
    page.control("TP", []).text([bold("-v, --verbose")]).text([roman(format!("{VERBOSE_HELP}."))]);
    for (heading, settings) in groups() {
        page.control("SS", [heading]);
        for setting in settings {
            let text = format!("{} Commands: {}.", meaning(setting), takers(setting));
            page.control("TP", []).text([bold(usage(setting))]).text([roman(text)]);
        }
    }
    page.control("SH", ["EXIT STATUS"]).text([roman(EXIT_STATUS)]).control("SH", ["EXAMPLES"]);
    for example in EXAMPLES {
        page.text([roman(example)]).control("br", []);
    }
    page.render()
}

fn markdown() -> String {
    let cell = |text: String| text.replace('|', r"\|").replace('*', r"\*").replace('<', r"\<");
    let mut page = "# Reference\n\nThis page is the output of `beekeep manual --markdown`.\n\n".to_owned();
    page += "| Command | Job |\n|---|---|\n";
    page.extend(commands().map(|(name, about)| format!("| `{name}` | {about} |\n")));
    page += &format!("\nExit status: {EXIT_STATUS}\n\n{OTHER_SOURCES}\nEvery command takes `--json`: {JSON_HELP}.\n");
    page += &format!("Every command takes `-v` or `--verbose`: {VERBOSE_HELP}.\n");
    for (heading, settings) in groups() {
        page += &format!("\n## {heading}\n\n| Flag | Meaning | Commands |\n|---|---|---|\n");
        page.extend(settings.iter().map(|setting| {
            format!("| `{}` | {} | {} |\n", cell(usage(setting)), cell(meaning(setting)), takers(setting))
        }));
    }
    page
}
