//! The file system, for `library/fs.js`.

use std::{
    cell::RefCell,
    collections::HashMap,
    fs::{self, File},
    io::{self, Read as _, Seek as _, SeekFrom, Write as _},
    os::fd::{AsRawFd as _, RawFd},
    time::UNIX_EPOCH,
};

use rquickjs::{Ctx, Exception, IntoJs, Object, Result, Value, convert::List, prelude::Func};

use crate::bytes::Bytes;

/// WASI's number for a descriptor that is not open.
const EBADF: i32 = 8;

thread_local! {
    static OPEN_FILES: RefCell<HashMap<RawFd, File>> = RefCell::default();
}

/// A result whose error is thrown with WASI's number as its `errno`.
struct Outcome<T>(io::Result<T>);

impl<'js, T: IntoJs<'js>> IntoJs<'js> for Outcome<T> {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        match self.0 {
            Ok(value) => value.into_js(ctx),
            Err(error) => {
                let exception = Exception::from_message(ctx.clone(), &error.to_string())?;
                exception.set("errno", error.raw_os_error())?;
                Err(exception.throw())
            }
        }
    }
}

pub(crate) fn add_to(native: &Object<'_>) -> Result<()> {
    native.set("open", Func::from(|path: String, flags: String| Outcome(open(&path, &flags))))?;
    native.set("read", Func::from(|file, length, at| Outcome(read(file, length, at))))?;
    native.set("write", Func::from(|file, bytes, at| Outcome(write(file, bytes, at))))?;
    native.set("close", Func::from(|file| Outcome(close(file))))?;
    native.set("stat", Func::from(|path: String, follows| Outcome(stat(&path, follows))))?;
    native.set("list", Func::from(|path: String| Outcome(list(&path))))?;
    native.set("mkdir", Func::from(|path: String| Outcome(fs::create_dir(path))))?;
    native.set("rmdir", Func::from(|path: String| Outcome(fs::remove_dir(path))))?;
    native.set("unlink", Func::from(|path: String| Outcome(fs::remove_file(path))))?;
    native.set("rename", Func::from(|from: String, to: String| Outcome(fs::rename(from, to))))
}

/// `flags` are Node's, such as `r`, `w+` and `ax`.
fn open(path: &str, flags: &str) -> io::Result<RawFd> {
    let file = File::options()
        .read(flags.contains(['r', '+']))
        .write(flags.contains(['w', '+']))
        .append(flags.contains('a'))
        .truncate(flags.contains('w'))
        .create(flags.contains(['w', 'a']))
        .create_new(flags.contains('x'))
        .open(path)?;
    let descriptor = file.as_raw_fd();
    OPEN_FILES.with_borrow_mut(|files| files.insert(descriptor, file));
    Ok(descriptor)
}

fn close(descriptor: RawFd) -> io::Result<()> {
    let file = OPEN_FILES.with_borrow_mut(|files| files.remove(&descriptor));
    file.map(drop).ok_or(io::Error::from_raw_os_error(EBADF))
}

/// Without a `length`, this reads to the end.
fn read(descriptor: RawFd, length: Option<u64>, position: Option<u64>) -> io::Result<Bytes> {
    let length = length.unwrap_or(u64::MAX);
    let mut bytes = Vec::new();
    match descriptor {
        0 => io::stdin().take(length).read_to_end(&mut bytes)?,
        _ => with_file(descriptor, position, |file| file.take(length).read_to_end(&mut bytes))?,
    };
    Ok(Bytes(bytes))
}

fn write(descriptor: RawFd, Bytes(bytes): Bytes, position: Option<u64>) -> io::Result<()> {
    match descriptor {
        // Nothing stays in a buffer, so that no output is lost when a script is stopped.
        1 => io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush()),
        2 => io::stderr().write_all(&bytes),
        _ => with_file(descriptor, position, |mut file| file.write_all(&bytes)),
    }
}

/// Work at a given `position` leaves the file's own position as it was.
fn with_file<T>(
    descriptor: RawFd,
    position: Option<u64>,
    work: impl FnOnce(&File) -> io::Result<T>,
) -> io::Result<T> {
    OPEN_FILES.with_borrow(|files| {
        let mut file = files.get(&descriptor).ok_or(io::Error::from_raw_os_error(EBADF))?;
        let Some(position) = position else { return work(file) };
        let before = file.stream_position()?;
        file.seek(SeekFrom::Start(position))?;
        let result = work(file);
        file.seek(SeekFrom::Start(before))?;
        result
    })
}

/// Returns a file's kind, its size, and when it was modified, in milliseconds since 1970.
fn stat(path: &str, follows_link: bool) -> io::Result<List<(&'static str, f64, f64)>> {
    let metadata = if follows_link { fs::metadata(path) } else { fs::symlink_metadata(path) }?;
    let kind = if metadata.is_dir() {
        "directory"
    } else if metadata.is_symlink() {
        "link"
    } else {
        "file"
    };
    let modified = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
    Ok(List((kind, metadata.len() as f64, modified.as_secs_f64() * 1000.0)))
}

fn list(folder: &str) -> io::Result<Vec<String>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into())).collect()
}
