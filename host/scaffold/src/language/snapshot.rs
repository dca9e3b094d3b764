//! Builds a Python or JavaScript plugin without running it on this machine.
//!
//! The toolchain needs the plugin's roles before it starts, but only running the plugin shows them
//! for certain. Both toolchains run the plugin inside WebAssembly to take a snapshot of its memory.
//! So we guess the roles from the source. If the guess was wrong, a script in `drivers` stops that
//! run and prints the real roles, and we build a second time.

use std::{
    fs,
    io::{self, Write as _},
    path::Path,
    process::Command,
};

use anyhow::{Context as _, Result, bail};

use crate::{process, role::Role};

/// Builds `source`, and returns the bytes of the component.
///
/// `marker` returns the text with which a source usually declares the role of that name. `prepare`
/// returns the command that writes `component` for a set of roles.
pub(super) fn build(
    source: &Path,
    marker: fn(&str) -> String,
    component: &Path,
    prepare: impl Fn(&[Role]) -> Result<Command>,
) -> Result<Vec<u8>> {
    let text = fs::read(source).with_context(|| format!("cannot read {}", source.display()))?;
    let text = String::from_utf8_lossy(&text);
    let mut roles = Role::ALL.to_vec();
    roles.retain(|role| text.contains(&marker(role.name())));
    if roles.is_empty() {
        roles.push(Role::Tool);
    }

    let mut output = process::capture(&mut prepare(&roles)?)?;
    if let Some(found) = tagged_text(&String::from_utf8_lossy(&output.stderr), "folkmoot-roles") {
        output = process::capture(&mut prepare(&Role::named_in(found))?)?;
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    if let Some(error) = tagged_text(&stderr, "folkmoot-error") {
        bail!("it failed as it was imported:\n{}", error.trim_end());
    }
    if !output.status.success() {
        bail!("the compiler failed ({}):\n{}", output.status, stderr.trim_end());
    }
    io::stderr().write_all(&output.stderr)?;
    Ok(fs::read(component)?)
}

/// Finds the text that a driver printed between tags, among the toolchain's own output.
fn tagged_text<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    Some(rest.split_once(&format!("</{tag}>"))?.0)
}
