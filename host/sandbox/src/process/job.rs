//! What a script shares with the processes that it starts.

use std::{fs, path::PathBuf, sync::Arc};

use folkmoot_wasm::{
    MemoryImage, Mount,
    files::{Folder, Guard},
};
use tempfile::TempDir;
use wasmtime::Result;

use super::{Clocks, HostChannel, Programs};
use crate::settings::Settings;

pub(crate) struct JobConfig {
    pub(crate) programs: Arc<Programs>,
    pub(crate) settings: Arc<Settings>,
    /// What Python starts from. Without one, it has imported no library.
    pub(crate) image: Option<Arc<MemoryImage>>,
    pub(crate) clocks: Clocks,
    pub(crate) channel: HostChannel,
}

pub(crate) struct Job {
    pub(super) config: JobConfig,
    pub(super) folders: Vec<Arc<Folder>>,
    pub(super) guard: Arc<Guard>,
    /// The file that stands for `/dev/null`. It stays empty, because writes to it are dropped.
    pub(super) null_device: PathBuf,
    _temporary: TempDir,
}

impl Job {
    /// The `withheld` mounts follow the others, and appear empty.
    pub(crate) fn new(
        config: JobConfig,
        workspace: &Arc<Folder>,
        mounts: &[Mount],
        withheld: &[Mount],
    ) -> Result<Arc<Self>> {
        let temporary = tempfile::Builder::new().prefix("folkmoot-").tempdir()?;
        let new_folder = |name: &str| {
            let path = temporary.path().join(name);
            fs::create_dir_all(&path).map(|()| path)
        };
        let mut folders =
            vec![Arc::clone(workspace), Arc::new(Folder::temporary(&new_folder("tmp")?, "/tmp")?)];
        let devices = Folder::temporary(&new_folder("dev")?, "/dev")?;
        let null_device = devices.root().join("null");
        fs::write(&null_device, "")?;
        folders.push(Arc::new(devices));
        let grants = &config.settings.grants;
        for mount in mounts {
            folders.push(mount.open(grants)?);
        }
        for mount in withheld {
            folders.push(Mount::built_in(&mount.guest_path, new_folder("empty")?).open(grants)?);
        }
        let guard = Arc::new(Guard::new(folders.clone(), config.settings.disk_limit()));
        Ok(Arc::new(Self { config, folders, guard, null_device, _temporary: temporary }))
    }
}
