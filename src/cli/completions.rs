//! `completions`: files that are made from the definition of the command line.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::{generate, shells};

use super::flags::{Cli, Completions};
use super::settings;

pub fn render(target: Completions) -> Result<Vec<u8>> {
    let (mut command, mut text, name) = (Cli::command(), Vec::new(), "minion-bootstrap");
    match target {
        Completions::Bash => generate(shells::Bash, &mut command, name, &mut text),
        Completions::Zsh => generate(shells::Zsh, &mut command, name, &mut text),
        Completions::Fish => generate(shells::Fish, &mut command, name, &mut text),
        Completions::Schema => text = format!("{:#}\n", settings::schema()).into(),
        Completions::Man => clap_mangen::Man::new(command).render(&mut text)?,
    }
    Ok(text)
}
