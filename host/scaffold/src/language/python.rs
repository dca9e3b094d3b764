use std::{fs, path::Path, process::Command};

use anyhow::{Result, anyhow, ensure};

use super::Job;
use crate::{
    Role, embedded, process,
    project::SDK,
    role::{self, WORLD},
};

const VERSION: &str = "0.25.0";
const ROLES: &str = include_str!("../../drivers/roles.py");
const ENTRY: &str = "from folkmoot._component import Agent, Selector, Tools\nimport plugin\n";
const IS_USABLE: &str = "import ensurepip, sys, venv; sys.exit(sys.version_info < (3, 11))";

pub(super) fn build(job: &Job) -> Result<Vec<u8>> {
    let python =
        job.toolchains.program(&format!("componentize-py-{VERSION}"), "bin/python", install)?;
    let (sdk, environment) = (job.project.join(SDK).join("src"), job.project.join(".venv"));
    let command = |program: &Path| {
        let mut command = Command::new(program);
        command.current_dir(job.scratch).env("PYTHONDONTWRITEBYTECODE", "1");
        // A build sees the project's own packages, whichever the user's shell has.
        command.env_remove("PYTHONPATH").env_remove("VIRTUAL_ENV");
        if environment.is_dir() {
            command.env("VIRTUAL_ENV", &environment);
        }
        command
    };

    let own_python = Some(environment.join("bin/python")).filter(|python| python.exists());
    let mut probe = command(own_python.as_ref().unwrap_or(&python));
    process::run(probe.args(["-c", ROLES, "roles"]).arg(&sdk).arg(job.project))?;
    let roles = Role::named_in(&fs::read_to_string(job.scratch.join("roles"))?);
    let hint = "put @tool, @selector or @agent on a function in plugin.py";
    let wit = role::write_world(job.scratch, &roles, hint)?;

    let entry = job.scratch.join("entry");
    embedded::write(&entry.join("folkmoot_entry.py"), ENTRY)?;
    let mut componentize = command(&python.with_file_name("componentize-py"));
    componentize.args(["--quiet", "--world", WORLD, "--wit-path"]).arg(wit);
    componentize.args(["componentize", "folkmoot_entry", "--output", "plugin.wasm"]);
    for folder in [&entry, &sdk, job.project] {
        componentize.arg("--python-path").arg(folder);
    }
    process::run(&mut componentize)?;
    Ok(fs::read(job.scratch.join("plugin.wasm"))?)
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
