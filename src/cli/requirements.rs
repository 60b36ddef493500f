//! The Python packages of a run, and their indexes: from options, and from a requirements file of pip's.

use anyhow::Result;

use super::flags::Install;
use super::values;
use crate::base::problem::refusal;
use crate::model::request::Request;
use crate::os::{env, input};

/// They all go on one command line, which Windows keeps short.
const MOST_BYTES: usize = 16 * 1024;

#[derive(Default)]
struct Requirements {
    packages: Vec<String>,
    index: Option<String>,
    extra_indexes: Vec<String>,
}

/// `--pip-index` wins over the file's `--index-url`.
pub fn take(flags: &Install, request: &mut Request) -> Result<()> {
    let file = match &flags.parts.pip_requirements {
        Some(path) => parse(&input::text(path)?, &path.display().to_string(), env::variable)?,
        None => Requirements::default(),
    };
    let named = flags.parts.pip_packages.iter().map(|spec| values::operand(spec.trim(), "--pip-package"));
    request.pip_packages = named.chain(file.packages.into_iter().map(Ok)).collect::<Result<_>>()?;
    // Templates pass an empty word for a setting that was left out.
    let index = flags.repository.pip_index.as_deref().filter(|url| !url.is_empty());
    request.pip_index = index.map(|url| values::operand(url, "--pip-index")).transpose()?.or(file.index);
    request.extra_pip_indexes = file.extra_indexes;
    request.network.allows_plain_sources = flags.repository.plain_http;
    Ok(())
}

fn parse(text: &str, name: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Requirements> {
    let (mut found, mut bytes) = (Requirements::default(), 0);
    for (number, line) in (1..).zip(text.lines()) {
        let (line, place) = (format!(" {}", line.replace('\t', " ")), format!("line {number} of {name}"));
        // A `#` within a word, as in an address, begins no comment.
        let line = expanded(line.split(" #").next().unwrap_or_default().trim(), &place, &variable)?;
        bytes += line.len();
        if bytes > MOST_BYTES {
            return Err(refusal(
                format!("the packages in {name} are over the limit of 16 KiB"),
                "install so many with a state",
            ));
        }
        let (option, value) = line.split_once([' ', '=']).unwrap_or_default();
        let address = || values::operand(value.trim().trim_matches(['"', '\'']), &place);
        match option {
            _ if line.is_empty() => (),
            _ if line.contains(" --") || line.ends_with('\\') => return Err(unusable(&place)),
            "-i" | "--index-url" => found.index = Some(address()?),
            "--extra-index-url" => found.extra_indexes.push(address()?),
            _ if line.starts_with('-') => return Err(unusable(&place)),
            _ => found.packages.push(values::operand(&line, &place)?),
        }
    }
    Ok(found)
}

fn unusable(place: &str) -> anyhow::Error {
    refusal(
        format!("{place} has an option of pip's that we cannot pass on, or goes on in the next line"),
        "give one package, --index-url or --extra-index-url on each line, with no hashes",
    )
}

/// As in pip, only `${NAME}` in capitals, digits and underscores is a variable.
fn expanded(line: &str, place: &str, variable: impl Fn(&str) -> Option<String>) -> Result<String> {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| matches!(c, 'A'..='Z' | '0'..='9' | '_'));
    let mut pieces = line.split("${");
    let mut text = pieces.next().unwrap_or_default().to_string();
    for piece in pieces {
        let Some((name, rest)) = piece.split_once('}').filter(|(name, _)| is_name(name)) else {
            text += &format!("${{{piece}");
            continue;
        };
        let value = variable(name).filter(|value| !value.contains(char::is_control)).ok_or_else(|| {
            let message = format!("{place} needs the variable {name}, which is empty or has a line break");
            refusal(message, "set it for this command; sudo drops variables unless it is told to keep them")
        })?;
        text += &(value + rest);
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Requirements> {
        parse(text, "file", |name| (name == "TOKEN").then(|| "s3${X}".into()))
    }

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
            assert_eq!(read(&text).unwrap().packages, packages, "{text}");
        }
    }

    #[test]
    fn indexes_are_taken_and_variables_are_expanded_once() {
        let text = "-i https://a\n--index-url=https://me:${TOKEN}@b # ${UNSET}\n--extra-index-url  'https://c'\n\
                    x @ https://d/$TOKEN/${lower}/${TOKEN}";
        let found = read(text).unwrap();
        assert_eq!(found.index.unwrap(), "https://me:s3${X}@b");
        assert_eq!(found.extra_indexes, ["https://c"]);
        assert_eq!(found.packages, ["x @ https://d/$TOKEN/${lower}/s3${X}"]);
    }

    #[test]
    fn other_options_and_unset_variables_are_refused_with_their_line() {
        for text in
            ["six\n-r other.txt", "six\na==1 --hash=sha256:0", "six\na==1 \\", "six\n${UNSET}", "six\n--index-url"]
        {
            assert!(read(text).err().unwrap().to_string().starts_with("line 2 of file"), "{text}");
        }
    }
}
