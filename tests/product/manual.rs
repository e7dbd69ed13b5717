//! The manual says what the program does.

use std::process::Command;

use super::{in_project, project_text};
use crate::support::fixture::{SAMPLE, Scratch};
use crate::support::{brokers, hive, metastore, unique_name};

/// The fenced blocks of a page, each with its language.
fn blocks(page: &str) -> Vec<(String, String)> {
    let block = |text: &str| text.split_once('\n').map(|(language, code)| (language.into(), code.into()));
    project_text(page).split("```").skip(1).step_by(2).filter_map(block).collect()
}

/// Whether each line that a page shows is printed, where `...` stands for anything.
fn is_shown_in(expected: &str, printed: &str) -> bool {
    let words = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ");
    let printed = Vec::from_iter(printed.lines().map(words));
    expected.lines().filter(|line| !line.trim().is_empty()).all(|line| {
        let pattern =
            regex_lite::Regex::new(&format!("^{}$", regex_lite::escape(&words(line)).replace(r"\.\.\.", ".*")));
        printed.iter().any(|line| pattern.as_ref().unwrap().is_match(line))
    })
}

/// Runs each `sh` block in a shell and each `sql` block in Hive, and holds a `text` block to what the one before it
/// printed. Only the servers' addresses and the name `eventdata` are changed.
fn follow_page(page: &str) {
    let (scratch, name) = (Scratch::new(), unique_name("eventdata"));
    scratch.write("examples/events.jsonl", SAMPLE);
    let (mut printed, mut compared) = (String::new(), 0);
    for (language, code) in blocks(page) {
        let code = code.replace("thrift://localhost:9083", &metastore(4)).replace("localhost:9092", &brokers());
        let code = code.replace("eventdata", &name);
        match language.as_str() {
            "sh" => {
                let script = format!("beekeep() {{ \"$0\" \"$@\"; }}\n{code}");
                let outcome =
                    scratch.command("").through(&["bash", "-eu", "-o", "pipefail", "-c", &script]).run().succeeds();
                printed = outcome.stderr + &outcome.stdout;
            }
            "sql" => printed = String::from_iter(hive(4).query(&code).iter().map(|row| row.join(" ") + "\n")),
            "text" => {
                assert!(is_shown_in(&code, &printed), "{page} shows\n{code}\nbut this was printed:\n{printed}");
                compared += 1;
            }
            // `tests/install` runs these, which take a whole build.
            _ => assert!(
                code.starts_with("cargo install") || code == "tests/run\n",
                "{page} has a block that is not run:\n{code}"
            ),
        }
    }
    assert!(compared >= 2, "{page}");
    hive(4).query(&format!("drop table {name}"));
}

#[test]
#[ignore = "needs servers"]
fn the_readme_runs_as_written() {
    follow_page("README.md");
}

#[test]
#[ignore = "needs servers"]
fn getting_started_runs_as_written() {
    follow_page("docs/getting-started.md");
}

#[test]
fn the_reference_is_current() {
    let made = Scratch::new().run("manual --markdown").succeeds().stdout;
    assert!(made == project_text("docs/reference.md"), "run: cargo run -- manual --markdown > docs/reference.md");
}

#[test]
fn the_manual_page_is_sound_and_has_every_flag() {
    let scratch = Scratch::new();
    scratch.write("beekeep.1", scratch.run("manual").succeeds().stdout);
    let options = ["-man", "-ww", "-Tascii", "-P-cbou", "-rLL=400n"];
    let output = Command::new("groff").args(options).arg(scratch.path("beekeep.1")).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    let (page, help) = (String::from_utf8(output.stdout).unwrap(), scratch.run("load --help").succeeds().stdout);
    for flag in help.lines().filter_map(|line| line.split_whitespace().next()).filter(|word| word.starts_with("--")) {
        assert!(page.contains(flag), "{flag}");
    }
}

#[test]
fn bash_completes_commands_and_their_flags() {
    let scratch = Scratch::new();
    let complete = |words: &str| {
        let script = format!(
            "source <(\"$0\" completions bash); COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _beekeep beekeep \"${{COMP_WORDS[-1]}}\" \"${{COMP_WORDS[-2]}}\"; echo \"${{COMPREPLY[@]}}\""
        );
        scratch.command("").through(&["bash", "-c", &script]).run().succeeds().stdout
    };
    assert_eq!(complete("beekeep sta"), "status\n");
    assert_eq!(complete("beekeep load --metr"), "--metrics --metrics-file\n");
    for shell in ["zsh", "fish"] {
        assert!(scratch.run(&format!("completions {shell}")).succeeds().stdout.contains("flush-interval"));
    }
}

fn texts_under(folder: &std::path::Path) -> String {
    let text = |path: std::path::PathBuf| {
        if path.is_dir() { texts_under(&path) } else { std::fs::read_to_string(path).unwrap() }
    };
    crate::support::scene::paths_in(folder).into_iter().map(text).collect()
}

#[test]
fn each_message_that_troubleshooting_quotes_is_in_the_code() {
    let continued = regex_lite::Regex::new(r"\\\n *").unwrap();
    let code = continued.replace_all(&texts_under(&in_project("src")), "").into_owned();
    let page = project_text("docs/troubleshooting.md");
    let quotes = Vec::from_iter(page.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("` |")));
    assert!(quotes.len() > 20);
    for part in quotes.iter().flat_map(|(quote, _)| quote.split("...")) {
        assert!(code.contains(part.trim()), "{part}");
    }
}

#[test]
fn every_link_leads_somewhere() {
    let link = regex_lite::Regex::new(r"\]\(([^)#:]*)(?:#([^)]*))?\)").unwrap();
    let anchor = |heading: &str| {
        heading
            .trim_start_matches(['#', ' '])
            .to_lowercase()
            .replace(' ', "-")
            .replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
    };
    let pages = crate::support::scene::paths_in(in_project("docs")).into_iter().chain([in_project("README.md")]);
    for page in pages.filter(|page| page.extension().unwrap() == "md") {
        for found in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has_heading = |wanted: &str| {
                std::fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == wanted)
            };
            assert!(
                target.exists() && found.get(2).is_none_or(|it| has_heading(it.as_str())),
                "{}: {}",
                page.display(),
                &found[0]
            );
        }
    }
}
