//! Windows, through its own APIs.

pub mod accounts;
pub mod children;
pub mod file_system;
pub mod interfaces;
pub mod machine;
pub mod pinning;
pub mod private_folders;
mod process_tree;
pub mod processes;
mod raw;
mod registry;
mod security;
mod services;
mod sockets;
pub mod startup;
pub mod windows_api;
