//! Builds a JavaScript or TypeScript plugin with jco, on QuickJS.

use std::{fs, os::unix::fs::symlink, path::Path, process::Command};

use anyhow::{Context as _, Result, anyhow, ensure};
use serde_json::json;
use wasmparser::{Parser, Payload};

use super::{BuildContext, snapshot};
use crate::{
    embedded::{self, SDK_FOLDER},
    process,
    role::Role,
    world::{self, WORLD},
};

pub(super) const ENTRY_FILES: [&str; 2] = ["plugin.js", "plugin.ts"];
const JCO_VERSION: &str = "1.42.0";
/// jco accepts a range of versions of these two. They are pinned because they shape the component.
const PINNED_PACKAGES: [&str; 2] = ["componentize-qjs@0.5.0", "rolldown@1.6.0"];
const ROLE_CHECK: &str = include_str!("../../drivers/roles.js");
/// The one function of WASI that the SDK calls itself.
const RANDOM_INTERFACE: &str = "wasi:random/random@0.2.0";
const RANDOM_WIT: &str = "package wasi:random@0.2.0;\n\
                          interface random { get-random-bytes: func(len: u64) -> list<u8>; }\n";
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
        .and_then(|()| symlink(Path::new("..").join(SDK_FOLDER), &link))
        .with_context(|| format!("cannot make {}", link.display()))
}

pub(super) fn build(context: &BuildContext) -> Result<Vec<u8>> {
    check_node()?;
    let jco = context.toolchains.program(
        &format!("jco-{JCO_VERSION}"),
        "node_modules/.bin/jco",
        install,
    )?;
    let mut source = context.project.join("plugin.js");
    if !source.is_file() {
        source.set_extension("ts");
    }
    // This path is the copy that the plugin imports, even if a package manager replaced the link.
    let sdk = context.project.join("node_modules/folkmoot/src");

    let in_sdk = |file: &str| json!(sdk.join(file).to_string_lossy());
    // With an older target, async functions become plain ones, and the SDK could not refuse them.
    let bundler = format!(
        "export default {{ external: [/^(folkmoot|wasi):/], \
         transform: {{ target: 'es2017', inject: {{ console: [{}, 'console'] }} }} }};\n",
        in_sdk("globals.js")
    );
    embedded::write(&context.scratch.join("bundler.mjs"), bundler)?;
    embedded::write(&context.scratch.join("roles.js"), ROLE_CHECK)?;

    let prepare = |roles: &[Role]| {
        let hint = "export what tool(), selector() or agent() returns";
        let wit = world::write(context.scratch, roles, &[RANDOM_INTERFACE], hint)?;
        embedded::write(&wit.join("deps/random.wit"), RANDOM_WIT)?;
        let entry = format!(
            "import {{ getRandomBytes }} from '{RANDOM_INTERFACE}';\n\
             import {loading};\n\
             import {{ exportsOf }} from {component};\n\
             import {{ rolesOf }} from {sdk_roles};\n\
             import {{ check }} from './roles.js';\n\
             import * as plugin from {plugin};\n\
             check(rolesOf(plugin), {expected});\n\
             export const {{ tools, selector, agent }} = exportsOf(plugin, getRandomBytes);\n",
            loading = in_sdk("loading.js"),
            component = in_sdk("component.js"),
            sdk_roles = in_sdk("roles.js"),
            plugin = json!(source.to_string_lossy()),
            expected = Role::to_json(roles),
        );
        embedded::write(&context.scratch.join("entry.js"), entry)?;
        let arguments = "componentize entry.js --bundle --backend qjs --backend-qjs-disable-async \
                         --bundle-config bundler.mjs --out plugin.wasm --world-name";
        let mut componentize = Command::new(&jco);
        componentize.current_dir(context.scratch).args(arguments.split(' '));
        componentize.args([WORLD, "--wit"]).arg(wit);
        Ok(componentize)
    };
    let marker = |role: &str| format!("= {role}(");
    let component =
        snapshot::build(&source, marker, &context.scratch.join("plugin.wasm"), prepare)?;
    refuse_node_imports(&component)?;
    Ok(component)
}

/// jco turns some of Node's modules and globals into imports that only its own host has.
fn refuse_node_imports(component: &[u8]) -> Result<()> {
    for payload in Parser::new(0).parse_all(component) {
        let Payload::ComponentImportSection(imports) = payload? else { continue };
        for import in imports {
            let name = import?.name.name;
            ensure!(
                !name.starts_with("jco:"),
                "it uses a part of Node.js that a plugin lacks ({name})\n\
                 hint: remove that `node:` import or global, or the package that has it"
            );
        }
    }
    Ok(())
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
    npm.args(arguments.split(' ')).arg(folder).arg(format!("@bytecodealliance/jco@{JCO_VERSION}"));
    process::run(npm.args(PINNED_PACKAGES))
        .map_err(|error| anyhow!("{error}\nhint: check that npm can reach its registry"))
}
