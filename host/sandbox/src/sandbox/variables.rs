//! Keeps a speaker's variables from one script to the next, by saving the interpreter's memory.
//!
//! The folder holds the layers of a [`MemorySnapshot`], and the one file that says what is current.

use std::{
    fs::{self, File},
    io,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use folkmoot_core::role::{Execution, ToolContext};
use folkmoot_os::files::{create_private_folder, lock_folder};
use folkmoot_wasm::{MemoryImage, MemorySnapshot, Mount, SnapshotTooLarge};
use serde::{Deserialize, Serialize};
use serde_json::json;
use wasmtime::{Result, ensure, error::Context as _};

use super::write_atomically;
use crate::{
    prepare::Preloaded,
    process::{MonotonicClock, OpenFile, SavedState, Script, add_note},
    settings::Settings,
};

const MANIFEST: &str = "manifest.json";
const ROLLED_BACK: &str = "Variables are as they were before this script. Files are not.";

/// One speaker's variables, which no other script can use until this is dropped.
pub(super) struct Variables<'a> {
    folder: PathBuf,
    image: &'a MemoryImage,
    settings: &'a Settings,
    /// The paths of the script's mounts.
    mounts: Vec<String>,
    saved: Option<Manifest>,
    /// Why the saved variables could not be used.
    loss: Option<wasmtime::Error>,
    pub(super) clock: MonotonicClock,
    _lock: File,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    memory: MemorySnapshot,
    /// How much of the memory limit the interpreter had taken.
    memory_used: u64,
    /// The guest's C library remembers these by their order.
    mounts: Vec<String>,
    files: Vec<OpenFile>,
    /// The reading of the script's monotonic clock at `saved_at`.
    clock: Duration,
    saved_at: SystemTime,
}

/// Returns the folder for the variables of the member that makes this call, if it is in a run.
pub(super) fn folder_of(context: &ToolContext) -> Option<PathBuf> {
    let speaker = json!([context.within(), context.caller()]).to_string();
    let name = blake3::hash(speaker.as_bytes()).to_hex();
    Some(context.private_folder()?.join("variables").join(&name[..32]))
}

impl<'a> Variables<'a> {
    /// This blocks while another script has them.
    pub(super) fn open(
        folder: PathBuf,
        image: &'a MemoryImage,
        settings: &'a Settings,
        mounts: &[Mount],
    ) -> Result<Self> {
        let lock = || {
            // A script's memory may hold secrets that were redacted from everything else.
            create_private_folder(&folder)?;
            lock_folder(&folder)
        };
        let _lock = lock().with_context(|| format!("cannot use {}", folder.display()))?;
        let clock = MonotonicClock::starting_at(Duration::ZERO);
        let mounts = mounts.iter().map(|mount| mount.guest_path.clone()).collect();
        let mut variables =
            Self { folder, image, settings, mounts, saved: None, loss: None, clock, _lock };
        match variables.read() {
            Ok(Some(saved)) => {
                let pause = saved.saved_at.elapsed().unwrap_or_default();
                variables.clock = MonotonicClock::starting_at(saved.clock.saturating_add(pause));
                variables.saved = Some(saved);
            }
            Ok(None) => {}
            Err(reason) => variables.loss = Some(reason),
        }
        Ok(variables)
    }

    fn read(&self) -> Result<Option<Manifest>> {
        let json = match fs::read(self.folder.join(MANIFEST)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            json => json.context("they cannot be read")?,
        };
        let saved: Manifest = serde_json::from_slice(&json).context("they cannot be read")?;
        let is_same_sandbox = saved.memory.is_of(self.image) && saved.mounts == self.mounts;
        ensure!(is_same_sandbox, "the sandbox has been upgraded or changed");
        let needed = saved.memory_used.max(saved.memory.memory_size());
        ensure!(needed <= self.settings.memory, "they do not fit in the memory limit");
        saved.memory.check(&self.folder).context("their files are damaged")?;
        Ok(Some(saved))
    }

    pub(super) fn state(&self) -> Option<SavedState<'_>> {
        let Manifest { memory, files, .. } = self.saved.as_ref()?;
        Some(SavedState { folder: &self.folder, memory, files })
    }

    /// Saves the variables that a script has left, and tells its model of any that are lost.
    ///
    /// `preloaded` is what the script started from, if there were no variables yet.
    pub(super) fn finish(
        self,
        script: &mut Script,
        preloaded: Option<&Preloaded>,
        execution: &mut Execution,
    ) {
        let stderr = &mut execution.stderr;
        if let Some(reason) = &self.loss {
            add_note(stderr, &format!("Earlier scripts' variables are gone, because {reason}."));
        }
        if execution.limit.is_some() || script.memory().is_none() {
            if self.saved.is_some() {
                add_note(stderr, ROLLED_BACK);
            }
        } else if let Err(error) = self.save(script, preloaded) {
            let advice = if error.is::<SnapshotTooLarge>() { " (`variables_size`)" } else { "" };
            let note = format!("Its variables were not kept: {error}{advice}. {ROLLED_BACK}");
            add_note(stderr, &note);
        }
    }

    fn save(&self, script: &mut Script, preloaded: Option<&Preloaded>) -> Result<()> {
        let files = script.open_files();
        let memory = script.memory().context("the script did not return")?;
        let empty = MemorySnapshot::empty(self.image);
        let before = match (&self.saved, preloaded) {
            (Some(saved), _) => &saved.memory,
            (None, Some(preloaded)) => {
                preloaded.memory.copy(&preloaded.folder, &self.folder)?;
                &preloaded.memory
            }
            (None, None) => &empty,
        };
        let manifest = Manifest {
            memory: before.save(&self.folder, self.image, memory, self.settings.variables_size)?,
            memory_used: script.memory_used(),
            mounts: self.mounts.clone(),
            files,
            clock: self.clock.read(),
            saved_at: SystemTime::now(),
        };
        write_atomically(&self.folder.join(MANIFEST), &manifest)?;
        // The variables are saved by now, and the next script will try this again.
        _ = manifest.memory.remove_unused(&self.folder);
        Ok(())
    }
}
