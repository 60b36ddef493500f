//! Cuts one setting out of a YAML file, so that it can be copied without being rewritten.

use serde_json::{Value, json};

use super::document::{Document, Loader};

/// The lines of one top-level key. `None` unless Salt could read them by themselves, as it cannot with an alias.
pub fn block(yaml: &str, key: &str) -> Option<String> {
    let is_filler = |line: &str| {
        matches!(line.trim_start().chars().next(), None | Some('#')) || line.starts_with("---") || line.starts_with('%')
    };
    let first = yaml.lines().find(|line| !is_filler(line))?;
    let lines = if first.trim_start().starts_with('{') {
        // In a file like JSON, a key has no lines of its own.
        super::yaml::from_value(&json!({key: serde_yaml::from_str::<Value>(yaml).ok()?.get(key)?}))
    } else {
        let indent = &first[..first.len() - first.trim_start().len()];
        lines_of(yaml.lines().map(|line| line.strip_prefix(indent).unwrap_or(line)), key)?
    };
    Document::read(lines.as_bytes(), Loader::Salt).ok()?.get(key)?;
    Some(lines)
}

fn lines_of<'a>(lines: impl Iterator<Item = &'a str>, key: &str) -> Option<String> {
    let opens = |line: &str| {
        let after_key = line.trim_start_matches(['"', '\'']).strip_prefix(key);
        after_key.is_some_and(|rest| rest.trim_start_matches(['"', '\'', ' ']).starts_with(':'))
    };
    let continues = |line: &&str| {
        line.is_empty() || (line.starts_with([' ', '\t', '#', '-', ']', '}']) && !line.starts_with("---"))
    };
    let mut lines = lines.skip_while(|line| !opens(line));
    let mut found: Vec<&str> = [lines.next()?].into_iter().chain(lines.take_while(continues)).collect();
    while found.pop_if(|line| line.is_empty() || line.starts_with('#')).is_some() {}
    Some(found.join("\n") + "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_is_cut_out_as_written_or_not_at_all() {
        let lines = "grains:\n  a: yes # so\n";
        assert_eq!(block(&format!("id: x\n{lines}\n# next\nuser: y\n"), "grains").unwrap(), lines);
        assert_eq!(block("  id: x\n  grains:\n    a: yes # so\n  user: y\n", "grains").unwrap(), lines);
        assert_eq!(block("x: &x 1\ngrains: {a: *x}\n", "grains"), None);
        assert_eq!(block("<<: {grains: {}}\n", "grains"), None);
    }
}
