//! The command line: its flags, and one file for each subcommand.

mod combinations;
mod flags;
mod inputs;
mod joining;
#[cfg(test)]
mod plan_tests;
mod request;
mod subcommands;
mod values;
mod variables;
mod words;

use anyhow::Result;
use clap::Parser;

use self::flags::{Cli, Common};
use crate::base::problem::{Status, refusal};
use crate::os::env;
use crate::report::{Report, Style};

pub fn run() -> Status {
    let style = |common: &Common| Style { json: common.json, debug: common.debug, no_color: common.no_color };
    match parse() {
        Ok(cli) => {
            let mut report = Report::new(style(&cli.common));
            let outcome = subcommands::run(cli, &mut report);
            report.finish(outcome)
        }
        Err((common, error)) => Report::new(style(&common)).finish(Err(error)),
    }
}

/// An error comes with enough of the options to report it as the caller expects.
fn parse() -> Result<Cli, (Common, anyhow::Error)> {
    let mut cli = Cli::try_parse_from(env::arguments()).map_err(|error| {
        if !error.use_stderr() {
            error.exit();
        }
        let text = error.to_string();
        let mut paragraphs = text.trim_start_matches("error: ").split("\n\n");
        let message = paragraphs.next().unwrap_or_default().trim();
        let similar = paragraphs.find_map(|tip| {
            tip.trim().lines().next()?.strip_prefix("tip: a similar").map(|rest| format!("a similar{rest}"))
        });
        let common = Common { json: env::arguments().iter().any(|word| word == "--json"), ..Common::default() };
        (common, refusal(message, similar.unwrap_or_else(|| "--help lists the options".into())))
    })?;
    variables::fill_common(&mut cli.common);
    Ok(cli)
}
