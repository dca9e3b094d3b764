//! AutoGen's JSON is refused, or becomes valid files inside the team's folder.

use std::{
    collections::HashSet,
    path::{Component, Path},
};

use anyhow::{Context as _, Result, ensure};

pub(crate) fn check(json: &str) -> Result<()> {
    let Ok(translation) = folkmoot_autogen::translate(json, "export", None) else { return Ok(()) };
    let mut paths = HashSet::new();
    for file in &translation.files {
        let mut parts = Path::new(&file.path).components();
        ensure!(parts.all(|part| matches!(part, Component::Normal(_))), "{} is outside", file.path);
        ensure!(paths.insert(&file.path), "{} is written twice", file.path);
        if file.path.ends_with(".toml") {
            file.text.parse::<toml::Table>().with_context(|| file.text.clone())?;
        }
    }
    Ok(())
}
