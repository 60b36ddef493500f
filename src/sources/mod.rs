//! Where Salt comes from. Each source says which steps bring it; none runs anything.

pub mod extras;
mod folders;
mod git;
pub mod installer;
mod packages;
pub mod pip;
pub mod repository;
mod select;
mod source;
pub mod switch;
mod tarball;
mod virtualenv;

pub use self::select::select;
pub use self::source::Source;
