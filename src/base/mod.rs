//! Small subjects that every other part uses. Nothing here knows of Salt or touches the host.

pub mod checksum;
pub mod hiding;
pub mod network;
pub mod openpgp;
pub mod path;
pub mod problem;
pub mod secret;
pub mod shell;
pub mod text;
