//! Builds the plugins that tests use.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

pub(crate) fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// For what is worth keeping between test runs.
pub(crate) fn build_folder() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
}

pub(crate) fn probe() -> &'static Path {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
        let arguments =
            "build --locked --package probe --profile plugin --target wasm32-wasip2 --target-dir";
        succeed(
            Command::new(env!("CARGO"))
                .current_dir(repository())
                .args(arguments.split(' '))
                .arg(build_folder()),
        );
        build_folder().join("wasm32-wasip2/plugin/probe.wasm")
    });
    &BUILT
}

pub(crate) fn succeed(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
}
