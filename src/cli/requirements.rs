//! `--pip-requirements`: a file of pip's, with one package on each line.

use std::path::Path;

use anyhow::Result;

use super::values;
use crate::base::problem::refusal;
use crate::os::input;

/// They all go on one command line, which Windows keeps short.
const MOST_BYTES: usize = 16 * 1024;

pub fn read(path: &Path) -> Result<Vec<String>> {
    parse(&input::text(path)?, &path.display().to_string())
}

fn parse(text: &str, name: &str) -> Result<Vec<String>> {
    let (mut packages, mut bytes) = (Vec::new(), 0);
    for (number, line) in (1..).zip(text.lines()) {
        let (line, place) = (format!(" {}", line.replace('\t', " ")), format!("line {number} of {name}"));
        // A `#` within a word, as in an address, begins no comment.
        let package = line.split(" #").next().unwrap_or_default().trim();
        if package.starts_with('-') || package.contains(" --") || package.ends_with('\\') {
            let hint = "give one package on each line, with no hashes; name an index with --pip-index";
            return Err(refusal(format!("{place} has an option of pip's, or goes on in the next line"), hint));
        }
        bytes += package.len();
        if bytes > MOST_BYTES {
            return Err(refusal(
                format!("the packages in {name} are over the limit of 16 KiB"),
                "install so many with a state",
            ));
        }
        if !package.is_empty() {
            packages.push(values::operand(package, &place)?);
        }
    }
    Ok(packages)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packages_come_through_any_comments_and_spacing() {
        let known = ["six", "a[b]>=1, <2", "c @ https://example.com/c.zip#sha256=0", "d; os_name == 'nt'"];
        let mut random = fastrand::Rng::with_seed(16);
        for _ in 0..200 {
            let packages: Vec<&str> = (0..random.usize(..5)).map(|_| random.choice(known).unwrap()).collect();
            let mut line = |package| {
                let before = random.choice(["", "  ", "\t", "\n", "# -r x\n"]).unwrap();
                format!("{before}{package}{}\n", random.choice(["", " ", " # why", "\t#--x"]).unwrap())
            };
            let text: String = packages.iter().map(&mut line).collect();
            assert_eq!(parse(&text, "file").unwrap(), packages, "{text}");
        }
    }

    #[test]
    fn pips_own_options_are_refused_with_their_line() {
        for text in ["six\n-r other.txt", "six\na==1 --hash=sha256:0", "six\na==1 \\"] {
            assert!(parse(text, "file").unwrap_err().to_string().starts_with("line 2 of file"), "{text}");
        }
    }
}
