//! `seal`: makes this host fit to be cloned.

mod cache;
mod plan;
mod secrets;
mod task;

#[cfg(test)]
pub use self::task::Seal;
pub use self::task::run;
