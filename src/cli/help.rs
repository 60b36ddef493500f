//! What `-h` and `--help` print. A command accepts some options that it has no use for, and lists none of those.

use std::ffi::OsString;

use clap::{Arg, Command, CommandFactory};

use super::flags::Cli;

const BRIEF: &str = include_str!("brief_help.txt");

/// The help that `arguments` ask for, or the version.
pub fn text(arguments: &[OsString]) -> String {
    let wants_all = arguments.iter().any(|word| word == "--help" || word == "help");
    let command = if wants_all { command() } else { command().override_help(BRIEF) };
    command.try_get_matches_from(arguments).err().map(|help| help.to_string()).unwrap_or_default()
}

/// The command line, in which each command's own options are those that are not hidden.
pub fn command() -> Command {
    let top = Cli::command();
    let shared: Vec<Arg> = top.get_arguments().filter(|option| option.is_global_set()).cloned().collect();
    top.mut_subcommands(|command| with_own_options(command, &shared))
}

fn with_own_options(command: Command, shared: &[Arg]) -> Command {
    let name = command.get_name().to_string();
    command
        .mut_subcommands(|inner| with_own_options(inner, shared))
        .args(shared)
        .mut_args(|option| if is_for(&name, &option) { option } else { option.hide(true) })
}

fn is_for(command: &str, option: &Arg) -> bool {
    let name = option.get_long().unwrap_or_default();
    let is_one_of = |names: &str| names.split(' ').any(|listed| listed == name);
    match command {
        "launcher" | "completions" => !option.is_global_set(),
        "detect" => is_one_of("os-release json"),
        "status" | "confirm" | "list" => !option.is_global_set() || is_one_of("prefix json no-color"),
        "upgrade" => !is_one_of("no-enable os-release"),
        "bundle" => {
            let is_for_a_host =
                matches!(option.get_help_heading(), Some("Configuration" | "Joining and states" | "Starting"));
            !is_for_a_host && !is_one_of("bundle switch-source upgrade diff os-release")
        }
        _ => name != "os-release",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_brief_help_names_only_what_exists() {
        let command = command();
        command.clone().debug_assert();
        let names = BRIEF.lines().filter_map(|line| line.strip_prefix("  ")?.split([' ', '[']).next());
        for name in names.filter(|name| *name != "minion-bootstrap" && !name.is_empty()) {
            let spellings = |option: &Arg| {
                [option.get_short().map(|short| format!("-{short}")), option.get_long().map(|long| format!("--{long}"))]
            };
            let is_option = command.get_arguments().flat_map(spellings).flatten().any(|spelling| spelling == name);
            assert!(is_option || command.find_subcommand(name).is_some(), "{name}");
        }
    }
}
