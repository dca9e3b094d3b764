use std::{fs, os::unix::fs::symlink, path::Path, process::Command};

use anyhow::{Context as _, Result, anyhow, ensure};
use serde_json::json;
use wasmparser::{Parser, Payload};

use super::{Job, sandboxed};
use crate::{
    Role, embedded, process,
    project::SDK,
    role::{self, WORLD},
};

pub(super) const ENTRIES: [&str; 2] = ["plugin.js", "plugin.ts"];
const VERSION: &str = "1.42.0";
/// jco takes a range of these two, and they decide what is in a component.
const PINS: [&str; 2] = ["componentize-qjs@0.5.0", "rolldown@1.6.0"];
const ROLES: &str = include_str!("../../drivers/roles.js");
/// The one function of WASI that the SDK calls itself.
const RANDOM: &str = "wasi:random/random@0.2.0";
const RANDOM_WIT: &str = "package wasi:random@0.2.0;\n\
                          interface random { get-random-bytes: func(len: u64) -> list<u8>; }\n";
const IS_USABLE: &str = "process.exit(Number(parseInt(process.versions.node) < 20))";
const GET_NODE: &str = "hint: on Debian 13 or later, run: sudo apt-get install nodejs npm; \
                        elsewhere see https://nodejs.org";

/// Makes the link that `npm install` would, so that nothing need be installed.
pub(super) fn link_sdk(project: &Path) -> Result<()> {
    let link = project.join("node_modules/folkmoot");
    if link.symlink_metadata().is_ok() {
        return Ok(());
    }
    fs::create_dir_all(project.join("node_modules"))
        .and_then(|()| symlink(Path::new("..").join(SDK), &link))
        .with_context(|| format!("cannot make {}", link.display()))
}

pub(super) fn build(job: &Job) -> Result<Vec<u8>> {
    check_node()?;
    let jco =
        job.toolchains.program(&format!("jco-{VERSION}"), "node_modules/.bin/jco", install)?;
    let [script, typed] = ENTRIES.map(|entry| job.project.join(entry));
    let source = if script.is_file() { script } else { typed };
    // The copy that the plugin imports, even if a package manager has replaced the link.
    let sdk = job.project.join("node_modules/folkmoot/src");

    let in_sdk = |file: &str| json!(sdk.join(file).to_string_lossy());
    let bundler = format!(
        "export default {{ external: [/^(folkmoot|wasi):/], \
         transform: {{ inject: {{ console: [{}, 'console'] }} }} }};\n",
        in_sdk("globals.js")
    );
    embedded::write(&job.scratch.join("bundler.mjs"), bundler)?;
    embedded::write(&job.scratch.join("roles.js"), ROLES)?;

    let prepare = |roles: &[Role]| {
        let hint = "export what tool(), selector() or agent() returns";
        let wit = role::write_world(job.scratch, roles, &[RANDOM], hint)?;
        embedded::write(&wit.join("deps/random.wit"), RANDOM_WIT)?;
        let entry = format!(
            "import {{ getRandomBytes }} from '{RANDOM}';\n\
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
            expected = Role::list(roles),
        );
        embedded::write(&job.scratch.join("entry.js"), entry)?;
        let arguments = "componentize entry.js --bundle --backend qjs --backend-qjs-disable-async \
                         --bundle-config bundler.mjs --out plugin.wasm --world-name";
        let mut componentize = Command::new(&jco);
        componentize.current_dir(job.scratch).args(arguments.split(' '));
        componentize.args([WORLD, "--wit"]).arg(wit);
        Ok(componentize)
    };
    let marker = |role: &str| format!("= {role}(");
    let component = sandboxed::build(&source, marker, &job.scratch.join("plugin.wasm"), prepare)?;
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
        process::works(Command::new("node").args(["--eval", IS_USABLE])),
        "it needs Node.js 20 or later\n{GET_NODE}"
    );
    Ok(())
}

pub(super) fn check_npm() -> Result<()> {
    ensure!(process::works(Command::new("npm").arg("--version")), "it needs npm\n{GET_NODE}");
    Ok(())
}

fn install(folder: &Path) -> Result<()> {
    check_npm()?;
    let arguments = "install --ignore-scripts --no-audit --no-fund --loglevel error --prefix";
    let mut npm = Command::new("npm");
    npm.args(arguments.split(' ')).arg(folder).arg(format!("@bytecodealliance/jco@{VERSION}"));
    process::run(npm.args(PINS))
        .map_err(|error| anyhow!("{error}\nhint: check that npm can reach its registry"))
}
