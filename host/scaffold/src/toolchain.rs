//! Installs build tools into the cache on first use.

use std::{
    fs::{self, File},
    io,
    path::{self, Path, PathBuf},
};

use anyhow::{Context as _, Result};

/// This file is written last, so a folder without it was left by an interrupted install.
const INSTALLED_MARKER: &str = "installed";

/// The build tools that are installed on first use.
#[derive(Debug)]
pub struct Toolchains {
    folder: PathBuf,
    on_install: fn(&str),
}

impl Toolchains {
    /// Keeps the tools under `cache`. `on_install` is called with a tool's name before it is fetched.
    pub fn new(cache: &Path, on_install: fn(&str)) -> Self {
        Self { folder: cache.join("toolchains"), on_install }
    }

    /// Returns the path of `program` in the toolchain `name`, calling `install` first if needed.
    ///
    /// `install` fills the final folder, not a temporary one that is then renamed, because a Python
    /// virtual environment records its own path.
    pub(crate) fn program(
        &self,
        name: &str,
        program: &str,
        install: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let folder = path::absolute(self.folder.join(name))?;
        let write_error = || {
            let toolchains = self.folder.display();
            format!("cannot write in {toolchains} (set FOLKMOOT_CACHE to use another folder)")
        };
        let _lock = self.lock(name).with_context(write_error)?;
        if !(folder.join(INSTALLED_MARKER).exists() && folder.join(program).exists()) {
            (self.on_install)(name);
            if folder.exists() {
                // The marker is removed first, in case this removal is interrupted too.
                _ = fs::remove_file(folder.join(INSTALLED_MARKER));
                fs::remove_dir_all(&folder).with_context(write_error)?;
            }
            fs::create_dir(&folder).with_context(write_error)?;
            install(&folder).with_context(|| format!("cannot install {name}"))?;
            fs::write(folder.join(INSTALLED_MARKER), "").with_context(write_error)?;
        }
        Ok(folder.join(program))
    }

    fn lock(&self, name: &str) -> io::Result<File> {
        fs::create_dir_all(&self.folder)?;
        let lock = File::create(self.folder.join(format!("{name}.lock")))?;
        lock.lock()?;
        Ok(lock)
    }
}

#[cfg(test)]
mod tests {
    use anyhow::bail;

    use super::*;

    #[test]
    fn only_a_complete_install_is_kept() -> Result<()> {
        let cache = tempfile::tempdir()?;
        let toolchains = Toolchains::new(cache.path(), |_| {});
        let get = |install: fn(&Path) -> Result<()>| toolchains.program("cc-1", "cc", install);

        let interrupted = get(|folder| {
            fs::write(folder.join("cc"), "half")?;
            fs::write(folder.join("leftover"), "")?;
            bail!("interrupted")
        });
        assert!(interrupted.is_err());

        let program = get(|folder| Ok(fs::write(folder.join("cc"), "whole")?))?;
        assert_eq!(fs::read_to_string(&program)?, "whole");
        assert!(!program.with_file_name("leftover").exists());
        assert_eq!(get(|_| bail!("installed twice"))?, program);

        fs::remove_file(&program)?;
        get(|folder| Ok(fs::write(folder.join("cc"), "again")?))?;
        assert_eq!(fs::read_to_string(&program)?, "again");
        Ok(())
    }
}
