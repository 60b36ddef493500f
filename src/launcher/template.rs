//! Text handling that both kinds of script share.

use std::io::Write;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;

pub const LINE_WIDTH: usize = 76;

/// The heading stays, since it alone is not indented.
pub fn without_comments_and_indentation(script: &str) -> String {
    let is_filler = |line: &&str| line.trim().is_empty() || (line.starts_with(' ') && line.trim().starts_with('#'));
    script.lines().filter(|line| !is_filler(line)).map(|line| format!("{}\n", line.trim())).collect()
}

/// Each placeholder occurs once, in the order given. A value is never searched, so it may look like a placeholder.
pub fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let (mut filled, mut rest) = (String::new(), template);
    for (placeholder, value) in values {
        let (before, after) = rest.split_once(placeholder).expect("the templates have every placeholder");
        filled.extend([before, value]);
        rest = after;
    }
    filled + rest
}

pub fn pack(program: &[u8]) -> Result<String> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(program)?;
    Ok(gzip.finish()?.chunks(LINE_WIDTH / 4 * 3).map(|line| BASE64_STANDARD.encode(line) + "\n").collect())
}
