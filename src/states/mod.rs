//! `--states`, `--pillar` and `--apply`.

pub mod apply;
pub mod plan;
