//! Holds the GitHub workflows to the toolchain that the crate names, and to fixed releases of their actions.

use std::fs;

#[test]
fn every_workflow_pins_rust_and_its_actions() {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.github/workflows")).unwrap();
    for path in files.map(|file| file.unwrap().path()) {
        let text = fs::read_to_string(&path).unwrap();
        assert!(text.contains(concat!("RUSTUP_TOOLCHAIN: \"", env!("CARGO_PKG_RUST_VERSION"), ".")), "{path:?}");
        assert!(!text.contains("rustup update"), "{path:?}");
        for action in text.lines().filter_map(|line| line.split_once("uses: ")).map(|(_, action)| action) {
            assert!(
                action.split_once("@v").is_some_and(|(_, release)| release.starts_with(char::is_numeric)),
                "{action}"
            );
        }
    }
}
