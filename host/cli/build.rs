//! Packs the release binary's relocations. Most of a short run's memory is the pages of the binary
//! that it touches, and packed relocations take fewer pages.

use std::{env, process::Command};

const SUPPORTED_TARGET: &str = "x86_64-unknown-linux-gnu";
/// The first glibc that can load packed relocations.
const OLDEST_GLIBC: (u32, u32) = (2, 36);

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let variable = |name| env::var(name).unwrap_or_default();
    let is_native = variable("HOST") == SUPPORTED_TARGET && variable("TARGET") == SUPPORTED_TARGET;
    // Another linker may not know the option.
    let has_default_linker =
        variable("RUSTC_LINKER").is_empty() && variable("CARGO_ENCODED_RUSTFLAGS").is_empty();
    if variable("PROFILE") == "release"
        && is_native
        && has_default_linker
        && glibc_version().is_some_and(|version| version >= OLDEST_GLIBC)
    {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

/// Returns `None` if this machine has another C library.
fn glibc_version() -> Option<(u32, u32)> {
    let output = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?;
    let version = str::from_utf8(&output.stdout).ok()?.trim().strip_prefix("glibc ")?;
    let mut numbers = version.split('.');
    let major = numbers.next()?.parse().ok()?;
    let minor = numbers.next()?.parse().ok()?;
    Some((major, minor))
}
