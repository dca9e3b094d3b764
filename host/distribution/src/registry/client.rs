//! The calls of one repository, with Docker's login for its registry. All that is pulled is checked
//! against its digest here.

use std::collections::BTreeSet;

use docker_credential::DockerCredential;
use oci_client::{
    Reference,
    client::{ClientConfig, ClientProtocol},
    errors::{OciDistributionError, OciErrorCode},
    manifest::{
        IMAGE_MANIFEST_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE, OciDescriptor,
        OciImageManifest,
    },
    secrets::RegistryAuth,
};
use reqwest::header::HeaderValue;

use crate::{
    digest::Digest,
    download::{self, IDLE_TIMEOUT, USER_AGENT},
    error::{Error, Result},
    files::too_large,
    source::Repository,
};

const TAGS_PER_PAGE: usize = 1000;
const TAG_PAGE_LIMIT: usize = 1000;

pub(super) struct Client<'a> {
    pub(super) repository: &'a Repository,
    oci: oci_client::Client,
    login: RegistryAuth,
}

/// A manifest with its exact bytes, on which its digest depends.
pub(super) struct StoredManifest {
    pub(super) manifest: OciImageManifest,
    pub(super) digest: Digest,
    bytes: Vec<u8>,
}

impl StoredManifest {
    pub(super) fn new(mut manifest: OciImageManifest) -> Result<Self> {
        manifest.media_type = Some(OCI_IMAGE_MEDIA_TYPE.into());
        let bytes = serde_json::to_vec(&manifest).map_err(Error::new)?;
        Ok(Self { manifest, digest: Digest::of(&bytes), bytes })
    }
}

impl<'a> Client<'a> {
    pub(super) async fn connect(repository: &'a Repository) -> Result<Self> {
        let is_local = repository.is_on_this_machine();
        let config = ClientConfig {
            protocol: if is_local { ClientProtocol::Http } else { ClientProtocol::Https },
            // Not every registry takes a blob in chunks.
            use_monolithic_push: true,
            connect_timeout: Some(IDLE_TIMEOUT),
            read_timeout: Some(IDLE_TIMEOUT),
            user_agent: USER_AGENT,
            ..ClientConfig::default()
        };
        let oci = oci_client::Client::try_from(config).map_err(download::failed)?;
        let registry = repository.reference.resolve_registry();
        let server = registry.to_owned();
        // A credential helper is a program, which may wait for a keychain to be unlocked.
        let login = tokio::task::spawn_blocking(move || docker_login(&server));
        let login = login.await.map_err(Error::new)?;
        oci.store_auth_if_needed(registry, &login).await;
        Ok(Self { repository, oci, login })
    }

    /// A repository that does not exist has none.
    pub(super) async fn tags(&self) -> Result<Vec<String>> {
        let reference = &self.repository.reference;
        let mut tags = BTreeSet::new();
        let mut last = None;
        for _ in 0..TAG_PAGE_LIMIT {
            let page =
                self.oci.list_tags(reference, &self.login, Some(TAGS_PER_PAGE), last.as_deref());
            let Some(page) = self.if_found(page.await)? else { break };
            let count_before = tags.len();
            last = page.tags.last().cloned();
            tags.extend(page.tags);
            // Some registries ignore `last`, and others send shorter pages than were asked for.
            if tags.len() == count_before {
                break;
            }
        }
        Ok(tags.into_iter().collect())
    }

    pub(super) async fn manifest(&self, reference: &Reference) -> Result<Option<StoredManifest>> {
        let accepted =
            [OCI_IMAGE_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE];
        let pulled = self.oci.pull_manifest_raw(reference, &self.login, &accepted).await;
        let Some((bytes, _)) = self.if_found(pulled)? else { return Ok(None) };
        let digest = Digest::of(&bytes);
        if let Some(expected) = reference.digest() {
            digest.check(&expected.parse()?)?;
        }
        let manifest = serde_json::from_slice(&bytes)
            .map_err(|error| Error::new(format!("its manifest is not a plugin's: {error}")))?;
        Ok(Some(StoredManifest { manifest, digest, bytes: bytes.into() }))
    }

    /// The manifests that are attached to this one.
    pub(super) async fn referrers(&self, digest: &Digest) -> Result<Vec<Reference>> {
        let index = self.oci.pull_referrers(&self.repository.at_digest(digest), None).await;
        let entries = self.if_found(index)?.into_iter().flat_map(|index| index.manifests);
        entries
            .map(|entry| Ok(self.repository.at_digest(entry.digest.parse::<Digest>()?)))
            .collect()
    }

    pub(super) async fn blob(&self, layer: &OciDescriptor, limit: u64) -> Result<Vec<u8>> {
        if layer.size.unsigned_abs() > limit {
            return Err(too_large(limit));
        }
        let expected: Digest = layer.digest.parse()?;
        // Only the digest is passed on, so that the layer's `urls` cannot lead to another host.
        let body = self.oci.pull_blob_stream(&self.repository.reference, expected.as_str()).await;
        let bytes = download::collect(body.map_err(|error| self.explain(error))?, limit).await?;
        Digest::of(&bytes).check(&expected)?;
        Ok(bytes)
    }

    pub(super) async fn put_blob(&self, bytes: &[u8]) -> Result<()> {
        let digest = Digest::of(bytes);
        let pushed =
            self.oci.push_blob(&self.repository.reference, bytes.to_vec(), digest.as_str());
        pushed.await.map(drop).map_err(|error| self.explain(error))
    }

    pub(super) async fn put_manifest(&self, to: &Reference, stored: &StoredManifest) -> Result<()> {
        let media_type = HeaderValue::from_static(OCI_IMAGE_MEDIA_TYPE);
        let pushed = self.oci.push_manifest_raw(to, stored.bytes.clone(), media_type);
        pushed.await.map(drop).map_err(|error| self.explain(error))
    }

    fn if_found<T>(&self, result: Result<T, OciDistributionError>) -> Result<Option<T>> {
        use OciErrorCode::{ManifestUnknown, NameUnknown, NotFound};
        match result {
            Ok(found) => Ok(Some(found)),
            Err(OciDistributionError::ServerError { code: 404, .. }) => Ok(None),
            Err(error) if has_code(&error, &[ManifestUnknown, NameUnknown, NotFound]) => Ok(None),
            Err(error) => Err(self.explain(error)),
        }
    }

    fn explain(&self, error: OciDistributionError) -> Error {
        use OciDistributionError::{AuthenticationFailure, ServerError, UnauthorizedError};
        let is_refusal = has_code(&error, &[OciErrorCode::Unauthorized, OciErrorCode::Denied])
            || matches!(
                error,
                AuthenticationFailure(_)
                    | UnauthorizedError { .. }
                    | ServerError { code: 401 | 403, .. }
            );
        if !is_refusal {
            return download::failed(error);
        }
        let problem = match self.login {
            RegistryAuth::Anonymous => "the registry asks for a login, and Docker gave none for it",
            _ => "the registry does not let Docker's login do that",
        };
        Error::new(problem).hint(format!("docker login {}", self.repository.reference.registry()))
    }
}

fn has_code(error: &OciDistributionError, codes: &[OciErrorCode]) -> bool {
    let OciDistributionError::RegistryError { envelope, .. } = error else { return false };
    envelope.errors.iter().any(|error| codes.contains(&error.code))
}

/// Most plugins are public, so a missing or broken login matters only if the registry asks for one.
fn docker_login(registry: &str) -> RegistryAuth {
    let server =
        if registry == "index.docker.io" { "https://index.docker.io/v1/" } else { registry };
    match docker_credential::get_credential(server) {
        Ok(DockerCredential::UsernamePassword(user, password)) => {
            RegistryAuth::Basic(user, password)
        }
        // Azure's registries store such a token, and take it as the password of this user.
        Ok(DockerCredential::IdentityToken(token)) => {
            RegistryAuth::Basic("00000000-0000-0000-0000-000000000000".into(), token)
        }
        Err(_) => RegistryAuth::Anonymous,
    }
}
