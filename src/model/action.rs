//! The few things that the executor knows how to do. Every step of every plan comes down to these.
//!
//! A *tracked* action backs up what it replaces and enters the receipt, so `uninstall` can undo it.

use std::fmt;
use std::path::{Path, PathBuf};

use super::access::Access;
use super::change::Change;
use super::change_state::Event;
use super::command::Command;
use super::contents::Contents;
use super::daemon::Daemon;
use super::manifest::Manifest;
use super::receipt::Fact;
use super::service::Service;
use super::source::Origin;
use super::windows;
use crate::base::openpgp::Encoding;

#[derive(Clone)]
pub enum Action {
    Run(Command),
    /// Runs a new program once, to see that this host can.
    TryOut(Command),
    /// Starts a program that outlives us, with its output appended to a file, if one is given.
    Spawn {
        command: Command,
        output: Option<PathBuf>,
    },
    /// As `Spawn`, with our own arguments after the command's. They are not shown, since they may hold secrets.
    SpawnWithOurArguments(Command),
    Windows(windows::Change),
    /// Ends a daemon that was spawned, and waits until it has gone.
    Terminate(Service),
    /// Ends a daemon at once.
    Kill(Service),

    /// Tracked.
    Write(File),
    /// Tracked.
    Link {
        path: PathBuf,
        target: PathBuf,
    },
    /// As `Remove`, but tracked.
    RemoveTracked(PathBuf),
    /// Starts tracking a file or a tree that something else is about to change.
    Track(PathBuf),
    /// Returns a tracked path to what it was before we first touched it.
    RestoreOriginal(PathBuf),
    MakeFolder {
        path: PathBuf,
        access: Access,
    },

    /// Makes a folder that the system's administrators alone may enter, or closes the one that is there.
    MakePrivate(PathBuf),
    /// For a file that the plan also removes, that must leave no backup, or of which only some lines are ours.
    WriteUntracked(File),
    /// Copies a file or a tree, with its links, owners and modes.
    Copy {
        from: PathBuf,
        to: PathBuf,
    },
    CopySelf(PathBuf),
    Rename {
        from: PathBuf,
        to: PathBuf,
    },
    /// Moves an unpacked archive to Salt's folder. What the owner and salt-pip have put there stays.
    ReplaceSalt {
        new: PathBuf,
        home: PathBuf,
    },
    /// Removes a file or a tree, if it is there. It fails on a mount; `Host::sweep` plans around those.
    Remove(PathBuf),
    RemoveIfEmpty(PathBuf),
    /// The group is that of the user `group_of`. Users are given by name, since a package may have yet to add them.
    SetAccess {
        path: PathBuf,
        owner: String,
        group_of: String,
        access: Access,
        is_folder: bool,
    },

    /// Fetches a folder's listing as the action's output: the repository's record, or else the web server's page.
    /// Nothing if the server has neither.
    ListFolder {
        record: Option<String>,
        page: String,
    },
    /// Tracked: fetches a signing key, and writes it if it passes.
    FetchKey {
        url: String,
        fingerprint: Option<&'static str>,
        to: PathBuf,
        encoding: Encoding,
    },
    Download {
        from: Origin,
        checksum: Checksum,
        to: PathBuf,
    },
    /// Streams a `.tar.xz` into a new folder, which is gone again if anything is wrong with it.
    Unpack {
        from: Origin,
        checksum: Checksum,
        into: PathBuf,
    },
    Unzip {
        file: PathBuf,
        into: PathBuf,
    },
    PackBundle {
        folder: PathBuf,
        manifest: Manifest,
        to: PathBuf,
    },
    UnpackBundle {
        file: PathBuf,
        into: PathBuf,
    },

    /// Waits until a daemon that was just started is really up.
    AwaitDaemon(Service),
    /// Waits until the init system has a daemon as stopped.
    AwaitStop(Service),
    /// Waits until a minion that was just started has written this public key.
    AwaitKey(PathBuf),
    /// Waits until the master's engine listens for proofs of tokens.
    AwaitTokenEngine,
    Note(Fact),

    /// Has Salt say what it makes of these daemons' configuration. It fails if Salt cannot load that.
    AskSalt(Vec<Daemon>),

    /// Replaces the record of the last change.
    BeginChange(Box<Change>),
    /// Moves the change to its next state.
    Advance(Box<Event>),
    /// Backs up a file that something untracked is about to change. A tracked action does that by itself.
    BackUp(PathBuf),
    /// Adds one of Salt's own folders to the snapshot.
    BackUpTree(PathBuf),
    /// Enters a folder of package files in the snapshot.
    PackagesBackedUp(PathBuf),
    /// As `Copy`, but the two trees share their files where they can.
    RestoreTree {
        from: PathBuf,
        to: PathBuf,
    },
}

#[derive(Clone)]
pub struct File {
    pub path: PathBuf,
    pub contents: Contents,
    pub access: Access,
}

impl File {
    pub fn new(path: impl Into<PathBuf>, contents: impl AsRef<[u8]>, access: Access) -> Self {
        Self { path: path.into(), contents: Contents::Bytes(contents.as_ref().into()), access }
    }
}

#[derive(Clone)]
pub enum Checksum {
    Given(String),
    /// The address of the repository's record of the file, which a plain mirror lacks.
    Published(String),
    /// The file came out of a bundle whose manifest it matched, or the plan has warned that nothing vouches for it.
    None,
}

impl Action {
    pub fn write(path: impl Into<PathBuf>, contents: impl AsRef<[u8]>, access: Access) -> Self {
        Self::Write(File::new(path, contents, access))
    }

    pub fn write_untracked(path: impl Into<PathBuf>, contents: impl AsRef<[u8]>, access: Access) -> Self {
        Self::WriteUntracked(File::new(path, contents, access))
    }

    pub fn advance(event: Event) -> Self {
        Self::Advance(event.into())
    }

    pub fn tracked_path(&self) -> Option<&Path> {
        match self {
            Self::Write(File { path, .. })
            | Self::Link { path, .. }
            | Self::RemoveTracked(path)
            | Self::Track(path) => Some(path),
            _ => None,
        }
    }

    /// The path whose folder has to exist first.
    pub fn created_path(&self) -> Option<&Path> {
        match self {
            Self::Write(File { path, .. }) | Self::WriteUntracked(File { path, .. }) | Self::Link { path, .. } => {
                Some(path)
            }
            Self::CopySelf(to)
            | Self::Download { to, .. }
            | Self::Unpack { into: to, .. }
            | Self::Spawn { output: Some(to), .. } => Some(to),
            _ => None,
        }
    }
}

impl From<windows::Change> for Action {
    fn from(change: windows::Change) -> Self {
        Self::Windows(change)
    }
}

impl From<Command> for Action {
    fn from(command: Command) -> Self {
        Self::Run(command)
    }
}

/// Never shows a file's contents, which may be secret.
impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Run(command) | Self::TryOut(command) => write!(f, "$ {command}"),
            Self::SpawnWithOurArguments(command) => write!(f, "$ {command} ... &"),
            Self::Windows(change) => change.fmt(f),
            Self::MakePrivate(path) => write!(f, "make {} private", path.display()),
            Self::Spawn { command, .. } => write!(f, "$ {command} &"),
            Self::Kill(service) => write!(f, "kill the processes of {}", service.name),
            Self::Terminate(service) => write!(f, "end the processes of {}", service.name),
            Self::Write(file) | Self::WriteUntracked(file) => {
                write!(f, "write {} ({})", file.path.display(), file.access.shown(false))
            }
            Self::Link { path, target } => write!(f, "link {} to {}", path.display(), target.display()),
            Self::RemoveTracked(path) => write!(f, "back up and remove {}", path.display()),
            Self::Track(path) => write!(f, "remember how {} was", path.display()),
            Self::RestoreOriginal(path) => write!(f, "return {} to how it was", path.display()),
            Self::MakeFolder { path, access } => write!(f, "make {} ({})", path.display(), access.shown(true)),
            Self::Copy { from, to } => write!(f, "copy {} to {}", from.display(), to.display()),
            Self::CopySelf(to) => write!(f, "copy this program to {}", to.display()),
            Self::Rename { from, to } => write!(f, "rename {} to {}", from.display(), to.display()),
            Self::ReplaceSalt { new, home } => {
                write!(f, "put {} in the place of the Salt in {}", new.display(), home.display())
            }
            Self::Remove(path) => write!(f, "remove {}", path.display()),
            Self::RemoveIfEmpty(path) => write!(f, "remove {} if it is empty", path.display()),
            Self::SetAccess { path, owner, group_of, access, is_folder } => {
                write!(f, "give {} to {owner}:{group_of} ({})", path.display(), access.shown(*is_folder))
            }
            Self::ListFolder { record, page } => write!(f, "read {}", record.as_ref().unwrap_or(page)),
            Self::Download { from: Origin::File(file), to, .. } => {
                write!(f, "copy {} to {}", file.display(), to.display())
            }
            Self::FetchKey { url, to, .. } | Self::Download { from: Origin::Url(url), to, .. } => {
                write!(f, "fetch {url} to {}", to.display())
            }
            Self::Unpack { from: Origin::Url(url), into, .. } => write!(f, "unpack {url} into {}", into.display()),
            Self::Unpack { from: Origin::File(file), into, .. }
            | Self::Unzip { file, into }
            | Self::UnpackBundle { file, into } => {
                write!(f, "unpack {} into {}", file.display(), into.display())
            }
            Self::PackBundle { folder, to, .. } => write!(f, "pack {} into {}", folder.display(), to.display()),
            Self::AwaitDaemon(service) => write!(f, "wait until {} is up", service.name),
            Self::AwaitKey(path) => write!(f, "wait for {}", path.display()),
            Self::AwaitStop(service) => write!(f, "wait until {} has stopped", service.name),
            Self::AskSalt(_) => write!(f, "have Salt load the configuration"),
            Self::BeginChange(_) => write!(f, "begin a change"),
            Self::Advance(_) => write!(f, "note where the change stands"),
            Self::BackUp(path) | Self::BackUpTree(path) => write!(f, "back up {}", path.display()),
            Self::PackagesBackedUp(folder) => write!(f, "note that the old packages are in {}", folder.display()),
            Self::RestoreTree { from, to } => write!(f, "copy {} to {}", from.display(), to.display()),
            Self::AwaitTokenEngine => write!(f, "wait until the engine for tokens listens"),
            Self::Note(fact) => write!(f, "note {fact}"),
        }
    }
}
