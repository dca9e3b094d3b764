//! The body of a message, a reply or a tool's result.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Image, Pdf, text::shorten};

/// A text, and any images and PDFs that go with it. Cloning it copies nothing.
///
/// As JSON it is a string, or if it has either an object of `text`, `images` and `pdfs`.
///
/// ```
/// # use folkmoot_core::types::Content;
/// let content = Content::from("Describe this chart.");
/// assert_eq!(content.text(), "Describe this chart.");
/// assert!(content.images().is_empty());
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Content {
    text: Arc<str>,
    images: Option<Arc<[Image]>>,
    pdfs: Option<Arc<[Pdf]>>,
}

impl Content {
    /// Adds images.
    #[must_use]
    pub fn with_images(self, images: impl IntoIterator<Item = Image>) -> Self {
        let all: Vec<_> = self.images().iter().cloned().chain(images).collect();
        Self { images: (!all.is_empty()).then(|| all.into()), ..self }
    }

    /// Adds PDFs. A model is sent those of a task or a message, and not those of a tool's result.
    #[must_use]
    pub fn with_pdfs(self, pdfs: impl IntoIterator<Item = Pdf>) -> Self {
        let all: Vec<_> = self.pdfs().iter().cloned().chain(pdfs).collect();
        Self { pdfs: (!all.is_empty()).then(|| all.into()), ..self }
    }

    /// Its text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Its images.
    pub fn images(&self) -> &[Image] {
        self.images.as_deref().unwrap_or_default()
    }

    /// Its PDFs.
    pub fn pdfs(&self) -> &[Pdf] {
        self.pdfs.as_deref().unwrap_or_default()
    }

    /// Whether its text is nothing but white space.
    pub fn is_blank(&self) -> bool {
        self.text.chars().all(char::is_whitespace)
    }

    /// The same images and PDFs, with another text.
    #[must_use]
    pub fn with_text(&self, text: &str) -> Self {
        Self { text: text.into(), ..self.clone() }
    }

    /// Its text cut to about `limit` bytes, with a mark.
    pub(crate) fn shortened(&self, limit: usize) -> Self {
        if self.text.len() <= limit {
            self.clone()
        } else {
            self.with_text(&shorten(&self.text, limit))
        }
    }

    /// Its text cut to about `limit` bytes, and without its images or PDFs unless they fit in that.
    pub(crate) fn fitted_to(&self, limit: usize) -> Self {
        let mut short = self.shortened(limit);
        if self.pdfs().len() * Pdf::TEXT_EQUIVALENT > limit {
            let text = format!("{short}\n[PDFs are left out here.]");
            short = Self { pdfs: None, ..short.with_text(&text) };
        }
        if self.images().len() * Image::TEXT_EQUIVALENT <= limit {
            short
        } else {
            Self {
                images: None,
                ..short.with_text(&format!("{short}\n[Images are left out here.]"))
            }
        }
    }

    /// Turns a text that is nothing but an image's `data:` URL into that image.
    pub(crate) fn decode_data_url(self) -> Self {
        match Image::from_data_url(self.text.trim()) {
            Some(Ok(image)) => self.with_text("[An image.]").with_images([image]),
            Some(Err(error)) => self.with_text(&format!("[An image is left out: {error}.]")),
            None => self,
        }
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self { text: text.into(), images: None, pdfs: None }
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        Self { text: text.into(), images: None, pdfs: None }
    }
}

impl fmt::Display for Content {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(formatter)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Text(Arc<str>),
    WithFiles {
        text: Arc<str>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        images: Option<Arc<[Image]>>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pdfs: Option<Arc<[Pdf]>>,
    },
}

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = match self.clone() {
            Self { text, images: None, pdfs: None } => Stored::Text(text),
            Self { text, images, pdfs } => Stored::WithFiles { text, images, pdfs },
        };
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match Stored::deserialize(deserializer)? {
            Stored::Text(text) => Self { text, images: None, pdfs: None },
            Stored::WithFiles { text, images, pdfs } => Self { text, images, pdfs },
        })
    }
}

/// In an event `content` is always a string, and `images` and `pdfs` are separate fields.
pub(crate) mod in_event {
    use super::{Arc, Content, Deserialize, Deserializer, Image, Pdf, Serialize, Serializer};

    #[derive(Serialize, Deserialize)]
    struct Fields {
        content: Arc<str>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        images: Option<Arc<[Image]>>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pdfs: Option<Arc<[Pdf]>>,
    }

    pub(crate) fn serialize<S: Serializer>(
        content: &Content,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        let Content { text, images, pdfs } = content.clone();
        Fields { content: text, images, pdfs }.serialize(serializer)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Content, D::Error> {
        Fields::deserialize(deserializer).map(|Fields { content, images, pdfs }| Content {
            text: content,
            images,
            pdfs,
        })
    }
}
