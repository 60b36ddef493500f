//! The command line: its flags, and how they become what each feature is asked for.

mod address;
mod bundle;
mod combinations;
mod completions;
mod detect;
mod flags;
mod help;
mod inputs;
mod joining;
mod joining_flags;
mod launcher;
#[cfg(test)]
mod plan_tests;
mod request;
mod requirements;
mod rollout;
mod set;
mod settings;
mod slips;
mod subcommands;
mod token;
mod values;
mod variables;
mod words;

use std::ffi::OsString;

use anyhow::Result;
use clap::{ArgMatches, CommandFactory, FromArgMatches};

use self::flags::{Cli, Common};
use crate::base::problem::{Status, refusal};
use crate::os::env;
use crate::report::{Report, Style, print_data};

pub fn run() -> Status {
    let arguments = env::arguments();
    if Cli::command().try_get_matches_from(&arguments).is_err_and(|error| !error.use_stderr()) {
        // A reader such as `head` may stop early.
        let _ = print_data(help::text(&arguments).as_bytes());
        return Status::Done;
    }
    match parse(&arguments) {
        Ok((cli, _)) => {
            let Common { json, debug, no_color, diff, .. } = cli.common;
            let mut report = Report::new(Style { json, debug, no_color, diff });
            let outcome = subcommands::run(cli, parse, &mut report);
            report.finish(outcome)
        }
        Err(error) => {
            let json = arguments.iter().any(|word| word == "--json");
            Report::new(Style { json, ..Style::default() }).finish(Err(error))
        }
    }
}

/// The matches are those of the command line alone, without its settings file.
fn parse(arguments: &[OsString]) -> Result<(Cli, ArgMatches)> {
    let flags = matches(arguments)?;
    let mut cli = match settings::read(&flags)? {
        Some(settings) => {
            let mut cli = Cli::from_arg_matches(&matches(&settings.added_to(arguments))?)?;
            settings.fill(&mut cli)?;
            cli
        }
        None => Cli::from_arg_matches(&flags)?,
    };
    variables::fill_common(&mut cli.common);
    Ok((cli, flags))
}

fn matches(arguments: &[OsString]) -> Result<ArgMatches> {
    let parsed = Cli::command().try_get_matches_from(arguments);
    slips::refuse(arguments, &parsed)?;
    parsed.map_err(|error| {
        let text = error.to_string();
        let mut paragraphs = text.trim_start_matches("error: ").split("\n\n");
        let message = paragraphs.next().unwrap_or_default().trim();
        let similar = paragraphs.find_map(|tip| {
            tip.trim().lines().next()?.strip_prefix("tip: a similar").map(|rest| format!("a similar{rest}"))
        });
        refusal(message, similar.unwrap_or_else(|| "--help lists the options".into()))
    })
}
