//! `--states`, `--formula`, `--pillar` and `--apply`.

pub mod apply;
mod blanking;
mod copies;
pub mod plan;
mod roots;
