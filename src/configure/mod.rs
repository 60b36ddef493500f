//! The files that give a daemon its identity. All of them are written before any package of Salt's is installed.

pub mod advice;
mod check;
mod draft;
mod drop_ins;
mod fips;
mod given;
mod in_force;
mod keys;
mod older_minions;
mod places;
mod plan;
pub mod quickstart;
mod services;
pub mod single_settings;
mod stored_keys;
pub mod types;

pub use self::plan::plan;
