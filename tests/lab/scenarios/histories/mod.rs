//! Hosts with a past: random ones, and those that an earlier release made.
