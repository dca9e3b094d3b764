//! A file's metadata together with its identity, which the standard library gives only on Unix.

use std::{
    fs::{self, File},
    io,
    ops::Deref,
    path::Path,
};

/// Tells one file from every other on the machine, whatever its names are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId {
    device: u64,
    inode: u64,
}

/// Describes a file, a folder or a link.
#[derive(Clone, Debug)]
pub struct Metadata {
    standard: fs::Metadata,
    id: FileId,
    links: u64,
}

impl Metadata {
    /// The file's identity.
    pub fn id(&self) -> FileId {
        self.id
    }

    /// How many names the file has. It has none if it was deleted while it is open.
    pub fn links(&self) -> u64 {
        self.links
    }
}

impl Deref for Metadata {
    type Target = fs::Metadata;

    fn deref(&self) -> &fs::Metadata {
        &self.standard
    }
}

#[cfg(unix)]
impl Metadata {
    /// Describes an open file.
    pub fn of_file(file: &File) -> io::Result<Self> {
        file.metadata().map(Self::new)
    }

    /// Describes the entry at this path, even if it is a link.
    pub fn of_entry(path: &Path) -> io::Result<Self> {
        path.symlink_metadata().map(Self::new)
    }

    /// Describes what this path leads to.
    pub fn of_target(path: &Path) -> io::Result<Self> {
        path.metadata().map(Self::new)
    }

    fn new(standard: fs::Metadata) -> Self {
        use std::os::unix::fs::MetadataExt as _;

        let id = FileId { device: standard.dev(), inode: standard.ino() };
        Self { id, links: standard.nlink(), standard }
    }
}

#[cfg(windows)]
impl Metadata {
    /// Describes an open file.
    pub fn of_file(file: &File) -> io::Result<Self> {
        let information = winapi_util::file::information(file)?;
        let id =
            FileId { device: information.volume_serial_number(), inode: information.file_index() };
        Ok(Self { standard: file.metadata()?, id, links: information.number_of_links() })
    }

    /// Describes the entry at this path, even if it is a link.
    pub fn of_entry(path: &Path) -> io::Result<Self> {
        Self::open(path, windows_sys::Win32::Storage::FileSystem::FILE_FLAG_OPEN_REPARSE_POINT)
    }

    /// Describes what this path leads to.
    pub fn of_target(path: &Path) -> io::Result<Self> {
        Self::open(path, 0)
    }

    /// A handle with no access can be had for any entry, even one that another program has locked.
    fn open(path: &Path, flags: u32) -> io::Result<Self> {
        use std::os::windows::fs::OpenOptionsExt as _;

        use windows_sys::Win32::Storage::FileSystem::FILE_FLAG_BACKUP_SEMANTICS;

        let mut options = File::options();
        options.access_mode(0).custom_flags(flags | FILE_FLAG_BACKUP_SEMANTICS);
        Self::of_file(&options.open(path)?)
    }
}
