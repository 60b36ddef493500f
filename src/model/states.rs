//! The folders of `--states`, `--formula` and `--pillar`.

use std::path::PathBuf;

use super::contents::Contents;

#[derive(Hash)]
pub struct Tree {
    pub origin: PathBuf,
    /// A folder comes before what it holds.
    pub entries: Vec<Entry>,
    /// The trees that Salt searches after this one.
    pub formulas: Vec<Tree>,
}

#[derive(Hash)]
pub struct Entry {
    /// Its path within the tree.
    pub name: PathBuf,
    pub kind: Kind,
}

#[derive(Hash)]
pub enum Kind {
    Folder,
    /// A state with `mode: keep` hands the mode on.
    File {
        contents: Contents,
        mode: u32,
    },
    Link {
        target: PathBuf,
    },
}
