//! Text with images, as it passes between a plugin and the host.

use std::fmt;

/// A PNG, JPEG, GIF or WebP image.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image {
    /// Such as `image/png`.
    pub media_type: String,
    /// The bytes of the image's file.
    pub data: Vec<u8>,
}

impl Image {
    /// Creates an image from the bytes of its file.
    pub fn new(media_type: impl Into<String>, data: impl Into<Vec<u8>>) -> Self {
        Self { media_type: media_type.into(), data: data.into() }
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Image({}, {} bytes)", self.media_type, self.data.len())
    }
}

/// Text with images. A tool or an agent can return this, or a single [`Image`].
///
/// ```
/// use folkmoot_sdk::{Content, Image, Result, http, tool};
///
/// /// Shows the chart of a share's price.
/// #[tool]
/// fn chart(symbol: &str) -> Result<Content> {
///     let response = http::get("https://example.com/chart").query("symbol", symbol).send()?;
///     Ok(Content::from("The last 30 days.").with_images([Image::new("image/png", response.body)]))
/// }
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Content {
    /// The text, which may be empty.
    pub text: String,
    /// The images, which follow the text.
    pub images: Vec<Image>,
}

impl Content {
    /// Adds images.
    #[must_use]
    pub fn with_images(mut self, images: impl IntoIterator<Item = Image>) -> Self {
        self.images.extend(images);
        self
    }
}

impl<Text: Into<String>> From<Text> for Content {
    fn from(text: Text) -> Self {
        Self { text: text.into(), images: Vec::new() }
    }
}

impl From<Image> for Content {
    fn from(image: Image) -> Self {
        Self::default().with_images([image])
    }
}
