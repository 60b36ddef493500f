//! The options of `launcher`.

use anyhow::Result;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command, CommandFactory, FromArgMatches};

use super::flags::{self, Cli};
use super::help;
use crate::base::problem::refusal;
use crate::launcher::{Defaults, Launcher};

pub fn from_flags(flags: flags::Launcher) -> Result<Launcher> {
    let flags::Launcher { binaries, powershell, url, default_args } = flags;
    let defaults = defaults(default_args.as_deref().unwrap_or_default())?;
    Ok(Launcher { binaries, powershell, url, defaults, command_line: Cli::command() })
}

fn defaults(arguments: &str) -> Result<Defaults> {
    let unusable = |fault: &str| {
        refusal(format!("--default-args {fault}"), "give the options of an install, quoted as for a shell")
    };
    let words = shlex::split(arguments).ok_or_else(|| unusable("has a quote that is not closed"))?;
    let given =
        Cli::command().try_get_matches_from(["minion-bootstrap"].into_iter().chain(words.iter().map(String::as_str)));
    match given.and_then(|given| Ok((Cli::from_arg_matches(&given)?, given))) {
        Ok((Cli { task: None, install, .. }, given)) => Ok(Defaults {
            for_commands: for_commands(&given),
            words,
            has_type: !install.words.is_empty(),
            version: install.words.get(1).cloned(),
            has_config_dir: install.configuration.config_dir.is_some(),
        }),
        Err(error) if error.use_stderr() => {
            let text = error.to_string();
            let fault = text.lines().next().unwrap_or_default().trim_start_matches("error: ");
            Err(unusable(&format!("cannot be read: {fault}")))
        }
        _ => Err(unusable("names a command, or asks for help")),
    }
}

fn for_commands(given: &ArgMatches) -> Vec<(String, Vec<String>)> {
    let taken_by = |command: &Command| {
        let own = command.get_arguments().filter(|option| !option.is_hide_set());
        (command.get_name().to_string(), own.flat_map(|option| words_for(option, given)).collect::<Vec<_>>())
    };
    let all = help::command();
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set());
    shown.map(taken_by).filter(|(_, words)| !words.is_empty()).collect()
}

/// The words that give `option` as `given` has it.
fn words_for(option: &Arg, given: &ArgMatches) -> Vec<String> {
    let id = option.get_id().as_str();
    if !given.ids().any(|known| known == id) || given.value_source(id) != Some(ValueSource::CommandLine) {
        return Vec::new();
    }
    let word = |value: String| match option.get_long() {
        Some(long) if option.get_action().takes_values() => format!("--{long}={value}"),
        Some(long) => format!("--{long}"),
        None => value,
    };
    given.get_raw(id).into_iter().flatten().map(|value| word(value.to_string_lossy().into())).collect()
}
