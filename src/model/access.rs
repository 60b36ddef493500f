//! Who may read a file or a folder. Plans speak in these words, and `os` applies them.

use std::fmt;

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Everyone,
    /// Everyone may read and run it.
    Program,
    /// Its owner, and the group of the daemon that reads it.
    Daemon,
    Owner,
    /// Its owner alone, who may not write it either. Salt wants that of a private key.
    OwnerReadOnly,
    /// Those who could read the file that it replaces.
    AsBefore,
    /// The Unix mode of the file that it is a copy of.
    Copied(u32),
}

impl Access {
    /// As a Unix mode, which is also how a plan shows it.
    pub fn mode(self, is_folder: bool) -> u32 {
        let of_file = match self {
            Self::Everyone | Self::AsBefore => 0o644,
            Self::Program => 0o755,
            Self::Daemon => 0o640,
            Self::Owner => 0o600,
            Self::OwnerReadOnly => 0o400,
            Self::Copied(mode) => mode,
        };
        // Whoever may list a folder may enter it.
        if is_folder { of_file | (of_file & 0o444) >> 2 } else { of_file }
    }

    pub fn shown(self, is_folder: bool) -> impl fmt::Display {
        if self == Self::AsBefore { "its mode stays".into() } else { format!("{:04o}", self.mode(is_folder)) }
    }
}
