//! `seal`: makes this host fit to be cloned. `plan.rs` says what it removes.

mod plan;
mod task;

pub use self::plan::suggest;
#[cfg(test)]
pub use self::task::Seal;
pub use self::task::run;
