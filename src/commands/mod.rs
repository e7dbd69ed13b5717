//! One module for each command. Its entry point turns the settings into options, and nothing below it sees them.

pub mod archive;
pub mod cat;
pub mod check;
mod command;
pub mod common;
pub mod compact;
pub mod ddl;
pub mod expire;
pub mod load;
pub mod mover;
pub mod plan;
pub mod produce;
pub mod read;
pub mod rejects;
pub mod repair;
pub mod reset;
pub mod restore;
pub mod seek;
pub mod splits;
pub mod status;
pub mod verify;
pub mod wait;

pub use command::Command;

/// In the order of help.
pub const COMMANDS: &[Command] = &[
    load::COMMAND,
    check::COMMAND,
    status::COMMAND,
    wait::COMMAND,
    verify::COMMAND,
    repair::COMMAND,
    mover::COMMAND,
    compact::COMMAND,
    expire::COMMAND,
    restore::COMMAND,
    rejects::COMMAND,
    plan::COMMAND,
    splits::COMMAND,
    cat::COMMAND,
    seek::COMMAND,
    reset::COMMAND,
    ddl::COMMAND,
    produce::COMMAND,
    archive::COMMAND,
];

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    #[test]
    fn the_commands_take_just_the_settings_that_there_are() {
        let taken = BTreeSet::from_iter(super::COMMANDS.iter().flat_map(super::Command::setting_names));
        assert_eq!(taken, crate::Setting::all().iter().map(|setting| setting.name).collect());
    }
}
