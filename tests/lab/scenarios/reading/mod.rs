//! We read a configuration as Salt does, and place all that we are given.

mod comparison;
mod folders;
mod given;
mod masters;
mod settings;
