//! `--default-args`: the arguments that a script puts before its caller's.

use anyhow::Result;
use clap::{CommandFactory, Parser};

use crate::base::problem::refusal;
use crate::cli::flags::Cli;

pub struct Defaults {
    pub words: Vec<String>,
    pub has_type: bool,
    /// The version after the type.
    pub version: Option<String>,
    pub has_config_dir: bool,
}

impl Defaults {
    pub fn parse(arguments: &str) -> Result<Self> {
        let unusable = |fault: &str| {
            refusal(format!("--default-args {fault}"), "give the options of an install, quoted as for a shell")
        };
        let words = shlex::split(arguments).ok_or_else(|| unusable("has a quote that is not closed"))?;
        match Cli::try_parse_from(["minion-bootstrap"].into_iter().chain(words.iter().map(String::as_str))) {
            Ok(Cli { task: None, install, .. }) => Ok(Self {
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
}

/// A call whose first word is one of these is no install, and gets no defaults.
pub fn commands() -> Vec<String> {
    let cli = Cli::command();
    let shown = cli.get_subcommands().filter(|command| !command.is_hide_set());
    shown.map(|command| command.get_name().into()).chain(["help".into()]).collect()
}
