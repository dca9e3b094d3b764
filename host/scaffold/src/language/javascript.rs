//! Builds a JavaScript or TypeScript plugin with esbuild and componentize-qjs, on QuickJS.

use std::{fs, path::Path, process::Command};

use anyhow::{Context as _, Result, anyhow, ensure};
use folkmoot_os::files::symlink;
use serde_json::json;

use super::{BuildContext, snapshot};
use crate::{
    embedded::{self, SDK_FOLDER},
    process,
    role::Role,
    world::{self, WORLD},
};

pub(super) const ENTRY_FILES: [&str; 2] = ["plugin.js", "plugin.ts"];
/// The name of the folder in the cache. Raise its number with any change to [`PACKAGES`].
const TOOLCHAIN: &str = "javascript-1";
/// The build's tools, and then the packages that `polyfills.js` puts into each component.
const PACKAGES: [&str; 10] = [
    "componentize-qjs@0.5.0",
    "esbuild@0.28.2",
    "@jridgewell/sourcemap-codec@1.6.0",
    "@exodus/bytes@1.16.0",
    "buffer@6.0.3",
    "core-js@3.52.0",
    "event-target-shim@6.0.2",
    "formdata-node@6.0.3",
    "headers-polyfill@5.0.1",
    "web-streams-polyfill@4.5.1",
];
/// The files of the Node.js program that does the build.
const DRIVER: [(&str, &str); 8] = [
    ("package.json", r#"{ "type": "module" }"#),
    ("build.js", include_str!("../../drivers/javascript/build.js")),
    ("bundle.js", include_str!("../../drivers/javascript/bundle.js")),
    ("heap.js", include_str!("../../drivers/javascript/heap.js")),
    ("polyfills.js", include_str!("../../drivers/javascript/polyfills.js")),
    ("roles.js", include_str!("../../drivers/javascript/roles.js")),
    ("sources.js", include_str!("../../drivers/javascript/sources.js")),
    ("stack.js", include_str!("../../drivers/javascript/stack.js")),
];
const IMPORTS: [&str; 3] = [
    "wasi:clocks/monotonic-clock@0.2.0",
    "wasi:http/outgoing-handler@0.2.0",
    "wasi:random/random@0.2.0",
];
const VERSION_CHECK: &str = "process.exit(Number(parseInt(process.versions.node) < 20))";
const INSTALL_HINT: &str = "hint: on Debian 13 or later, run: sudo apt-get install nodejs npm; \
                        elsewhere see https://nodejs.org";

/// Creates the link that `npm install` would create, so that the user need not run it.
pub(super) fn link_sdk(project: &Path) -> Result<()> {
    let link = project.join("node_modules/folkmoot");
    if link.symlink_metadata().is_ok() {
        return Ok(());
    }
    fs::create_dir_all(project.join("node_modules"))
        .and_then(|()| symlink(&Path::new("..").join(SDK_FOLDER), &link))
        .with_context(|| format!("cannot make {}", link.display()))
}

pub(super) fn build(context: &BuildContext) -> Result<Vec<u8>> {
    check_node()?;
    let packages = context.toolchains.program(TOOLCHAIN, "node_modules", install)?;
    let driver = context.scratch.join("driver");
    for (name, text) in DRIVER {
        embedded::write(&driver.join(name), text)?;
    }
    symlink(&packages, &driver.join("node_modules")).context("cannot link to the toolchain")?;

    let mut source = context.project.join("plugin.js");
    if !source.is_file() {
        source.set_extension("ts");
    }
    let component = context.scratch.join("plugin.wasm");
    let prepare = |roles: &[Role]| {
        let hint = "export what tool(), selector(), agent() or hook() returns";
        let wit = world::write(context.scratch, roles, &IMPORTS, hint)?;
        let build = json!({
            "project": context.project.to_string_lossy(),
            "source": source.to_string_lossy(),
            "roles": Role::to_json(roles),
            "wit": wit.to_string_lossy(),
            "world": WORLD,
            "component": component.to_string_lossy(),
        });
        let mut node = Command::new("node");
        node.arg(driver.join("build.js")).arg(build.to_string());
        Ok(node)
    };
    snapshot::build(&source, |role| format!(" {role}("), &component, prepare)
}

pub(super) fn check_node() -> Result<()> {
    ensure!(
        process::succeeds(Command::new("node").args(["--eval", VERSION_CHECK])),
        "it needs Node.js 20 or later\n{INSTALL_HINT}"
    );
    Ok(())
}

pub(super) fn check_npm() -> Result<()> {
    ensure!(
        process::succeeds(Command::new("npm").arg("--version")),
        "it needs npm\n{INSTALL_HINT}"
    );
    Ok(())
}

fn install(folder: &Path) -> Result<()> {
    check_npm()?;
    let arguments = "install --ignore-scripts --no-audit --no-fund --loglevel error --prefix";
    let mut npm = Command::new("npm");
    npm.args(arguments.split(' ')).arg(folder).args(PACKAGES);
    process::run(&mut npm)
        .map_err(|error| anyhow!("{error}\nhint: check that npm can reach its registry"))
}
