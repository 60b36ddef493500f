//! The command line, as clap parses it. Doc comments here are the text of `--help`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use clap::{ArgAction, Args, Parser, Subcommand, ValueEnum};

use super::joining_flags::Joining;
use super::token::TokenTask;
use crate::uninstall::Uninstall;
use crate::{rollout, status};

const AFTER_HELP: &str = "\
Types:
  stable     the vendor's packages, or this system's usual source (also: onedir, latest, default)
  testing    the same, release candidates allowed (also: onedir_rc)
  distro     the distribution's own packages
  tarball    the vendor's archive
  pip        the Python package index, into a virtual environment
  git        a ref of Salt's repository, into a virtual environment
A VERSION of 3008 means the newest 3008.x, and 3008.4 exactly that. Either is pinned.

Examples:
  minion-bootstrap -A salt.example.com -i web1 stable 3008    a minion
  minion-bootstrap --join TOKEN --apply                       one that joins by itself, and applies its states
  minion-bootstrap -M -N -J @master.json                      a master alone
  minion-bootstrap --settings host.yaml --dry-run --diff      what a file of these options would change
  minion-bootstrap -C --set log_level=info                    one setting, one restart
  minion-bootstrap -Q --prefix ./salt pip 3008                a trial in one folder, without root

Exit status: 0 done, 1 failed, 2 bad input (host untouched), 3 installed but not joined, 4 a state failed.";

/// Turns a fresh host into a Salt minion or master: configured first, started once
#[derive(Parser)]
#[command(name = "minion-bootstrap", bin_name = "minion-bootstrap", version, after_help = AFTER_HELP)]
#[command(args_override_self = true, disable_version_flag = true, max_term_width = 110)]
#[command(override_usage = "minion-bootstrap [OPTIONS] [TYPE [VERSION]]\n       minion-bootstrap COMMAND [OPTIONS]")]
pub struct Cli {
    #[command(subcommand)]
    pub task: Option<Task>,

    /// Print this program's version
    #[arg(short, long, action = ArgAction::Version)]
    version: (),

    #[command(flatten)]
    pub install: Install,

    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
pub enum Task {
    /// Say which system this is
    Detect,
    /// Say how Salt and its link to the master stand
    Status(status::Options),
    /// Change Salt's version, and nothing else
    Upgrade(Box<Upgrade>),
    /// Roll back the last change
    Revert {
        /// Its id, as `status` shows it; refuse unless that is the last change
        change: Option<String>,
    },
    /// In a job from the master: keep a change that --await-confirm guards
    Confirm {
        /// Its id, as `status` shows it
        change: String,
    },
    /// On a master: run a command on many minions, a batch at a time
    Rollout(rollout::Options),
    /// Make this host fit to be cloned: stop the minion, and remove its id, keys and caches
    Seal,
    /// Finish the undecided change, once the run that made it has ended
    #[command(hide = true)]
    Watch,
    /// Remove what we added, and put back what we replaced
    Uninstall(Uninstall),
    /// Collect an install into one file, for hosts with no network
    Bundle {
        /// The file to write
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
        #[command(flatten)]
        install: Box<Install>,
    },
    /// Print a bootstrap-salt.sh or .ps1 that carries this program, or downloads it
    Launcher(Launcher),
    /// On a master: make and manage tokens for --join
    #[command(subcommand, arg_required_else_help = false)]
    Token(TokenTask),
    /// Print shell completions, the manual page, or a JSON Schema for --settings
    Completions { target: Completions },
}

#[derive(Args)]
pub struct Upgrade {
    /// Such as 3008 or 3008.4; for a Salt from git, a ref [default: the newest that the pin allows]
    #[arg(id = "salt_version", value_name = "VERSION")]
    pub version: Option<String>,
    #[command(flatten)]
    pub daemons: Daemons,
    #[command(flatten)]
    pub repository: Repository,
    #[command(flatten)]
    pub building: Building,
}

#[derive(Args)]
pub struct Launcher {
    /// Use these instead of this program, one for each architecture
    #[arg(value_name = "BINARY")]
    pub binaries: Vec<PathBuf>,
    /// Make a bootstrap-salt.ps1, from the program for Windows
    #[arg(long)]
    pub powershell: bool,
    /// Make a small script, which downloads the program from this folder of a web server
    #[arg(long, value_name = "BASE")]
    pub url: Option<String>,
    /// Options to put before the caller's own, for each command that takes them, such as '-R mirror.example.com/artifactory'
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    pub default_args: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Completions {
    Bash,
    Zsh,
    Fish,
    Man,
    Schema,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Output and trials")]
pub struct Common {
    /// Print the plan, and change nothing
    #[arg(long, global = true)]
    pub dry_run: bool,
    /// Show what changes in each file, key by key; values that may be secret are hidden
    #[arg(long, global = true)]
    pub diff: bool,
    /// With detect or --dry-run: judge the system that FILE describes
    #[arg(long, global = true, value_name = "FILE")]
    pub os_release: Option<PathBuf>,
    /// Keep everything under DIR, as the calling user (pip, git and tarball)
    #[arg(long, global = true, value_name = "DIR")]
    pub prefix: Option<PathBuf>,
    /// Print one JSON document; all else goes to standard error
    #[arg(long, global = true)]
    pub json: bool,
    /// Show every command and its output
    #[arg(short = 'D', long, global = true)]
    pub debug: bool,
    /// Use no colour
    #[arg(short = 'n', long, global = true)]
    pub no_color: bool,
    /// Begin once the Salt job in this process has returned
    #[arg(long, global = true, hide = true, value_name = "PROCESS")]
    pub after_job: Option<i32>,
}

#[derive(Args, Default, PartialEq)]
pub struct Install {
    /// Where Salt comes from, then its version or git ref
    #[arg(value_name = "TYPE [VERSION]")]
    pub words: Vec<String>,
    /// Take options from this YAML or JSON file or https address, or from standard input for -
    #[arg(long, value_name = "FILE")]
    pub settings: Vec<PathBuf>,
    #[command(flatten)]
    pub parts: Parts,
    #[command(flatten)]
    pub configuration: Configuration,
    #[command(flatten)]
    pub joining: Joining,
    #[command(flatten)]
    pub daemons: Daemons,
    #[command(flatten)]
    pub repository: Repository,
    #[command(flatten)]
    pub building: Building,
    #[command(flatten)]
    pub retired: Retired,
    #[arg(skip)]
    pub from_file: FromFile,
}

/// What is known of a settings file once its keys have become flags.
#[derive(Default, PartialEq)]
pub struct FromFile {
    pub name: String,
    /// A `version` with no `type`, which only the host can supply.
    pub version_alone: Option<String>,
    /// The line of each key that counts.
    pub lines: BTreeMap<String, usize>,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "What to install")]
pub struct Parts {
    /// A master too
    #[arg(short = 'M', long)]
    pub master: bool,
    /// A syndic too, with its master
    #[arg(short = 'S', long)]
    pub syndic: bool,
    /// salt-api too, with its master
    #[arg(short = 'W', long)]
    pub api: bool,
    /// salt-cloud too
    #[arg(short = 'L', long)]
    pub cloud: bool,
    /// salt-ssh too
    #[arg(short = 'y', long)]
    pub ssh: bool,
    /// A proxy minion too
    #[arg(short = 'Y', long)]
    pub proxy_minion: bool,
    /// No minion
    #[arg(short = 'N', long)]
    pub no_minion: bool,
    /// A master and a minion that it accepts, on this host
    #[arg(short = 'Q', long)]
    pub quickstart: bool,
    /// One more system package (repeatable)
    #[arg(short = 'p', long = "package", value_name = "NAME")]
    pub packages: Vec<String>,
    /// A package for Salt's own Python, in place before the first start (repeatable)
    #[arg(long = "pip-package", value_name = "SPEC")]
    pub pip_packages: Vec<String>,
    /// As --pip-package, for each line of this file
    #[arg(short = 'e', long, value_name = "FILE")]
    pub pip_requirements: Option<PathBuf>,
    /// Upgrade the system, and Salt as far as its pin allows
    #[arg(short = 'U', long)]
    pub upgrade: bool,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Configuration")]
pub struct Configuration {
    /// The minion's master: a name or an address, with :PORT if need be (repeatable)
    #[arg(short = 'A', long = "master-address", value_name = "HOST")]
    pub masters: Vec<String>,
    /// The minion's id
    #[arg(short = 'i', long)]
    pub id: Option<String>,
    /// Replace the minion's key pair
    #[arg(long)]
    pub new_key: bool,
    /// Trust only the master key with this fingerprint
    #[arg(long, value_name = "HEX")]
    pub master_finger: Option<String>,
    /// The minion's configuration: JSON, @FILE or @-
    #[arg(short = 'j', long, value_name = "JSON")]
    pub minion_json: Option<String>,
    /// The master's configuration: JSON, @FILE or @-
    #[arg(short = 'J', long, value_name = "JSON")]
    pub master_json: Option<String>,
    /// Keep one setting of the minion's in a drop-in; VALUE is JSON, or else text (repeatable)
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Take one setting out of that drop-in (repeatable)
    #[arg(long, value_name = "KEY")]
    pub unset: Vec<String>,
    /// As --set, for the master (repeatable)
    #[arg(long, value_name = "KEY=VALUE")]
    pub set_master: Vec<String>,
    /// As --unset, for the master (repeatable)
    #[arg(long, value_name = "KEY")]
    pub unset_master: Vec<String>,
    /// The minion's grains: JSON, @FILE or @-
    #[arg(long, value_name = "JSON")]
    pub grains: Option<String>,
    /// A custom grain, loaded from the first start on (repeatable)
    #[arg(long = "grain-module", value_name = "FILE")]
    pub grain_modules: Vec<PathBuf>,
    /// Move configuration and keys into place from this folder, or copy them from this archive
    #[arg(short = 'c', long, value_name = "DIR")]
    pub config_dir: Option<PathBuf>,
    /// Have the master accept the public keys in this folder, each named by its minion's id
    #[arg(short = 'k', long, value_name = "DIR")]
    pub keys_dir: Option<PathBuf>,
    /// Let -c and -k replace files that are already there
    #[arg(short = 'F', long)]
    pub force: bool,
    /// Leave the files of -c and -k where they are, and keep a git checkout
    #[arg(short = 'K', long)]
    pub keep_files: bool,
    /// Configure and restart, but install nothing; implies -F
    #[arg(short = 'C', long)]
    pub config_only: bool,
    /// The maps of a settings file, as YAML, by their option. They may be too large to copy through the parser.
    #[arg(skip)]
    pub maps: BTreeMap<String, Rc<str>>,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Starting")]
pub struct Daemons {
    /// Start and restart nothing now
    #[arg(short = 'X', long)]
    pub no_start: bool,
    /// For machine images: -X, and no start at boot either
    #[arg(long)]
    pub no_enable: bool,
    /// Go on if a service cannot be enabled
    #[arg(short = 'd', long)]
    pub no_enable_check: bool,
    /// Succeed only once a master has accepted the minion [default: 300]
    #[arg(long, value_name = "SECS", num_args = 0..=1, require_equals = true, default_missing_value = "300")]
    pub wait: Option<u32>,
    /// Roll back unless the changed minion is accepted and passes its check in time [default: 300]
    #[arg(long, value_name = "SECS", num_args = 0..=1, require_equals = true, default_missing_value = "300")]
    pub or_revert: Option<u32>,
    /// As --or-revert, but only `confirm`, in a job from the master, keeps the change [default: 300]
    #[arg(long, value_name = "SECS", num_args = 0..=1, require_equals = true, default_missing_value = "300")]
    pub await_confirm: Option<u32>,
    /// No guard, even from a Salt job or where a settings file names one
    #[arg(long)]
    pub unguarded: bool,
    /// The id for this run's change [default: a random one]
    #[arg(long, value_name = "ID")]
    pub change_id: Option<String>,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Repository and network")]
pub struct Repository {
    /// A mirror of the vendor's repository, such as mirror.example.com/artifactory
    #[arg(short = 'R', long, value_name = "HOST/PATH")]
    pub repo_url: Option<String>,
    /// Windows and macOS: a URL or folder that has the installers, in a folder for each version
    #[arg(long, value_name = "URL")]
    pub installer_url: Option<String>,
    /// Trust this signing key for the repository
    #[arg(long, value_name = "FILE")]
    pub repo_key: Option<PathBuf>,
    /// The checksum that the archive, the installer or the bundle must have
    #[arg(long, value_name = "HEX")]
    pub sha256: Option<String>,
    /// Install from this bundle, with no repository; an address needs https or --sha256
    #[arg(long, value_name = "FILE")]
    pub bundle: Option<PathBuf>,
    /// Allow a move between packages, the archive and a virtual environment
    #[arg(long)]
    pub switch_source: bool,
    /// The Python package index for pip, git and --pip-package
    #[arg(long, value_name = "URL")]
    pub pip_index: Option<String>,
    /// Add no repository and no pin: use those that the host has
    #[arg(short = 'r', long)]
    pub no_repo: bool,
    /// As -r, and skip dependencies, -p and -U
    #[arg(short = 'b', long)]
    pub no_deps: bool,
    /// An HTTP proxy for every download
    #[arg(short = 'H', long, value_name = "URL")]
    pub http_proxy: Option<String>,
    /// Do not verify the TLS certificate of Salt's repository; signatures are still checked
    #[arg(short = 'I', long)]
    pub insecure: bool,
    /// Reach Salt's repository over plain HTTP; signatures are still checked
    #[arg(short = 'l', long)]
    pub plain_http: bool,
    /// The folder for scratch files and the log
    #[arg(short = 'T', long, value_name = "DIR")]
    pub tmp_dir: Option<PathBuf>,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "For pip and git")]
pub struct Building {
    /// The Python to use [default: python3]
    #[arg(short = 'x', long, value_name = "PROGRAM")]
    pub python: Option<String>,
    /// Where the virtual environment goes
    #[arg(short = 'V', long, value_name = "DIR")]
    pub virtualenv: Option<PathBuf>,
    /// The repository to clone
    #[arg(short = 'g', long, value_name = "URL")]
    pub git_url: Option<String>,
    /// Clone only the files of the ref
    #[arg(short = 'f', long)]
    pub partial_clone: bool,
    /// Keep the build's output out of the log
    #[arg(short = 'q', long)]
    pub quiet_build: bool,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Accepted, with no effect")]
pub struct Retired {
    /// pip is always allowed
    #[arg(short = 'P', long)]
    pub allow_pip: bool,
    /// Python dependencies always come from pip
    #[arg(short = 'a', long)]
    pub pip_all: bool,
    /// Daemons are watched, not slept on
    #[arg(short = 's', long, value_name = "SECS", allow_hyphen_values = true)]
    pub sleep: Option<String>,
    /// Salt's repository is always cloned over HTTPS
    #[arg(short = 'G', long)]
    pub git_https: bool,
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_flag_has_a_long_name_and_a_row_in_the_reference() {
        let reference = include_str!("../../docs/reference.md");
        // Only the program itself passes --after-job.
        for flag in Cli::command().get_arguments().filter(|flag| !flag.is_positional() && flag.get_id() != "after_job")
        {
            let short = flag.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
            let names = format!("`{short}--{}", flag.get_long().unwrap());
            assert!(reference.contains(&names), "{names}");
        }
    }
}
