//! The options for joining and for states. Doc comments here are the text of `--help`.

use std::path::PathBuf;

use clap::Args;

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Joining and states")]
pub struct Joining {
    /// Join the master that made this token: TOKEN, @FILE or @-; implies --wait
    #[arg(long, value_name = "TOKEN")]
    pub join: Option<String>,
    /// Last, apply the highstate or these states; exit 4 if one fails
    #[arg(long, value_name = "SLS,...", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    pub apply: Option<String>,
    /// Make the minion masterless, with a copy of the states in this folder
    #[arg(long, value_name = "DIR")]
    pub states: Vec<PathBuf>,
    /// One more folder of states, after that of --states (repeatable)
    #[arg(long = "formula", value_name = "DIR")]
    pub formulas: Vec<PathBuf>,
    /// As --states, for pillar
    #[arg(long, value_name = "DIR")]
    pub pillar: Vec<PathBuf>,
}
