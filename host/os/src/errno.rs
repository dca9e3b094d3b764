//! POSIX's errors, as each system writes them.

use std::io;

/// An error that WASI gives a guest as the POSIX error of that meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Errno {
    /// `EACCES`
    AccessDenied,
    /// `EEXIST`
    AlreadyExists,
    /// `EBUSY`
    Busy,
    /// `EILSEQ`
    InvalidName,
    /// `ELOOP`
    LinkLoop,
    /// `ENAMETOOLONG`
    NameTooLong,
    /// `ENOTDIR`
    NotAFolder,
    /// `ENOENT`
    NotFound,
    /// `EPERM`
    NotPermitted,
}

#[cfg(unix)]
impl From<Errno> for io::Error {
    fn from(errno: Errno) -> Self {
        Self::from_raw_os_error(match errno {
            Errno::AccessDenied => libc::EACCES,
            Errno::AlreadyExists => libc::EEXIST,
            Errno::Busy => libc::EBUSY,
            Errno::InvalidName => libc::EILSEQ,
            Errno::LinkLoop => libc::ELOOP,
            Errno::NameTooLong => libc::ENAMETOOLONG,
            Errno::NotAFolder => libc::ENOTDIR,
            Errno::NotFound => libc::ENOENT,
            Errno::NotPermitted => libc::EPERM,
        })
    }
}

#[cfg(windows)]
impl From<Errno> for io::Error {
    fn from(errno: Errno) -> Self {
        use windows_sys::Win32::Foundation as win32;

        let code = match errno {
            Errno::AccessDenied => win32::ERROR_ACCESS_DENIED,
            Errno::AlreadyExists => win32::ERROR_ALREADY_EXISTS,
            Errno::Busy => win32::ERROR_BUSY,
            Errno::InvalidName => win32::ERROR_INVALID_NAME,
            Errno::LinkLoop => win32::ERROR_STOPPED_ON_SYMLINK,
            Errno::NameTooLong => win32::ERROR_BUFFER_OVERFLOW,
            Errno::NotAFolder => win32::ERROR_DIRECTORY,
            Errno::NotFound => win32::ERROR_FILE_NOT_FOUND,
            Errno::NotPermitted => win32::ERROR_PRIVILEGE_NOT_HELD,
        };
        Self::from_raw_os_error(code.cast_signed())
    }
}
