//! Links the binary so that a start touches few of its pages, which is most of a short run's memory.

use std::{env, process::Command};

fn main() {
    println!("cargo::rerun-if-changed=hot.ld");
    let setting = |name| env::var(name).unwrap_or_default();
    // Another linker may know neither of these.
    let is_usual = ["HOST", "TARGET"].map(setting) == ["x86_64-unknown-linux-gnu"; 2]
        && ["RUSTC_LINKER", "CARGO_ENCODED_RUSTFLAGS"].map(setting) == [""; 2];
    if !is_usual || setting("PROFILE") != "release" {
        return;
    }
    println!("cargo::rustc-link-arg-bins=-T{}/hot.ld", setting("CARGO_MANIFEST_DIR"));
    if glibc().is_some_and(|version| version >= (2, 36)) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

/// An older one, or another C library, could not load packed relocations.
fn glibc() -> Option<(u32, u32)> {
    let output = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?;
    let mut numbers = str::from_utf8(&output.stdout)
        .ok()?
        .trim()
        .strip_prefix("glibc ")?
        .split('.')
        .map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}
