//! Fetches a plugin from any source, and pushes one to it.

use std::path::{Path, PathBuf};

use folkmoot_core::types::text::decode;
use url::Url;

use crate::{
    artifact::{Artifact, Kind},
    digest::Digest,
    download,
    error::{Error, Result},
    files::{self, TEXT_LIMIT, write_atomically},
    keys::{PrivateKey, PublicKey, Signed, not_trusted},
    registry,
    source::Source,
};

/// A plugin that has been fetched, and whose signature has been checked.
#[derive(Debug)]
pub struct Fetched {
    /// The plugin's file.
    pub artifact: Artifact,
    /// The digest by which a registry finds it again after its tag has moved.
    pub oci_manifest: Option<Digest>,
    /// The key that signed it, if a signature was asked for.
    pub signer: Option<PublicKey>,
}

/// How a plugin is pushed.
#[derive(Debug, Default)]
pub struct PushOptions {
    /// The key to sign it with.
    pub key: Option<PrivateKey>,
    /// Whether it may replace a different plugin that has its version, or its path.
    pub replaces: bool,
}

impl Source {
    /// Fetches the plugin that is there now. A relative path starts from `folder`. If there are
    /// `keys`, one of them must have signed it.
    ///
    /// # Errors
    ///
    /// If it cannot be fetched, is no plugin, or fails a check.
    pub async fn fetch(&self, folder: &Path, keys: &[PublicKey]) -> Result<Fetched> {
        let fetched = self.fetch_pinned(folder, None, keys).await;
        fetched.map_err(|error| if error.file.is_some() { error } else { error.context(self) })
    }

    pub(crate) async fn fetch_pinned(
        &self,
        folder: &Path,
        oci_manifest: Option<&Digest>,
        keys: &[PublicKey],
    ) -> Result<Fetched> {
        match self {
            Self::Registry(repository) => registry::pull(repository, oci_manifest, keys).await,
            Self::Url(url) => fetch_url(url, keys).await,
            Self::Path(path) => fetch_file(&folder.join(path), keys),
        }
    }

    /// Puts a plugin there, and returns the source from which exactly that plugin can be added.
    ///
    /// # Errors
    ///
    /// If this is a URL, or the plugin cannot be stored, or would replace another.
    pub async fn push(&self, artifact: &Artifact, options: &PushOptions) -> Result<String> {
        let pushed = match self {
            Self::Registry(repository) => registry::push(repository, artifact, options).await,
            Self::Path(path) => push_file(path, artifact, options).map(|()| self.to_string()),
            Self::Url(_) => Err(Error::new("a URL cannot be pushed to")
                .hint("push to a path, and upload what is written there")),
        };
        pushed.map_err(|error| error.context(format!("cannot push to {self}")))
    }
}

async fn fetch_url(url: &Url, keys: &[PublicKey]) -> Result<Fetched> {
    let kind = Kind::of(url.path());
    let Some(bytes) = download::get(url, kind.size_limit()).await? else {
        return Err(Error::new("the server has no such file"));
    };
    let mut signer = None;
    if !keys.is_empty() {
        let mut signature_url = url.clone();
        signature_url.set_path(&format!("{}.sig", url.path()));
        let signature = download::get(&signature_url, TEXT_LIMIT).await;
        signer =
            Some(verify(&bytes, signature.map_err(|error| error.context("its signature"))?, keys)?);
    }
    Ok(Fetched { artifact: Artifact::new(kind, bytes)?, oci_manifest: None, signer })
}

fn fetch_file(path: &Path, keys: &[PublicKey]) -> Result<Fetched> {
    let kind = Kind::of(path);
    let bytes = files::read(path, kind.size_limit())?;
    let mut signer = None;
    if !keys.is_empty() {
        let path = signature_path(path);
        let signature = if path.exists() { Some(files::read(&path, TEXT_LIMIT)?) } else { None };
        signer = Some(verify(&bytes, signature, keys)?);
    }
    Ok(Fetched { artifact: Artifact::new(kind, bytes)?, oci_manifest: None, signer })
}

fn verify(
    message: &[u8],
    signature_file: Option<Vec<u8>>,
    keys: &[PublicKey],
) -> Result<PublicKey> {
    let Some(file) = signature_file else { return Err(not_trusted(false)) };
    let Ok(signature) = decode(&file) else {
        return Err(Error::new("its .sig file is not in base64"));
    };
    Signed { message, signature: &signature }.signer(keys).ok_or_else(|| not_trusted(true))
}

fn push_file(path: &Path, artifact: &Artifact, options: &PushOptions) -> Result<()> {
    let kind = artifact.kind();
    if Kind::of(path) != kind {
        return Err(Error::new(format!("the name must be like {}", kind.file_name("NAME"))));
    }
    if !options.replaces
        && path.exists()
        && files::read(path, kind.size_limit())? != artifact.bytes()
    {
        return Err(Error::new("a different file is there already").hint("--force replaces it"));
    }
    write_atomically(path, artifact.bytes())?;
    if let Some(key) = &options.key {
        write_atomically(&signature_path(path), key.sign(artifact.bytes())?.as_bytes())?;
    }
    Ok(())
}

fn signature_path(plugin: &Path) -> PathBuf {
    plugin.with_added_extension("sig")
}
