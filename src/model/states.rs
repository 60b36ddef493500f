//! The folders of `--states` and `--pillar`, read whole.

use std::path::PathBuf;
use std::rc::Rc;

#[derive(Hash)]
pub struct Tree {
    pub origin: PathBuf,
    pub files: Vec<TreeFile>,
}

#[derive(Hash)]
pub struct TreeFile {
    /// Its path within the tree.
    pub name: PathBuf,
    pub contents: Rc<[u8]>,
    pub is_program: bool,
}
