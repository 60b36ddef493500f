//! Linux and the BSDs.

pub mod accounts;
pub mod children;
pub mod files;
pub mod given_files;
pub mod given_trees;
pub mod interfaces;
pub mod machine;
pub mod own_file;
pub mod processes;
pub mod signals;
pub mod startup;
