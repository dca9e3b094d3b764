//! Finds and runs the `go` command.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context as _, Result, ensure};
use serde_json::{Map, json};

use crate::{embedded, process};

/// The oldest Go that the SDK supports is 1.N, for this N.
const OLDEST_MINOR: u32 = 26;
const INSTALL_HINT: &str = "hint: get Go 1.26 or later from https://go.dev/dl";
/// The SDK's additions to the standard library.
const OVERLAY: &str = "sdk/go/_overlay";

/// The Go toolchain that a project uses.
pub(crate) struct Go<'a> {
    project: &'a Path,
    root: PathBuf,
}

impl<'a> Go<'a> {
    /// Asks in the project's folder, since its `go.mod` can choose another toolchain.
    pub(crate) fn find(project: &'a Path) -> Result<Self> {
        let mut command = Command::new("go");
        command.current_dir(project).args(["env", "GOVERSION", "GOROOT"]);
        let output = process::capture(&mut command)
            .ok()
            .with_context(|| format!("Go is not installed\n{INSTALL_HINT}"))?;
        let stderr = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "go failed: {}", stderr.trim_end());

        let stdout = String::from_utf8_lossy(&output.stdout);
        let (version, root) = stdout.trim_end().split_once('\n').unwrap_or_default();
        ensure!(
            minor_version(version).is_some_and(|minor| minor >= OLDEST_MINOR),
            "{version} is too old\n{INSTALL_HINT}"
        );
        Ok(Self { project, root: root.into() })
    }

    /// Compiles the project with the SDK linked in, and returns the bytes of the core module.
    pub(super) fn build(&self, scratch: &Path) -> Result<Vec<u8>> {
        // Go refuses an overlay inside its module cache, where it keeps the toolchains that it has
        // downloaded. Through a link, it takes one anywhere.
        let root = scratch.join("goroot");
        folkmoot_os::files::symlink(&self.root, &root)?;
        let go = |subcommand: &str| {
            let mut command = Command::new(root.join("bin/go"));
            command.current_dir(self.project).env("GOROOT", &root).env("PWD", self.project);
            command.envs([("GOOS", "wasip1"), ("GOARCH", "wasm"), ("GOTOOLCHAIN", "local")]);
            // A `vendor` folder would lack the bindings, and a `go.work` may not list the project.
            command.env("GOWORK", "off").args([subcommand, "-mod=readonly", "-buildvcs=false"]);
            command
        };

        let packages =
            process::stdout(go("list").args(["-deps", "-f", "{{.Name}} {{.ImportPath}}"]))?;
        ensure!(
            packages.lines().last().is_some_and(|project| project.starts_with("main ")),
            "it is not a main package\nhint: write `package main`, and add `func main() {{}}`"
        );
        let uses_http = packages.lines().any(|package| package == "http net/http");
        let overlay = self.write_overlay(scratch, &root, uses_http)?;
        let module = scratch.join("core.wasm");
        let mut build = go("build");
        build.args(["-buildmode=c-shared", "-trimpath", "-overlay"]).arg(overlay);
        process::run(build.arg("-o").arg(&module))?;
        Ok(fs::read(module)?)
    }

    /// Writes the files that the compiler is to see in the standard library and in the project, and
    /// returns the path of their list.
    fn write_overlay(&self, scratch: &Path, root: &Path, uses_http: bool) -> Result<PathBuf> {
        let mut link = String::from("package main\n\nimport _ \"folkmoot/link\"\n");
        if uses_http {
            link += "import _ \"folkmoot/link/http\"\n";
        }
        let library = embedded::files(OVERLAY).filter(|file| file.path.ends_with(".go"));
        let files = library
            .map(|file| (root.join("src").join(file.path), file.text))
            .chain([(self.project.join("folkmoot_link.go"), link.as_str())]);

        let mut replacements = Map::new();
        for (index, (seen_at, text)) in files.enumerate() {
            let path = scratch.join(format!("overlay/{index}.go"));
            embedded::write(&path, text)?;
            replacements.insert(seen_at.display().to_string(), path.display().to_string().into());
        }
        let list = scratch.join("overlay.json");
        embedded::write(&list, json!({ "Replace": replacements }).to_string())?;
        Ok(list)
    }
}

/// Reads the 26 in versions such as `go1.26.3`, `go1.26rc1` and `devel go1.26-0a1b2c`.
fn minor_version(version: &str) -> Option<u32> {
    let (_, rest) = version.split_once("go1.")?;
    rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}
