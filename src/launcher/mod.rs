//! `launcher`: makes a `bootstrap-salt.sh` or a `bootstrap-salt.ps1`, for callers that can only handle a text script.
//!
//! Each is a frame around one of two ways to get the program. Either it carries the program, as gzip in base64; or it
//! is small, and downloads a binary whose SHA-256 it knows.

mod binaries;
mod defaults;
mod powershell;
mod sh;
mod template;

use std::path::PathBuf;

use anyhow::Result;

pub use self::binaries::{ByPlatform, read_by_platform};
pub use self::defaults::Defaults;
use crate::base::problem::refusal;
use crate::report::{Report, print_data};

pub struct Launcher {
    pub binaries: Vec<PathBuf>,
    pub powershell: bool,
    pub url: Option<String>,
    pub defaults: Defaults,
    /// The program's own, whose commands and options a script has to tell apart.
    pub command_line: clap::Command,
}

pub fn run(flags: &Launcher, report: &mut Report) -> Result<()> {
    let base = flags.url.as_deref().map(base_url).transpose()?;
    let mut binaries = binaries::read_by_platform(&flags.binaries)
        .map_err(|error| refusal(format!("{error:#}"), "name the binaries of a release, or none for this program"))?;
    // So that all the binaries of a release can be named for either script.
    let windows = binaries.remove(binaries::WINDOWS);
    let script = if flags.powershell {
        let hint = "name it: launcher --powershell minion-bootstrap-x86_64-windows.exe";
        let program = windows.ok_or_else(|| refusal("--powershell needs the program for Windows", hint))?;
        let script = powershell::script(&program, base.as_deref(), &flags.defaults, &flags.command_line)?;
        binaries = [(binaries::WINDOWS.to_string(), program)].into();
        script
    } else if binaries.is_empty() {
        return Err(refusal("a bootstrap-salt.sh cannot run the program for Windows", "add --powershell"));
    } else {
        sh::script(&binaries, base.as_deref(), &flags.defaults, &flags.command_line)?
    };
    report.keep_standard_output_for_data();
    if let Some(base) = base {
        for (platform, binary) in &binaries {
            report.say(&format!("Serve the program for {platform} at {base}/{}", binary.name));
        }
    }
    print_data(script.as_bytes())
}

fn base_url(given: &str) -> Result<String> {
    let is_folder =
        |url: &url::Url| matches!(url.scheme(), "http" | "https") && url.query().is_none() && url.fragment().is_none();
    match url::Url::parse(given).ok().filter(is_folder) {
        Some(url) => Ok(url.as_str().trim_end_matches('/').into()),
        None => Err(refusal(
            "--url is not the address of a folder on a web server",
            "give one such as https://mirror.example.com/minion-bootstrap",
        )),
    }
}
