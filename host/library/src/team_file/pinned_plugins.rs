//! Makes the `plugins/` folder hold what `plugins.lock` pins, before any plugin is loaded.

use folkmoot_core::types::{ConfigPath, ProgressStep, TeamError};
use folkmoot_distribution::{FileState, LOCK_FILE, Pin, PublicKey, TeamFolder};

use super::{document::Document, team::TeamTable};
use crate::{
    error::{Error, FileError},
    files::Files,
    host::Host,
};

/// Fetches each pinned plugin that is missing or outdated, and checks the others.
pub(super) async fn restore(
    host: &Host,
    files: &Files,
    document: &Document<'_>,
    team: &TeamTable,
) -> Result<(), Error> {
    let lock_file = document.resolve(LOCK_FILE);
    if !files.is_file(&lock_file) {
        return check_keys_apply(document, team, |_| false);
    }
    let folder = TeamFolder::new(document.resolve(""), host.cache()?);
    let invalid = |error: folkmoot_distribution::Error| {
        FileError::new(error.file.as_ref().unwrap_or(&lock_file), error.message)
    };
    let pins = folder.pins().map_err(invalid)?;
    check_keys_apply(document, team, |name| pins.contains_key(name))?;

    for (name, pin) in &pins {
        let own_keys = team.plugins.get(name).and_then(|table| table.signed_by.as_ref());
        let keys = own_keys.unwrap_or(&team.signed_by);
        if !is_trusted(pin, keys) {
            let message =
                format!("`{name}` was not checked against any key that is now in `signed_by`");
            let hint = format!("`folkmoot plugin update {name}` checks it");
            return Err(FileError::new(&lock_file, message).with_hint(hint).into());
        }
        match folder.state(name, pin).map_err(invalid)? {
            FileState::Pinned => {}
            FileState::Changed => return Err(invalid(folder.changed(name)).into()),
            FileState::Missing | FileState::Outdated => {
                let step = format!("Fetching the plugin `{name}` from {}", pin.source);
                let _progress = ProgressStep::begin(host.progress_listener(), &step);
                // The box keeps this large future out of that of every team's loading.
                let restored = Box::pin(folder.restore(name, pin, keys)).await;
                restored.map_err(invalid)?;
            }
        }
    }
    Ok(())
}

fn is_trusted(pin: &Pin, keys: &[PublicKey]) -> bool {
    keys.is_empty() || pin.signer.as_ref().is_some_and(|signer| keys.contains(signer))
}

/// Keys for a plugin that was only copied into the folder would promise a check that is never made.
fn check_keys_apply(
    document: &Document,
    team: &TeamTable,
    is_pinned: impl Fn(&str) -> bool,
) -> Result<(), Error> {
    for (name, table) in &team.plugins {
        if table.signed_by.as_ref().is_some_and(|keys| !keys.is_empty()) && !is_pinned(name) {
            let path = ConfigPath::top("plugins").key(name).key("signed_by");
            let error = TeamError::new(path, format!("{LOCK_FILE} has no `{name}` to check"))
                .or_hint("install it with `folkmoot plugin add`");
            return Err(document.locate(&error).into());
        }
    }
    Ok(())
}
