//! The main job: configure, install, start, and say how it went. `-C` and `upgrade` are the same with another `Goal`.

mod order;
mod planner;
mod post_install;
mod quickstart;
mod roles;
mod services;
mod task;

#[cfg(test)]
pub use self::task::Install;
pub use self::task::{Outcome, run};
