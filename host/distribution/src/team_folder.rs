//! Keeps a team's `plugins` folder and its lock file in agreement.

use std::{
    collections::BTreeMap,
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use crate::{
    artifact::{Artifact, Kind},
    digest::Digest,
    error::{Error, Result},
    files::{self, write_atomically},
    keys::PublicKey,
    lock::{self, LOCK_FILE, Pin},
    source::Source,
    transfer::Fetched,
};

/// The folder that holds `plugins` and `plugins.lock`.
#[derive(Clone, Debug)]
pub struct TeamFolder {
    folder: PathBuf,
    /// This has an empty file for the digest of each plugin that was ever installed. A file with
    /// such a digest is nobody's own work, so replacing it loses nothing.
    receipts: PathBuf,
}

/// How a plugin's file compares with its pin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileState {
    /// It is what the pin says.
    Pinned,
    /// There is no file, as in a new clone.
    Missing,
    /// It was installed for another pin, as when someone else has updated the lock file.
    Outdated,
    /// Someone has edited or replaced it.
    Changed,
}

impl TeamFolder {
    /// `cache` is Folkmoot's cache folder.
    pub fn new(folder: impl Into<PathBuf>, cache: &Path) -> Self {
        Self { folder: folder.into(), receipts: cache.join("installed-plugins") }
    }

    /// The folder itself.
    pub fn path(&self) -> &Path {
        &self.folder
    }

    /// Reads the lock file.
    ///
    /// # Errors
    ///
    /// If it exists, and is invalid.
    pub fn pins(&self) -> Result<BTreeMap<String, Pin>> {
        lock::read(&self.folder.join(LOCK_FILE))
    }

    /// Where a plugin's file is, or would be.
    pub fn file(&self, name: &str, kind: Kind) -> PathBuf {
        self.folder.join("plugins").join(kind.file_name(name))
    }

    /// The file of either kind that a plugin has, if it has one.
    pub fn existing_file(&self, name: &str) -> Option<PathBuf> {
        let mut files = Kind::ALL.into_iter().map(|kind| self.file(name, kind));
        files.find(|file| file.symlink_metadata().is_ok())
    }

    /// Compares a plugin's file with its pin.
    ///
    /// # Errors
    ///
    /// If there is a file that cannot be read.
    pub fn state(&self, name: &str, pin: &Pin) -> Result<FileState> {
        let pinned_file = self.file(name, pin.kind);
        let file = if pinned_file.exists() { Some(pinned_file) } else { self.existing_file(name) };
        let Some(file) = file else { return Ok(FileState::Missing) };
        let digests = digests(&file)?;
        Ok(if digests.contains(&pin.digest) {
            FileState::Pinned
        } else if digests.iter().any(|digest| self.receipts.join(digest.hex()).exists()) {
            FileState::Outdated
        } else {
            FileState::Changed
        })
    }

    /// The error for a file that is [`FileState::Changed`].
    pub fn changed(&self, name: &str) -> Error {
        let file = self.existing_file(name).unwrap_or_default();
        Error::in_file(&file, format!("it is not the file that {LOCK_FILE} pins")).hint(format!(
            "delete it to get that one, or keep it with `folkmoot plugin remove {name} --keep-file`"
        ))
    }

    /// Fetches exactly what a pin names, and installs it.
    ///
    /// # Errors
    ///
    /// If it cannot be fetched, or fails a check. Nothing is installed then.
    pub async fn restore(&self, name: &str, pin: &Pin, keys: &[PublicKey]) -> Result<()> {
        let fetch = async {
            let fetched =
                pin.source.fetch_pinned(&self.folder, pin.oci_manifest.as_ref(), keys).await?;
            fetched.artifact.digest().check(&pin.digest).map_err(|error| {
                error.hint(format!("`folkmoot plugin update {name}` accepts what is there now"))
            })?;
            Ok(fetched.artifact)
        };
        let context = format!("cannot fetch the plugin `{name}` from {}", pin.source);
        let artifact = fetch.await.map_err(|error: Error| error.context(context))?;
        self.write(name, &artifact)
    }

    /// Pins a plugin and writes its file, in place of any that has its name.
    ///
    /// # Errors
    ///
    /// If a file cannot be written.
    pub fn install(&self, name: &str, source: Source, fetched: &Fetched) -> Result<()> {
        let mut pins = self.pins()?;
        // If we stop between the two writes, the next load finds the old pin and restores its file.
        self.write(name, &fetched.artifact)?;
        pins.insert(name.into(), Pin::new(source, fetched));
        lock::write(&self.folder.join(LOCK_FILE), pins)
    }

    /// Removes a plugin from the lock file, and leaves its file.
    ///
    /// # Errors
    ///
    /// If the lock file cannot be read or written.
    pub fn unpin(&self, name: &str) -> Result<()> {
        let mut pins = self.pins()?;
        pins.remove(name);
        lock::write(&self.folder.join(LOCK_FILE), pins)
    }

    fn write(&self, name: &str, artifact: &Artifact) -> Result<()> {
        // Only one of them can have been checked against the pin, so the other may be someone's own.
        if Kind::ALL.into_iter().all(|kind| self.file(name, kind).exists()) {
            return Err(Error::new(format!("plugins has both {name}.wasm and {name}.py"))
                .hint("rename the one that is your own"));
        }
        // Without a receipt the file only counts as someone's own, so a read-only cache is no error.
        _ = write_atomically(&self.receipts.join(artifact.digest().hex()), b"");
        let file = self.file(name, artifact.kind());
        // A link is removed and not followed, so that a cloned team cannot aim the write elsewhere.
        if file.is_symlink() {
            remove(&file)?;
        }
        write_atomically(&file, artifact.bytes())?;
        let other_kinds = Kind::ALL.into_iter().filter(|kind| *kind != artifact.kind());
        other_kinds.map(|kind| self.file(name, kind)).try_for_each(|other| remove(&other))
    }
}

/// The digests that a file may have been pinned by. Git may change the line endings of a `.py` file,
/// which means nothing to Python.
fn digests(file: &Path) -> Result<Vec<Digest>> {
    let kind = Kind::of(file);
    let bytes = files::read(file, kind.size_limit())?;
    let mut digests = vec![Digest::of(&bytes)];
    if let (Kind::Python, Ok(text)) = (kind, str::from_utf8(&bytes)) {
        let with_lf = text.replace("\r\n", "\n");
        digests.push(Digest::of(with_lf.as_bytes()));
        digests.push(Digest::of(with_lf.replace('\n', "\r\n").as_bytes()));
    }
    Ok(digests)
}

fn remove(file: &Path) -> Result<()> {
    match fs::remove_file(file) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::in_file(file, error)),
        _ => Ok(()),
    }
}
