//! Salt's configuration is read as Salt reads it, and nothing that was given is dropped.
