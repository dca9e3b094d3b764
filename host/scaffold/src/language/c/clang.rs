//! Finds and runs a Clang that builds for WASI.

use std::{
    env, fs,
    path::{self, Path, PathBuf},
    process::Command,
};

use anyhow::{Result, bail};

use crate::{embedded, process};

const ZERO_LOCALS: &str = "-ftrivial-auto-var-init=zero";
/// Clang 14 and 15 take [`ZERO_LOCALS`] only with this.
const ALLOW_ZERO_LOCALS: &str =
    "-enable-trivial-auto-var-init-zero-knowing-it-will-be-removed-from-clang";

/// A Clang that is known to link for WASI.
pub(crate) struct Clang<'a> {
    program: PathBuf,
    target: &'static str,
    scratch: &'a Path,
}

impl<'a> Clang<'a> {
    /// Tries to link a small program with each candidate, since Clang may be installed without its
    /// linker or the WASI libraries.
    pub(crate) fn find(scratch: &'a Path) -> Result<Self> {
        let wasi_sdk = env::var_os("WASI_SDK_PATH").filter(|folder| !folder.is_empty());
        let programs: Vec<PathBuf> = match &wasi_sdk {
            Some(folder) => vec![path::absolute(folder)?.join("bin/clang")],
            None => {
                let versions = (14..=30).rev().map(|version| format!("clang-{version}").into());
                ["clang".into()].into_iter().chain(versions).collect()
            }
        };
        embedded::write(&scratch.join("trial.c"), "#include <stdio.h>\n")?;
        for program in programs {
            // These are the new name and the old name of the same target.
            for target in ["--target=wasm32-wasip1", "--target=wasm32-wasi"] {
                let clang = Self { program: program.clone(), target, scratch };
                if process::succeeds(clang.linker().arg("trial.c")) {
                    return Ok(clang);
                }
            }
        }
        if wasi_sdk.is_some() {
            bail!(
                "WASI_SDK_PATH has no bin/clang that builds for WASI\n\
                 hint: set it to the folder of an unpacked wasi-sdk, or unset it"
            );
        }
        bail!(
            "there is no clang that builds for WASI\nhint: on Debian or Ubuntu, run: \
             sudo apt-get install clang lld wasi-libc libclang-rt-dev-wasm32; \
             elsewhere, unpack wasi-sdk and set WASI_SDK_PATH"
        )
    }

    /// Returns the options for the author's own files, which are in `project`.
    pub(super) fn plugin_options(&self, project: &Path) -> Vec<String> {
        let mut options = vec![
            // A trap then shows the author's lines, and the component has no path of this machine.
            "-gline-tables-only".into(),
            "-fdebug-compilation-dir=.".into(),
            format!("-ffile-prefix-map={}/=", project.display()),
            // A plugin may fill in a struct field by field, and not know of the fields added since.
            ZERO_LOCALS.into(),
        ];
        if !process::succeeds(self.command().args([ZERO_LOCALS, "-fsyntax-only", "trial.c"])) {
            options.push(ALLOW_ZERO_LOCALS.into());
        }
        options
    }

    /// Compiles the sources, and returns the object files. Their names start with `prefix`.
    pub(super) fn compile(
        &self,
        sources: &[PathBuf],
        includes: &[&Path],
        options: &[String],
        prefix: &str,
    ) -> Result<Vec<PathBuf>> {
        let mut objects = Vec::new();
        for (index, source) in sources.iter().enumerate() {
            let object = self.scratch.join(format!("{prefix}-{index}.o"));
            let mut command = self.command();
            command.args(options);
            for folder in includes {
                command.arg("-iquote").arg(folder);
            }
            process::run(command.args(["-O2", "-Wall", "-c"]).arg(source).arg("-o").arg(&object))?;
            objects.push(object);
        }
        Ok(objects)
    }

    /// Links the objects, and returns the bytes of the core module.
    pub(super) fn link(&self, objects: &[PathBuf]) -> Result<Vec<u8>> {
        process::run(self.linker().args(objects))?;
        Ok(fs::read(self.scratch.join("core.wasm"))?)
    }

    fn linker(&self) -> Command {
        let mut command = self.command();
        // With the stack first, an overflow traps instead of overwriting the data.
        let options = "-Wl,--stack-first,-z,stack-size=1048576";
        command.args(["-mexec-model=reactor", options, "-o", "core.wasm"]);
        command
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.current_dir(self.scratch).arg(self.target);
        command
    }
}
