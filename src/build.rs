//! Lists the files in `distros/` for the compiler, so that a new distribution needs no line of Rust.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=distros");
    let mut files = Vec::new();
    for entry in fs::read_dir("distros")? {
        let path = entry?.path();
        if path.extension() == Some("yaml".as_ref()) && !path.ends_with("refused.yaml") {
            files.push(format!(r#"include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", {path:?}))"#));
        }
    }
    files.sort();
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    fs::write(out.join("distros.rs"), format!("&[{}]", files.join(", ")))
}
