//! `plugins.lock`, which says where each added plugin came from, and exactly what it was.

use std::{collections::BTreeMap, path::Path};

use semver::Version;
use serde::{Deserialize, Serialize};

use crate::{
    artifact::Kind,
    digest::Digest,
    error::{Error, Result},
    files::{self, write_atomically},
    keys::PublicKey,
    source::Source,
    transfer::Fetched,
};

/// The lock file's name. It lies beside the `plugins` folder.
pub const LOCK_FILE: &str = "plugins.lock";
const HEADER: &str =
    "# Written by `folkmoot plugin`. Commit it, so that a clone gets the same plugins.\n";
const FORMAT: u32 = 1;

/// One plugin's entry in the lock file.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    /// Where it is fetched from. A relative path starts from the lock file's folder.
    pub source: Source,
    /// The version that it declares.
    pub version: Option<Version>,
    /// What its file is.
    pub kind: Kind,
    /// The digest of its file.
    pub digest: Digest,
    /// See [`Fetched::oci_manifest`].
    pub oci_manifest: Option<Digest>,
    /// The key whose signature was checked when it was pinned.
    pub signer: Option<PublicKey>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct LockFile {
    format: u32,
    #[serde(default)]
    plugins: BTreeMap<String, Pin>,
}

/// The one key that every format has.
#[derive(Deserialize)]
struct Format {
    format: u32,
}

impl Pin {
    pub(crate) fn new(source: Source, fetched: &Fetched) -> Self {
        let Fetched { artifact, oci_manifest, signer } = fetched;
        Self {
            source,
            version: artifact.manifest().version.clone(),
            kind: artifact.kind(),
            digest: artifact.digest().clone(),
            oci_manifest: oci_manifest.clone(),
            signer: signer.clone(),
        }
    }
}

/// Checks that a plugin with this name is a file in `plugins/` that a team would load.
///
/// # Errors
///
/// If it is not.
pub fn check_name(name: &str) -> Result<()> {
    let is_allowed = |letter: char| letter.is_alphanumeric() || "._-".contains(letter);
    if name.starts_with(char::is_alphanumeric) && name.chars().all(is_allowed) {
        return Ok(());
    }
    Err(Error::new(format!("`{name}` cannot be a plugin's name"))
        .hint("a name starts with a letter or a digit, and may also have _, - and ."))
}

/// A file that does not exist pins nothing.
pub(crate) fn read(path: &Path) -> Result<BTreeMap<String, Pin>> {
    if !path.exists() {
        return Ok(BTreeMap::new());
    }
    parse(&files::read_text(path)?).map_err(|error| Error::in_file(path, error))
}

pub(crate) fn write(path: &Path, plugins: BTreeMap<String, Pin>) -> Result<()> {
    let text = toml::to_string(&LockFile { format: FORMAT, plugins }).map_err(Error::new)?;
    write_atomically(path, format!("{HEADER}{text}").as_bytes())
}

fn parse(text: &str) -> Result<BTreeMap<String, Pin>> {
    let invalid = |error| Error::in_toml(text, &error);
    let Format { format } = toml::from_str(text).map_err(invalid)?;
    if format > FORMAT {
        return Err(Error::new(format!("its format is {format}, which needs a newer Folkmoot")));
    }
    let LockFile { plugins, .. } = toml::from_str(text).map_err(invalid)?;
    plugins.keys().try_for_each(|name| check_name(name))?;
    Ok(plugins)
}
