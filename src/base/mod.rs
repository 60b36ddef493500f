//! Small subjects that every other part uses. Nothing here knows of Salt or touches the host.

pub mod checksum;
pub mod network;
pub mod openpgp;
pub mod path;
pub mod problem;
pub mod secrets;
pub mod shell;
pub mod text;
