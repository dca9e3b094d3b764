//! Builds a Python or JavaScript plugin without running it on this machine.
//!
//! Only running it shows its roles, which the toolchain must be told beforehand. Both toolchains
//! run it inside WebAssembly to take a snapshot. So the roles are guessed, and a file in `drivers`
//! stops that run with the true ones if the guess was wrong.

use std::{
    fs,
    io::{self, Write as _},
    path::Path,
    process::Command,
};

use anyhow::{Context as _, Result, bail};

use crate::{Role, process};

/// `marker` gives the text by which `source` usually declares a role. `prepare` gives the command
/// that writes `component` for these roles.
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

    let mut output = process::captured(&mut prepare(&roles)?)?;
    if let Some(found) = tagged(&String::from_utf8_lossy(&output.stderr), "folkmoot-roles") {
        output = process::captured(&mut prepare(&Role::named_in(found))?)?;
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    if let Some(error) = tagged(&stderr, "folkmoot-error") {
        bail!("it failed as it was imported:\n{}", error.trim_end());
    }
    if !output.status.success() {
        bail!("the compiler failed ({}):\n{}", output.status, stderr.trim_end());
    }
    io::stderr().write_all(&output.stderr)?;
    Ok(fs::read(component)?)
}

/// What a driver said, among the toolchain's own words.
fn tagged<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    Some(rest.split_once(&format!("</{tag}>"))?.0)
}
