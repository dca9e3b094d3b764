//! Plugins in an OCI registry. A component is laid out as the CNCF's Wasm OCI artifact, as `wkg` and
//! Wassette have it.

mod client;
mod signatures;

use std::{collections::BTreeMap, time::SystemTime};

use oci_client::{
    Reference, annotations,
    client::{Config, ImageLayer},
    manifest::{OciDescriptor, OciImageManifest},
};
use semver::Version;
use serde_json::json;

use crate::{
    artifact::{Artifact, Kind},
    digest::Digest,
    error::{Error, Result},
    keys::PublicKey,
    source::Repository,
    transfer::{Fetched, PushOptions},
};
use client::{Client, StoredManifest};

const LATEST: &str = "latest";

struct MediaTypes {
    config: &'static str,
    layer: &'static str,
}

fn media_types(kind: Kind) -> MediaTypes {
    match kind {
        Kind::Component => {
            MediaTypes { config: "application/vnd.wasm.config.v0+json", layer: "application/wasm" }
        }
        Kind::Python => MediaTypes {
            config: "application/vnd.folkmoot.python.config.v1+json",
            layer: "text/x-python",
        },
    }
}

/// Pulls the manifest that is `pinned`, or else the version that the user named, or else the newest.
pub(crate) async fn pull(
    repository: &Repository,
    pinned: Option<&Digest>,
    keys: &[PublicKey],
) -> Result<Fetched> {
    let client = Client::connect(repository).await?;
    let reference = match pinned {
        Some(digest) => repository.at_digest(digest),
        None if repository.names_version => repository.reference.clone(),
        None => repository.at_tag(newest_tag(&client.tags().await?)),
    };
    let Some(stored) = client.manifest(&reference).await? else {
        let version = reference.digest().or(reference.tag()).unwrap_or_default();
        return Err(Error::new(format!("the registry has no `{version}` there")));
    };
    let mut signer = None;
    if !keys.is_empty() {
        signer = Some(signatures::verify(&client, &stored.digest, keys).await?);
    }
    let (kind, layer) = plugin_layer(&stored.manifest)?;
    let artifact = Artifact::new(kind, client.blob(layer, kind.size_limit()).await?)?;
    Ok(Fetched { artifact, oci_manifest: Some(stored.digest), signer })
}

/// Returns the reference that now leads to the plugin, with its tag and its digest.
pub(crate) async fn push(
    repository: &Repository,
    artifact: &Artifact,
    options: &PushOptions,
) -> Result<String> {
    let tagged = target(repository, artifact)?;
    let client = Client::connect(repository).await?;
    let stored = match client.manifest(&tagged).await? {
        Some(stored) if holds(&stored, artifact) => stored,
        Some(_) if !options.replaces && tagged.tag().and_then(version_of).is_some() => {
            return Err(Error::new(format!("{tagged} holds a different plugin already"))
                .hint("raise the version, or replace it with --force"));
        }
        _ => upload(&client, repository, artifact).await?,
    };
    if let Some(key) = &options.key {
        signatures::add(&client, &stored.digest, key).await?;
    }
    // The tag moves last, so that it never leads to a plugin that is partial or not yet signed.
    client.put_manifest(&tagged, &stored).await?;
    Ok(format!("{tagged}@{}", stored.digest))
}

fn target(repository: &Repository, artifact: &Artifact) -> Result<Reference> {
    if repository.reference.digest().is_some() {
        return Err(Error::new("a plugin is pushed to a tag, and not to a digest"));
    }
    Ok(match &artifact.manifest().version {
        _ if repository.names_version => repository.reference.clone(),
        // A tag cannot have a plus sign.
        Some(version) => repository.at_tag(version.to_string().replace('+', "_")),
        None => repository.at_tag(LATEST),
    })
}

async fn upload(
    client: &Client<'_>,
    repository: &Repository,
    artifact: &Artifact,
) -> Result<StoredManifest> {
    let types = media_types(artifact.kind());
    let mut config =
        json!({ "created": humantime::format_rfc3339_seconds(SystemTime::now()).to_string() });
    if artifact.kind() == Kind::Component {
        config["architecture"] = json!("wasm");
        config["os"] = json!("wasip2");
        config["layerDigests"] = json!([artifact.digest()]);
        config["component"] =
            json!({ "exports": artifact.exports(), "imports": artifact.imports() });
    }
    let config = Config::new(config.to_string(), types.config.into(), None);

    // `oras pull` saves a layer under its title.
    let name = repository.last_word();
    let title =
        (annotations::ORG_OPENCONTAINERS_IMAGE_TITLE.into(), artifact.kind().file_name(name));
    let layer =
        ImageLayer::new(artifact.bytes().to_vec(), types.layer.into(), Some([title].into()));

    let manifest =
        OciImageManifest::build(std::slice::from_ref(&layer), &config, Some(labels(artifact)));
    let stored = StoredManifest::new(manifest)?;
    client.put_blob(&layer.data).await?;
    client.put_blob(&config.data).await?;
    client.put_manifest(&repository.at_digest(&stored.digest), &stored).await?;
    Ok(stored)
}

/// What a registry's own pages show of the plugin.
fn labels(artifact: &Artifact) -> BTreeMap<String, String> {
    let manifest = artifact.manifest();
    let version = manifest.version.as_ref().map(Version::to_string);
    let labels = [
        (annotations::ORG_OPENCONTAINERS_IMAGE_TITLE, manifest.name.clone()),
        (annotations::ORG_OPENCONTAINERS_IMAGE_VERSION, version),
        (annotations::ORG_OPENCONTAINERS_IMAGE_DESCRIPTION, manifest.description.clone()),
    ];
    labels.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect()
}

/// Other layers are ignored, such as the policy that Wassette may add.
fn plugin_layer(manifest: &OciImageManifest) -> Result<(Kind, &OciDescriptor)> {
    let mut found = manifest.layers.iter().filter_map(|layer| {
        let kind =
            Kind::ALL.into_iter().find(|kind| media_types(*kind).layer == layer.media_type)?;
        Some((kind, layer))
    });
    match (found.next(), found.next()) {
        (Some(only), None) => Ok(only),
        (Some(_), Some(_)) => Err(Error::new("it holds more than one plugin")),
        (None, _) => Err(Error::new("it is not a plugin, since no layer is application/wasm")),
    }
}

fn holds(stored: &StoredManifest, artifact: &Artifact) -> bool {
    plugin_layer(&stored.manifest)
        .is_ok_and(|(_, layer)| layer.digest == artifact.digest().as_str())
}

/// The highest version that is not a pre-release, or else `latest`.
fn newest_tag(tags: &[String]) -> &str {
    let versions = tags.iter().filter_map(|tag| Some((version_of(tag)?, tag)));
    let newest = versions.filter(|(version, _)| version.pre.is_empty()).max();
    newest.map_or(LATEST, |(_, tag)| tag)
}

fn version_of(tag: &str) -> Option<Version> {
    tag.trim_start_matches('v').replace('_', "+").parse().ok()
}
