//! What a file is to hold.

use std::path::Path;
use std::rc::Rc;

use crate::base::checksum::sha256;

#[derive(Clone, Hash)]
pub enum Contents {
    Bytes(Rc<[u8]>),
    /// Those that another file had as it was read. A tree of states is too large to hold, so each is read again in turn.
    OfFile {
        path: Rc<Path>,
        checksum: Rc<str>,
    },
}

impl Contents {
    pub fn checksum(&self) -> String {
        match self {
            Self::Bytes(bytes) => sha256(bytes),
            Self::OfFile { checksum, .. } => checksum.to_string(),
        }
    }

    pub fn equals(&self, other: &[u8]) -> bool {
        match self {
            Self::Bytes(bytes) => **bytes == *other,
            Self::OfFile { checksum, .. } => **checksum == sha256(other),
        }
    }
}
