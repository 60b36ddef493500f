//! Runs a command that may take any time, and passes on what it says while it runs.

use std::time::Duration;

use anyhow::Result;

use super::programs::{self, Ended};
use crate::model::command::Command;

/// `each_line` gets the lines of standard error as they come. The command keeps the caller's language settings, and
/// all its output is read.
pub fn run(command: &Command, mut each_line: impl FnMut(&str)) -> Result<Ended> {
    let pass_on = |[_, errors]: [String; 2]| errors.lines().for_each(|line| each_line(line.trim_end()));
    programs::supervise(&command.clone().limit(Duration::MAX), u64::MAX, |_| (), pass_on)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_of_standard_error_is_passed_on_up_to_the_last() {
        let mut lines = Vec::new();
        let ended = run(&Command::script("echo result; seq 50000 >&2"), |line| lines.push(line.to_string())).unwrap();
        assert!(lines.iter().map(|line| line.parse::<u32>().unwrap()).eq(1..=50000));
        assert_eq!(ended.stdout, "result\n");
    }
}
