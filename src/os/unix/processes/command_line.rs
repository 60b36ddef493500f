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
    let name = format!("/{}", service.daemon.program());
    let (before, after) = line.match_indices(&name).find_map(|(at, _)| {
        let (ending, after) = line[at + name.len()..].split_once(' ')?;
        // SUSE adds Python's version, as in `salt-minion-3.13`.
        let is_version = ending.starts_with("-3") && ending[1..].chars().all(|c| c.is_ascii_digit() || c == '.');
        (ending.is_empty() || is_version).then_some((&line[..at], after))
    })?;
    let is_python = before.contains("/python") || before.starts_with("python") || !before.contains(' ');
    is_python.then(|| after.into())
}

/// Where Python does not fork, a daemon's children have this command line and not their parent's.
pub fn is_worker(command_line: &str) -> bool {
    ["from multiprocessing.spawn import", "from multiprocessing.forkserver import"]
        .iter()
        .any(|words| command_line.contains(words))
}

/// Salt adds these words to the title of a job's process.
pub fn is_job(command_line: &str) -> bool {
    [" ProcessPayload(", " Schedule("].iter().any(|words| command_line.contains(words))
}

/// The configuration folder on a service's command line. One that reads the usual folder has none.
pub fn own_folder(service: &Service) -> Option<&String> {
    service.command.argv.iter().skip_while(|word| *word != "-c").nth(1)
}
