//! Files and folders.

use std::{
    fs::{self, File, OpenOptions},
    io,
    path::Path,
};

/// Returns the options for a new file that only its owner may read. On Windows a file takes its
/// rights from its folder, and a user's own folders are private.
pub fn private_file() -> OpenOptions {
    let mut options = File::options();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Opens a file so that it can be mapped as machine code.
pub fn open_code(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(windows)]
    {
        use windows_sys::Win32::Storage::FileSystem::{FILE_GENERIC_EXECUTE, FILE_GENERIC_READ};

        let access = FILE_GENERIC_READ | FILE_GENERIC_EXECUTE;
        std::os::windows::fs::OpenOptionsExt::access_mode(&mut options, access);
    }
    options.read(true).open(path)
}

/// Creates a folder, and any missing ones above it, that only their owner may enter.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Waits for a folder's lock, and holds it until the result is dropped.
pub fn lock_folder(path: &Path) -> io::Result<File> {
    // Windows can lock only files.
    let file = if cfg!(windows) { File::create(path.join("lock")) } else { File::open(path) }?;
    file.lock()?;
    Ok(file)
}

/// Creates a symbolic link. Windows allows that only in its Developer Mode, or to an administrator.
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    cfg_select! {
        unix => { std::os::unix::fs::symlink(target, link) }
        windows => {
            if link.with_file_name("").join(target).is_dir() {
                std::os::windows::fs::symlink_dir(target, link)
            } else {
                std::os::windows::fs::symlink_file(target, link)
            }
        }
    }
}

/// Whether every user may write there. This is `None` on Windows, whose rights are not read.
pub fn is_world_writable(path: &Path) -> io::Result<Option<bool>> {
    let metadata = path.metadata()?;
    cfg_select! {
        unix => { Ok(Some(std::os::unix::fs::MetadataExt::mode(&metadata) & 0o002 != 0)) }
        windows => {
            drop(metadata);
            Ok(None)
        }
    }
}

/// Returns text that changes whenever the file does.
pub fn change_stamp(file: &fs::Metadata) -> String {
    cfg_select! {
        unix => {
            use std::os::unix::fs::MetadataExt as _;

            // Copying tools restore the time of modification, but nothing can restore that of the change.
            let modified = format!("{}.{}", file.mtime(), file.mtime_nsec());
            format!("{} {modified} {}.{}", file.len(), file.ctime(), file.ctime_nsec())
        }
        windows => {
            use std::os::windows::fs::MetadataExt as _;

            format!("{} {} {}", file.len(), file.last_write_time(), file.creation_time())
        }
    }
}

/// Reads and writes at an offset. Windows moves the file's cursor as it does so, and Unix does not.
pub trait FileExt {
    /// Fills the buffer with the bytes from `offset` on.
    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()>;

    /// Writes all the bytes from `offset` on.
    fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()>;

    /// Writes all the bytes at the file's end, even while other processes append to it.
    fn append_all(&self, bytes: &[u8]) -> io::Result<()>;
}

#[cfg(unix)]
impl FileExt for File {
    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        std::os::unix::fs::FileExt::read_exact_at(self, buffer, offset)
    }

    fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        std::os::unix::fs::FileExt::write_all_at(self, bytes, offset)
    }

    fn append_all(&self, bytes: &[u8]) -> io::Result<()> {
        use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};

        let flags = fcntl_getfl(self)?;
        fcntl_setfl(self, flags | OFlags::APPEND)?;
        let written = io::Write::write_all(&mut &*self, bytes);
        fcntl_setfl(self, flags)?;
        written
    }
}

#[cfg(windows)]
impl FileExt for File {
    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let mut done = 0;
        while done < buffer.len() {
            let position = offset + done as u64;
            match std::os::windows::fs::FileExt::seek_read(self, &mut buffer[done..], position)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                count => done += count,
            }
        }
        Ok(())
    }

    fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let mut done = 0;
        while done < bytes.len() {
            let position = offset.saturating_add(done as u64);
            match std::os::windows::fs::FileExt::seek_write(self, &bytes[done..], position)? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                count => done += count,
            }
        }
        Ok(())
    }

    fn append_all(&self, bytes: &[u8]) -> io::Result<()> {
        // Windows takes the largest offset to mean the file's end.
        self.write_all_at(bytes, u64::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Metadata;

    #[test]
    fn a_file_is_written_and_read_at_offsets_and_appended_to() -> io::Result<()> {
        let file = tempfile::tempfile()?;
        file.write_all_at(b"abcd", 0)?;
        file.write_all_at(b"X", 1)?;
        file.append_all(b"ef")?;
        file.write_all_at(b"Y", 0)?;
        let mut read = [0; 6];
        file.read_exact_at(&mut read, 0)?;
        assert_eq!(&read, b"YXcdef");
        assert!(file.read_exact_at(&mut read, 1).is_err());
        Ok(())
    }

    #[test]
    fn a_file_has_one_identity_under_all_its_names() -> io::Result<()> {
        let folder = tempfile::tempdir()?;
        let [first, second, other] = ["a", "b", "c"].map(|name| folder.path().join(name));
        let file = private_file().open(&first)?;
        fs::hard_link(&first, &second)?;
        fs::write(&other, "")?;
        let metadata = Metadata::of_file(&file)?;
        assert_eq!(metadata.links(), 2);
        assert_eq!(metadata.id(), Metadata::of_entry(&second)?.id());
        assert_ne!(metadata.id(), Metadata::of_entry(&other)?.id());
        assert!(Metadata::of_target(folder.path())?.is_dir());
        Ok(())
    }
}
