//! `folkmoot plugin push`.

use std::{
    io::{self, Write as _},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Result, bail};
use folkmoot_core::types::text::decode;
use folkmoot_distribution::{Artifact, Kind, Manifest, PrivateKey, PushOptions};

use super::add::parse_source;
use crate::{exit::UsageError, terminal::Escaped};

/// Publish a plugin, and print the source from which to add it
#[derive(clap::Args)]
pub(crate) struct Push {
    /// A .wasm or .py file
    file: PathBuf,

    /// REGISTRY/REPOSITORY[:TAG], or the path of a file to write. The tag is by default its version
    target: String,

    /// Sign it with the private key in this file
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,

    /// Add this plugin.toml to a component that `plugin build` did not make
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,

    /// Replace a different plugin that has the same version or path
    #[arg(long)]
    force: bool,
}

impl Push {
    pub(crate) async fn execute(self) -> Result<ExitCode> {
        let target = parse_source(&self.target)?;
        let mut artifact = Artifact::read(&self.file)?;
        if let Some(manifest) = &self.manifest {
            artifact = artifact.with_manifest(&Manifest::read(manifest)?)?;
        }
        if artifact.kind() == Kind::Python
            && let Some(module) = imported_neighbour(&self.file, &decode(artifact.bytes())?)
        {
            bail!(UsageError(format!(
                "it imports `{module}` from beside it, and only one file is pushed\n\
                 hint: move that code into the file, or into a package that the file names"
            )));
        }
        let key = self.key.as_deref().map(PrivateKey::read).transpose()?;
        let pushed = target.push(&artifact, &PushOptions { key, replaces: self.force }).await?;
        writeln!(io::stdout(), "{}", Escaped(&pushed))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Returns a module that a `.py` file imports from its own folder.
fn imported_neighbour<'a>(file: &Path, source: &'a str) -> Option<&'a str> {
    let is_beside = |module: &&str| {
        let module_file = file.with_file_name(format!("{module}.py"));
        (module_file.is_file() && module_file != file)
            || file.with_file_name(module).join("__init__.py").is_file()
    };
    let modules = source.lines().map(str::trim_start).flat_map(|line| match line.split_once(' ') {
        Some(("import", names)) => names.split(',').collect(),
        Some(("from", name)) => vec![name],
        _ => Vec::new(),
    });
    modules.filter_map(|name| name.trim().split(['.', ' ']).next()).find(is_beside)
}
