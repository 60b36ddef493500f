//! `--default-args`: the arguments that a script puts before its caller's.

pub struct Defaults {
    pub words: Vec<String>,
    /// Each command that takes some of them, with the words that come right after its name.
    pub for_commands: Vec<(String, Vec<String>)>,
    pub has_type: bool,
    /// The version after the type.
    pub version: Option<String>,
    pub has_config_dir: bool,
}

/// A call whose first word is one of these is no install.
pub fn commands(command_line: &clap::Command) -> Vec<String> {
    let shown = command_line.get_subcommands().filter(|command| !command.is_hide_set());
    shown.map(|command| command.get_name().into()).chain(["help".into()]).collect()
}
