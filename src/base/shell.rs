//! Words as a POSIX shell reads them.

/// Quotes one word for a POSIX shell, where it needs it.
pub fn quote(word: &str) -> String {
    // shlex would also quote `a=b`, which makes most package commands hard to read.
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_./:=+,@%".contains(c);
    if !word.is_empty() && word.chars().all(plain) { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
