//! The running program, and how to start it again.

use std::{env, io, path::PathBuf, process::Command};

/// Has the system call an `extern "C" fn()` before `main`, in every program that links the crate.
///
/// The function may use only those parts of `std` that need no `main`, such as the environment, the
/// standard streams and threads.
#[macro_export]
macro_rules! before_main {
    ($function:path) => {
        // SAFETY: the loader calls each pointer in this section as a C function with no result.
        #[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
        #[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
        #[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
        #[used]
        static CONSTRUCTOR: extern "C" fn() = $function;
    };
}

/// Returns a command that starts this program again. On Linux, it also loads the shared library that
/// holds this code, if that is not the program itself.
pub fn start_again() -> io::Result<Command> {
    // This path leads to the running program even after an upgrade has replaced its file.
    let program =
        if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { env::current_exe()? };
    let mut command = Command::new(program);
    command.envs(own_shared_library().map(|library| ("LD_PRELOAD", library)));
    Ok(command)
}

#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "only the C library knows where code was loaded from")]
fn own_shared_library() -> Option<PathBuf> {
    use std::{
        ffi::{CStr, OsStr, c_void},
        mem::MaybeUninit,
        os::unix::ffi::OsStrExt as _,
    };

    let object_at = |address: *const c_void| {
        let mut object = MaybeUninit::<libc::Dl_info>::uninit();
        // SAFETY: `dladdr` takes any address, and has filled `object` unless it returns 0.
        unsafe {
            if libc::dladdr(address, object.as_mut_ptr()) == 0 {
                None
            } else {
                Some(object.assume_init())
            }
        }
    };
    // SAFETY: this has no preconditions.
    let program = object_at(unsafe { libc::getauxval(libc::AT_PHDR) } as *const c_void)?;
    let own = object_at(own_shared_library as *const c_void)?;
    if own.dli_fbase == program.dli_fbase || own.dli_fname.is_null() {
        return None;
    }
    // SAFETY: the name is a C string that lasts while its library is loaded, and this code is in it.
    Some(OsStr::from_bytes(unsafe { CStr::from_ptr(own.dli_fname) }.to_bytes()).into())
}

#[cfg(not(target_os = "linux"))]
fn own_shared_library() -> Option<PathBuf> {
    None
}
