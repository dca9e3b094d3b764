//! Gives bashkit the folders that WASI has opened.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Write as _},
    path::{Path, PathBuf},
    time::SystemTime,
};

use bashkit::{DirEntry, FileType, FsBackend, Metadata, Result, async_trait};

/// WASI has no permissions. With these, any script can be run by its path.
const MODE: u32 = 0o755;

pub(crate) struct Files {
    pub(crate) folders: Vec<PathBuf>,
}

impl Files {
    /// Lists a folder such as `/`, which WASI lacks because it only leads to other folders.
    fn names_above_folders(&self, path: &Path) -> BTreeSet<String> {
        if self.folders.iter().any(|folder| path.starts_with(folder)) {
            return BTreeSet::new();
        }
        let names = self.folders.iter().filter_map(|it| it.strip_prefix(path).ok()?.iter().next());
        names.map(|name| name.to_string_lossy().into()).collect()
    }
}

#[async_trait]
impl FsBackend for Files {
    async fn read(&self, path: &Path) -> Result<Vec<u8>> {
        Ok(fs::read(path)?)
    }

    async fn write(&self, path: &Path, content: &[u8]) -> Result<()> {
        Ok(fs::write(path, content)?)
    }

    async fn append(&self, path: &Path, content: &[u8]) -> Result<()> {
        Ok(File::options().append(true).create(true).open(path)?.write_all(content)?)
    }

    async fn mkdir(&self, path: &Path, recursive: bool) -> Result<()> {
        Ok(fs::DirBuilder::new().recursive(recursive).create(path)?)
    }

    async fn remove(&self, path: &Path, recursive: bool) -> Result<()> {
        if !fs::symlink_metadata(path)?.is_dir() {
            Ok(fs::remove_file(path)?)
        } else if recursive {
            Ok(fs::remove_dir_all(path)?)
        } else {
            Ok(fs::remove_dir(path)?)
        }
    }

    async fn stat(&self, path: &Path) -> Result<Metadata> {
        if self.names_above_folders(path).is_empty() {
            Ok(convert(&fs::metadata(path)?)?)
        } else {
            Ok(folder_metadata())
        }
    }

    async fn read_dir(&self, path: &Path) -> Result<Vec<DirEntry>> {
        let names = self.names_above_folders(path);
        if !names.is_empty() {
            let entry = |name| DirEntry { name, metadata: folder_metadata() };
            return Ok(names.into_iter().map(entry).collect());
        }
        let mut entries = Vec::new();
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into();
            entries.push(DirEntry { name, metadata: convert(&entry.metadata()?)? });
        }
        Ok(entries)
    }

    async fn exists(&self, path: &Path) -> Result<bool> {
        Ok(path.exists() || !self.names_above_folders(path).is_empty())
    }

    async fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        Ok(fs::rename(from, to)?)
    }

    async fn copy(&self, from: &Path, to: &Path) -> Result<()> {
        // Reading it whole first keeps a file that is copied onto itself.
        Ok(fs::write(to, fs::read(from)?)?)
    }

    async fn symlink(&self, _: &Path, _: &Path) -> Result<()> {
        Err(io::Error::other("links cannot be made; copy the file instead").into())
    }

    async fn read_link(&self, path: &Path) -> Result<PathBuf> {
        Ok(fs::read_link(path)?)
    }

    async fn chmod(&self, path: &Path, _: u32) -> Result<()> {
        self.stat(path).await.map(drop)
    }

    async fn set_modified_time(&self, path: &Path, time: SystemTime) -> Result<()> {
        Ok(File::open(path)?.set_modified(time)?)
    }
}

fn convert(metadata: &fs::Metadata) -> io::Result<Metadata> {
    let file_type = if metadata.is_dir() {
        FileType::Directory
    } else if metadata.is_symlink() {
        FileType::Symlink
    } else {
        FileType::File
    };
    let modified = metadata.modified()?;
    Ok(Metadata { file_type, size: metadata.len(), mode: MODE, modified, created: modified })
}

fn folder_metadata() -> Metadata {
    Metadata { file_type: FileType::Directory, mode: MODE, ..Metadata::default() }
}
