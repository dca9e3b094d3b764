//! The body of a message, a reply or a tool's result.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Image, text::shorten};

/// A text, and any images that go with it. Cloning it copies nothing.
///
/// As JSON it is a string, or if it has images an object of `text` and `images`.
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
}

impl Content {
    /// Adds images.
    #[must_use]
    pub fn with_images(self, images: impl IntoIterator<Item = Image>) -> Self {
        let all: Vec<_> = self.images().iter().cloned().chain(images).collect();
        Self { images: (!all.is_empty()).then(|| all.into()), ..self }
    }

    /// Its text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Its images.
    pub fn images(&self) -> &[Image] {
        self.images.as_deref().unwrap_or_default()
    }

    /// Whether its text is nothing but white space.
    pub fn is_blank(&self) -> bool {
        self.text.trim_start().is_empty()
    }

    /// The same images, with another text.
    pub(crate) fn with_text(&self, text: &str) -> Self {
        Self { text: text.into(), images: self.images.clone() }
    }

    /// Its text cut to about `limit` bytes, with a mark.
    pub(crate) fn shortened(&self, limit: usize) -> Self {
        if self.text.len() <= limit {
            self.clone()
        } else {
            self.with_text(&shorten(&self.text, limit))
        }
    }

    /// Its text cut to about `limit` bytes, and without its images unless they fit in that too.
    pub(crate) fn fitted_to(&self, limit: usize) -> Self {
        let short = self.shortened(limit);
        if self.images().len() * Image::TEXT_EQUIVALENT <= limit {
            short
        } else {
            format!("{short}\n[Images are left out here.]").into()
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
        Self { text: text.into(), images: None }
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        Self { text: text.into(), images: None }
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
    WithImages { text: Arc<str>, images: Arc<[Image]> },
}

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = match self.clone() {
            Self { text, images: None } => Stored::Text(text),
            Self { text, images: Some(images) } => Stored::WithImages { text, images },
        };
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match Stored::deserialize(deserializer)? {
            Stored::Text(text) => Self { text, images: None },
            Stored::WithImages { text, images } => Self { text, images: Some(images) },
        })
    }
}

/// In an event `content` is always a string, and `images` is a separate field.
pub(crate) mod in_event {
    use super::{Arc, Content, Deserialize, Deserializer, Image, Serialize, Serializer};

    #[derive(Serialize, Deserialize)]
    struct Fields {
        content: Arc<str>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        images: Option<Arc<[Image]>>,
    }

    pub(crate) fn serialize<S: Serializer>(
        content: &Content,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        let Content { text, images } = content.clone();
        Fields { content: text, images }.serialize(serializer)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Content, D::Error> {
        Fields::deserialize(deserializer)
            .map(|Fields { content, images }| Content { text: content, images })
    }
}
