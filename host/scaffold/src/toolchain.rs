use std::{
    fs::{self, File},
    io,
    path::{self, Path, PathBuf},
};

use anyhow::{Context as _, Result};

/// Written last, so a folder without it is what an interrupted install left.
const SEAL: &str = "installed";

/// The build tools that are installed on first use.
pub struct Toolchains {
    folder: PathBuf,
    on_install: fn(&str),
}

impl Toolchains {
    /// They are kept under `cache`. `on_install` is told the name of one that has to be fetched.
    pub fn new(cache: &Path, on_install: fn(&str)) -> Self {
        Self { folder: cache.join("toolchains"), on_install }
    }

    /// The path of `program` in the folder `name`, which `install` fills if need be.
    ///
    /// It is filled in place and not renamed, since a virtual environment holds its own path.
    pub(crate) fn program(
        &self,
        name: &str,
        program: &str,
        install: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let folder = path::absolute(self.folder.join(name))?;
        let unwritable = || {
            let place = self.folder.display();
            format!("cannot write in {place} (set FOLKMOOT_CACHE to use another folder)")
        };
        let _lock = self.lock(name).with_context(unwritable)?;
        if !(folder.join(SEAL).exists() && folder.join(program).exists()) {
            (self.on_install)(name);
            if folder.exists() {
                // The seal goes first, in case this is interrupted too.
                _ = fs::remove_file(folder.join(SEAL));
                fs::remove_dir_all(&folder).with_context(unwritable)?;
            }
            fs::create_dir(&folder).with_context(unwritable)?;
            install(&folder).with_context(|| format!("cannot install {name}"))?;
            fs::write(folder.join(SEAL), "").with_context(unwritable)?;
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
    fn only_a_whole_install_is_kept() -> Result<()> {
        let cache = tempfile::tempdir()?;
        let toolchains = Toolchains::new(cache.path(), |_| {});
        let get = |install: fn(&Path) -> Result<()>| toolchains.program("cc-1", "cc", install);

        let interrupted = get(|folder| {
            fs::write(folder.join("cc"), "half")?;
            fs::write(folder.join("litter"), "")?;
            bail!("interrupted")
        });
        assert!(interrupted.is_err());

        let program = get(|folder| Ok(fs::write(folder.join("cc"), "whole")?))?;
        assert_eq!(fs::read_to_string(&program)?, "whole");
        assert!(!program.with_file_name("litter").exists());
        assert_eq!(get(|_| bail!("installed twice"))?, program);

        fs::remove_file(&program)?;
        get(|folder| Ok(fs::write(folder.join("cc"), "again")?))?;
        assert_eq!(fs::read_to_string(&program)?, "again");
        Ok(())
    }
}
