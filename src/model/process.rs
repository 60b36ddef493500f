//! A process, and what a daemon's process was started with.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The start time tells it from a later process that gets the same id.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Process {
    pub id: i32,
    pub start_time: u64,
}

/// What a daemon read as it started. It runs with this until it is restarted, whatever happens to the files.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Loaded {
    pub process: Process,
    /// Of the configuration's files and Salt's version.
    pub digest: String,
    /// The checksum of each of those files. Earlier releases did not record them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<BTreeMap<PathBuf, String>>,
    pub id: Option<String>,
    pub masters: Vec<String>,
    /// The checksum of the minion's private key, unless it had yet to make one.
    pub key: Option<String>,
}

#[derive(Default)]
pub struct Sockets {
    pub listening_ports: Vec<u16>,
    /// The paths of the Unix sockets that are listened on.
    pub listening_paths: Vec<String>,
    /// The far ends of established connections.
    pub peers: Vec<SocketAddr>,
}
