//! Hosts with a past: random ones, and those that an earlier release made.

mod false_words;
mod past_releases;
mod random;
