//! Where a plugin is kept: in a registry, at a URL or in a file.

use std::{
    fmt,
    path::{Path, PathBuf},
    str::FromStr,
};

use oci_client::Reference;
use serde::{Deserialize, Serialize};
use url::{Host, Url};

use crate::error::{Error, Result};

const OCI_SCHEME: &str = "oci://";

/// Where a plugin is fetched from, or pushed to.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub enum Source {
    /// A repository of an OCI registry.
    Registry(Repository),
    /// A URL of the file itself.
    Url(Url),
    /// A file on this machine.
    Path(PathBuf),
}

/// A repository, with the tag or digest that the user gave.
#[derive(Clone, Debug, PartialEq)]
pub struct Repository {
    pub(crate) reference: Reference,
    /// Whether there is a tag or a digest. Without either, `reference` has the tag `latest`.
    pub(crate) names_version: bool,
}

impl Source {
    /// The last word of the source, which is the name that the plugin gets by default. The name that a
    /// plugin declares is not used, since a name decides which grants it has.
    pub fn plugin_name(&self) -> String {
        let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into();
        match self {
            Self::Registry(repository) => repository.last_word().into(),
            Self::Url(url) => stem(Path::new(url.path())),
            Self::Path(path) => stem(path),
        }
    }

    /// Whether both are the same place, apart from a tag or a digest.
    pub fn is_same_place(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Registry(one), Self::Registry(other)) => one.name() == other.name(),
            _ => self == other,
        }
    }
}

impl Repository {
    /// The registry and the repository, with no tag or digest.
    pub(crate) fn name(&self) -> String {
        format!("{}/{}", self.reference.registry(), self.reference.repository())
    }

    pub(crate) fn last_word(&self) -> &str {
        self.reference.repository().rsplit('/').next().unwrap_or_default()
    }

    pub(crate) fn at_tag(&self, tag: impl Into<String>) -> Reference {
        let Self { reference, .. } = self;
        Reference::with_tag(reference.registry().into(), reference.repository().into(), tag.into())
    }

    pub(crate) fn at_digest(&self, digest: impl ToString) -> Reference {
        self.reference.clone_with_digest(digest.to_string())
    }

    pub(crate) fn is_on_this_machine(&self) -> bool {
        let url = Url::parse(&format!("http://{}", self.reference.registry()));
        url.is_ok_and(|url| is_on_this_machine(&url))
    }

    fn parse(text: &str) -> Result<Self> {
        let reference = text.parse().map_err(|error| {
            Error::new(format!("`{text}` cannot name a plugin in a registry: {error}"))
                .hint("write it as registry.example.com/acme/weather:1.0.0")
        })?;
        let last_part = text.rsplit('/').next().unwrap_or_default();
        Ok(Self { reference, names_version: last_part.contains(':') })
    }
}

pub(crate) fn is_on_this_machine(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

fn parse_url(text: &str) -> Result<Source> {
    let url =
        Url::parse(text).map_err(|error| Error::new(format!("the URL is invalid: {error}")))?;
    if url.password().is_some() || !url.username().is_empty() {
        return Err(Error::new("the URL has a login in it, which the lock file would give away")
            .hint("keep a private plugin in a registry, and use `docker login`"));
    }
    match url.scheme() {
        "https" => Ok(Source::Url(url)),
        "http" if is_on_this_machine(&url) => Ok(Source::Url(url)),
        "http" => Err(Error::new("a plugin from another machine must come over https")),
        scheme => Err(Error::new(format!("a plugin cannot be fetched over {scheme}://"))),
    }
}

impl FromStr for Source {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Some(reference) = text.strip_prefix(OCI_SCHEME) {
            return Repository::parse(reference).map(Self::Registry);
        }
        if text.contains("://") {
            return parse_url(text);
        }
        if text.ends_with(".wasm") || text.ends_with(".py") {
            return Ok(Self::Path(text.into()));
        }
        // Docker would take any other first word for an account on Docker Hub.
        let is_host = |word: &str| word.contains(['.', ':']) && !word.starts_with('.');
        if text.split_once('/').is_some_and(|(first, _)| is_host(first) || first == "localhost") {
            return Repository::parse(text).map(Self::Registry);
        }
        Err(Error::new(format!(
            "`{text}` is not a .wasm or .py file, a URL, or a registry's plugin"
        ))
        .hint("name the registry too, as in registry.example.com/acme/weather"))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Registry(repository) if repository.names_version => {
                write!(formatter, "{OCI_SCHEME}{}", repository.reference)
            }
            Self::Registry(repository) => write!(formatter, "{OCI_SCHEME}{}", repository.name()),
            Self::Url(url) => write!(formatter, "{url}"),
            Self::Path(path) => write!(formatter, "{}", path.display()),
        }
    }
}

impl TryFrom<String> for Source {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Source> for String {
    fn from(source: Source) -> Self {
        source.to_string()
    }
}
