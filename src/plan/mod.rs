//! Decides what a run will do. Nothing here changes the host, so any distribution can be planned on any other.

mod access;
pub mod advice;
pub mod bundle;
mod configure;
pub mod diff;
mod extras;
mod fips;
pub mod forecast;
pub mod going_back;
mod install;
mod join;
mod list_setting;
mod master_key;
pub mod order;
mod post_install;
mod quickstart;
mod roles;
pub mod seal;
pub mod situation;
pub mod sources;
mod start;
pub mod states;
pub mod switch;
pub mod tokens;
pub mod uninstall;

pub use self::install::{Change, Finish};
pub use self::situation::Situation;
