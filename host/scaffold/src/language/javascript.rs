use std::{fs, os::unix::fs::symlink, path::Path, process::Command};

use anyhow::{Context as _, Result, anyhow, ensure};
use serde_json::json;
use wasmparser::{Parser, Payload};

use super::Job;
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

    embedded::write(&job.scratch.join("roles.mjs"), ROLES)?;
    let mut probe = Command::new("node");
    process::run(probe.current_dir(job.scratch).arg("roles.mjs").args([&jco, &source, &sdk]))?;
    let roles = Role::named_in(&fs::read_to_string(job.scratch.join("roles"))?);
    let hint = "export what tool(), selector() or agent() returns";
    let wit = role::write_world(job.scratch, &roles, hint)?;

    let quote = |path: &Path| json!(path.to_string_lossy());
    let (component, source) = (quote(&sdk.join("component.js")), quote(&source));
    let entry = format!(
        "import {{ exportsOf }} from {component};\nimport * as plugin from {source};\n\
         export const {{ tools, selector, agent }} = exportsOf(plugin);\n"
    );
    embedded::write(&job.scratch.join("entry.js"), entry)?;
    let globals = quote(&sdk.join("globals.js"));
    let bundler = format!(
        "export default {{ external: [/^folkmoot:/], \
         transform: {{ inject: {{ console: [{globals}, 'console'] }} }} }};\n"
    );
    embedded::write(&job.scratch.join("bundler.mjs"), bundler)?;
    let arguments = "componentize entry.js --bundle --backend qjs --backend-qjs-disable-async \
                     --bundle-config bundler.mjs --out plugin.wasm --world-name";
    let mut componentize = Command::new(jco);
    componentize.current_dir(job.scratch).args(arguments.split(' '));
    // All that it says on stdout is the name of a temporary file.
    process::output(componentize.args([WORLD, "--wit"]).arg(wit))?;
    let component = fs::read(job.scratch.join("plugin.wasm"))?;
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
