//! Signatures in a registry, where cosign keeps them. No transparency log is asked or told.
//!
//! cosign 2 puts a "simple signing" payload under a tag that is named for the digest, and so do we,
//! since every registry has tags. cosign 3 attaches a Sigstore bundle, which is read too.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use oci_client::{
    Reference,
    client::{Config, ImageLayer},
    manifest::{OciDescriptor, OciImageManifest},
};
use serde_json::{Value, json};

use super::client::{Client, StoredManifest};
use crate::{
    digest::Digest,
    error::Result,
    files::TEXT_LIMIT,
    keys::{PrivateKey, PublicKey, Signed, not_trusted},
};

const PAYLOAD_MEDIA_TYPE: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
const PAYLOAD_TYPE: &str = "cosign container image signature";
const SIGNATURE_ANNOTATION: &str = "dev.cosignproject.cosign/signature";
const BUNDLE_MEDIA_TYPE: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";
const STATEMENT_MEDIA_TYPE: &str = "application/vnd.in-toto+json";
/// A statement of any other type is an attestation, such as a scan's report, and approves nothing.
const PREDICATE_TYPE: &str = "https://sigstore.dev/cosign/sign/v1";
/// The most signatures of each form that are looked at.
const SIGNATURE_LIMIT: usize = 100;

/// Returns the one of these keys that has signed the manifest with this digest.
pub(super) async fn verify(
    client: &Client<'_>,
    digest: &Digest,
    keys: &[PublicKey],
) -> Result<PublicKey> {
    let payloads = layers(client, &signature_tag(client, digest), PAYLOAD_MEDIA_TYPE).await?;
    if let Some(signer) = signer_of_payloads(client, &payloads, digest, keys).await? {
        return Ok(signer);
    }
    let mut has_signature = !payloads.is_empty();
    for referrer in client.referrers(digest).await?.iter().take(SIGNATURE_LIMIT) {
        if let Some(layer) = layers(client, referrer, BUNDLE_MEDIA_TYPE).await?.first() {
            has_signature = true;
            if let Some(signer) =
                signer_of_bundle(&client.blob(layer, TEXT_LIMIT).await?, digest, keys)
            {
                return Ok(signer);
            }
        }
    }
    Err(not_trusted(has_signature))
}

/// Adds a signature to those that the manifest with this digest has.
pub(super) async fn add(client: &Client<'_>, digest: &Digest, key: &PrivateKey) -> Result<()> {
    let tag = signature_tag(client, digest);
    let earlier = layers(client, &tag, PAYLOAD_MEDIA_TYPE).await?;
    if signer_of_payloads(client, &earlier, digest, &[key.public_key()?]).await?.is_some() {
        return Ok(());
    }
    let critical = json!({
        "identity": { "docker-reference": client.repository.name() },
        "image": { "docker-manifest-digest": digest },
        "type": PAYLOAD_TYPE,
    });
    let payload = json!({ "critical": critical, "optional": null }).to_string();
    let annotation = (SIGNATURE_ANNOTATION.into(), key.sign(payload.as_bytes())?);
    let layer = ImageLayer::new(payload, PAYLOAD_MEDIA_TYPE.into(), Some([annotation].into()));

    let mut digests: Vec<_> = earlier.iter().map(|layer| layer.digest.clone()).collect();
    digests.push(layer.sha256_digest());
    let rootfs = json!({ "type": "layers", "diff_ids": digests });
    let config = json!({ "architecture": "", "os": "", "rootfs": rootfs });
    let config = Config::oci_v1(config.to_string(), None);

    let mut manifest = OciImageManifest::build(std::slice::from_ref(&layer), &config, None);
    manifest.layers.splice(..0, earlier);
    client.put_blob(&layer.data).await?;
    client.put_blob(&config.data).await?;
    client.put_manifest(&tag, &StoredManifest::new(manifest)?).await
}

fn signature_tag(client: &Client, digest: &Digest) -> Reference {
    client.repository.at_tag(format!("sha256-{}.sig", digest.hex()))
}

/// A manifest that does not exist has none.
async fn layers(
    client: &Client<'_>,
    of: &Reference,
    media_type: &str,
) -> Result<Vec<OciDescriptor>> {
    let layers = client.manifest(of).await?.into_iter().flat_map(|stored| stored.manifest.layers);
    Ok(layers.filter(|layer| layer.media_type == media_type).collect())
}

async fn signer_of_payloads(
    client: &Client<'_>,
    layers: &[OciDescriptor],
    digest: &Digest,
    keys: &[PublicKey],
) -> Result<Option<PublicKey>> {
    for layer in layers.iter().take(SIGNATURE_LIMIT) {
        let signature = layer.annotations.as_ref().and_then(|all| all.get(SIGNATURE_ANNOTATION));
        let Some(signature) = signature else { continue };
        let message = client.blob(layer, TEXT_LIMIT).await?;
        let critical = &parse_or_null(&message)["critical"];
        if critical["type"] == PAYLOAD_TYPE
            && critical["image"]["docker-manifest-digest"] == digest.as_str()
            && let Some(signer) = (Signed { message: &message, signature }).signer(keys)
        {
            return Ok(Some(signer));
        }
    }
    Ok(None)
}

fn signer_of_bundle(bundle: &[u8], digest: &Digest, keys: &[PublicKey]) -> Option<PublicKey> {
    let envelope = &parse_or_null(bundle)["dsseEnvelope"];
    let encoded = envelope["payload"].as_str().unwrap_or_default();
    let payload = BASE64_STANDARD.decode(encoded).unwrap_or_default();
    let statement = parse_or_null(&payload);
    if statement["predicateType"] != PREDICATE_TYPE
        || statement["subject"][0]["digest"]["sha256"] != digest.hex()
    {
        return None;
    }

    // DSSE signs the payload together with its type.
    let header =
        format!("DSSEv1 {} {STATEMENT_MEDIA_TYPE} {} ", STATEMENT_MEDIA_TYPE.len(), payload.len());
    let message = [header.as_bytes(), &payload].concat();
    let signature = envelope["signatures"][0]["sig"].as_str().unwrap_or_default();
    Signed { message: &message, signature }.signer(keys)
}

/// A signature that cannot be parsed only fails to match, since the next may be good.
fn parse_or_null(json: &[u8]) -> Value {
    serde_json::from_slice(json).unwrap_or_default()
}
