//! The few things that `apply` knows how to do. Every step of every plan comes down to these.
//!
//! A *tracked* action keeps what it replaces and enters the receipt, so `uninstall` can undo it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::base::openpgp::Encoding;
use crate::model::access::Access;
use crate::model::command::Command;
use crate::model::manifest::Manifest;
use crate::model::receipt::Fact;
use crate::model::saved_state::Watching;
use crate::model::service::Service;
use crate::model::windows;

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
    /// Tracked: moves a file to the state folder.
    SetAside(PathBuf),
    /// Starts tracking a file or a tree that something else is about to change.
    Keep(PathBuf),
    /// Returns a tracked path to what it was before we first touched it.
    Restore(PathBuf),
    MakeFolder {
        path: PathBuf,
        access: Access,
    },

    /// Makes a folder that the system's administrators alone may enter, or closes the one that is there.
    MakePrivate(PathBuf),
    /// Writes a file without tracking it: one that the plan also removes, or of which only some lines are ours.
    Put(File),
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
    /// Removes a file or a tree, if it is there.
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

    /// Fetches a small document, as the action's output; nothing if the server has none.
    Read(String),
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
    /// Waits until a minion that was just started has written this public key.
    AwaitKey(PathBuf),
    /// Waits until the master's engine listens for proofs of tokens.
    AwaitTokenEngine,
    Note(Fact),

    /// Adds a file to the saved state. A tracked action does that by itself.
    SaveFile(PathBuf),
    /// Adds one of Salt's own folders to the saved state.
    SaveTree(PathBuf),
    /// Enters a folder of package files in the saved state.
    SavedPackages(PathBuf),
    /// As `Copy`, but the two trees share their files where they can.
    RestoreTree {
        from: PathBuf,
        to: PathBuf,
    },
    /// Writes the saved state, with what a watcher needs to finish the change.
    HandOver(Watching),
}

#[derive(Clone)]
pub struct File {
    pub path: PathBuf,
    pub contents: Rc<[u8]>,
    pub access: Access,
}

impl File {
    pub fn new(path: impl Into<PathBuf>, contents: impl AsRef<[u8]>, access: Access) -> Self {
        Self { path: path.into(), contents: contents.as_ref().into(), access }
    }
}

#[derive(Clone)]
pub enum Origin {
    Url(String),
    File(PathBuf),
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

    pub fn put(path: impl Into<PathBuf>, contents: impl AsRef<[u8]>, access: Access) -> Self {
        Self::Put(File::new(path, contents, access))
    }

    pub fn tracked_path(&self) -> Option<&Path> {
        match self {
            Self::Write(File { path, .. }) | Self::Link { path, .. } | Self::SetAside(path) | Self::Keep(path) => {
                Some(path)
            }
            _ => None,
        }
    }

    /// The path whose folder has to exist first.
    pub fn created_path(&self) -> Option<&Path> {
        match self {
            Self::Write(File { path, .. }) | Self::Put(File { path, .. }) | Self::Link { path, .. } => Some(path),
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
            Self::Write(file) | Self::Put(file) => {
                write!(f, "write {} ({})", file.path.display(), file.access.shown(false))
            }
            Self::Link { path, target } => write!(f, "link {} to {}", path.display(), target.display()),
            Self::SetAside(path) => write!(f, "move {} to the state folder", path.display()),
            Self::Keep(path) => write!(f, "remember how {} was", path.display()),
            Self::Restore(path) => write!(f, "return {} to how it was", path.display()),
            Self::MakeFolder { path, access } => write!(f, "make {} ({})", path.display(), access.shown(true)),
            Self::Copy { from, to } => write!(f, "copy {} to {}", from.display(), to.display()),
            Self::CopySelf(to) => write!(f, "copy this program to {}", to.display()),
            Self::Rename { from, to } => write!(f, "rename {} to {}", from.display(), to.display()),
            Self::Remove(path) => write!(f, "remove {}", path.display()),
            Self::RemoveIfEmpty(path) => write!(f, "remove {} if it is empty", path.display()),
            Self::SetAccess { path, owner, group_of, access, is_folder } => {
                write!(f, "give {} to {owner}:{group_of} ({})", path.display(), access.shown(*is_folder))
            }
            Self::Read(url) => write!(f, "read {url}"),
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
            Self::SaveFile(path) | Self::SaveTree(path) => write!(f, "save {} for going back", path.display()),
            Self::SavedPackages(folder) => write!(f, "note that the old packages are in {}", folder.display()),
            Self::RestoreTree { from, to } => write!(f, "copy {} to {}", from.display(), to.display()),
            Self::HandOver(_) => write!(f, "note what the watcher is to do"),
            Self::AwaitTokenEngine => write!(f, "wait until the engine for tokens listens"),
            Self::Note(fact) => write!(f, "note {fact}"),
        }
    }
}
