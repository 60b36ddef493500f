//! The files that give a daemon its identity. All of them are written before any package of Salt's is installed.

pub mod advice;
mod check;
mod draft;
mod drop_ins;
pub mod fips;
mod given;
mod keys;
pub mod master_key;
mod places;
mod plan;
pub mod quickstart;
pub mod single_settings;

pub use self::plan::plan;
