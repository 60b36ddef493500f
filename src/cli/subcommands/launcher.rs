//! Wraps binaries in a `bootstrap-salt.sh`, for callers that can only handle a text script.
//!
//! The script is `launcher.sh`, then filler, then each binary as gzip in base64 under a `# PLATFORM` line.
//! salt-cloud renders it with Jinja, so it must never hold `{{`, `{%` or `{#`.

use std::collections::BTreeMap;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::os::files;
use crate::os::own_file;

const TEMPLATE: &str = include_str!("launcher.sh");

/// The script runs nothing unless it ends with this line.
const LAST_LINE: &str = "# end of bootstrap-salt.sh";

const LINE_WIDTH: usize = 76;

/// Twice what dash, the greediest shell, reads from a pipe beyond the command that it is running.
const READ_AHEAD: usize = 16 * 1024;

/// Returns a script that runs whichever of `binaries` fits the host. No binaries means this program.
pub fn render(binaries: &[PathBuf]) -> Result<String> {
    let paths = if binaries.is_empty() { &[own_file::path()?] } else { binaries };
    let programs = read_by_platform(paths)?;
    let platforms: Vec<&str> = programs.keys().map(String::as_str).collect();

    let mut script = TEMPLATE
        .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
        .replace("@PLATFORMS@", &platforms.join(" "))
        .replace("@LAST_LINE@", LAST_LINE);
    script += "\n# Filler, for shells that read ahead in a pipe.\n";
    script += &format!("{}\n", "#".repeat(LINE_WIDTH)).repeat(READ_AHEAD / LINE_WIDTH);
    for (platform, (_, program)) in &programs {
        script += &format!("# {platform}\n{}", pack(program)?);
    }
    Ok(script + LAST_LINE + "\n")
}

fn read_by_platform(paths: &[PathBuf]) -> Result<BTreeMap<String, (&Path, Vec<u8>)>> {
    let mut programs = BTreeMap::new();
    for path in paths {
        let program = files::read(path).with_context(|| format!("could not read {}", path.display()))?;
        let platform = platform_of(&program).with_context(|| format!("cannot pack {}", path.display()))?;
        if let Some((earlier, _)) = programs.insert(platform.clone(), (path.as_path(), program)) {
            bail!("{} and {} are both for {platform}; give one binary a platform", earlier.display(), path.display());
        }
    }
    Ok(programs)
}

/// Names the platform of an ELF executable as the script names its host, such as `Linux-x86_64`.
fn platform_of(program: &[u8]) -> Result<String> {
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
    Ok(format!("{system}-{machine}"))
}

fn pack(program: &[u8]) -> Result<String> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(program)?;
    Ok(gzip.finish()?.chunks(LINE_WIDTH / 4 * 3).map(|line| BASE64_STANDARD.encode(line) + "\n").collect())
}
