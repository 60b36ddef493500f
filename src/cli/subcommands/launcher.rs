//! `launcher`: makes a `bootstrap-salt.sh`, for callers that can only handle a text script.
//!
//! The script is `launcher.sh` around one of two ways to get the program. Either it carries each binary, as gzip in
//! base64 under a `# PLATFORM` line; or it is small, and downloads a binary whose SHA-256 it knows.
//! salt-cloud renders it with Jinja, so it must never hold `{{`, `{%` or `{#`.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use clap::{CommandFactory, Parser};
use flate2::Compression;
use flate2::write::GzEncoder;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::base::checksum::sha256;
use crate::base::problem::{Problem, Status, refusal};
use crate::base::shell;
use crate::cli::flags::{Cli, Launcher};
use crate::os::{files, own_file};
use crate::report::Report;

const FRAME: &str = include_str!("launcher.sh");
const UNPACK: &str = include_str!("launcher_unpack.sh");
const DOWNLOAD: &str = include_str!("launcher_download.sh");

/// A script that carries its binaries runs nothing unless it ends with this line.
const LAST_LINE: &str = "# end of bootstrap-salt.sh";

const LINE_WIDTH: usize = 76;

/// Twice what dash, the greediest shell, reads from a pipe beyond the command that it is running.
const READ_AHEAD: usize = 16 * 1024;

/// The most bytes that a script made with `--url` may have.
const SMALL: usize = 4000;

const ESCAPED_IN_A_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

struct Binary {
    /// What a web server has to call it.
    name: String,
    bytes: Vec<u8>,
}

type ByPlatform = BTreeMap<String, Binary>;

pub fn run(flags: &Launcher, report: &mut Report) -> Result<()> {
    let defaults = set_defaults(flags.default_args.as_deref().unwrap_or_default())?;
    let base = flags.url.as_deref().map(base_url).transpose()?;
    let binaries =
        read_by_platform(&flags.binaries).map_err(|error| Problem::new(Status::Refused, format!("{error:#}")))?;
    let script = match &base {
        Some(base) => downloading(&binaries, base, &defaults)?,
        None => carrying(&binaries, &defaults)?,
    };
    report.keep_standard_output_for_data();
    if let Some(base) = base {
        for (platform, binary) in &binaries {
            report.say(&format!("Serve the program for {platform} at {base}/{}", binary.name));
        }
    }
    Ok(std::io::stdout().write_all(script.as_bytes())?)
}

fn carrying(binaries: &ByPlatform, defaults: &str) -> Result<String> {
    let template = frame(binaries, "unpacks from the end of this file", UNPACK);
    let mut script = fill(&template, &[("@LAST_LINE@", LAST_LINE), ("@SET_DEFAULTS@", defaults)]);
    script += "\n# Filler, for shells that read ahead in a pipe.\n";
    script += &format!("{}\n", "#".repeat(LINE_WIDTH)).repeat(READ_AHEAD / LINE_WIDTH);
    for (platform, binary) in binaries {
        script += &format!("# {platform}\n{}", pack(&binary.bytes)?);
    }
    Ok(script + LAST_LINE + "\n")
}

fn downloading(binaries: &ByPlatform, base: &str, defaults: &str) -> Result<String> {
    let mut cases = Vec::new();
    for (platform, Binary { name, bytes }) in binaries {
        if binaries.values().filter(|other| other.name == *name).count() > 1 {
            return Err(refusal(format!("two binaries are named {name}, and would have one address"), "rename one"));
        }
        cases.push(format!("{platform}) file={name} sum={}", sha256(bytes)));
    }
    let template = without_comments_and_indentation(&frame(binaries, "downloads and checks", DOWNLOAD));
    let script = fill(
        &template,
        &[("@DOWNLOADS@)", &cases.join(" ;;\n")), ("@BASE@", &quote(base)), ("@SET_DEFAULTS@", defaults)],
    );
    if script.len() > SMALL {
        let message = format!("the script would have {} bytes, and may have {SMALL}", script.len());
        return Err(refusal(message, "shorten --default-args, or give fewer binaries"));
    }
    Ok(script)
}

/// `method` completes "which it", and `get_program` defines the shell function of that name.
fn frame(binaries: &ByPlatform, method: &str, get_program: &str) -> String {
    let platforms: Vec<&str> = binaries.keys().map(String::as_str).collect();
    let function: Vec<&str> = get_program.lines().filter(|line| !line.starts_with("# shellcheck")).collect();
    FRAME
        .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
        .replace("@METHOD@", method)
        .replace("@PLATFORMS@", &platforms.join(" "))
        .replace("@GET_PROGRAM@", &function.join("\n    "))
}

/// The heading stays, since it alone is not indented.
fn without_comments_and_indentation(script: &str) -> String {
    let is_filler = |line: &&str| line.trim().is_empty() || (line.starts_with(' ') && line.trim().starts_with('#'));
    script.lines().filter(|line| !is_filler(line)).map(|line| format!("{}\n", line.trim())).collect()
}

/// Each placeholder occurs once, in the order given. A value is never searched, so it may look like a placeholder.
fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let (mut filled, mut rest) = (String::new(), template);
    for (placeholder, value) in values {
        let (before, after) = rest.split_once(placeholder).expect("the templates have every placeholder");
        filled.extend([before, value]);
        rest = after;
    }
    filled + rest
}

/// An empty pair of quotes means nothing to the shell, and keeps Jinja from seeing a tag.
fn quote(word: &str) -> String {
    shell::quote(word).replace('{', "{''")
}

/// The line of shell that puts `arguments` first, unless the caller names a command such as `status`.
fn set_defaults(arguments: &str) -> Result<String> {
    let unusable = |fault: &str| {
        refusal(format!("--default-args {fault}"), "give the options of an install, quoted as for a shell")
    };
    let words = shlex::split(arguments).ok_or_else(|| unusable("has a quote that is not closed"))?;
    if words.is_empty() {
        return Ok(String::new());
    }
    match Cli::try_parse_from(["minion-bootstrap"].into_iter().chain(words.iter().map(String::as_str))) {
        Ok(Cli { task: None, .. }) => (),
        Err(error) if error.use_stderr() => {
            let text = error.to_string();
            let fault = text.lines().next().unwrap_or_default().trim_start_matches("error: ");
            return Err(unusable(&format!("cannot be read: {fault}")));
        }
        _ => return Err(unusable("names a command, or asks for help")),
    }
    let commands: Vec<String> = Cli::command()
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
        .map(|command| command.get_name().into())
        .collect();
    let quoted: Vec<String> = words.iter().map(|word| quote(word)).collect();
    Ok(format!(r#"case ${{1-}} in {}|help) ;; *) set -- {} "$@" ;; esac"#, commands.join("|"), quoted.join(" ")))
}

fn base_url(given: &str) -> Result<String> {
    let is_folder =
        |url: &url::Url| matches!(url.scheme(), "http" | "https") && url.query().is_none() && url.fragment().is_none();
    match url::Url::parse(given).ok().filter(is_folder) {
        Some(url) => Ok(url.as_str().trim_end_matches('/').into()),
        None => Err(refusal(
            "--url is not the address of a folder on a web server",
            "give one such as https://mirror.example.com/minion-bootstrap",
        )),
    }
}

/// No paths means this program, under the name that it has in a release.
fn read_by_platform(paths: &[PathBuf]) -> Result<ByPlatform> {
    let own = [own_file::path()?];
    let (mut binaries, mut origins) = (ByPlatform::new(), BTreeMap::new());
    for path in if paths.is_empty() { &own } else { paths } {
        let bytes = files::read(path).with_context(|| format!("could not read {}", path.display()))?;
        let (system, machine) = platform_of(&bytes).with_context(|| format!("cannot pack {}", path.display()))?;
        let platform = format!("{system}-{machine}");
        if let Some(earlier) = origins.insert(platform.clone(), path) {
            bail!("{} and {} are both for {platform}; give one binary a platform", earlier.display(), path.display());
        }
        let name = match path.file_name().filter(|_| !paths.is_empty()) {
            Some(name) => utf8_percent_encode(&name.to_string_lossy(), ESCAPED_IN_A_URL).to_string(),
            None => format!("minion-bootstrap-{machine}-{}", system.to_lowercase()),
        };
        binaries.insert(platform, Binary { name, bytes });
    }
    Ok(binaries)
}

/// The system and the machine of an ELF executable, as the script names its host's, such as `Linux` and `x86_64`.
fn platform_of(program: &[u8]) -> Result<(&'static str, &'static str)> {
    let Some(header) = program.first_chunk::<52>().filter(|header| header.starts_with(b"\x7fELF")) else {
        bail!("it is not an ELF binary");
    };
    let (byte_order, abi) = (header[5], header[7]);
    let half_word = |offset: usize| u16::from_le_bytes([header[offset], header[offset + 1]]);
    let machine = match (byte_order, half_word(18)) {
        (1, 40) => "arm",
        (1, 62) => "x86_64",
        (1, 183) => "aarch64",
        _ => bail!("it is not for x86_64, aarch64 or arm"),
    };
    let system = match abi {
        0 | 3 => "Linux",
        9 => "FreeBSD",
        _ => bail!("it is not for Linux or FreeBSD"),
    };
    // 2 is a plain executable, 3 a position-independent one.
    ensure!(matches!(half_word(16), 2 | 3), "it is an ELF file, but not an executable");
    Ok((system, machine))
}

fn pack(program: &[u8]) -> Result<String> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(program)?;
    Ok(gzip.finish()?.chunks(LINE_WIDTH / 4 * 3).map(|line| BASE64_STANDARD.encode(line) + "\n").collect())
}
