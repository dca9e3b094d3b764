//! Builds a Python plugin with componentize-py.

use std::{fs, path::Path, process::Command};

use anyhow::{Context as _, Result, anyhow, ensure};
use folkmoot_os::files::symlink;
use walkdir::WalkDir;

use super::{BuildContext, snapshot};
use crate::{
    embedded, process,
    role::Role,
    world::{self, WORLD},
};

const COMPONENTIZE_VERSION: &str = "0.25.0";
/// The SDK imports these whatever the plugin's roles are.
const IMPORTS: [&str; 3] =
    ["shared", "wasi:http/outgoing-handler@0.2.0", "wasi:clocks/monotonic-clock@0.2.0"];
const ROLE_CHECK: &str = include_str!("../../drivers/roles.py");
const VERSION_CHECK: &str = "import ensurepip, sys, venv; sys.exit(sys.version_info < (3, 11))";

pub(super) fn build(context: &BuildContext) -> Result<Vec<u8>> {
    let python = context.toolchains.program(
        &format!("componentize-py-{COMPONENTIZE_VERSION}"),
        "bin/python",
        install,
    )?;
    let entry = context.scratch.join("entry");
    let sdk = context.scratch.join("sdk");
    let project = context.scratch.join("project");
    embedded::write(&entry.join("folkmoot_roles.py"), ROLE_CHECK)?;
    embedded::unpack("sdk/python/src", &sdk)?;
    copy_sources(context, context.project, &project).context("cannot copy the project")?;
    // Without a virtual environment, componentize-py would put the user's own packages on the path.
    let environment = context.scratch.join("venv");
    let packages = context.project.join(".venv/lib");
    if packages.is_dir() {
        copy_sources(context, &packages, &environment.join("lib")).context("cannot copy .venv")?;
    } else {
        fs::create_dir_all(environment.join("lib/site-packages"))?;
    }

    let prepare = |roles: &[Role]| {
        let hint = "put @tool, @selector, @agent or @hook on a function in plugin.py";
        let wit = world::write(context.scratch, roles, &IMPORTS, hint)?;
        // Many modules look for `ssl` as they are imported, so it is put in place before them.
        let source = format!(
            "from folkmoot._web import tls; tls.install()\n\
             from folkmoot._component import Agent, Hook, Selector, Tools\n\
             from folkmoot_roles import load\n\
             load(set({}))\n",
            Role::to_json(roles)
        );
        embedded::write(&entry.join("folkmoot_entry.py"), source)?;

        let mut componentize = Command::new(python.with_file_name("componentize-py"));
        componentize.current_dir(context.scratch);
        componentize.env_remove("PYTHONPATH").env("VIRTUAL_ENV", &environment);
        componentize.args(["--quiet", "--world", WORLD, "--wit-path"]).arg(wit);
        componentize.args(["componentize", "folkmoot_entry", "--output", "plugin.wasm"]);
        for folder in [&entry, &sdk, &project] {
            componentize.arg("--python-path").arg(folder);
        }
        Ok(componentize)
    };
    let marker = |role: &str| format!("\n@{role}");
    let component = context.scratch.join("plugin.wasm");
    snapshot::build(&context.project.join("plugin.py"), marker, &component, prepare)
}

/// Copies a folder without its hidden files, such as `.git` and `.env`.
///
/// The build uses a copy because componentize-py lets the plugin read and write each folder on its
/// path.
fn copy_sources(context: &BuildContext, folder: &Path, into: &Path) -> Result<()> {
    fs::create_dir_all(into)?;
    let is_source = |entry: &walkdir::DirEntry| {
        !entry.file_name().as_encoded_bytes().starts_with(b".") && entry.path() != context.scratch
    };
    for entry in WalkDir::new(folder).min_depth(1).into_iter().filter_entry(is_source) {
        let entry = entry?;
        let copy = into.join(entry.path().strip_prefix(folder)?);
        if entry.file_type().is_dir() {
            fs::create_dir(copy)?;
        } else if entry.file_type().is_symlink() {
            symlink(&fs::read_link(entry.path())?, &copy)?;
        } else if entry.file_type().is_file() {
            fs::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}

pub(super) fn check_tools() -> Result<()> {
    ensure!(
        process::succeeds(Command::new("python3").args(["-c", VERSION_CHECK])),
        "it needs Python 3.11 or later as python3, with its venv module\n\
         hint: on Debian or Ubuntu, run: sudo apt-get install python3 python3-venv"
    );
    Ok(())
}

fn install(folder: &Path) -> Result<()> {
    check_tools()?;
    process::run(Command::new("python3").args(["-m", "venv"]).arg(folder))?;
    let arguments = "-m pip install --quiet --disable-pip-version-check --only-binary :all:";
    let mut pip = Command::new(folder.join("bin/python"));
    process::run(
        pip.args(arguments.split(' ')).arg(format!("componentize-py=={COMPONENTIZE_VERSION}")),
    )
    .map_err(|error| anyhow!("{error}\nhint: check that pip can reach its index"))
}
