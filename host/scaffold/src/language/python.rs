use std::{fs, os::unix::fs::symlink, path::Path, process::Command};

use anyhow::{Context as _, Result, anyhow, ensure};
use walkdir::WalkDir;

use super::{Job, sandboxed};
use crate::{
    Role, embedded, process,
    role::{self, WORLD},
};

const VERSION: &str = "0.25.0";
const ROLES: &str = include_str!("../../drivers/roles.py");
const IS_USABLE: &str = "import ensurepip, sys, venv; sys.exit(sys.version_info < (3, 11))";

pub(super) fn build(job: &Job) -> Result<Vec<u8>> {
    let python =
        job.toolchains.program(&format!("componentize-py-{VERSION}"), "bin/python", install)?;
    let [entry, sdk, project] = ["entry", "sdk", "project"].map(|name| job.scratch.join(name));
    embedded::write(&entry.join("folkmoot_roles.py"), ROLES)?;
    embedded::unpack("sdk/python/src", &sdk)?;
    copy_sources(job, job.project, &project).context("cannot copy the project")?;
    // With no environment, componentize-py would put the user's own packages on the path.
    let environment = job.scratch.join("venv");
    let packages = job.project.join(".venv/lib");
    if packages.is_dir() {
        copy_sources(job, &packages, &environment.join("lib")).context("cannot copy .venv")?;
    } else {
        fs::create_dir_all(environment.join("lib/site-packages"))?;
    }

    let prepare = |roles: &[Role]| {
        let hint = "put @tool, @selector or @agent on a function in plugin.py";
        let wit = role::write_world(job.scratch, roles, &[], hint)?;
        let source = format!(
            "from folkmoot._component import Agent, Selector, Tools\n\
             from folkmoot_roles import load\n\
             load(set({}))\n",
            Role::list(roles)
        );
        embedded::write(&entry.join("folkmoot_entry.py"), source)?;

        let mut componentize = Command::new(python.with_file_name("componentize-py"));
        componentize.current_dir(job.scratch);
        componentize.env_remove("PYTHONPATH").env("VIRTUAL_ENV", &environment);
        componentize.args(["--quiet", "--world", WORLD, "--wit-path"]).arg(wit);
        componentize.args(["componentize", "folkmoot_entry", "--output", "plugin.wasm"]);
        for folder in [&entry, &sdk, &project] {
            componentize.arg("--python-path").arg(folder);
        }
        Ok(componentize)
    };
    let marker = |role: &str| format!("\n@{role}");
    let component = job.scratch.join("plugin.wasm");
    sandboxed::build(&job.project.join("plugin.py"), marker, &component, prepare)
}

/// componentize-py lets the plugin read and write each folder on its path, so it is given a copy,
/// without hidden files such as `.git` and `.env`.
fn copy_sources(job: &Job, folder: &Path, into: &Path) -> Result<()> {
    fs::create_dir_all(into)?;
    let is_source = |entry: &walkdir::DirEntry| {
        !entry.file_name().as_encoded_bytes().starts_with(b".") && entry.path() != job.scratch
    };
    for entry in WalkDir::new(folder).min_depth(1).into_iter().filter_entry(is_source) {
        let entry = entry?;
        let copy = into.join(entry.path().strip_prefix(folder)?);
        if entry.file_type().is_dir() {
            fs::create_dir(copy)?;
        } else if entry.file_type().is_symlink() {
            symlink(fs::read_link(entry.path())?, copy)?;
        } else if entry.file_type().is_file() {
            fs::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}

pub(super) fn check_tools() -> Result<()> {
    ensure!(
        process::works(Command::new("python3").args(["-c", IS_USABLE])),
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
    process::run(pip.args(arguments.split(' ')).arg(format!("componentize-py=={VERSION}")))
        .map_err(|error| anyhow!("{error}\nhint: check that pip can reach its index"))
}
