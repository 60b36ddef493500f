//! Tells a daemon by its command line.

use crate::model::service::Service;

/// Whether a command line, with spaces between its words, is that of `service` with the same configuration folder.
pub fn runs(command_line: &str, service: &Service) -> bool {
    let Some(arguments) = arguments_of(command_line, service) else { return false };
    let their_folder = arguments.split_once("-c ").map(|(_, rest)| rest);
    let is_usual = |folder: &str| folder.starts_with("/etc/salt") || folder.starts_with("/usr/local/etc/salt");
    match own_folder(service) {
        Some(ours) => their_folder.is_some_and(|theirs| theirs.starts_with(&format!("{ours} "))),
        None => their_folder.is_none_or(is_usual),
    }
}

/// Each with a space after it. `None` if the command line is another program's.
pub fn arguments_of(command_line: &str, service: &Service) -> Option<String> {
    let line = format!("{command_line} ");
    let (before, after) = line.split_once(&format!("/{} ", service.daemon.program()))?;
    let is_python = before.contains("/python") || before.starts_with("python") || !before.contains(' ');
    is_python.then(|| after.into())
}

/// The configuration folder on a service's command line. One that reads the usual folder has none.
pub fn own_folder(service: &Service) -> Option<&String> {
    service.command.argv.iter().skip_while(|word| *word != "-c").nth(1)
}
