//! Plain data that the other parts pass to each other. Nothing here touches the host.

pub mod access;
pub mod action;
pub mod answer;
pub mod command;
pub mod daemon;
pub mod distro;
pub mod layout;
pub mod link;
pub mod manifest;
pub mod platform;
pub mod process;
pub mod receipt;
pub mod repository;
pub mod request;
pub mod saved_state;
pub mod service;
pub mod states;
pub mod step;
pub mod token;
pub mod token_store;
pub mod version;
pub mod windows;
