//! Slips of the keyboard that the parser would take for something else, or blame on something else.

use std::ffi::OsString;

use anyhow::Result;
use clap::{Arg, ArgMatches, Command, CommandFactory};

use super::flags::Cli;
use super::words;
use crate::base::problem::refusal;

/// What other tools call our commands.
const OTHER_NAMES: [(&str, &str); 5] =
    [("rollback", "revert"), ("undo", "revert"), ("update", "upgrade"), ("remove", "uninstall"), ("install", "stable")];

/// Whole numbers that may be a version of Salt.
const VERSIONS: std::ops::Range<u32> = 2014..3100;

type Parsed = Result<ArgMatches, clap::Error>;

/// `parsed` is what clap has made of `arguments`.
pub fn refuse(arguments: &[OsString], parsed: &Parsed) -> Result<()> {
    let line: Vec<&str> =
        arguments.iter().map(|word| word.to_str().unwrap_or_default()).take_while(|word| *word != "--").collect();
    let command = Cli::command();
    let inner = command.get_subcommands().flat_map(|inner| inner.get_subcommands().chain([inner]));
    let options: Vec<&Arg> = inner.chain([&command]).flat_map(Command::get_arguments).collect();
    let named = |long: &str| options.iter().find(|option| option.get_long() == Some(long));

    for pair in line.windows(2) {
        let option = pair[0].strip_prefix("--").and_then(named);
        // As bundled letters, `-diff` would be `-d -i ff`, and `-apply` would install a package.
        let long =
            pair[1].strip_prefix('-').and_then(|rest| rest.split('=').next()).filter(|long| named(long).is_some());
        if let Some(long) = long
            && !option.is_some_and(|option| option.is_allow_hyphen_values_set())
        {
            return Err(refusal(format!("-{long} has only one dash"), format!("write --{long}")));
        }
        if option.is_some_and(|option| is_stray_value(option, pair[1], &command, parsed)) {
            let message = format!("the value of {} has to follow an `=`", pair[0]);
            return Err(refusal(message, format!("write {}={}", pair[0], pair[1])));
        }
    }

    let first_word = match parsed {
        Ok(given) => words_of(given).into_iter().next(),
        Err(_) => line.get(1).map(|word| word.to_string()),
    };
    match first_word.as_deref().and_then(|word| Some((word, meant_by(word, &command)?))) {
        Some((word, meant)) => Err(refusal(format!("unknown command or type {word:?}"), format!("write `{meant}`"))),
        None => Ok(()),
    }
}

fn first_words(command: &Command) -> impl Iterator<Item = &str> {
    let commands = command.get_subcommands().filter(|inner| !inner.is_hide_set()).map(Command::get_name);
    commands.chain(words::TYPES.map(|(name, _)| name)).chain(["help"])
}

fn words_of(given: &ArgMatches) -> Vec<String> {
    given.try_get_many::<String>("words").ok().flatten().into_iter().flatten().cloned().collect()
}

/// Whether `next` was meant for `option`, whose value is optional and so needs an `=`.
fn is_stray_value(option: &Arg, next: &str, command: &Command, parsed: &Parsed) -> bool {
    if !option.is_require_equals_set() || next.starts_with('-') || first_words(command).any(|word| word == next) {
        return false;
    }
    let takes_seconds = option.get_value_names().is_some_and(|names| names[0] == "SECS");
    match (parsed, next.parse::<u32>()) {
        (_, Ok(number)) if takes_seconds && !VERSIONS.contains(&number) => true,
        _ if next.is_empty() || takes_seconds != next.starts_with(|c: char| c.is_ascii_digit()) => false,
        (Err(error), _) => error.to_string().contains(&format!("unexpected argument '{next}'")),
        (Ok(given), _) => !words::all_count(&words_of(given)) && !words::is_version(next),
    }
}

fn meant_by<'a>(word: &str, command: &'a Command) -> Option<&'a str> {
    if word.len() > 20
        || word.starts_with('-')
        || command.find_subcommand(word).is_some()
        || first_words(command).any(|known| known == word.trim())
    {
        return None;
    }
    let word = word.to_lowercase();
    let other_name = OTHER_NAMES.into_iter().find(|(other, _)| *other == word).map(|(_, ours)| ours);
    let nearest = first_words(command).map(|known| (strsim::damerau_levenshtein(&word, known), known)).min();
    other_name.or(nearest.filter(|(slips, known)| *slips <= known.len() / 3).map(|(_, known)| known))
}
