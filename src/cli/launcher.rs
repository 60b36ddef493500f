//! The options of `launcher`.

use anyhow::Result;
use clap::{CommandFactory, Parser};

use super::flags::{self, Cli};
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
    match Cli::try_parse_from(["minion-bootstrap"].into_iter().chain(words.iter().map(String::as_str))) {
        Ok(Cli { task: None, install, .. }) => Ok(Defaults {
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
