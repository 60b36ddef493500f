//! Whose a thing on the host is: ours, Salt's, or someone else's.

mod claims;
pub mod pillar;
pub mod salt_folder;
mod sweep;

pub use self::claims::tree_mark;
pub use self::sweep::{Sweep, Verdict};
