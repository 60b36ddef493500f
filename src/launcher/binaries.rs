//! Reads the binaries for a script, and tells from its header which platform each is for.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::os::{input, own_file};

/// The one platform of `bootstrap-salt.ps1`.
pub const WINDOWS: &str = "Windows-x86_64";

const ESCAPED_IN_A_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub struct Binary {
    /// What a web server has to call it.
    pub name: String,
    pub bytes: Vec<u8>,
}

pub type ByPlatform = BTreeMap<String, Binary>;

/// A system and a machine, as `bootstrap-salt.sh` names its host's, such as `Linux` and `x86_64`.
type Platform = (&'static str, &'static str);

/// No paths means this program, under the name that it has in a release.
pub fn read_by_platform(paths: &[PathBuf]) -> Result<ByPlatform> {
    let own = [own_file::path()?];
    let (mut binaries, mut origins) = (ByPlatform::new(), BTreeMap::new());
    for path in if paths.is_empty() { &own } else { paths } {
        let bytes = input::regular_file(path)?;
        let (system, machine) = platform_of(&bytes).with_context(|| format!("cannot pack {}", path.display()))?;
        let platform = format!("{system}-{machine}");
        if let Some(earlier) = origins.insert(platform.clone(), path) {
            bail!("{} and {} are both for {platform}; give one binary a platform", earlier.display(), path.display());
        }
        let name = match path.file_name().filter(|_| !paths.is_empty()) {
            Some(name) => utf8_percent_encode(&name.to_string_lossy(), ESCAPED_IN_A_URL).to_string(),
            None => release_name(system, machine),
        };
        binaries.insert(platform, Binary { name, bytes });
    }
    Ok(binaries)
}

fn release_name(system: &str, machine: &str) -> String {
    let ending = match system {
        "Darwin" => "macos".into(),
        "Windows" => "windows.exe".into(),
        _ => system.to_lowercase(),
    };
    format!("minion-bootstrap-{machine}-{ending}")
}

fn platform_of(program: &[u8]) -> Result<Platform> {
    match program {
        [b'M', b'Z', ..] => pe_platform(program),
        [0xcf, 0xfa, 0xed, 0xfe, ..] => mach_o_platform(program),
        [0xca, 0xfe, 0xba, 0xbe, ..] => bail!("it is a universal binary; give one binary for each architecture"),
        _ => elf_platform(program),
    }
}

fn elf_platform(program: &[u8]) -> Result<Platform> {
    let Some(header) = program.first_chunk::<52>().filter(|header| header.starts_with(b"\x7fELF")) else {
        bail!("it is not an ELF binary, nor one for macOS or Windows");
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
    // On FreeBSD, as on macOS and Windows, the system's own libraries are the interface that lasts.
    ensure!(
        system != "Linux" || !names_a_loader(program),
        "it is not static, so it would fail on a host with another libc"
    );
    Ok((system, machine))
}

/// Whether one of an ELF file's program headers is `PT_INTERP`.
fn names_a_loader(program: &[u8]) -> bool {
    const INTERPRETER: u32 = 3;
    // Where the file's header has the offset of those headers, and then the size and the number of them.
    let (offset_at, sizes_at) = if program[4] == 2 { (32, 54) } else { (28, 42) };
    let [offset, sizes] = [offset_at, sizes_at].map(|at| word_at(program, at).unwrap_or_default() as usize);
    (0..sizes >> 16).any(|index| word_at(program, offset.saturating_add(index * (sizes & 0xffff))) == Some(INTERPRETER))
}

fn mach_o_platform(program: &[u8]) -> Result<Platform> {
    const EXECUTABLE: u32 = 2;
    let machine = match word_at(program, 4) {
        Some(0x0100_0007) => "x86_64",
        Some(0x0100_000c) => "aarch64",
        _ => bail!("it is for macOS, but not for x86_64 or aarch64"),
    };
    ensure!(word_at(program, 12) == Some(EXECUTABLE), "it is a Mach-O file, but not an executable");
    Ok(("Darwin", machine))
}

fn pe_platform(program: &[u8]) -> Result<Platform> {
    const X86_64: u16 = 0x8664;
    const EXECUTABLE: u16 = 0x0002;
    const LIBRARY: u16 = 0x2000;
    // The DOS header ends with the offset of the real one.
    let header = word_at(program, 60).and_then(|offset| program.get(offset as usize..)?.first_chunk::<24>());
    let Some(header) = header.filter(|header| header.starts_with(b"PE\0\0")) else {
        bail!("it begins as a program for Windows does, but has no PE header");
    };
    let half_word = |offset: usize| u16::from_le_bytes([header[offset], header[offset + 1]]);
    ensure!(half_word(4) == X86_64, "it is for Windows, but not for x86_64");
    ensure!(half_word(22) & (EXECUTABLE | LIBRARY) == EXECUTABLE, "it is a PE file, but not an executable");
    Ok(("Windows", "x86_64"))
}

fn word_at(program: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*program.get(offset..)?.first_chunk()?))
}
