//! Where Salt comes from. Each source says which steps bring it; none runs anything.

pub mod bundled_packages;
pub mod carry;
pub mod extras;
mod folders;
mod git;
pub mod installer;
mod logins;
pub mod origins;
mod packages;
pub mod pip;
pub mod pip_files;
pub mod repository;
mod select;
mod source;
pub mod switch;
mod tarball;
pub mod trust;
mod virtualenv;

pub use self::select::select;
pub use self::source::Source;
