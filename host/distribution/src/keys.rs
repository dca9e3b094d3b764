//! Signing keys. They are ECDSA keys on P-256, which is what cosign makes.

use std::{fmt, path::Path, str::FromStr};

use aws_lc_rs::{
    encoding::AsDer as _,
    rand::SystemRandom,
    signature::{
        ECDSA_P256_SHA256_ASN1, ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair, KeyPair as _,
        ParsedPublicKey,
    },
};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use pem::{EncodeConfig, LineEnding, Pem};
use serde::{Deserialize, Serialize};

use crate::{
    error::{Error, Result},
    files,
};

const PUBLIC_LABEL: &str = "PUBLIC KEY";
const PRIVATE_LABEL: &str = "PRIVATE KEY";

/// A key that checks signatures. As text, it is a PEM file or only the base64 inside one.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct PublicKey(ParsedPublicKey);

/// A key that signs.
#[derive(Debug)]
pub struct PrivateKey(EcdsaKeyPair);

/// Some bytes, and what claims to be their signature, in base64.
pub(crate) struct Signed<'a> {
    pub(crate) message: &'a [u8],
    pub(crate) signature: &'a str,
}

impl PublicKey {
    /// Reads a `.pub` file.
    ///
    /// # Errors
    ///
    /// If it cannot be read, or holds no such key.
    pub fn read(path: &Path) -> Result<Self> {
        files::read_text(path)?.parse().map_err(|error| Error::in_file(path, error))
    }

    /// The text of its `.pub` file.
    pub fn to_pem(&self) -> String {
        to_pem(PUBLIC_LABEL, self.0.as_ref())
    }

    fn from_der(der: &[u8]) -> Option<Self> {
        ParsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, der).ok().map(Self)
    }
}

impl FromStr for PublicKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let der = pem::parse(text).ok().map(Pem::into_contents).or_else(|| from_base64(text));
        // The text is not quoted, since it may be a private key that was given by mistake.
        der.as_deref().and_then(Self::from_der).ok_or_else(|| {
            Error::new("this is not the text of a public key on P-256").hint(
                "`folkmoot plugin keygen` and `cosign generate-key-pair` put one in a .pub file",
            )
        })
    }
}

impl TryFrom<String> for PublicKey {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<PublicKey> for String {
    fn from(key: PublicKey) -> Self {
        key.to_string()
    }
}

impl PartialEq for PublicKey {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_ref() == other.0.as_ref()
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl PrivateKey {
    /// Makes a new key.
    ///
    /// # Errors
    ///
    /// If the system has no random numbers to give.
    pub fn generate() -> Result<Self> {
        EcdsaKeyPair::generate(&ECDSA_P256_SHA256_ASN1_SIGNING).map(Self).map_err(failed)
    }

    /// Reads a PEM file.
    ///
    /// # Errors
    ///
    /// If it cannot be read, is encrypted, or holds no such key.
    pub fn read(path: &Path) -> Result<Self> {
        let blocks = pem::parse_many(files::read_text(path)?).unwrap_or_default();
        if blocks.iter().any(|block| block.tag().starts_with("ENCRYPTED")) {
            let hint = "push without --key, and then sign with the tool that made the key";
            return Err(Error::in_file(path, "the key is encrypted").hint(hint));
        }
        let parse = |block: &Pem| {
            EcdsaKeyPair::from_private_key_der(&ECDSA_P256_SHA256_ASN1_SIGNING, block.contents())
                .ok()
        };
        blocks.iter().find_map(parse).map(Self).ok_or_else(|| {
            Error::in_file(path, "it holds no private key on P-256")
                .hint("`folkmoot plugin keygen` makes one")
        })
    }

    /// The text of its `.key` file.
    ///
    /// # Errors
    ///
    /// If the key cannot be encoded.
    pub fn to_pem(&self) -> Result<String> {
        Ok(to_pem(PRIVATE_LABEL, self.0.to_pkcs8v1().map_err(failed)?.as_ref()))
    }

    /// The key that checks its signatures.
    ///
    /// # Errors
    ///
    /// If the key cannot be encoded.
    pub fn public_key(&self) -> Result<PublicKey> {
        let der = self.0.public_key().as_der().map_err(failed)?;
        PublicKey::from_der(der.as_ref()).ok_or_else(|| failed(()))
    }

    /// Returns a signature in base64.
    pub(crate) fn sign(&self, message: &[u8]) -> Result<String> {
        Ok(BASE64_STANDARD.encode(self.0.sign(&SystemRandom::new(), message).map_err(failed)?))
    }
}

impl Signed<'_> {
    /// Returns the one of these keys that made the signature.
    pub(crate) fn signer(&self, keys: &[PublicKey]) -> Option<PublicKey> {
        let signature = from_base64(self.signature)?;
        keys.iter().find(|key| key.0.verify_sig(self.message, &signature).is_ok()).cloned()
    }
}

/// The error for a plugin that has no signature by a key that the team names.
pub(crate) fn not_trusted(has_signature: bool) -> Error {
    if has_signature {
        Error::new("its signature does not match any key in `signed_by`")
    } else {
        Error::new("it is not signed, and `signed_by` asks for a signature")
    }
}

/// `base64` and PEM files break their lines.
fn from_base64(text: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(text.split_whitespace().collect::<String>()).ok()
}

fn to_pem(label: &str, der: &[u8]) -> String {
    pem::encode_config(&Pem::new(label, der), EncodeConfig::new().set_line_ending(LineEnding::LF))
}

/// The library's errors say nothing of their causes.
fn failed<T>(_: T) -> Error {
    Error::new("the cryptography library could not use the key")
}
