//! Installs the packages that a script asks for, and keeps them for the rest of its run.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use folkmoot_core::role::ToolContext;
use wasmtime::{Result, ensure};

use super::{Sandbox, write_atomically};
use crate::{
    prepare::{InstalledPackages, Versions},
    requirement::Requirement,
    settings::Settings,
};

/// The most times that packages may be installed in one session, and the most names each time.
const INSTALL_LIMIT: usize = 50;

/// Scripts that run side by side add to one record.
static RECORDING: Mutex<()> = Mutex::new(());

/// What a job and the earlier jobs of its session have installed.
pub(super) struct Installs {
    /// The file that lists the requirements of each install, unless the job is outside a run.
    record: Option<PathBuf>,
    /// Where scripts see the packages of each install, oldest first.
    pub(super) folders: Vec<String>,
    /// The versions that scripts get, of those and of the team's own packages.
    versions: Versions,
}

impl Installs {
    /// Finds the session's packages, and installs those that this machine lacks. One that cannot be
    /// had any more is left out, so that `pip install` can say why.
    pub(super) async fn restore(sandbox: &Sandbox, context: Option<&ToolContext>) -> Self {
        let folder = context.and_then(ToolContext::private_folder);
        let record = folder.map(|folder| folder.join("installed.json"));
        let recorded = record.as_deref().map(read).unwrap_or_default();
        let versions =
            sandbox.python().map(|python| python.packages.versions.clone()).unwrap_or_default();
        let mut installs = Self { record, folders: Vec::new(), versions };
        for requirements in recorded {
            _ = installs.install(sandbox, &requirements).await;
        }
        installs
    }

    pub(super) async fn add(
        &mut self,
        sandbox: &Sandbox,
        requirements: &[String],
    ) -> Result<InstalledPackages> {
        ensure!(
            self.folders.len() < INSTALL_LIMIT && requirements.len() <= INSTALL_LIMIT,
            "packages may be installed {INSTALL_LIMIT} times, with {INSTALL_LIMIT} names each time"
        );
        let packages = self.install(sandbox, requirements).await?;
        if let Some(record) = &self.record {
            let _recording = RECORDING.lock().unwrap_or_else(PoisonError::into_inner);
            let mut all = read(record);
            all.push(requirements.into());
            write_atomically(record, &all)?;
        }
        Ok(packages)
    }

    async fn install(
        &mut self,
        sandbox: &Sandbox,
        requirements: &[String],
    ) -> Result<InstalledPackages> {
        let requirements = allowed(sandbox.settings(), requirements)?;
        let sandbox = sandbox.clone();
        let present = self.versions.clone();
        let install = move || sandbox.python()?.installer.install(&requirements, &present);
        let packages = tokio::task::spawn_blocking(install).await??;
        self.folders.push(packages.folder.clone());
        self.versions.extend(packages.versions.clone());
        Ok(packages)
    }
}

fn read(record: &Path) -> Vec<Vec<String>> {
    serde_json::from_slice(&fs::read(record).unwrap_or_default()).unwrap_or_default()
}

fn allowed(settings: &Settings, requirements: &[String]) -> Result<Vec<Requirement>> {
    let mut allowed = Vec::new();
    for text in requirements {
        let requirement: Requirement = text.parse()?;
        ensure!(
            settings.install.allows(&requirement),
            "{text} is not here, and may not be installed. To allow it, the team file needs \
             `packages = [\"{}\"]` under {}",
            requirement.name(),
            settings.table
        );
        allowed.push(requirement);
    }
    Ok(allowed)
}
