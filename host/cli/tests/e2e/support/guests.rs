//! Builds the plugins that tests use.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use super::Project;

pub(crate) fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// The folder for files that are worth keeping between test runs.
pub(crate) fn build_folder() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
}

/// Builds `tests/guests/probe` once, and returns the path of the plugin.
pub(crate) fn probe() -> &'static Path {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(|| build("probe"));
    &BUILT
}

/// Builds `tests/guests/plain` once, and returns the path of the plugin.
pub(crate) fn plain() -> &'static Path {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(|| build("plain"));
    &BUILT
}

fn build(name: &str) -> PathBuf {
    let arguments = [
        "build",
        "--locked",
        "--package",
        name,
        "--profile",
        "plugin",
        "--target",
        "wasm32-wasip2",
        "--target-dir",
    ];
    assert_succeeds(
        Command::new(env!("CARGO")).current_dir(repository()).args(arguments).arg(build_folder()),
    );
    build_folder().join(format!("wasm32-wasip2/plugin/{name}.wasm"))
}

/// Runs a command, and asserts that it succeeds.
pub(crate) fn assert_succeeds(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(
        output.status.success(),
        "{command:?} failed:\n{}{}",
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    );
}

/// Returns the command that tests a scaffold, given what `plugin new` has printed.
pub(crate) fn native_test(project: &Project, printed: &str) -> Command {
    let test = printed.lines().find_map(|line| line.trim().strip_prefix("Test it with: "));
    // The build uses the release profile too, so Cargo compiles the macros only once.
    let test = test.expect(printed).replace("cargo test", "cargo test --release");
    let mut command = Command::new("sh");
    with_shared_target_dir(command.args(["-c", &test]).current_dir(project.path(".")));
    command
}

/// Makes scaffolded Rust projects share one build folder, and use only crates that are already
/// downloaded.
pub(crate) fn with_shared_target_dir(command: &mut Command) -> &mut Command {
    command
        .env("CARGO_TARGET_DIR", build_folder().join("scaffolds"))
        .env("CARGO_NET_OFFLINE", "true")
}
