//! Linux, macOS and the BSDs.

pub mod accounts;
pub mod children;
pub mod file_system;
pub mod interfaces;
pub mod machine;
pub mod pinning;
pub mod private_folders;
pub mod processes;
pub mod startup;
pub mod windows_api;
