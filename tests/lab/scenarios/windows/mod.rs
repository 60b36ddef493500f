//! The program for Windows, under Wine, with Salt's own installer script and a real master.

mod changes;
mod first_runs;
mod histories;
